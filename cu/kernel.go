package cu

import (
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Launch is what every compute unit needs to know about a launch.
type Launch struct {
	Device    *device.Device
	Dispatch  *abi.Dispatch
	Program   *program.Program
	Slice     *program.Slice
	Occupancy device.Occupancy
	Ideal     Ideal
}

// Ideal names the limits of a compute unit that are lifted.
type Ideal struct{ Banks, L1, Coalescing, LoadsInFlight bool }

// Kernel is a launch prepared for timing. It never changes, so threads may share it.
type Kernel struct {
	Launch
	ops   []op
	tolls []toll
	// memoryOps and patternSlots size what each die and each wave remembers about addresses.
	memoryOps, patternSlots int
	mfmaFirst               bool
	hotVGPRs                []int
	// fetches says that the code is too large to stay in the instruction cache.
	fetches                         bool
	taken, notTaken, barrierRelease int64
}

// op is an instruction as the issue loop wants it: one cache line, with nothing left to work out.
type op struct {
	next *op
	// run is nil unless the instruction's value is needed.
	run wave.Func
	mem *memoryOp
	// clobbers has a bit for each pattern slot whose address register the instruction writes.
	clobbers uint64
	index    int32
	timing   simd.Timing
	// pause is the time of a Nop beyond its slot, or what a Branch that falls through adds.
	pause    uint16
	priority uint16
	class    program.Class
	toll     uint8
	vm, lgkm uint8
	// delay comes before the instruction's issue; fetch looks it up in the instruction cache.
	delay uint8
	fetch bool
}

// NewKernel prepares a launch.
func NewKernel(l Launch) *Kernel {
	issue := l.Device.Issue
	k := &Kernel{
		Launch: l, ops: make([]op, len(l.Program.Insts)), fetches: codeBytes(l.Program) > l.Device.ICache.Bytes,
		taken: simd.NextSlot(int64(issue.BranchTakenCycles)), notTaken: simd.NextSlot(int64(issue.BranchNotTakenCycles)),
		mfmaFirst: issue.MFMAFirst, barrierRelease: simd.NextSlot(int64(issue.BarrierCycles)),
	}
	tolls := map[toll]uint8{}
	for i := range k.ops {
		inst, o := &l.Program.Insts[i], &k.ops[i]
		k.prepare(o, int32(i))
		cost := tollOf(l.Device, inst, o)
		if _, known := tolls[cost]; !known {
			tolls[cost], k.tolls = uint8(len(k.tolls)), append(k.tolls, cost)
		}
		o.toll = tolls[cost]
	}
	k.assignPatterns()
	k.hotVGPRs = hotVGPRs(l)
	return k
}

func codeBytes(p *program.Program) int {
	total := 0
	for i := range p.Insts {
		total += p.Insts[i].Size
	}
	return total
}

func (k *Kernel) prepare(o *op, index int32) {
	insts := k.Program.Insts
	inst := &insts[index]
	o.index, o.class = index, inst.Class
	if inst.Next >= 0 {
		o.next = &k.ops[inst.Next]
	}
	if k.Slice.Needed[index] {
		o.run = inst.Run
	}
	// A scaled MFMA is two instructions of 8 bytes, the first of which loads the scales and takes a slot of its own.
	const fetchBytes, longest = 32, 8
	for at := 0; at+longest <= inst.Size; at += longest {
		if (int(inst.PC)+at)%fetchBytes+longest > fetchBytes {
			o.delay += uint8(simd.NextSlot(int64(k.Device.Issue.StraddleCycles)))
		}
	}
	if inst.Size > longest {
		o.delay += simd.Slot
	}
	o.fetch = k.fetches && (index == 0 || insts[index-1].PC/codeLineBytes != inst.PC/codeLineBytes)
	switch inst.Class {
	case program.VALU:
		o.timing = simd.VectorTiming(k.Device, &inst.Inst)
	case program.MFMA:
		o.timing = simd.MatrixTiming(k.Device, &inst.Inst)
	case program.SMEM, program.VMEM, program.LDS:
		o.mem = k.newMemoryOp(inst, k.Slice.Needed[index])
	case program.Wait:
		wait := isa.DecodeWait(inst.Imm)
		o.vm, o.lgkm = uint8(wait.VM), uint8(wait.LGKM)
	case program.Priority:
		o.priority = inst.Imm
	case program.Nop:
		o.pause = pauseOf(inst)
	case program.Branch:
		if index > 0 && insts[index-1].Class == program.SALU && strings.HasPrefix(insts[index-1].Op.Name, "s_cmp") {
			o.pause = simd.Slot
		}
	default:
	}
}

func pauseOf(inst *program.Inst) uint16 {
	switch inst.Op.Name {
	case "s_nop":
		return simd.Slot * (inst.Imm & 15)
	case "s_sleep":
		// A sleep ends at a tick of a 64-cycle timer, on average half a tick early.
		return max(64*(inst.Imm&127), 32) - 32
	}
	return 0
}
