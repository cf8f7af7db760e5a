// Package cu is a compute unit: four SIMDs, the LDS, barriers, wait counters and the scalar and vector memory paths.
//
// Nothing ticks. Each wave knows when it can next try to issue, and the unit jumps from one such time to the next.
// Whenever that time moves, the difference is charged to one cause.
package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd"
)

// Never is the time of an event that is not known to be coming.
const Never = 1 << 61

// lead is the part of a published load-to-use latency that the wave itself spends:
// the slot of its s_waitcnt and, on average, half a slot to reach it.
const lead = simd.Slot + simd.Slot/2

// CU is one compute unit. It lives as long as its GPU, and may hold workgroups of several launches at once.
type CU struct {
	// next holds, for each SIMD, the earliest time at which one of its waves is ready.
	next [device.SIMDs]int64
	die  *Die
	// horizon is the time up to which the unit is being run.
	horizon int64
	simds   [device.SIMDs]simdUnit
	// Parked waves wait for something whose time is not known yet, and are left out of their SIMD's list.
	// queued holds those that wait for a place on the vector path, and woken those whose wait has become known.
	queued, woken []*residentWave
	front         *frontCaches
	scalar        []scalarMiss
	vmem          vectorPath
	lds           lds.Unit
	view          view
	resources
	// spareGroups holds the storage of workgroups that have ended.
	spareGroups []*workgroup
	// launches lists those that have a workgroup here.
	launches []*Launch
	// serial counts the waves that have started, which gives each its age.
	serial int64
	index  int
}

type simdUnit struct {
	// waves is in order of rank, unless unsorted is set.
	waves    []*residentWave
	unsorted bool
	pipes    simd.Pipes
	ports    simd.Ports
	// slots holds the wave, or the storage of the last one, in each slot that has been used.
	slots []*residentWave
}

// residentWave is a wave in one of a SIMD's slots.
type residentWave struct {
	// ready is when the wave next tries to issue op. While it is Never, since is when the wait began.
	ready  int64
	op     *kernel.Op
	launch *Launch
	rank   simd.Rank
	// group is nil once the wave has ended.
	group *workgroup
	since int64
	simd  uint8
	slot  uint8
	// away takes the wave off its SIMD's list; parked says that it waits for its counters.
	away, parked bool
	// queueTurn numbers the vector memory instruction that must start before the wave's last one has a place in the queue.
	queueTurn uint32
	address.Wave
	waitCounters
	start int64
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

// Collect has the units of a die take in the answers to the last quantum's tickets, before they expire.
func Collect(units []*CU) {
	// Each step of prefetching reads what the one before it asked for, some units earlier.
	const steps, apart = 4, 2
	for i := range len(units) + steps*apart {
		at := func(step int) *CU {
			if j := i - step*apart; j >= 0 && j < len(units) {
				return units[j]
			}
			return nil
		}
		if c := at(0); c != nil {
			c.prefetchFields()
		}
		if c := at(1); c != nil {
			c.prefetchQueues()
		}
		if c := at(2); c != nil {
			c.prefetchWaiting()
		}
		if c := at(3); c != nil {
			c.prefetchCounters()
		}
		if c := at(steps); c != nil {
			c.collectScalar()
			c.collectVector()
		}
	}
}

// Run simulates up to a time.
func (c *CU) Run(until int64) {
	c.horizon = until
	c.prefetchPath()
	c.advancePath()
	c.unpark()
	c.prefetchWaves()
	for {
		t := min(c.next[0], c.next[1], c.next[2], c.next[3])
		if t >= until {
			break
		}
		for i := range c.simds {
			if c.next[i] == t {
				c.visit(i, t)
			}
		}
	}
	c.advancePath()
	for _, l := range c.launches {
		l.occupy(c.index, until)
	}
}

// visit gives each ready wave of a SIMD, highest rank first, its chance in the slot at t.
func (c *CU) visit(index int, t int64) {
	s := &c.simds[index&3]
	c.next[index&3] = Never
	next := int64(Never)
	for _, w := range s.waves {
		if w.ready == t {
			c.step(s, w, t)
		}
		next = min(next, w.ready)
	}
	c.next[index&3] = min(c.next[index&3], next)
	if s.unsorted {
		s.sort()
	}
}

// sort drops the waves that have ended or parked, and orders the rest by rank.
func (s *simdUnit) sort() {
	live := s.waves[:0]
	for _, w := range s.waves {
		if w.away {
			continue
		}
		live = append(live, w)
		for i := len(live) - 1; i > 0 && live[i-1].rank < w.rank; i-- {
			live[i], live[i-1] = live[i-1], w
		}
	}
	s.waves, s.unsorted = live, false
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

func (c *CU) schedule(w *residentWave) { c.next[w.simd&3] = min(c.next[w.simd&3], w.ready) }

func (c *CU) park(w *residentWave) {
	w.suspend()
	w.away, c.simds[w.simd&3].unsorted = true, true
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
			c.rejoin(w)
		}
	}
	left := 0
	for ; left < len(c.queued) && c.vmem.hasStarted(c.queued[left].queueTurn); left++ {
		w := c.queued[left]
		w.wake()
		c.leaveQueue(w)
		c.rejoin(w)
	}
	c.woken, c.queued = c.woken[:0], slices.Delete(c.queued, 0, left)
}

// rejoin puts a wave on its SIMD's list, in order of rank.
func (c *CU) rejoin(w *residentWave) {
	s := &c.simds[w.simd&3]
	w.away, s.waves = false, append(s.waves, w)
	for i := len(s.waves) - 1; i > 0 && s.waves[i-1].rank < w.rank; i-- {
		s.waves[i], s.waves[i-1] = s.waves[i-1], w
	}
	c.schedule(w)
}

// fail stops a wave, and with it the launch at the end of the quantum.
func (w *residentWave) fail(kind kernel.FaultKind, err error) {
	w.launch.Fail(&w.Wave, w.op.Index, kind, err)
	w.suspend()
}
