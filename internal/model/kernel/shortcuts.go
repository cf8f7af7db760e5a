package kernel

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/alu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Reach says how much of a compute unit an instruction's issue involves. The issue loop keeps
// instructions in order of time only as far as they can affect each other.
type Reach uint8

// The reaches, from the widest to the narrowest.
const (
	// ReachesUnit instructions use what the SIMDs share, such as the LDS, the memory paths or a barrier.
	ReachesUnit Reach = iota
	// ReachesLDS instructions use the LDS, and move no data that is needed.
	ReachesLDS
	// ReachesBranchPort and ReachesScalarPort instructions use a port of their SIMD.
	ReachesBranchPort
	ReachesScalarPort
	// ReachesCounters is s_waitcnt, which involves only its wave once the end of the wait is known.
	ReachesCounters
	// ReachesVector and ReachesMatrix instructions use the pipes of their SIMD.
	ReachesVector
	ReachesMatrix
	// ReachesWave instructions pause their wave or set its priority.
	ReachesWave
)

// Computation is what an ALU instruction does to the registers. A timed wave puts that off until it needs an address or a condition.
type Computation struct {
	Run      wave.Func
	Clobbers uint64
	// Joined, if it is not nil, does the same for all the Computations from this one up to JoinedTo, and is quicker.
	Joined         wave.Func
	JoinedClobbers uint64
	JoinedTo       int32
}

// findShortcuts sets each instruction's Reach, Earlier and Quiet. Code that jumps into the middle of
// its own instructions, or that can switch vector instructions off, gets no shortcuts.
func (k *Kernel) findShortcuts() {
	insts := k.Program.Insts
	k.VectorOnly = true
	for i := range insts {
		if inst := &insts[i]; inst.Class < program.End && inst.SwitchesVectors() || inst.FallsThrough() && int(inst.Next) != i+1 {
			k.VectorOnly = false
			return
		}
	}
	for i := range k.Ops {
		o := &k.Ops[i]
		o.Reach, o.Earlier = k.reachOf(o), int32(len(k.Computations))
		if o.Next != nil {
			o.Span = simd.Slot + o.Pause + uint16(o.Next.Delay) + uint16(o.Next.Gap)
		}
		if o.Class <= program.MFMA && (o.Run != nil || o.Clobbers != 0) {
			k.Computations = append(k.Computations, Computation{Run: o.Run, Clobbers: o.Clobbers})
		}
		k.VectorOnly = k.VectorOnly && o.Class != program.MFMA && o.Class != program.Priority
	}
	for i := len(k.Ops) - 1; i >= 0; i-- {
		k.Ops[i].Quiet = quietOf(&k.Ops[i])
	}
	k.scheduleBlocks()
	k.findStops()
	k.joinComputations()
}

// findStops sets NextStop and RunsThrough.
func (k *Kernel) findStops() {
	k.NextStop, k.RunsThrough = make([]int32, len(k.Ops)), !k.Slice.All && !k.Slice.LDS && !k.Fetches
	for i := len(k.Ops) - 1; i >= 0; i-- {
		o := &k.Ops[i]
		if k.NextStop[i] = o.Index; o.Mem == nil && o.Class != program.Branch && o.Class < program.End {
			k.NextStop[i] = k.NextStop[i+1]
		}
		loops := o.Class == program.Branch && k.Program.Insts[i].Target <= o.Index
		if loops || o.Mem != nil && (o.Mem.Space == memop.Flat || o.Mem.Needed && o.Mem.Action == memop.Control) {
			k.RunsThrough = false
		}
	}
}

// joinComputations joins those that lie between one stop or target of a branch and the next.
func (k *Kernel) joinComputations() {
	insts, targets := k.Program.Insts, map[int32]bool{k.Program.Entry: true}
	for i := range insts {
		targets[insts[i].Target] = true
	}
	var first int32
	var run []alu.Compiled
	for i := range k.Ops {
		o := &k.Ops[i]
		if k.NextStop[i] == o.Index || targets[o.Index] {
			if len(run) > 1 {
				joined := &k.Computations[first]
				joined.Joined, joined.JoinedTo = alu.Join(run, k.Program.Layout), o.Earlier
				for _, computation := range k.Computations[first:o.Earlier] {
					joined.JoinedClobbers |= computation.Clobbers
				}
			}
			first, run = o.Earlier, nil
		}
		if o.Class <= program.MFMA && o.Run != nil {
			run = append(run, alu.Compiled{Inst: &insts[i].Inst, Run: o.Run})
		}
	}
}

var reaches = map[program.Class]Reach{
	program.SALU: ReachesScalarPort, program.Wait: ReachesCounters, program.VALU: ReachesVector, program.MFMA: ReachesMatrix,
	program.Nop: ReachesWave, program.Priority: ReachesWave,
}

func (k *Kernel) reachOf(o *Op) Reach {
	// The instruction cache is shared, and a jump through a register can fault.
	if o.Class == program.Branch && !k.Fetches && k.Program.Insts[o.Index].Target >= 0 {
		return ReachesBranchPort
	}
	if o.Next == nil || o.Next.Fetch {
		return ReachesUnit
	}
	if o.Class == program.LDS && !o.Mem.Needed && o.Mem.Pattern != 0 && o.Clobbers == 0 {
		return ReachesLDS
	}
	return reaches[o.Class]
}

// quietOf needs the Quiet of the next instruction.
func quietOf(o *Op) uint8 {
	switch {
	case o.Class == program.Barrier || o.Class == program.End:
		return math.MaxUint8
	case o.Class == program.VALU || o.Class == program.MFMA || o.Class == program.Branch || o.Class > program.End || o.Next.Class == program.MFMA:
		// A wave may claim the matrix unit as it issues the instruction before an MFMA.
		return 0
	}
	held := int64(simd.Slot)
	switch o.Class {
	case program.LDS:
		held = max(held, simd.NextSlot(o.Mem.LDS.Hold()))
	case program.VMEM:
		held = o.Mem.Hold
	default:
	}
	return uint8(min((held+int64(o.Span))/simd.Slot-1+int64(o.Next.Quiet), math.MaxUint8))
}
