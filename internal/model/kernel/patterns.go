package kernel

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/lds/banks"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// patternKey is what instructions must share for one's lane pattern to serve another.
type patternKey struct {
	addr  isa.Operand
	space memop.Space
	bytes int
	// Only the pattern of a store counts its unmerged requests.
	store bool
	// An LDS pattern holds a cost, which also depends on the opcode and on the offset's alignment.
	banks        *banks.Instruction
	misalignment int32
}

// maxPatternSlots is the width of Op.Clobbers. Further patterns share slots.
const maxPatternSlots = 64

// assignPatterns gives each address register a slot in which a wave remembers the pattern of its lanes,
// and marks the instructions that make it stale.
func (k *Kernel) assignPatterns() {
	insts, layout := k.Program.Insts, k.Program.Layout
	ids := map[patternKey]int32{}
	stale := make([]uint64, layout.Registers)
	for i := range insts {
		m := k.Ops[i].Mem
		key, ok := patternOf(&insts[i], m)
		if !ok {
			continue
		}
		if ids[key] == 0 {
			ids[key] = int32(len(ids) + 1)
		}
		m.Pattern, m.Slot, m.Address = ids[key], uint8((ids[key]-1)%maxPatternSlots), int16(layout.Index(key.addr))
		if m.Space != memop.LDS {
			k.VectorSlots |= 1 << m.Slot
		}
		for part := range int(key.addr.Count) {
			stale[layout.Index(key.addr)+part] |= 1 << m.Slot
		}
	}
	k.PatternSlots = min(len(ids), maxPatternSlots)
	for i := range insts {
		if insts[i].Class < program.End {
			k.Ops[i].Clobbers = clobbersOf(&insts[i], layout, stale)
		}
	}
}

func patternOf(inst *program.Inst, m *MemoryOp) (patternKey, bool) {
	if m == nil || inst.Addr.Kind != isa.VGPR || m.Action == memop.Shuffle || inst.Flags.Has(isa.IdxEn) || inst.SOffset.Kind == isa.Special {
		return patternKey{}, false
	}
	key := patternKey{addr: inst.Addr, space: m.Space, bytes: m.Bytes, banks: m.LDS.Banks}
	key.store = m.Action == memop.Store && m.Space != memop.LDS
	if m.Space == memop.LDS && !m.TwoAddresses {
		key.misalignment = inst.Offset % 16
	}
	return key, m.Space == memop.LDS || m.Space == memop.Global || m.Space == memop.Buffer
}

func clobbersOf(inst *program.Inst, layout wave.Layout, stale []uint64) (clobbers uint64) {
	if inst.SwitchesVectors() && inst.Op.Name != "s_setvskip" {
		// The registers written in between are chosen at run time.
		return math.MaxUint64
	}
	for _, o := range inst.Writes() {
		for part := 0; part < int(o.Count) && (o.Kind == isa.VGPR || o.Kind == isa.AGPR); part++ {
			clobbers |= stale[layout.Index(o)+part]
		}
	}
	return clobbers
}
