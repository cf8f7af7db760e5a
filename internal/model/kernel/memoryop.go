package kernel

import (
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// MemoryOp is the part of an Op that only memory instructions have.
type MemoryOp struct {
	*memop.Op
	// Pattern identifies the lanes' addresses up to a common offset, or is 0 if they must be worked out each time.
	Pattern int32
	// Address is the pattern's first register, and Slot is where a wave keeps the pattern.
	Address int16
	Slot    uint8
	// Needed says that the instruction has to move its data.
	Needed bool
	// Bits are the scope and streaming bits, and kind is what the instruction asks of L2.
	Bits cache.Bits
	kind fabric.Kind
	// Invalidates empties the first cache level. Fences says that L2 has a part too, and WritesBack that this is a write-back.
	Invalidates, Fences, WritesBack bool
	// Returns marks an atomic whose old value goes back to the wave.
	Returns bool
	// Swaps marks a compare-and-swap that returns the old value.
	Swaps bool
	// Transposes marks an LDS read that needs all lanes.
	Transposes bool
	// Base and SOffset are scalar registers, or -1. Offset is the constant part of the address.
	Base, SOffset int16
	Offset        int64
	// Hold is how long issuing keeps the wave.
	Hold int64
	// Index is the instruction's place in the program, and Number its place among the memory instructions.
	Index, Number int32
	// LDS is set for instructions that can use the LDS.
	LDS lds.Instruction
	// Landing is how far past M0 a load to LDS can reach.
	Landing int64
}

func (k *Kernel) newMemoryOp(inst *program.Inst, index int32) *MemoryOp {
	m := &MemoryOp{
		Op: inst.Mem, Needed: k.Slice.Needed[index], Base: -1, SOffset: -1, Offset: int64(inst.Offset), Hold: simd.Slot,
		Index: index, Number: int32(k.MemoryOps),
	}
	k.MemoryOps++
	if inst.Base.Kind == isa.SGPR {
		m.Base = int16(inst.Base.Reg)
	}
	if inst.SOffset.Kind == isa.SGPR {
		m.SOffset = int16(inst.SOffset.Reg)
	} else {
		m.Offset += int64(uint32(inst.SOffset.Value))
	}
	name := inst.Op.Name
	m.Bits, m.kind = bitsOf(inst), requestKinds[m.Action]
	m.Invalidates = name == "buffer_inv" && m.Bits.SpansDies() || strings.HasPrefix(name, "s_dcache_inv")
	// Where one L2 serves the whole device, only the system's scope reaches past it.
	pastL2 := m.Bits.SpansSystem() || m.Bits.SpansDies() && k.Device.XCDs > 1
	m.WritesBack = pastL2 && name == "buffer_wbl2"
	m.Fences = m.WritesBack || pastL2 && name == "buffer_inv"
	m.Transposes, m.Returns = strings.Contains(name, "_tr_"), m.Action == memop.Atomic && inst.Dst.Kind != isa.None
	m.Swaps = strings.Contains(name, "cmpswap") && inst.Flags.Has(isa.SC0) || strings.Contains(name, "cmpst_rtn") && inst.Dst.Kind == isa.VGPR
	if m.ToLDS {
		// Lanes land a dword apart, or four dwords if they load more than one.
		if m.Landing = int64(inst.Offset) + 4*wave.Lanes; m.Bytes > 4 {
			m.Landing += 12 * wave.Lanes
		}
	}
	if inst.Class == program.VMEM {
		rate := k.Device.L1.LoadIssueBytesPerCycle
		if m.Action != memop.Load {
			rate = k.Device.L1.StoreIssueBytesPerCycle
		}
		m.Hold = max(simd.Slot, simd.Slot*int64(math.Round(float64(wave.Lanes*m.Bytes)/rate/simd.Slot)))
	}
	if inst.Class == program.LDS || m.Space == memop.Flat {
		m.LDS, m.Offset = lds.NewInstruction(k.Device, &inst.Inst, m.Shape), ldsReach(inst)
	}
	return m
}

var requestKinds = map[memop.Action]fabric.Kind{memop.Load: fabric.Read, memop.Store: fabric.Write, memop.Atomic: fabric.Atomic}

// Request returns what the instruction asks of L2 for a line, of which it touches some halves and bytes.
func (m *MemoryOp) Request(halves uint8, bytes int, owner stats.Owner) l2.Request {
	return l2.Request{Kind: m.kind, Bits: m.Bits, Part: l2.Part{Halves: halves, Bytes: uint8(bytes)}, Source: l2.Source{Owner: owner}}
}

// bitsOf returns an instruction's scope and streaming bits. A scalar load has only glc, which does what sc1 does to a vector load.
func bitsOf(inst *program.Inst) (bits cache.Bits) {
	if inst.Flags.Has(isa.SC0) {
		bits |= cache.SC0
	}
	if inst.Flags.Has(isa.SC1) || inst.Flags.Has(isa.GLC) && inst.Mem.Action == memop.Load {
		bits |= cache.SC1
	}
	if inst.Flags.Has(isa.NT) {
		bits |= cache.NT
	}
	return bits
}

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
