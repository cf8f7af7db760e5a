package mfma

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/option"
)

// format is an input type.
type format struct {
	bits int
	// spellings are its names in mnemonics.
	spellings []string
	scaled    bool
	// selector chooses it in an f8f6f4 instruction.
	selector uint8
	// instead is the nearest type on an architecture that lacks this one.
	instead string
}

var formats = map[string]format{
	"bf16":  {bits: 16, spellings: []string{"bf16"}},
	"fp16":  {bits: 16, spellings: []string{"f16"}},
	"fp8":   {bits: 8, spellings: []string{"fp8", "f8f6f4"}},
	"int8":  {bits: 8, spellings: []string{"i8"}},
	"fp32":  {bits: 32, spellings: []string{"f32"}},
	"fp64":  {bits: 64, spellings: []string{"f64"}},
	"xf32":  {bits: 32, spellings: []string{"xf32"}, instead: "fp32, or --gpu mi300x"},
	"mxfp8": {bits: 8, spellings: []string{"f8f6f4"}, scaled: true, instead: "fp8, or --gpu mi355x"},
	"mxfp4": {bits: 4, spellings: []string{"f8f6f4"}, scaled: true, selector: 4, instead: "fp8, or --gpu mi355x"},
}

// instruction is one MFMA opcode, used with one format.
type instruction struct {
	isa.Matrix
	format
	arch     isa.Arch
	mnemonic string
}

func choose(dev *device.Device, dtype, shape string) (instruction, error) {
	if err := option.Named("type", dtype, slices.Sorted(maps.Keys(formats))...); err != nil {
		return instruction{}, err
	}
	f := formats[dtype]
	var all []instruction
	for _, op := range isa.Ops(dev.Arch) {
		if m, ok := op.Matrix(); ok && m.Blocks == 1 && !m.Sparse && m.Scaled == f.scaled && m.A == m.B && slices.Contains(f.spellings, m.A) {
			all = append(all, instruction{m, f, dev.Arch, op.Name})
		}
	}
	if len(all) == 0 {
		return instruction{}, fmt.Errorf("%s has no %s matrix instruction: the nearest that works is --dtype %s", dev.Name, dtype, f.instead)
	}
	slices.SortFunc(all, func(a, b instruction) int { return cmp.Or(a.M-b.M, b.K-a.K) })
	var shapes []string
	for _, in := range all {
		shapes = append(shapes, fmt.Sprintf("%dx%dx%d", in.M, in.N, in.K))
	}
	i := slices.Index(shapes, cmp.Or(shape, shapes[0]))
	if i < 0 {
		return instruction{}, fmt.Errorf("%s has no %s instruction of shape %q: --shape can be %s", dev.Name, dtype, shape, strings.Join(shapes, ", "))
	}
	return all[i], nil
}

// items is the number of elements of A, or of B, in one lane.
func (in instruction) items() int { return in.M * in.K / lanes }

func (in instruction) operandDwords() int { return in.items() * in.bits / 32 }

func (in instruction) resultDwords() int {
	_, width := in.addition()
	return in.M * in.N / lanes * width
}

// addition returns the instruction that adds two results, and the registers that a result takes.
func (in instruction) addition() (mnemonic string, width int) {
	switch in.Acc {
	case "f64":
		return "v_add_f64", 2
	case "i32":
		return "v_add_u32", 1
	}
	return "v_add_f32", 1
}
