package kernel

import (
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
)

// A block is a straight run of vector and matrix instructions, with any s_nop and s_waitcnt lgkmcnt among them. Its schedule
// for a wave that has the pipes to itself is worked out here once. A wave that finds the pipes as that schedule
// has them at some instruction can go straight to any later one of the block.

// Milestone is the point in a block's schedule at which the wave is ready for an instruction.
type Milestone struct {
	// At is its time in the block, and After is when the instruction before issued.
	At, After uint16
	Pipes     simd.Snapshot
	// sums holds what the block has counted by then.
	sums [12]int32
	// Left counts the instructions up to the end of the block, and Busy those through which the vector ALU has no idle slot.
	Left, Busy uint8
	// Waits says that an s_waitcnt is among those left. The schedule takes it to find nothing outstanding.
	Waits bool
	// Claims says that the wave has waited for the matrix unit since the instruction before.
	Claims bool
}

// summed lists the counters of Milestone.sums.
var summed = [len(Milestone{}.sums)]stats.Counter{
	stats.StallMatrix, stats.StallVALU, stats.StallFetch, stats.StallNop, stats.VALU, stats.MFMA, stats.Internal,
	stats.MatrixCycles, stats.VALUCycles, stats.MatrixFLOPs, stats.VectorFLOPs, stats.CoreEnergy,
}

// BlockSums gathers what waves count between milestones.
type BlockSums [len(summed)]int64

// Add counts the instructions from one milestone to a later one. Go does not unroll loops.
func (s *BlockSums) Add(from, to *Milestone) {
	a, b := &from.sums, &to.sums
	s[0], s[1], s[2], s[3] = s[0]+int64(b[0]-a[0]), s[1]+int64(b[1]-a[1]), s[2]+int64(b[2]-a[2]), s[3]+int64(b[3]-a[3])
	s[4], s[5], s[6], s[7] = s[4]+int64(b[4]-a[4]), s[5]+int64(b[5]-a[5]), s[6]+int64(b[6]-a[6]), s[7]+int64(b[7]-a[7])
	s[8], s[9], s[10], s[11] = s[8]+int64(b[8]-a[8]), s[9]+int64(b[9]-a[9]), s[10]+int64(b[10]-a[10]), s[11]+int64(b[11]-a[11])
}

// Charge moves the sums to the counters.
func (s *BlockSums) Charge(c *stats.Counters) {
	for i, counter := range summed {
		c[counter], s[i] = c[counter]+s[i], 0
	}
}

// A block ends before it outgrows a Milestone. One of fewer than leastBlock instructions is quicker to issue one by one.
const mostBlock, mostBlockCycles, mostBlockEnergy, leastBlock = 255, 1 << 15, 1 << 30, 3

func (k *Kernel) scheduleBlocks() {
	k.Milestones = make([]Milestone, len(k.Ops))
	for first := 0; first < len(k.Ops); first++ {
		end := k.scheduleBlock(first)
		for i := end - 1; i >= first; i-- {
			o, m, next := &k.Ops[i], &k.Milestones[i], &k.Milestones[i+1]
			m.Left, m.Waits = next.Left+1, next.Waits || o.Class == program.Wait
			if o.Class == program.VALU {
				if m.Busy = 1; next.Busy > 0 && next.Pipes.Vector >= k.Milestones[i+2].After {
					m.Busy += next.Busy
				}
			}
			o.Skips = m.Left >= leastBlock
		}
		first = end
	}
}

// scheduleBlock sets the milestones of the block that starts at an instruction, and returns the first instruction past it.
func (k *Kernel) scheduleBlock(first int) (end int) {
	var pipes simd.Pipes
	var counted stats.Counters
	t, issued, claims := int64(simd.Slot), int64(0), false
	wait := func(ready int64, behindMFMA bool) {
		counted[PipeStall(behindMFMA)] += max(ready-t, 0)
		t = max(t, ready)
	}
	for end = first; ; end++ {
		o, m := &k.Ops[end], &k.Milestones[end]
		m.Pipes, m.At, m.After, m.Claims = pipes.Snapshot(), uint16(t), uint16(issued), claims
		for i, counter := range summed {
			m.sums[i] = int32(counted[counter])
		}
		if !inBlock(o) || end-first == mostBlock || t > mostBlockCycles || counted[stats.CoreEnergy]+k.Costs[o.Cost].energy > mostBlockEnergy {
			return end
		}
		switch o.Class {
		case program.VALU:
			wait(pipes.VectorReady(&o.Timing))
			pipes.StartVector(&o.Timing, t)
		case program.MFMA:
			wait(pipes.MatrixReady())
			pipes.StartMatrix(&o.Timing, t)
		default:
		}
		k.Costs[o.Cost].Charge(&counted, 1)
		counted[stats.StallNop] += int64(o.Pause)
		counted[stats.StallFetch] += int64(o.Next.Delay)
		counted[o.Next.GapCause] += int64(o.Next.Gap)
		if issued, t = t, t+int64(o.Span); o.Next.Class == program.MFMA && o.Class <= program.MFMA {
			wait(pipes.MatrixReady())
		}
		claims = t > issued+int64(o.Span)
	}
}

func inBlock(o *Op) bool {
	return o.Reach >= ReachesCounters && o.Class != program.Priority && (o.Class != program.Wait || o.VM == isa.MaxVM)
}

// PipeStall returns what waiting for the pipes counts as.
func PipeStall(behindMFMA bool) stats.Counter {
	if behindMFMA {
		return stats.StallMatrix
	}
	return stats.StallVALU
}
