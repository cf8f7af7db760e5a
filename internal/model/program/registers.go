package program

import (
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// registers is a set of registers: 512 vector ones by their index in wave.State, 128 scalar ones, and SCC.
// The dwords of scratch that an instruction's offset can reach count as further vector registers, since compilers spill to them.
type registers [vectorWords + 3]uint64

const (
	firstSpill, spillSlots = 512, 1024
	vectorWords            = (firstSpill + spillSlots) / 64
	firstScalar            = 64 * vectorWords
	sccBit                 = firstScalar + 128
)

func (r *registers) has(bit int) bool { return r[bit/64]>>(bit%64)&1 != 0 }

func (r *registers) add(layout wave.Layout, operands ...isa.Operand) {
	for _, o := range operands {
		first, count, end := 0, max(int(o.Count), 1), 0
		switch {
		case o.Kind == isa.VGPR || o.Kind == isa.AGPR:
			first, end = layout.Index(o), firstSpill
		case o.Kind == isa.SGPR:
			first, end = firstScalar+int(o.Reg), sccBit
		case o.Kind == isa.Special && o.Reg == isa.VCCZ:
			first, count, end = firstScalar+isa.VCC, 2, sccBit
		case o.Kind == isa.Special && o.Reg == isa.SCC:
			first, count, end = sccBit, 1, sccBit+1
		}
		for bit := first; bit < min(first+count, end); bit++ {
			r[bit/64] |= 1 << (bit % 64)
		}
	}
}

// spillSlotsOf returns the dwords of a scratch instruction whose address is a constant. It reports false for any other instruction.
func spillSlotsOf(inst *Inst) (slots registers, ok bool) {
	m := inst.Mem
	if m == nil || m.Space != memop.Scratch || m.ToLDS || inst.Addr.Kind != isa.None || inst.Base.Kind != isa.None {
		return slots, false
	}
	first, end := int(inst.Offset), int(inst.Offset)+m.Bytes
	if first < 0 || (first|end)%4 != 0 || end > 4*spillSlots {
		return slots, false
	}
	for bit := firstSpill + first/4; bit < firstSpill+end/4; bit++ {
		slots[bit/64] |= 1 << (bit % 64)
	}
	return slots, true
}

func (r *registers) merge(other *registers) {
	for i, word := range other {
		r[i] |= word
	}
}

func (r *registers) remove(other *registers) {
	for i, word := range other {
		r[i] &^= word
	}
}

func (r *registers) overlaps(other *registers) bool {
	var common uint64
	for i, word := range other {
		common |= r[i] & word
	}
	return common != 0
}

func (r *registers) hasExec() bool {
	return r.has(firstScalar+isa.EXEC) || r.has(firstScalar+isa.EXEC+1)
}
