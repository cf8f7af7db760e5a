// Package cu is a compute unit: four SIMDs, the LDS, barriers, wait counters and the scalar and vector memory paths.
//
// Nothing ticks. Each wave knows when it can next try to issue, and the unit jumps from one such time to the next.
// Whenever that time moves, the difference is charged to one cause.
package cu

import (
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd"
)

// Never is the time of an event that is not known to be coming.
const Never = simd.Never

// lead is the part of a published load-to-use latency that the wave itself spends:
// the slot of its s_waitcnt and, on average, half a slot to reach it.
const lead = simd.Slot + simd.Slot/2

// CU is one compute unit. It lives as long as its GPU, and may hold workgroups of several launches at once.
// The fields that every quantum uses come first.
type CU struct {
	// next holds, for each SIMD, the earliest time at which one of its waves is ready, and first that wave.
	next  [device.SIMDs]int64
	first [device.SIMDs]*residentWave
	die   *Die
	// horizon is the time up to which the unit is being run.
	// ordered is the time before which the SIMD that is being run comes before all others.
	horizon, ordered int64
	index            int
	// issuing is the SIMD that is being run, or device.SIMDs. Its entry of next is Never meanwhile.
	issuing uint8
	// vectorOnly says that every kernel so far has been VectorOnly, and none has been observed.
	vectorOnly, mfmaFirst, usesLDS bool
	// Parked waves wait for something whose time is not known yet, and are left out of their SIMD's queue.
	// queued holds those that wait for a place on the vector path, and woken those whose wait has become known.
	queued, woken []*residentWave
	// leaving counts the first of queued that have been prefetched.
	leaving int
	front   *frontCaches
	scalar  []scalarMiss
	// launches lists those that have a workgroup here.
	launches []*Launch
	vmem     vectorPath
	simds    [device.SIMDs]simdUnit
	lds      lds.Unit
	resources
	// spareGroups holds the storage of workgroups that have ended.
	spareGroups []*workgroup
	// serial counts the waves that have started, which gives each its age.
	serial int64
	view   view
}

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
	// listed says that the wave is in its SIMD's queue. One that is away is parked or has ended, and parked says that it waits for its counters.
	listed, away, parked, scripted bool
	// shortcuts masks the Reach of instructions. It is 0 for a wave that is observed, which takes them all through step.
	shortcuts kernel.Reach
	// computed counts the kernel's Computations that the registers are past.
	computed int32

	// A scripted wave has no registers of its own.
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

// Restart empties the unit and sets its time to zero.
func (c *CU) Restart() {
	d := c.die.Device
	*c = CU{next: [device.SIMDs]int64{Never, Never, Never, Never}, die: c.die, front: c.front, lds: lds.New(d, lead), index: c.index}
	c.issuing, c.vectorOnly, c.mfmaFirst = device.SIMDs, true, d.Issue.MFMAFirst
	c.front.collected = 0
	for i := range c.simds {
		c.simds[i].queue = simd.NewQueue()
	}
	c.reset(d)
}

// BeginLaunch does what the start of a kernel does to a unit: it invalidates L1 and the scalar cache.
func (c *CU) BeginLaunch(l *Launch) {
	c.vmem.invalidate()
	if c.index%2 == 0 {
		c.front.beginLaunch(l.Kernel)
	}
}

// Busy reports whether the unit holds a workgroup.
func (c *CU) Busy() bool { return len(c.launches) > 0 }

// Next returns the earliest time at which the unit has something to do.
func (c *CU) Next() int64 {
	if c.vmem.busy() || len(c.queued) > 0 || len(c.scalar) > 0 {
		return c.horizon
	}
	return min(c.next[0], c.next[1], c.next[2], c.next[3])
}

// Collect has some units take in the answers to the last quantum's tickets, if Run has not done that.
func Collect(units []*CU) {
	for _, c := range units {
		c.collectScalar()
		c.collectVector()
	}
}

func (c *CU) collect(end int64) {
	// The other unit of the pair may have left tickets in the scalar cache.
	if c.front.collected != end {
		c.front.collected = end
		for _, unit := range c.die.units[c.index&^1 : min(c.index|1+1, len(c.die.units))] {
			unit.collectScalar()
		}
	}
	c.collectVector()
}

// Begin is Run for the first part of a quantum that lasts until end. It first takes in the answers to the last quantum's tickets.
func Begin(units []*CU, until, end int64) {
	// Each step of prefetching reads what the one before it asked for, while a unit ran in between.
	const steps = 4
	for i := -steps; i < len(units); i++ {
		if uint(i+4) < uint(len(units)) {
			units[i+4].prefetchFields()
		}
		if uint(i+3) < uint(len(units)) {
			units[i+3].prefetchQueues()
		}
		if uint(i+2) < uint(len(units)) {
			units[i+2].prefetchWaiting(end)
		}
		if uint(i+1) < uint(len(units)) {
			units[i+1].collect(end)
			units[i+1].prefetchWork(end)
		}
		if i >= 0 {
			units[i].run(until)
		}
	}
}

// Run simulates some units of a die up to a time, one after another.
func Run(units []*CU, until int64) {
	for _, c := range units {
		c.run(until)
	}
}

func (c *CU) run(until int64) {
	c.horizon = until
	c.advancePath()
	c.unpark()
	c.issueAll()
	c.advancePath()
	for _, l := range c.launches {
		l.occupy(c.index, until)
	}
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
