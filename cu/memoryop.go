package cu

import (
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/lds/banks"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// memoryOp is the part of an op that only memory instructions have.
type memoryOp struct {
	*memop.Op
	// pattern identifies the lanes' addresses up to a common offset, or is 0 if they must be worked out each time.
	pattern int32
	// address is the pattern's first register.
	address int16
	slot    uint8
	needed  bool
	// bypass goes past the first cache level; invalidates empties it.
	bypass, invalidates bool
	// returns marks an atomic whose old value goes back to the wave.
	returns bool
	// base and soffset are scalar registers, or -1. offset is the constant part of the address.
	base, soffset int16
	offset        int64
	// hold is how long issuing keeps the wave.
	hold   int64
	number int32

	banks    *banks.Instruction
	transfer lds.Transfer
	ldsBytes int64
	// landing is how far past M0 a load to LDS can reach.
	landing    int64
	transposes bool
}

func (k *Kernel) newMemoryOp(inst *program.Inst, needed bool) *memoryOp {
	m := &memoryOp{Op: inst.Mem, needed: needed, base: -1, soffset: -1, offset: int64(inst.Offset), hold: simd.Slot, number: int32(k.memoryOps)}
	k.memoryOps++
	if inst.Base.Kind == isa.SGPR {
		m.base = int16(inst.Base.Reg)
	}
	if inst.SOffset.Kind == isa.SGPR {
		m.soffset = int16(inst.SOffset.Reg)
	} else {
		m.offset += int64(uint32(inst.SOffset.Value))
	}
	name := inst.Op.Name
	m.bypass = inst.Flags.Has(isa.SC1 | isa.NT | isa.GLC)
	m.invalidates = name == "buffer_inv" && inst.Flags.Has(isa.SC1) || strings.HasPrefix(name, "s_dcache_inv")
	m.transposes, m.returns = strings.Contains(name, "_tr_"), m.Action == memop.Atomic && inst.Dst.Kind != isa.None
	if m.ToLDS {
		// Lanes land a dword apart, or four dwords if they load more than one.
		if m.landing = int64(inst.Offset) + 4*wave.Lanes; m.Bytes > 4 {
			m.landing += 12 * wave.Lanes
		}
	}
	if inst.Class == program.VMEM {
		rate := k.Device.L1.LoadIssueBytesPerCycle
		if m.Action != memop.Load {
			rate = k.Device.L1.StoreIssueBytesPerCycle
		}
		m.hold = max(simd.Slot, simd.Slot*int64(math.Round(float64(wave.Lanes*m.Bytes)/rate/simd.Slot)))
	}
	if m.Space == memop.Flat {
		name = flatAsLDS[max(m.Bytes/4, 1)]
	}
	if inst.Class == program.LDS || m.Space == memop.Flat {
		// An opcode that has no bank model uses no bank.
		m.banks, _ = banks.For(k.Device.Arch, name)
		sent, received := 4*int(inst.Data.Count+inst.Data1.Count), 4*int(inst.Dst.Count)
		m.transfer, m.ldsBytes = lds.NewTransfer(k.Device, sent, received), int64(wave.Lanes*(sent+received))
		m.offset = ldsReach(inst)
	}
	return m
}

// flatAsLDS gives, by dwords, the instruction whose bank rules a flat access to LDS follows.
var flatAsLDS = map[int]string{1: "ds_read_b32", 2: "ds_read_b64", 3: "ds_read_b96", 4: "ds_read_b128"}

// ldsReach returns how far past a lane's address register an LDS instruction touches.
func ldsReach(inst *program.Inst) int64 {
	offset := int64(inst.Offset)
	if inst.Mem.TwoAddresses {
		offset = int64(max(inst.Offset, inst.Offset1)) * int64(inst.Mem.Bytes)
		if strings.Contains(inst.Op.Name, "st64") {
			offset *= 64
		}
	}
	return offset + int64(inst.Mem.Bytes)
}

// patternKey is what instructions must share for one's lane pattern to serve another.
type patternKey struct {
	addr  isa.Operand
	space memop.Space
	bytes int
	// An LDS pattern holds a cost, which also depends on the opcode and on the offset's alignment.
	banks        *banks.Instruction
	misalignment int32
}

// maxPatternSlots is the width of op.clobbers. Further patterns share slots.
const maxPatternSlots = 64

// assignPatterns gives each address register a slot in which a wave remembers the pattern of its lanes,
// and marks the instructions that make it stale.
func (k *Kernel) assignPatterns() {
	insts, layout := k.Program.Insts, k.Program.Layout
	ids := map[patternKey]int32{}
	stale := make([]uint64, layout.Registers)
	for i := range insts {
		m := k.ops[i].mem
		key, ok := patternOf(&insts[i], m)
		if !ok {
			continue
		}
		if ids[key] == 0 {
			ids[key] = int32(len(ids) + 1)
		}
		m.pattern, m.slot, m.address = ids[key], uint8((ids[key]-1)%maxPatternSlots), int16(layout.Index(key.addr))
		for part := range int(key.addr.Count) {
			stale[layout.Index(key.addr)+part] |= 1 << m.slot
		}
	}
	k.patternSlots = min(len(ids), maxPatternSlots)
	for i := range insts {
		if insts[i].Class < program.End {
			k.ops[i].clobbers = clobbersOf(&insts[i], layout, stale)
		}
	}
}

func patternOf(inst *program.Inst, m *memoryOp) (patternKey, bool) {
	if m == nil || inst.Addr.Kind != isa.VGPR || m.Action == memop.Shuffle || inst.Flags.Has(isa.IdxEn) || inst.SOffset.Kind == isa.Special {
		return patternKey{}, false
	}
	key := patternKey{addr: inst.Addr, space: m.Space, bytes: m.Bytes, banks: m.banks}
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
