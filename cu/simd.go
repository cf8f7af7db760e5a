package cu

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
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
		// SIMDs that read the LDS together take turns at every instruction, so that case is kept short.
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
			if ready, _ := s.pipes.VectorReady(&w.op.Timing); ready > t {
				s.stallVectors(t)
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

// stallVectors stalls the first waves, for as long as they want the vector ALU in the slot at t and find it busy.
// With many waves on a SIMD that is most of what happens, and taking them together spares sorting each past the others.
func (s *simdUnit) stallVectors(t int64) {
	count := 0
	for ; count < simd.MaxWaves; count++ {
		slot, at := s.queue.At(count)
		if at != t {
			break
		}
		w := s.slots[slot%simd.MaxWaves]
		ready, behindMFMA := s.pipes.VectorReady(&w.op.Timing)
		if w.op.Reach&w.shortcuts != kernel.ReachesVector || ready <= t {
			break
		}
		w.launch.Counters[kernel.PipeStall(behindMFMA)] += ready - t
		w.ready = ready
		s.queue.Delay(count, ready-t)
	}
	s.queue.Sort(count)
}

// firstTurn returns the earliest slot of any SIMD. Slots are multiples of four, and the SIMD's index is added to break ties.
func (c *CU) firstTurn() int64 { return min(c.next[0], c.next[1]+1, c.next[2]+2, c.next[3]+3) }
