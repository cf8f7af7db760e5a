// Package cu is a compute unit: four SIMDs, the LDS, barriers, wait counters and the scalar and vector memory paths.
//
// Nothing ticks. Each wave knows when it can next try to issue, and the unit jumps from one such time to the next.
// Whenever that time moves, the difference is charged to one cause.
package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Never is the time of an event that is not known to be coming.
const Never = 1 << 61

// lead is the part of a published load-to-use latency that the wave itself spends:
// the slot of its s_waitcnt and, on average, half a slot to reach it.
const lead = simd.Slot + simd.Slot/2

// CU is one compute unit during one launch.
type CU struct {
	// next holds, for each SIMD, the earliest time at which one of its waves is ready.
	next     [device.SIMDs]int64
	shared   *Shared
	counters *stats.Counters
	kernel   *Kernel
	// horizon is the time up to which the unit is being run.
	horizon  int64
	observed bool
	simds    [device.SIMDs]simdUnit
	// Parked waves wait for something whose time is not known yet, and are left out of their SIMD's list.
	// queued holds those that wait for a place on the vector path, and woken those whose wait has become known.
	queued, woken []*waveSlot
	front         *frontCaches
	scalar        []scalarMiss
	vmem          vectorPath
	lds           lds.Unit
	room
	index int
	trace *stats.Log[stats.Issue]
}

type simdUnit struct {
	// waves is in order of rank, unless unsorted is set.
	waves    []*waveSlot
	unsorted bool
	pipes    simd.Pipes
	ports    simd.Ports
}

// waveSlot is a resident wave.
type waveSlot struct {
	// ready is when the wave next tries to issue op. While it is Never, since is when the wait began.
	ready int64
	op    *op
	// valid has a bit for each entry of patterns that still holds.
	valid uint64
	rank  simd.Rank
	group *group
	since int64
	simd  uint8
	slot  uint8
	index uint8
	// away takes the wave off its SIMD's list; parked says that it waits for its counters.
	away, parked bool
	ticket       uint32
	patterns     []pattern
	state        wave.State
	waitCounters
	start int64
	// laps counts backward branches since ResetLaps.
	laps int64
	spin spinWatch
	log  issueLog
}

func newCU(sh *Shared, index int, front *frontCaches) *CU {
	k := sh.kernel
	return &CU{
		next: [device.SIMDs]int64{Never, Never, Never, Never}, shared: sh, counters: sh.Counters, kernel: k, observed: sh.Profile != nil,
		front: front, lds: lds.New(k.Device, lead), room: newRoom(k), index: index,
	}
}

// Trace records the unit's instructions in a log.
func (c *CU) Trace(log *stats.Log[stats.Issue]) { c.trace, c.observed = log, true }

// Busy reports whether the unit holds a workgroup.
func (c *CU) Busy() bool { return c.resident > 0 }

// Next returns the earliest time at which the unit has something to do.
func (c *CU) Next() int64 {
	if c.vmem.busy() || len(c.queued) > 0 || len(c.scalar) > 0 {
		return c.horizon
	}
	return min(c.next[0], c.next[1], c.next[2], c.next[3])
}

// Collect takes in the answers to the last quantum's tickets, before they expire.
func (c *CU) Collect() {
	c.collectScalar()
	c.collectVector()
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
	if c.resident > 0 {
		c.occupy(until)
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
func (c *CU) stall(w *waveSlot, until int64, cause stats.Counter) {
	c.counters[cause&stats.Mask] += until - w.ready
	if c.observed {
		c.observeStall(w, until-w.ready, cause)
	}
	w.ready = until
}

// suspend takes a wave out of the running until wake.
func (w *waveSlot) suspend() { w.since, w.ready = w.ready, Never }

// wake puts a suspended wave back at the time when it stopped. The caller charges the wait and calls schedule.
func (w *waveSlot) wake() { w.ready = w.since }

func (c *CU) schedule(w *waveSlot) { c.next[w.simd&3] = min(c.next[w.simd&3], w.ready) }

func (c *CU) park(w *waveSlot) {
	w.suspend()
	w.away, c.simds[w.simd&3].unsorted = true, true
}

// notify is called when one of a wave's completions becomes known.
func (c *CU) notify(w *waveSlot) {
	if w.parked && w.knowsWait(w.op) {
		w.parked, c.woken = false, append(c.woken, w)
	}
}

// unpark lets parked waves go on if their time has become known. That time may have passed already.
func (c *CU) unpark() {
	for _, w := range c.woken {
		w.wake()
		c.wait(w)
		c.rejoin(w)
	}
	left := 0
	for ; left < len(c.queued) && c.vmem.hasStarted(c.queued[left].ticket); left++ {
		w := c.queued[left]
		w.wake()
		c.leaveQueue(w)
		c.rejoin(w)
	}
	c.woken, c.queued = c.woken[:0], slices.Delete(c.queued, 0, left)
}

// rejoin puts a wave on its SIMD's list, in order of rank.
func (c *CU) rejoin(w *waveSlot) {
	s := &c.simds[w.simd&3]
	w.away, s.waves = false, append(s.waves, w)
	for i := len(s.waves) - 1; i > 0 && s.waves[i-1].rank < w.rank; i-- {
		s.waves[i], s.waves[i-1] = s.waves[i-1], w
	}
	c.schedule(w)
}

// fail stops a wave, and with it the launch at the end of the quantum.
func (c *CU) fail(w *waveSlot, kind FaultKind, err error) {
	if c.shared.Fault == nil {
		c.shared.Fault = w.fault(kind, err)
	}
	w.suspend()
}

func (w *waveSlot) fault(kind FaultKind, err error) *Fault {
	return &Fault{Kind: kind, Index: w.op.index, Workgroup: w.group.id, Wave: int(w.index), Err: err}
}
