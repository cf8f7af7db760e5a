package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/alu"
)

// step issues a ready wave's instruction in the slot at t, or finds out how long it must wait.
func (c *CU) step(s *simdUnit, w *residentWave, t int64) {
	o := w.op
	w.catchUp()
	if w.shortcuts == 0 && o.Class.IsVector() && w.State.Mode&alu.SkipsVectors != 0 {
		c.issue(w, o)
		c.advance(w, o.Next)
		return
	}
	switch o.Class {
	case program.MFMA:
		if c.waitForMatrix(s, w) {
			return
		}
		s.pipes.StartMatrix(&o.Timing, t)
	case program.VALU:
		if ready, behindMFMA := s.pipes.VectorReady(&o.Timing); ready > t {
			c.stall(w, ready, kernel.PipeStall(behindMFMA))
			return
		}
		if s.pipes.IsClaimed(t) && s.pipes.Yields(s.queue.Priority(w.slot)) {
			c.stall(w, t+simd.Slot, stats.StallMatrix)
			return
		}
		s.pipes.StartVector(&o.Timing, t)
	case program.SALU:
		if !c.claim(s, w, simd.ScalarPort) {
			return
		}
	case program.Priority:
		s.queue.SetPriority(w.slot, o.Priority)
	default:
		c.stepOther(s, w, t)
		return
	}
	if o.Run != nil {
		o.Run(&w.State)
	}
	w.computed = o.Next.Earlier
	c.issue(w, o)
	c.advance(w, o.Next)
	// An MFMA that follows another would only come back to find the unit busy.
	if o.Next.Class == program.MFMA {
		c.waitForMatrix(s, w)
	}
}

// catchUp brings a wave's registers up to its instruction.
func (w *residentWave) catchUp() {
	if w.computed < w.op.Earlier {
		w.compute()
	}
}

func (w *residentWave) compute() {
	compute(w.launch.Kernel, &w.Wave, w.computed, w.op.Earlier)
	w.computed = w.op.Earlier
}

// waitForMatrix stalls a wave until its MFMA can start, and reports whether it had to.
func (c *CU) waitForMatrix(s *simdUnit, w *residentWave) bool {
	ready, behindMFMA := s.pipes.MatrixReady()
	if ready <= w.ready {
		return false
	}
	if c.mfmaFirst {
		s.pipes.Claim(ready, s.queue.Priority(w.slot))
	}
	c.stall(w, ready, kernel.PipeStall(behindMFMA))
	return true
}

func (c *CU) stepOther(s *simdUnit, w *residentWave, t int64) {
	switch o := w.op; o.Class {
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
			c.advance(w, o.Next)
		}
	case program.End:
		if c.wait(w) {
			c.issue(w, o)
			c.endWave(w)
		}
	case program.Nop:
		c.issue(w, o)
		c.stall(w, w.ready+int64(o.Pause), stats.StallNop)
		c.advance(w, o.Next)
	default:
		w.fail(w.launch.Kernel.Stop(o))
	}
}

func (c *CU) claim(s *simdUnit, w *residentWave, port simd.Port) bool {
	if s.ports.Claim(port, w.ready) {
		return true
	}
	c.stall(w, w.ready+simd.Slot, stats.StallArbitration)
	return false
}

// issue spends the wave's slot on its instruction.
func (c *CU) issue(w *residentWave, o *kernel.Op) {
	w.launch.executed[o.Cost]++
	if o.Clobbers != 0 && !w.scripted {
		w.Invalidate(o.Clobbers)
	}
	w.ready += simd.Slot
	if w.launch.observed {
		c.observeIssue(w)
	}
}

// advance moves a wave to its next instruction.
func (c *CU) advance(w *residentWave, next *kernel.Op) {
	w.op = next
	if next.Delay|next.Gap != 0 || next.Fetch {
		c.fetch(w, next.Fetch)
		c.stall(w, w.ready+int64(next.Gap), next.GapCause)
	}
}

func (c *CU) fetch(w *residentWave, newLine bool) {
	delay := int64(w.op.Delay)
	if newLine && !c.front.holdsCode(w.launch.Kernel.Address(w.op)) {
		miss := simd.NextSlot(int64(c.die.Device.ICache.MissCycles))
		if delay += miss; w.launch.Profile != nil {
			w.launch.Profile[w.op.Index].CodeMissCycles += miss
		}
	}
	c.stall(w, w.ready+delay, stats.StallFetch)
}

func (c *CU) branch(w *residentWave, t int64) {
	k, o := w.launch.Kernel, w.op
	inst := &k.Program.Insts[o.Index]
	next, taken := inst.Target, w.scripted && w.script.Take() != 0
	if !w.scripted {
		var err error
		if next, taken, err = k.Program.Branch(inst, &w.State); err != nil {
			w.fail(kernel.MemoryFault, err)
			return
		}
	}
	c.issue(w, o)
	if !taken {
		c.stall(w, t+c.die.branchNotTaken+int64(o.Pause), stats.StallFetch)
		c.advance(w, o.Next)
		return
	}
	if next <= o.Index {
		w.spin.loop = o.Index
		w.trips, w.tripAt = w.trips+1, t
		w.launch.Trips++
		if c.die.Watch != 0 {
			c.watch(w)
		}
	}
	c.stall(w, t+c.die.branchTaken+int64(k.Ops[next].Refill), stats.StallFetch)
	if w.op = &k.Ops[next]; !w.scripted {
		w.computed = w.op.Earlier
	}
	c.fetch(w, k.Fetches)
}

// execute moves the data of the memory instruction that has just been located, and reports whether that worked.
func (c *CU) execute(w *residentWave, m *kernel.MemoryOp) bool {
	if m.Action == memop.Control {
		const picosPerTick = 10_000
		clock := c.die.Clock
		w.State.Cycle, w.State.Ticks = uint64(clock.EarlierCycles+w.ready), uint64((clock.EarlierPicos+clock.Picos(w.ready))/picosPerTick)
	}
	return w.launch.Execute(&w.Wave, m, c.memoryFor(w, m))
}
