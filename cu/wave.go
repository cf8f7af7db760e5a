package cu

import (
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// residentWave is a wave in one of a SIMD's slots. What the issue loop needs of it fits one line of the host's cache.
type residentWave struct {
	// ready is when the wave next tries to issue op. While it is Never, since is when the wait began.
	ready  int64
	op     *kernel.Op
	launch *Launch
	// group is nil once the wave has ended.
	group *workgroup
	since int64
	// queueTurn numbers the vector memory instruction that must start before the wave's last one has a place in the queue.
	queueTurn uint32
	waitCounts
	simd, slot uint8
	// listed says that the wave is in its SIMD's queue. away says that it is parked or has ended, and parked that it waits for its counters.
	listed, away, parked bool
	// A scripted wave has no registers of its own, and follows the script that its writer holds.
	scripted bool
	// shortcuts masks the Reach of instructions. It is 0 for a wave that is observed, which takes them all through step.
	shortcuts kernel.Reach
	// computed counts the kernel's Computations that the registers are past.
	computed int32

	script address.Script
	writer address.ScriptWriter
	start  int64
	address.Wave
	completions
	// trips counts the backward branches that the wave has taken, the last of them at tripAt.
	trips, tripAt int64
	spin          spinWatch
	log           issueLog
	fenced        fenceLog
}

// stall keeps a wave at its instruction until a later slot.
func (c *CU) stall(w *residentWave, until int64, cause stats.Counter) {
	w.launch.Counters[cause&stats.Mask] += until - w.ready
	if w.launch.observed {
		w.observeStall(until-w.ready, cause)
	}
	w.ready = until
}

// suspend takes a wave out of the running until wake.
func (w *residentWave) suspend() { w.since, w.ready = w.ready, Never }

// wake puts a suspended wave back at the time when it stopped. The caller charges the wait and calls schedule.
func (w *residentWave) wake() { w.ready = w.since }

// schedule puts a wave in its SIMD's queue, unless it is the one that is issuing.
func (c *CU) schedule(w *residentWave) {
	if !w.listed {
		s := &c.simds[w.simd&3]
		s.queue.Add(w.slot, w.ready)
		w.listed, w.away = true, false
		if slot, _ := s.queue.First(); slot == w.slot && w.simd != c.issuing {
			c.next[w.simd&3], c.first[w.simd&3] = w.ready, w
		}
	}
}

func (w *residentWave) park() {
	w.suspend()
	w.away = true
}

// notify is called when one of a wave's completions becomes known.
func (c *CU) notify(w *residentWave) {
	if w.parked && w.knowsWait(w.op) {
		w.parked, c.woken = false, append(c.woken, w)
	}
}

// unpark lets parked waves go on if their time has become known. That time may have passed already.
func (c *CU) unpark() {
	for _, w := range c.woken {
		w.wake()
		if c.wait(w) {
			c.schedule(w)
		}
	}
	left := 0
	for ; left < len(c.queued) && c.vmem.hasStarted(c.queued[left].queueTurn); left++ {
		w := c.queued[left]
		w.wake()
		c.leaveQueue(w)
		c.schedule(w)
	}
	if c.woken = c.woken[:0]; left > 0 {
		c.queued, c.leaving = c.queued[:copy(c.queued, c.queued[left:])], max(c.leaving-left, 0)
	}
}

// fail stops a wave, and with it the launch at the end of the quantum.
func (w *residentWave) fail(kind kernel.FaultKind, err error) {
	w.launch.Fail(&w.Wave, w.op.Index, kind, err)
	w.suspend()
}
