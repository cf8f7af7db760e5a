package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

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
// It leaves the wave as it was if its first instruction has to wait for another SIMD. The rules are those of step. This is
// the simulator's innermost loop, so it uses labels where calls would push its variables out of the host's registers.
func (c *CU) runAhead(s *simdUnit, w *residentWave) {
	l, p, o, t := w.launch, &s.pipes, w.op, w.ready
	// The wave comes before the others of its SIMD until first.
	first := min(s.queue.FirstUntil(w.slot), c.horizon)
	if s.exposed > 0 {
		first = min(first, c.ordered)
	}
	// A block can be issued up to until, which leaves out a slot that another wave is ready for and may have claimed.
	// The first block that reaches further asks undisturbed for a later limit, and outranks is negative up to then.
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
