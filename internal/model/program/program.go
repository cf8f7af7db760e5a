// Package program decodes a kernel once into a flat array of compiled instructions,
// and finds the ones whose values its timing depends on.
package program

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// maxInstructions bounds the code that one kernel can reach.
const maxInstructions = 4 << 20

// Program is the code that a kernel can reach, in address order. It never changes, so threads may share it.
type Program struct {
	Insts  []Inst
	Layout wave.Layout
	// Entry is the index of the first instruction to run.
	Entry int32
	// Base is the device address of the code object.
	Base uint64
	// Indirect says that the program jumps through registers.
	Indirect bool
}

// Load decodes and compiles what can be reached from entry, an address in the code object.
// Instructions that cannot run become Invalid ones, which fail only when a wave gets there.
func Load(obj *hsaco.Object, layout wave.Layout, entry, base uint64) (*Program, error) {
	d := decoder{program: &Program{Layout: layout, Base: base}, seen: map[uint64]bool{}}
	d.textAddr, d.text = obj.Text()
	if err := d.follow(entry); err != nil {
		return nil, err
	}
	p := d.program
	if p.Indirect {
		// A register can hold any function, or any place in one.
		for _, f := range obj.Functions() {
			if err := d.sweep(f.Address, uint64(f.Size)); err != nil {
				return nil, err
			}
		}
		if err := d.sweep(d.textAddr, uint64(len(d.text))); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(p.Insts, func(a, b Inst) int { return cmp.Compare(a.PC, b.PC) })
	p.Entry, _ = p.Find(entry)
	for i := range p.Insts {
		inst := &p.Insts[i]
		inst.Next, _ = p.Find(inst.nextAddr())
		inst.Target = -1
		if target, ok := inst.targetAddr(); ok {
			inst.Target, _ = p.Find(target)
		}
	}
	return p, nil
}

// Find returns the index of the instruction at an address in the code object, or -1.
func (p *Program) Find(addr uint64) (int32, bool) {
	low, high := 0, len(p.Insts)
	for low < high {
		if middle := (low + high) / 2; p.Insts[middle].PC < addr {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(p.Insts) || p.Insts[low].PC != addr {
		return -1, false
	}
	return int32(low), true
}

type decoder struct {
	program  *Program
	textAddr uint64
	text     []byte
	seen     map[uint64]bool
}

// follow decodes every path from an address.
func (d *decoder) follow(from uint64) error {
	for pending := []uint64{from}; len(pending) > 0; {
		addr := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if d.seen[addr] {
			continue
		}
		if len(d.seen) == maxInstructions {
			return fmt.Errorf("the kernel reaches more than the limit of %d instructions", maxInstructions)
		}
		d.seen[addr] = true
		inst := d.compileAt(addr)
		d.program.Insts = append(d.program.Insts, inst)
		d.program.Indirect = d.program.Indirect || inst.jump == throughRegister
		if target, ok := inst.targetAddr(); ok {
			pending = append(pending, target)
		}
		if inst.FallsThrough() {
			pending = append(pending, inst.nextAddr())
		}
	}
	return nil
}

// sweep decodes a range from start to end.
func (d *decoder) sweep(start, size uint64) error {
	end := d.textAddr + uint64(len(d.text))
	for addr := max(start, d.textAddr); addr < end && addr-start < size; {
		if err := d.follow(addr); err != nil {
			return err
		}
		inst, _ := isa.Decode(d.program.Layout.Arch, d.text[addr-d.textAddr:])
		addr += uint64(max(inst.Size, 4))
	}
	return nil
}

func (d *decoder) compileAt(addr uint64) Inst {
	if addr-d.textAddr >= uint64(len(d.text)) {
		return Inst{PC: addr, Class: Trap, Err: errors.New("the wave ran off the end of the code: is s_endpgm missing?")}
	}
	decoded, err := isa.Decode(d.program.Layout.Arch, d.text[addr-d.textAddr:])
	if err != nil {
		return Inst{PC: addr, Class: Invalid, Err: err}
	}
	inst := Compile(decoded, d.program.Layout, d.program.Base+addr)
	inst.PC = addr
	return inst
}
