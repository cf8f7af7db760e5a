package cu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/simd"
)

// skip takes a wave that is ready for an instruction of a block as far through that block as no other wave can get in its way.
// marks starts with the instruction's milestone, and until and outranks are as undisturbed gives them.
func (c *CU) skip(s *simdUnit, w *residentWave, t int64, o *kernel.Op, marks []kernel.Milestone, until, outranks int64) (int64, *kernel.Op) {
	from := &marks[0]
	// The times of the block are moved to start at t.
	offset, count := t-int64(from.At), int(from.Left)
	if !s.pipes.Matches(&from.Pipes, offset, t) {
		return t, o
	}
	if int64(marks[count].After)+offset >= until {
		// Past until, the wave can go only as far as it keeps the vector ALU busy.
		count = 0
		if s.pipes.BusyUntil(int64(marks[1].After) + offset) {
			count = int(from.Busy)
		}
		if last := int64(marks[count].After) + offset; last < until || last >= outranks {
			until = max(until, min(outranks, last+1))
			slots := int(max(until-t, 0)+simd.Slot-1) / simd.Slot
			count = reached(marks[:min(int(from.Left), slots)+1], until-offset)
		}
	}
	if count == 0 || s.pipes.IsClaimed(t) && o.Class != program.MFMA {
		return t, o
	}
	to := &marks[count]
	w.launch.blocks.Add(from, to)
	t, o = int64(to.At)+offset, &w.launch.Kernel.Ops[int(o.Index)+count]
	s.pipes.Follow(&from.Pipes, &to.Pipes, offset)
	if c.mfmaFirst && to.Claims {
		s.pipes.Claim(t, s.queue.Priority(w.slot))
	}
	return t, o
}

// reached returns how many instructions from the first of some milestones on have issued before a time, at most all but the last.
func reached(marks []kernel.Milestone, until int64) int {
	low := 0
	for span := len(marks); span > 1; {
		half := span / 2
		if int64(marks[low+half].After) < until {
			low += half
		}
		span -= half
	}
	return low
}

// undisturbed returns the time before which no other wave can use the pipes of a SIMD's first wave. Before outranks, which may
// be later, only waves of lower rank can, and only for vector instructions, so keeping the vector ALU busy keeps them out.
func (c *CU) undisturbed(s *simdUnit, w *residentWave) (until, outranks int64) {
	if until = c.horizon; s.exposed > 0 {
		until = min(until, c.ordered)
	}
	// A wave at another workgroup's barrier may be let go by one of lower rank.
	if c.vectorOnly && (s.held == 0 || bits.OnesCount16(s.held) == int(w.group.held[w.simd&3])) {
		outranks = until
	}
	for place := 1; place <= simd.MaxWaves; place++ {
		slot, ready := s.queue.At(place)
		if ready >= max(until, outranks) {
			break
		}
		if outranked := s.queue.Outranks(slot, w.slot); ready < until || outranked {
			if other := s.slots[slot%simd.MaxWaves]; other.group == w.group {
				ready += simd.Slot * int64(other.op.Quiet)
			}
			if until = min(until, ready); outranked {
				outranks = min(outranks, ready)
			}
		}
	}
	return until, outranks
}
