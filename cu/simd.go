package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// The result is that of giving every SIMD each slot in turn, and issuing each instruction with step. But most instructions
// involve only their own SIMD, so a SIMD runs ahead of the others until it meets one that does not. In the same way, a wave
// runs ahead of the others on its SIMD for as long as none of them can reach the pipes.

// maxWaves bounds the device's cu.wave_slots.
const maxWaves = 16

type simdUnit struct {
	// waves[:count] is in order of rank, unless unsorted is set.
	count    uint8
	unsorted bool
	// exposed counts the workgroups all of whose waves here wait at a barrier, which another SIMD may then open at any time.
	exposed uint8
	pipes   simd.Pipes
	ports   simd.Ports
	waves   [maxWaves]*residentWave
}

func (s *simdUnit) listed() []*residentWave { return s.waves[:min(s.count, maxWaves)] }

// issueAll runs the SIMDs up to the horizon.
func (c *CU) issueAll() {
	for {
		first := c.firstTurn()
		if first >= c.horizon {
			return
		}
		c.visit(int(first&3), first&^3)
	}
}

// firstTurn returns the earliest slot of any SIMD. Slots are multiples of four, and the SIMD's index is added to break ties.
func (c *CU) firstTurn() int64 { return min(c.next[0], c.next[1]+1, c.next[2]+2, c.next[3]+3) }

// visit gives each ready wave of a SIMD, highest rank first, its chance in the slot at t and in as many later ones as it can.
func (c *CU) visit(index int, t int64) {
	s, own := &c.simds[index&3], &c.next[index&3]
	*own = Never
	for {
		next := int64(Never)
		for _, w := range s.listed() {
			if w.ready != t {
				next = min(next, w.ready)
				continue
			}
			switch o := w.op; o.Reach & w.shortcuts {
			case kernel.ReachesVector:
				if ready, behindMFMA := s.pipes.VectorReady(&o.Timing); ready > t {
					w.launch.Counters[pipeStall(behindMFMA)] += ready - t
					w.ready = ready
				} else {
					c.runAhead(s, w)
				}
			case kernel.ReachesMatrix, kernel.ReachesWave:
				c.runAhead(s, w)
			case kernel.ReachesScalarPort:
				if !s.ports.Claim(simd.ScalarPort, t) {
					w.launch.Counters[stats.StallArbitration] += simd.Slot
					w.ready += simd.Slot
				} else if w.ready, w.op = t+w.launch.pass(o), o.Next; o.Next.Class == program.MFMA {
					c.waitForMatrix(s, w)
				}
			case kernel.ReachesCounters:
				if w.knowsWait(o) {
					c.runAhead(s, w)
					break
				}
				fallthrough
			default:
				if t+int64(index) > c.firstTurn() && (o.Reach&w.shortcuts != kernel.ReachesBranchPort || c.die.Watch != 0) {
					*own = t
					return
				}
				c.step(s, w, t)
			}
			next = min(next, w.ready)
		}
		if s.unsorted {
			s.sort()
		}
		t, *own = min(next, *own), Never
		if t >= c.horizon || s.exposed > 0 && t+int64(index) > c.firstTurn() {
			*own = t
			return
		}
	}
}

// pass counts an instruction, and returns the time from its issue until the wave is ready for the next.
func (l *Launch) pass(o *kernel.Op) int64 {
	l.executed[o.Cost]++
	l.Counters[stats.StallFetch] += int64(o.Next.Delay)
	l.Counters[o.Next.GapCause&stats.Mask] += int64(o.Next.Gap)
	return simd.Slot + int64(o.Next.Delay) + int64(o.Next.Gap)
}

// runAhead issues a ready wave's instruction, which needs nothing but the pipes, and as many more of that kind as it can.
func (c *CU) runAhead(s *simdUnit, w *residentWave) {
	l, p, o, t := w.launch, &s.pipes, w.op, w.ready
	until, outranks := c.undisturbed(s, w)
	for {
		switch o.Reach {
		case kernel.ReachesVector:
			if ready, behindMFMA := p.VectorReady(&o.Timing); ready > t {
				l.Counters[pipeStall(behindMFMA)] += ready - t
				t = ready
				goto again
			}
			if p.Claimed(t, w.rank) {
				l.Counters[stats.StallMatrix] += simd.Slot
				t += simd.Slot
				goto again
			}
			p.StartVector(&o.Timing, t)
		case kernel.ReachesMatrix:
			if ready, _ := p.MatrixReady(); ready > t {
				goto matrix
			}
			p.StartMatrix(&o.Timing, t)
		case kernel.ReachesCounters:
			if !w.knowsWait(o) {
				w.ready, w.op = t, o
				return
			}
			if last := w.awaited(o); last.time() > t {
				ready := simd.NextSlot(last.time())
				l.Counters[l.waitStall(o, last)&stats.Mask] += ready - t
				t = ready
			}
			t, o = t+l.pass(o), o.Next
			goto again
		default:
			if o.Class == program.Nop {
				l.Counters[stats.StallNop] += int64(o.Pause)
				t, o = t+int64(o.Pause)+l.pass(o), o.Next
				goto again
			}
			w.rank, s.unsorted = w.rank.WithPriority(o.Priority), true
		}
		if t, o = t+l.pass(o), o.Next; o.Class != program.MFMA {
			goto again
		}
	matrix:
		if ready, behindMFMA := p.MatrixReady(); ready > t {
			if c.mfmaFirst {
				p.Claim(ready, w.rank)
			}
			l.Counters[pipeStall(behindMFMA)] += ready - t
			t = ready
		}
	again:
		if o.Reach < kernel.ReachesCounters || t >= until && (t >= outranks || o.Reach != kernel.ReachesVector || !p.BusyUntil(t)) {
			w.ready, w.op = t, o
			return
		}
	}
}

// undisturbed returns the time before which no other wave of a SIMD can use its pipes. Before outranks, which may be later,
// only waves of lower rank can, and only for vector instructions, so a wave that keeps the vector ALU busy keeps them out.
func (c *CU) undisturbed(s *simdUnit, w *residentWave) (until, outranks int64) {
	until = c.horizon
	if s.exposed > 0 {
		until = min(until, c.firstTurn()&^3+simd.Slot)
	}
	keepsOut := c.vectorOnly
	for _, other := range s.listed() {
		switch {
		case other == w:
			if keepsOut {
				outranks = until
			}
		case other.group == w.group:
			until = min(until, other.ready+int64(other.op.Quiet))
		default:
			// A wave at a barrier may be let go by one of lower rank.
			until, keepsOut = min(until, other.ready), keepsOut && other.ready != Never
		}
	}
	return until, outranks
}

// sort drops the waves that have ended or parked, and orders the rest by rank.
func (s *simdUnit) sort() {
	waves := s.listed()
	s.count, s.unsorted = 0, false
	for _, w := range waves {
		if !w.away {
			s.insert(w)
		}
	}
}

// insert puts a wave on the list, in order of rank.
func (s *simdUnit) insert(w *residentWave) {
	i := s.count % maxWaves
	for ; i > 0 && s.waves[(i-1)%maxWaves].rank < w.rank; i-- {
		s.waves[i%maxWaves] = s.waves[(i-1)%maxWaves]
	}
	s.waves[i%maxWaves] = w
	s.count++
}
