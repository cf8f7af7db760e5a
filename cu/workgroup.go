package cu

import (
	"slices"
	"unsafe"

	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// workgroup is a resident workgroup.
type workgroup struct {
	launch *Launch
	// live counts the waves that have not ended, and waiting holds those that are at the barrier.
	live        int
	waiting     []*residentWave
	lastArrival int64
	// held counts the waiting waves on each SIMD, and running the other live ones.
	held, running [device.SIMDs]uint8
	// id is the flat id. start and end are the times of the first wave's start and of the last end so far.
	id, start, end int64
	// span is the workgroup's entry in the trace, or -1.
	span int32
	lds  []byte
}

// Start places a workgroup that fits at a time, which is no earlier than that of the last one. Its first wave
// starts after the turnover, and the others follow at an interval.
func (c *CU) Start(l *Launch, id, at int64, interval float64) {
	k := l.Kernel
	start := simd.NextSlot(at + int64(k.Device.Dispatch.TurnoverCycles))
	if c.serial == 0 {
		// Small launches leave most units unused, and need not pay for setting their paths up.
		c.vmem.reset(c.die)
	}
	order := c.reserveGroup(&k.Occupancy.Allocation, at, int(c.serial%device.SIMDs))
	g := c.newGroup(l)
	g.live, g.lastArrival, g.end, g.span = k.WavesPerGroup, 0, 0, l.observeStart(c, id, start)
	g.id, g.start = id, start
	var waves [16]*residentWave
	for i := range g.live {
		waves[i] = c.takeSlot(l, order[i%device.SIMDs])
	}
	for i, w := range waves[:g.live] {
		// The wait counters hold only times that have passed, so they carry over from the slot's last wave.
		w.start = simd.NextSlot(start + int64(float64(i)*interval))
		w.ready, w.op, w.group = w.start, k.Entry(), g
		g.running[w.simd&3]++
		c.simds[w.simd&3].queue.Start(w.slot)
		c.serial++
		c.startWave(l, w, id, i, g.lds)
		c.schedule(w)
	}
	c.usesLDS = k.LDSBytes > 0
	c.vectorOnly = c.vectorOnly && k.VectorOnly && !l.observed
	l.groups, l.Start = l.groups+1, min(l.Start, start)
	use := &l.units[c.index]
	if use.groups++; use.groups == 1 {
		use.counted, c.launches = max(use.counted, start), append(c.launches, l)
	}
}

// newGroup uses the storage of an earlier workgroup of the launch where it can.
func (c *CU) newGroup(l *Launch) *workgroup {
	for len(c.spareGroups) > 0 {
		g := c.spareGroups[len(c.spareGroups)-1]
		if c.spareGroups = c.spareGroups[:len(c.spareGroups)-1]; g.launch == l {
			clear(g.lds)
			return g
		}
	}
	return &workgroup{launch: l, lds: l.NewLDS()}
}

// takeSlot reserves a slot of a SIMD, and returns storage for its wave.
func (c *CU) takeSlot(l *Launch, index int) *residentWave {
	slot := c.simdFree[index].reserveWave(&l.Kernel.Occupancy)
	held := &c.simds[index].slots[slot%simd.MaxWaves]
	if w := *held; w != nil && w.launch == l {
		return w
	}
	w := l.newWave()
	w.simd, w.slot, *held = uint8(index), slot, w
	return w
}

// waveAllocator takes waves from allocations for many. Go aligns those if they are large, and each wave then starts a line of the host's cache.
func waveAllocator(k *kernel.Kernel) func() *residentWave {
	const most = 64
	type padded struct {
		residentWave
		_ [hostcpu.LineBytes - unsafe.Sizeof(residentWave{})%hostcpu.LineBytes]byte
	}
	var unused []padded
	return func() *residentWave {
		if len(unused) == 0 {
			unused = make([]padded, min(most, (k.Workgroups/int64(k.Device.XCDs)+1)*int64(k.WavesPerGroup)))
		}
		w := &unused[0].residentWave
		unused = unused[1:]
		return w
	}
}

func (l *Launch) newWave() *residentWave {
	w := l.allocate()
	if w.launch = l; !l.observed && l.Kernel.Milestones != nil {
		w.shortcuts = ^kernel.Reach(0)
	}
	return w
}

// endWave frees a wave's slot and registers, at the time when its memory operations have drained.
func (c *CU) endWave(w *residentWave) {
	l, g, end := w.launch, w.group, w.ready
	w.group, w.ready, w.away = nil, Never, true
	l.Counters[stats.Waves]++
	l.Counters[stats.WaveCycles] += end - w.start
	l.End, g.end = max(l.End, end), max(g.end, end)
	c.releaseWave(w.simd, w.slot, &l.Kernel.Occupancy.Allocation, end)
	c.leave(g, w.simd)
	if g.live--; g.live == 0 {
		c.endGroup(g)
	} else {
		g.lastArrival = max(g.lastArrival, end)
		c.openBarrier(g)
	}
}

func (c *CU) endGroup(g *workgroup) {
	l := g.launch
	l.Counters[stats.Workgroups]++
	l.units[c.index].Workgroups++
	l.occupy(c.index, g.end)
	l.observeEnd(g)
	l.Last[l.Counters[stats.Workgroups]%LastWorkgroups] = stats.Span{ID: g.id, XCD: c.die.Index, CU: c.index, Start: g.start, End: g.end}
	l.groups--
	if l.units[c.index].groups--; l.units[c.index].groups == 0 {
		c.launches = slices.DeleteFunc(c.launches, func(other *Launch) bool { return other == l })
	}
	c.releaseGroup(&l.Kernel.Occupancy.Allocation, g.end)
	c.spareGroups = append(c.spareGroups, g)
}

// waves yields the resident waves.
func (c *CU) waves(yield func(*residentWave) bool) {
	for i := range c.simds {
		for _, w := range c.simds[i].slots {
			if w != nil && w.group != nil && !yield(w) {
				return
			}
		}
	}
}

// Wave shows a resident wave between two quanta.
type Wave struct {
	*address.Wave
	// Next is the first instruction that the wave has not issued.
	Next *kernel.Op
	// Trips counts the backward branches that it has taken, the last of them at the cycle TripAt.
	Trips, TripAt int64
	// Waits says that it is at a barrier.
	Waits bool
}

// AppendWaves adds a launch's resident waves to a list.
func (c *CU) AppendWaves(list []Wave, l *Launch) []Wave {
	for w := range c.waves {
		if w.launch != l {
			continue
		}
		w.catchUp()
		next, waits := w.op, slices.Contains(w.group.waiting, w)
		if waits || slices.Contains(c.queued, w) {
			next = next.Next
		}
		list = append(list, Wave{Wave: &w.Wave, Next: next, Trips: w.trips, TripAt: w.tripAt, Waits: waits})
	}
	return list
}

// Kill has each of a launch's waves end as soon as its memory operations have drained, as if it stood at s_endpgm.
func (c *CU) Kill(l *Launch) {
	for w := range c.waves {
		if w.launch != l {
			continue
		}
		end := &kernel.Op{Class: program.End, Index: w.op.Index}
		end.Next, w.op = end, end
		if faulted := w.ready == Never && !w.away && !slices.Contains(w.group.waiting, w); faulted {
			w.ready = simd.NextSlot(max(w.since, c.horizon))
			c.schedule(w)
		}
	}
}
