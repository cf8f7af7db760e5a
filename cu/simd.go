package cu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// The result is that of giving every SIMD each slot in turn, and issuing each instruction with step, as observed waves do.
// But most instructions involve only their own SIMD, so a SIMD runs ahead of the others until it meets one that does not.
// In the same way, a wave runs ahead of the others on its SIMD for as long as none of them can reach the pipes.

type simdUnit struct {
	pipes simd.Pipes
	ports simd.Ports
	// held has a bit for the slot of each wave that waits at a barrier. exposed counts the workgroups all of whose waves here do,
	// so that another SIMD may let them go at any time.
	held    uint16
	exposed uint8
	// soon has a bit for each wave that has been prefetched.
	soon  uint16
	queue simd.Queue
	// slots holds the wave, or the storage of the last one, in each slot that has been used.
	slots [simd.MaxWaves]*residentWave
}

// issueAll runs the SIMDs up to the horizon.
func (c *CU) issueAll() {
	for {
		first := c.firstTurn()
		if first >= c.horizon {
			return
		}
		s, w := &c.simds[first&3], c.first[first&3]
		if w.op.Reach&w.shortcuts == kernel.ReachesLDS && c.repeatLDS(s, w) {
			if s.queue.PostponeIfFirst(w.slot, w.ready) {
				c.next[first&3] = w.ready
				continue
			}
			s.queue.Postpone(w.slot, w.ready)
		}
		c.visit(s, first&3)
	}
}

// visit runs a SIMD until its first wave has to wait for another SIMD.
func (c *CU) visit(s *simdUnit, index int64) {
	c.issuing, c.next[index&3] = uint8(index), Never
	c.ordered = c.firstTurn() - index
	slot, t := s.queue.First()
	for t < c.horizon {
		w := s.slots[slot%simd.MaxWaves]
		reach := w.op.Reach & w.shortcuts
		if t >= c.ordered && (reach <= kernel.ReachesLDS || s.exposed > 0) {
			break
		}
		if reach == kernel.ReachesVector {
			// Where many waves want the vector ALU, most visits are for this.
			if ready, behindMFMA := s.pipes.VectorReady(&w.op.Timing); ready > t {
				w.launch.Counters[kernel.PipeStall(behindMFMA)] += ready - t
				w.ready = ready
				s.queue.Postpone(slot, ready)
				slot, t = s.queue.First()
				continue
			}
		}
		if reach == kernel.ReachesUnit {
			c.step(s, w, t)
			c.ordered = c.firstTurn() - index
		} else if c.runAhead(s, w); w.ready == t {
			break
		}
		if w.ready == Never {
			s.queue.RemoveFirst()
			w.listed = false
		} else {
			s.queue.Postpone(slot, w.ready)
		}
		slot, t = s.queue.First()
	}
	c.issuing, c.next[index&3], c.first[index&3] = device.SIMDs, t, s.slots[slot%simd.MaxWaves]
}

// firstTurn returns the earliest slot of any SIMD. Slots are multiples of four, and the SIMD's index is added to break ties.
func (c *CU) firstTurn() int64 { return min(c.next[0], c.next[1]+1, c.next[2]+2, c.next[3]+3) }

// pass counts an instruction, and returns the time from its issue until the wave is ready for the next.
func (l *Launch) pass(o *kernel.Op) int64 {
	if l.executed[o.Cost]++; o.Span != simd.Slot {
		l.Counters[stats.StallNop] += int64(o.Pause)
		l.Counters[stats.StallFetch] += int64(o.Next.Delay)
		l.Counters[o.Next.GapCause&stats.Mask] += int64(o.Next.Gap)
	}
	return int64(o.Span)
}

// runAhead issues the instructions of a SIMD's first wave, for as long as they and it can do without step.
// It leaves the wave as it was if its first instruction has to wait for another SIMD.
func (c *CU) runAhead(s *simdUnit, w *residentWave) {
	l, p, o, t := w.launch, &s.pipes, w.op, w.ready
	first := min(s.queue.FirstUntil(w.slot), c.horizon)
	if s.exposed > 0 {
		first = min(first, c.ordered)
	}
	// These become the results of undisturbed once those are of use. A slot for which another wave is ready too may have been claimed.
	until, outranks := first&^(simd.Slot-1), int64(-1)
	for {
		switch o.Reach {
		case kernel.ReachesVector:
			if ready, behindMFMA := p.VectorReady(&o.Timing); ready > t {
				l.Counters[kernel.PipeStall(behindMFMA)] += ready - t
				t = ready
				goto stalled
			}
			if p.IsClaimed(t) && p.Yields(s.queue.Priority(w.slot)) {
				l.Counters[stats.StallMatrix] += simd.Slot
				t += simd.Slot
				goto stalled
			}
			p.StartVector(&o.Timing, t)
		case kernel.ReachesMatrix:
			if ready, _ := p.MatrixReady(); ready > t {
				goto matrix
			}
			p.StartMatrix(&o.Timing, t)
		case kernel.ReachesScalarPort:
			if !s.ports.Claim(simd.ScalarPort, t) {
				l.Counters[stats.StallArbitration] += simd.Slot
				t += simd.Slot
				goto stalled
			}
		case kernel.ReachesWave:
			if o.Class == program.Nop {
				t, o = t+l.pass(o), o.Next
				goto next
			}
			s.queue.SetPriority(w.slot, o.Priority)
			first = min(first, s.queue.FirstUntil(w.slot))
		case kernel.ReachesCounters:
			if !w.knowsWait(o) {
				if t >= first {
					w.ready, w.op = t, o
					return
				}
				goto step
			}
			if last := w.awaited(o); last.time() > t {
				ready := simd.NextSlot(last.time())
				l.Counters[l.waitStall(o, last)&stats.Mask] += ready - t
				t = ready
			}
			t, o = t+l.pass(o), o.Next
			goto next
		case kernel.ReachesLDS:
			if w.ready, w.op = t, o; t >= c.ordered {
				return
			}
			if !c.repeatLDS(s, w) {
				goto step
			}
			t, o = w.ready, w.op
			goto next
		default:
			goto step
		}
		if t, o = t+l.pass(o), o.Next; o.Class != program.MFMA {
			goto next
		}
	matrix:
		if ready, behindMFMA := p.MatrixReady(); ready > t {
			if c.mfmaFirst {
				p.Claim(ready, s.queue.Priority(w.slot))
			}
			l.Counters[kernel.PipeStall(behindMFMA)] += ready - t
			t = ready
		}
	next:
		if o.Skips && t < c.horizon {
			marks := l.Kernel.Milestones[o.Index:]
			if from := &marks[0]; outranks < 0 && t+int64(marks[from.Left].After-from.At) >= until {
				until, outranks = c.undisturbed(s, w)
			}
			if (t < until || t < outranks) && (!marks[0].Waits || w.drainedLGKM(t)) {
				t, o = c.skip(s, w, t, o, marks, until, outranks)
			}
		}
	stalled:
		if t >= first && (t >= until || o.Reach < kernel.ReachesCounters) {
			w.ready, w.op = t, o
			return
		}
	}
step:
	if w.ready, w.op = t, o; t < c.ordered || o.Reach == kernel.ReachesBranchPort && c.die.Watch == 0 {
		c.step(s, w, t)
		c.ordered = c.firstTurn() - int64(w.simd)
	}
}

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
		busy := int(from.Busy)
		if !s.pipes.BusyUntil(int64(marks[1].After) + offset) {
			busy = 0
		}
		if count = busy; int64(marks[busy].After)+offset >= outranks || int64(marks[busy].After)+offset < until {
			until = max(until, min(outranks, int64(marks[busy].After)+offset+1))
			count = reached(marks[:min(int(from.Left), int(max(until-t, 0)+simd.Slot-1)/simd.Slot)+1], until-offset)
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
