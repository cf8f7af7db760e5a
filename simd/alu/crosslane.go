package alu

import (
	"errors"
	"math/bits"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// crossLaneOps are the vector opcodes that do not compute each lane from the same lane of the sources.
var crossLaneOps = map[string]func(isa.Inst, wave.Layout) (wave.Func, error){
	"nop":                 compileNop,
	"clrexcp":             compileNop,
	"readlane_b32":        compileReadLane,
	"readfirstlane_b32":   compileReadLane,
	"writelane_b32":       compileWriteLane,
	"swap_b32":            swapping(0, allLanes),
	"permlane16_swap_b32": swapping(16, 0xffff0000_ffff0000),
	"permlane32_swap_b32": swapping(32, 0xffffffff_00000000),
}

func compileNop(isa.Inst, wave.Layout) (wave.Func, error) { return func(*wave.State) {}, nil }

func compileReadLane(inst isa.Inst, layout wave.Layout) (wave.Func, error) {
	src, errSrc := newSource(inst.Src[0], u32, 0, layout)
	lane, errLane := newScalarSource(inst.Src[1], 1)
	dst := inst.Dst.Reg & 127
	if inst.Op.Name == "v_readfirstlane_b32" {
		// With no active lane the count is 64, which gives lane 0 as on the hardware.
		return func(s *wave.State) { s.SGPR[dst] = src.get(s)[bits.TrailingZeros64(s.Exec())&63] }, errSrc
	}
	return func(s *wave.State) { s.SGPR[dst] = src.get(s)[lane.read(s)&63] }, errors.Join(errSrc, errLane)
}

func compileWriteLane(inst isa.Inst, layout wave.Layout) (wave.Func, error) {
	value, errValue := newScalarSource(inst.Src[0], 1)
	lane, errLane := newScalarSource(inst.Src[1], 1)
	dst, errDst := vectorRegister(inst.Dst, 1, layout)
	return func(s *wave.State) { s.VGPR[dst][lane.read(s)&63] = uint32(value.read(s)) }, errors.Join(errValue, errLane, errDst)
}

// swapping exchanges the upper lanes of the destination with the lanes of the source that lie distance below.
func swapping(distance int, upper uint64) func(isa.Inst, wave.Layout) (wave.Func, error) {
	return func(inst isa.Inst, layout wave.Layout) (wave.Func, error) {
		dst, errDst := vectorRegister(inst.Dst, 1, layout)
		src, errSrc := vectorRegister(inst.Src[0], 1, layout)
		fetchesInactive, zeroes := inst.OpSel&1 != 0, inst.OpSel&2 != 0
		return func(s *wave.State) {
			exec, d, a := s.Exec(), &s.VGPR[dst], &s.VGPR[src]
			down, up := workspace(s, 0), workspace(s, 1)
			copy(down[:], d[distance:])
			copy(up[distance:], a[:])
			readable := choose(fetchesInactive, allLanes, exec)
			receive(d, up, exec&upper, readable<<distance, zeroes)
			receive(a, down, exec&(upper>>distance), readable>>distance, zeroes)
		}, errors.Join(errDst, errSrc)
	}
}

// receive writes lanes of d. One that is not valid becomes zero or is left alone.
func receive(d, value *vec, lanes, valid uint64, zeroes bool) {
	commit(d, value, 1, lanes&valid)
	if zeroes {
		commit(d, splat(0), 1, lanes&^valid)
	}
}
