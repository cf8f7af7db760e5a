package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/alu"
)

// step issues a ready wave's instruction in the slot at t, or finds out how long it must wait.
func (c *CU) step(s *simdUnit, w *waveSlot, t int64) {
	o := w.op
	if w.state.Mode&alu.SkipsVectors != 0 && o.class.IsVector() {
		c.issue(w, o)
		c.advance(w, o.next)
		return
	}
	switch o.class {
	case program.MFMA:
		if c.waitForMatrix(s, w) {
			return
		}
		s.pipes.StartMatrix(&o.timing, t)
	case program.VALU:
		if ready, behindMFMA := s.pipes.VectorReady(&o.timing); ready > t {
			c.stall(w, ready, pipeStall(behindMFMA))
			return
		}
		if s.pipes.Claimed(t, w.rank) {
			c.stall(w, t+simd.Slot, stats.StallMatrix)
			return
		}
		s.pipes.StartVector(&o.timing, t)
	case program.SALU:
		if !c.claim(s, w, simd.ScalarPort) {
			return
		}
	case program.Priority:
		w.rank, s.unsorted = w.rank.WithPriority(o.priority), true
	default:
		c.stepOther(s, w, t)
		return
	}
	if o.run != nil {
		o.run(&w.state)
	}
	c.issue(w, o)
	c.advance(w, o.next)
	// An MFMA that follows another would only come back to find the unit busy.
	if o.next.class == program.MFMA {
		c.waitForMatrix(s, w)
	}
}

// waitForMatrix stalls a wave until its MFMA can start, and reports whether it had to.
func (c *CU) waitForMatrix(s *simdUnit, w *waveSlot) bool {
	ready, behindMFMA := s.pipes.MatrixReady()
	if ready <= w.ready {
		return false
	}
	if c.kernel.mfmaFirst {
		s.pipes.Claim(ready, w.rank)
	}
	c.stall(w, ready, pipeStall(behindMFMA))
	return true
}

func (c *CU) stepOther(s *simdUnit, w *waveSlot, t int64) {
	switch o := w.op; o.class {
	case program.LDS:
		if c.claim(s, w, simd.LDSPort) {
			c.issueLDS(w, t)
		}
	case program.VMEM:
		if c.claim(s, w, simd.MemoryPort) {
			c.issueVector(w, t)
		}
	case program.SMEM:
		if c.claim(s, w, simd.ScalarPort) {
			c.issueScalar(w, t)
		}
	case program.Branch:
		if c.claim(s, w, simd.BranchPort) {
			c.branch(w, t)
		}
	case program.Barrier:
		if c.claim(s, w, simd.BarrierPort) {
			c.arrive(w)
		}
	case program.Wait:
		if c.wait(w) {
			c.issue(w, o)
			c.advance(w, o.next)
		}
	case program.End:
		if c.wait(w) {
			c.issue(w, o)
			c.endWave(s, w)
		}
	case program.Nop:
		c.issue(w, o)
		c.stall(w, w.ready+int64(o.pause), stats.StallNop)
		c.advance(w, o.next)
	case program.Trap:
		c.fail(w, Trapped, c.kernel.Program.Insts[o.index].Err)
	default:
		c.fail(w, Unsupported, c.kernel.Program.Insts[o.index].Err)
	}
}

func pipeStall(behindMFMA bool) stats.Counter {
	if behindMFMA {
		return stats.StallMatrix
	}
	return stats.StallVALU
}

func (c *CU) claim(s *simdUnit, w *waveSlot, port simd.Port) bool {
	if s.ports.Claim(port, w.ready) {
		return true
	}
	c.stall(w, w.ready+simd.Slot, stats.StallArbitration)
	return false
}

// issue spends the wave's slot on its instruction.
func (c *CU) issue(w *waveSlot, o *op) {
	c.shared.executed[o.toll]++
	w.valid &^= o.clobbers
	w.ready += simd.Slot
	if c.observed {
		c.observeIssue(w)
	}
}

// advance moves a wave to its next instruction.
func (c *CU) advance(w *waveSlot, next *op) {
	w.op = next
	if next.delay != 0 || next.fetch {
		c.fetch(w, next.fetch)
	}
}

func (c *CU) fetch(w *waveSlot, newLine bool) {
	delay := int64(w.op.delay)
	if newLine && !c.front.holdsCode(c.kernel.Program.Insts[w.op.index].PC) {
		delay += simd.NextSlot(int64(c.kernel.Device.ICache.MissCycles))
	}
	c.stall(w, w.ready+delay, stats.StallFetch)
}

func (c *CU) branch(w *waveSlot, t int64) {
	k, o := c.kernel, w.op
	next, taken, err := k.Program.Branch(&k.Program.Insts[o.index], &w.state)
	if err != nil {
		c.fail(w, MemoryFault, err)
		return
	}
	c.issue(w, o)
	if !taken {
		c.stall(w, t+k.notTaken+int64(o.pause), stats.StallFetch)
		c.advance(w, o.next)
		return
	}
	if next <= o.index {
		w.spin.loop = o.index
		w.laps++
		c.shared.Laps++
		if c.shared.Watch != 0 {
			c.watch(w)
		}
	}
	c.stall(w, t+k.taken, stats.StallFetch)
	w.op = &k.ops[next]
	c.fetch(w, k.fetches)
}

// arrive holds a wave at s_barrier. Barriers pair up by the count of arrivals, not by their address.
func (c *CU) arrive(w *waveSlot) {
	c.issue(w, w.op)
	g := w.group
	g.waiting, g.lastArrival = append(g.waiting, w), max(g.lastArrival, w.ready)
	w.suspend()
	c.release(g)
}

func (c *CU) release(g *group) {
	if len(g.waiting) < g.live {
		return
	}
	until := g.lastArrival + c.kernel.barrierRelease
	for _, w := range g.waiting {
		w.wake()
		c.stall(w, until, stats.StallBarrier)
		c.advance(w, w.op.next)
		c.schedule(w)
	}
	g.waiting = g.waiting[:0]
}
