package lds

import (
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/lds/banks"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const addressBytes = 4

// Instruction is how one instruction of a kernel uses the LDS.
type Instruction struct {
	// Banks is nil for an opcode that uses no bank, such as a permute.
	Banks *banks.Instruction
	// Bytes is the data that a wave sends and receives.
	Bytes int64
	// inCycles and outCycles are its time on the port in each direction.
	inCycles, outCycles int32
	laneBytes           int32
	twoAddresses        bool
}

// flatAsLDS gives, by dwords, the instruction whose bank rules a flat access to LDS follows.
var flatAsLDS = map[int]string{1: "ds_read_b32", 2: "ds_read_b64", 3: "ds_read_b96", 4: "ds_read_b128"}

// NewInstruction describes an LDS or flat instruction.
func NewInstruction(d *device.Device, inst *isa.Inst, shape memop.Shape) Instruction {
	name := inst.Op.Name
	if shape.Space == memop.Flat {
		name = flatAsLDS[max(shape.Bytes/4, 1)]
	}
	sent, received := 4*int(inst.Data.Count+inst.Data1.Count), 4*int(inst.Dst.Count)
	in := Instruction{
		Bytes: int64(wave.Lanes * (sent + received)), laneBytes: int32(shape.Bytes), twoAddresses: shape.TwoAddresses,
		outCycles: int32(math.Ceil(float64(wave.Lanes*received) / d.LDS.ReadBytesPerCycle)),
	}
	in.Banks, _ = banks.For(d.Arch, name)
	in.inCycles = int32(math.Ceil(float64(wave.Lanes*(addressBytes+sent)) / d.LDS.WriteBytesPerCycle))
	return in
}

// Hold returns how long the instruction keeps its wave once it is accepted: until the addresses and data have been sent.
func (in *Instruction) Hold() int64 { return int64(in.inCycles) }

// BankCost is what one execution of an instruction asks of the banks.
type BankCost struct {
	// Cycles is the time in the banks, of which Conflicts is lost to lanes that collide.
	Cycles, Conflicts int32
	// End is one past the highest byte that a lane touches.
	End int64
}

// BankCost prices the LDS lanes of an access. offsets is working space.
func (in *Instruction) BankCost(a *memop.Access, offsets *wave.Vec) BankCost {
	if in.Banks == nil {
		return BankCost{}
	}
	var last uint32
	for lane, addr := range a.Addr {
		offsets[lane] = uint32(addr)
		last = max(last, uint32(addr)&-uint32(a.LDS>>lane&1))
	}
	cost := in.Banks.Cost(offsets, a.LDS)
	if in.twoAddresses {
		second := in.Banks.Cost(&a.Second, a.LDS)
		cost.Cycles, cost.Conflicts = cost.Cycles+second.Cycles, cost.Conflicts+second.Conflicts
		for lanes := a.LDS; lanes != 0; lanes &= lanes - 1 {
			last = max(last, a.Second[bits.TrailingZeros64(lanes)&63])
		}
	}
	return BankCost{Cycles: int32(cost.Cycles), Conflicts: int32(cost.Conflicts), End: int64(last) + int64(in.laneBytes)}
}
