package alu

import (
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Fields of M0 while VGPR indexing is on. The enables are for the three sources, then the destination.
const (
	indexValue   = 0xff
	indexEnables = 0xf000
	indexSource  = 1 << 12
	indexDest    = 1 << 15
)

func compileIndexControl(name string, index scalarSource, enables uint32) wave.Func {
	if name == "s_set_gpr_idx_off" {
		return func(s *wave.State) { s.Mode &^= modeIndexing }
	}
	var fields, turnOn uint32 = indexValue | indexEnables, modeIndexing
	if name != "s_set_gpr_idx_on" {
		fields, turnOn = choose[uint32](name == "s_set_gpr_idx_idx", indexValue, indexEnables), 0
	}
	return func(s *wave.State) {
		s.SGPR[isa.M0] = s.SGPR[isa.M0]&^fields | (uint32(index.read(s))&indexValue|enables<<12)&fields
		s.Mode |= turnOn
	}
}

// withIndexing returns a function that is run unless VGPR indexing is on.
func withIndexing(run wave.Func, inst isa.Inst, layout wave.Layout) wave.Func {
	// Compilers index only with a plain move, so anything else can afford to be compiled again.
	move := inst.Op.Name == "v_mov_b32" && inst.Form != isa.FormDPP && inst.Form != isa.FormSDWA &&
		isVector(inst.Src[0]) && !inst.Src[0].Neg && !inst.Src[0].Abs
	return func(s *wave.State) {
		if s.Mode&modeIndexing == 0 {
			run(s)
			return
		}
		indexed, writes := applyIndex(&inst, s.SGPR[isa.M0], layout)
		if writes && move {
			commit(&s.VGPR[layout.Index(indexed.Dst)], &s.VGPR[layout.Index(indexed.Src[0])], 1, s.Exec())
		} else if moved, err := compileUnindexed(indexed, layout); writes && err == nil {
			moved.run(s)
		}
	}
}

// applyIndex moves inst's registers. A source that leaves the allocation reads v0, and such a
// destination is not written.
func applyIndex(original *isa.Inst, m0 uint32, layout wave.Layout) (inst isa.Inst, writes bool) {
	inst = *original
	shift := func(o *isa.Operand, enable uint32) (inside bool) {
		if !isVector(*o) || m0&enable == 0 {
			return true
		}
		o.Reg += uint16(m0 & indexValue)
		return layout.Index(*o)+max(int(o.Count), 1) <= layout.Registers
	}
	for i := range inst.Src {
		if o := &inst.Src[i]; !shift(o, indexSource<<i) {
			o.Kind, o.Reg = isa.VGPR, 0
		}
	}
	writes = shift(&inst.Dst, indexDest)
	return inst, writes
}
