// Package kernel prepares a decoded kernel for one launch on one device, so that whatever runs it,
// timed or not, has nothing left to work out for each instruction.
package kernel

import (
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Shape is what the dispatch packet says about a launch.
type Shape struct {
	Workgroups    int64
	WavesPerGroup int
	// FullWaves says that every wave starts with 64 active lanes.
	FullWaves bool
	// LDSBytes is for a workgroup, and ScratchBytes for one lane.
	LDSBytes, ScratchBytes int
	// InitWave sets the registers with which a wave starts.
	InitWave func(s *wave.State, workgroup int64, index int)
}

// Kernel is a kernel with the shape of its launch. It never changes, so threads may share it.
type Kernel struct {
	Shape
	Device    *device.Device
	Program   *program.Program
	Slice     *program.Slice
	Occupancy device.Occupancy
	// Ops has an entry for each of the program's instructions, and Costs the distinct costs among them.
	Ops   []Op
	Costs []Cost
	// MemoryOps counts the memory instructions, and PatternSlots the address registers whose lane patterns a wave keeps.
	MemoryOps, PatternSlots int
	// VectorSlots has a bit for each of those slots that vector memory instructions use.
	VectorSlots uint64
	// HotVGPRs lists the vector registers that are worth prefetching on the host.
	HotVGPRs []int
	// Milestones has an entry for each instruction, unless the code gets no shortcuts.
	Milestones []Milestone
	// WaitCauses says, for each instruction, what a wait for its completion counts as.
	WaitCauses []stats.Counter
	// Computations lists, in the order of Ops, the ALU instructions that change a needed register or an address.
	Computations []Computation
	// Fetches says that the code is too large to stay in the instruction cache.
	Fetches bool
	// NextStop gives, for each instruction, the first from there on that accesses memory, branches or ends the wave.
	NextStop []int32
	// RunsThrough says that the code has no loop, and that a wave's addresses and branches depend on no clock,
	// and on no other wave of its launch.
	RunsThrough bool
	// VectorOnly says that the code has no MFMA and sets no priority.
	VectorOnly bool
}

// Op is an instruction as the issue loop wants it. It fits one line of the host's cache.
type Op struct {
	Next *Op
	// Run is nil unless the instruction's value is needed.
	Run wave.Func
	Mem *MemoryOp
	// Clobbers has a bit for each pattern slot whose address register the instruction writes.
	Clobbers uint64
	// Index is the place in Ops, and in the program. Earlier counts the Computations before it.
	Index, Earlier int32
	Timing         simd.Timing
	// Pause is the time of a Nop beyond its slot, or what a Branch that falls through adds.
	Pause uint16
	// Span is the time from the instruction's issue until its wave is ready for the next, if nothing holds it up.
	Span uint16
	// Quiet is the fewest slots before a wave that is ready for the instruction can use its SIMD's pipes, unless a barrier opens.
	Quiet uint8
	// Skips says that enough of a block lies ahead for its milestones to be of use.
	Skips bool
	Class program.Class
	Reach Reach
	// Cost is a place in Costs.
	Cost uint8
	// VM and LGKM are the counts that a Wait leaves outstanding.
	VM, LGKM, Priority uint8
	// Delay comes before the instruction's issue. Fetch says that it starts a line of the instruction cache.
	Delay uint8
	Fetch bool
	// Gap is a further wait after the instruction before this one, for GapCause. Refill is one after a jump here.
	Gap, Refill uint8
	GapCause    stats.Counter
}

// CodeLineBytes is the size of a line of the instruction cache.
const CodeLineBytes = 128

// New prepares a launch in which the instructions of a slice compute their values.
func New(d *device.Device, p *program.Program, slice *program.Slice, occupancy device.Occupancy, shape Shape) *Kernel {
	k := &Kernel{
		Shape: shape, Device: d, Program: p, Slice: slice, Occupancy: occupancy,
		Ops: make([]Op, len(p.Insts)), Fetches: codeBytes(p) > d.ICache.Bytes,
	}
	known := map[Cost]uint8{}
	for i := range k.Ops {
		o := &k.Ops[i]
		k.prepare(o, int32(i))
		cost := costOf(d, &p.Insts[i], o)
		if _, ok := known[cost]; !ok {
			known[cost], k.Costs = uint8(len(k.Costs)), append(k.Costs, cost)
		}
		o.Cost, k.WaitCauses = known[cost], append(k.WaitCauses, waitCause(o))
	}
	k.space()
	k.assignPatterns()
	k.findShortcuts()
	k.HotVGPRs = k.hotVGPRs()
	return k
}

// For returns another launch of the same program and slice, without preparing its instructions again.
func (k *Kernel) For(occupancy device.Occupancy, shape Shape) *Kernel {
	other := *k
	other.Occupancy, other.Shape = occupancy, shape
	return &other
}

// TimingOnly returns the same launch, prepared to compute only the values that its timing depends on.
func (k *Kernel) TimingOnly() *Kernel {
	if !k.Slice.All {
		return k
	}
	return New(k.Device, k.Program, k.Program.TimingSlice(k.FullWaves), k.Occupancy, k.Shape)
}

// Entry returns the first instruction of a wave.
func (k *Kernel) Entry() *Op { return &k.Ops[k.Program.Entry] }

// Address returns where an instruction lies in device memory.
func (k *Kernel) Address(o *Op) uint64 { return k.Program.Base + k.Program.Insts[o.Index].PC }

// GroupsPerDie returns how many of the kernel's workgroups one die holds at once.
func (k *Kernel) GroupsPerDie() int64 { return int64(k.Occupancy.GroupsPerCU * k.Device.CUsPerXCD) }

func codeBytes(p *program.Program) int {
	total := 0
	for i := range p.Insts {
		total += p.Insts[i].Size
	}
	return total
}

func (k *Kernel) prepare(o *Op, index int32) {
	insts := k.Program.Insts
	inst := &insts[index]
	o.Index, o.Class = index, inst.Class
	if inst.Next >= 0 {
		o.Next = &k.Ops[inst.Next]
	}
	if k.Slice.Needed[index] {
		o.Run = inst.Run
	}
	// A scaled MFMA is two instructions of 8 bytes, the first of which loads the scales and takes a slot of its own.
	const longest = 8
	for at := 0; at+longest <= inst.Size; at += longest {
		if (int(inst.PC)+at)%fetchBytes+longest > fetchBytes {
			o.Delay += uint8(simd.NextSlot(int64(k.Device.Issue.StraddleCycles)))
		}
	}
	if inst.Size > longest {
		o.Delay += simd.Slot
	}
	o.Fetch = k.Fetches && (index == 0 || insts[index-1].PC/CodeLineBytes != inst.PC/CodeLineBytes)
	switch inst.Class {
	case program.VALU:
		o.Timing = simd.VectorTiming(k.Device, &inst.Inst)
	case program.MFMA:
		o.Timing = simd.MatrixTiming(k.Device, &inst.Inst)
	case program.SMEM, program.VMEM, program.LDS:
		o.Mem = k.newMemoryOp(inst, index)
	case program.Wait:
		wait := isa.DecodeWait(inst.Imm)
		o.VM, o.LGKM = uint8(wait.VM), uint8(wait.LGKM)
	case program.Priority:
		o.Priority = uint8(inst.Imm)
	case program.Nop:
		o.Pause = pauseOf(inst)
	case program.Branch:
		// The next block is not fetched past a branch that ends its own, so falling through costs as much as a jump.
		if issue := &k.Device.Issue; (inst.PC+uint64(inst.Size))%fetchBytes == 0 {
			o.Pause = uint16(max(simd.NextSlot(int64(issue.BranchTakenCycles))-simd.NextSlot(int64(issue.BranchNotTakenCycles)), 0))
		}
	default:
	}
}

func waitCause(o *Op) stats.Counter {
	switch {
	case o.Mem != nil && o.Mem.Fences:
		return stats.StallFence
	case o.Class == program.LDS:
		return stats.StallLDSWait
	case o.Class == program.SMEM:
		return stats.StallScalarWait
	}
	return stats.StallVMEMWait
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

// hotVGPRs returns the vector registers that needed instructions write, if they are few enough to fetch every time.
func (k *Kernel) hotVGPRs() []int {
	const few = 6
	var regs []int
	for i := range k.Program.Insts {
		inst := &k.Program.Insts[i]
		if !k.Slice.Needed[i] || inst.Class != program.VALU || inst.Dst.Kind != isa.VGPR {
			continue
		}
		for part := range int(inst.Dst.Count) {
			if reg := int(inst.Dst.Reg) + part; !slices.Contains(regs, reg) {
				regs = append(regs, reg)
			}
		}
		if len(regs) > few {
			return nil
		}
	}
	return regs
}

// NeededVGPRs returns the vector registers that needed instructions or addresses read.
func (k *Kernel) NeededVGPRs() (regs []int) {
	layout := k.Program.Layout
	read := make([]bool, layout.Registers)
	for i := range k.Program.Insts {
		inst := &k.Program.Insts[i]
		operands := []isa.Operand{inst.Addr}
		if k.Slice.Needed[i] && inst.Class < program.End {
			operands = inst.Reads()
		}
		for _, o := range operands {
			for part := 0; part < int(o.Count) && (o.Kind == isa.VGPR || o.Kind == isa.AGPR) && inst.Class < program.End; part++ {
				read[layout.Index(o)+part] = true
			}
		}
	}
	for reg := range read {
		if read[reg] {
			regs = append(regs, reg)
		}
	}
	return regs
}
