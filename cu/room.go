package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// room is what a compute unit has free, and since when. All workgroups of a launch need the same,
// so occupancy turns registers, LDS and barriers into so many places for waves and for workgroups.
type room struct {
	// The free places are in order of the time at which they came free.
	freeWaves  [device.SIMDs][]freeWave
	freeGroups []freeGroup
	// waves holds the storage of every place that has been used.
	waves []*waveSlot
	// roomAt caches RoomAt while known is set.
	roomAt   int64
	known    bool
	resident int
	serial   int64
	// counted is the time up to which OccupiedCycles covers the unit.
	counted int64
}

type freeWave struct {
	since int64
	slot  uint8
	// storage is left by the place's last wave.
	storage *waveSlot
}

type freeGroup struct {
	since   int64
	storage *group
}

// group is a resident workgroup.
type group struct {
	live        int
	waiting     []*waveSlot
	lastArrival int64
	id, end     int64
	span        int32
	lds         []byte
}

func newRoom(k *Kernel) room {
	var r room
	// At the start nothing has to turn over.
	since := -int64(k.Device.Dispatch.TurnoverCycles)
	for s := range r.freeWaves {
		for slot := range k.Occupancy.SlotsPerSIMD {
			r.freeWaves[s] = append(r.freeWaves[s], freeWave{since: since, slot: uint8(slot)})
		}
	}
	// Waves free their registers one by one; only LDS and barriers are held until the last has ended.
	groups := k.Occupancy.SlotsPerSIMD * device.SIMDs
	for _, bound := range k.Occupancy.Bounds {
		if bound.Limiter == device.LDS || bound.Limiter == device.Barriers {
			groups = min(groups, bound.GroupsPerCU)
		}
	}
	r.freeGroups = slices.Repeat([]freeGroup{{since: since}}, groups)
	return r
}

// RoomAt returns the time from which another workgroup fits, or Never. Its waves must spread evenly over the SIMDs.
func (c *CU) RoomAt() int64 {
	if !c.known {
		c.roomAt, c.known = c.findRoom(c.kernel.Dispatch.WavesPerGroup), true
	}
	return c.roomAt
}

func (r *room) findRoom(waves int) int64 {
	if len(r.freeGroups) == 0 {
		return Never
	}
	each, extra := waves/device.SIMDs, waves%device.SIMDs
	at := r.freeGroups[0].since
	spare := [device.SIMDs]int64{Never, Never, Never, Never}
	for s, free := range r.freeWaves {
		if len(free) < each {
			return Never
		}
		if each > 0 {
			at = max(at, free[each-1].since)
		}
		if len(free) > each {
			spare[s] = free[each].since
		}
	}
	if extra > 0 {
		slices.Sort(spare[:])
		at = max(at, spare[extra-1])
	}
	return at
}

// simdOrder lists the SIMDs for a workgroup's waves: first those with the most places free at a time.
func (r *room) simdOrder(at int64) (order [device.SIMDs]int) {
	var free [device.SIMDs]int
	for i := range order {
		s := (i + int(r.serial)) % device.SIMDs
		for free[s] < len(r.freeWaves[s]) && r.freeWaves[s][free[s]].since <= at {
			free[s]++
		}
		j := i
		for ; j > 0 && free[order[j-1]] < free[s]; j-- {
			order[j] = order[j-1]
		}
		order[j] = s
	}
	return order
}

// Start places a workgroup, for which there was room at a time. Its first wave
// starts after the turnover, and the others follow at an interval.
func (c *CU) Start(id, at int64, interval float64) {
	k := c.kernel
	start := simd.NextSlot(at + int64(k.Device.Dispatch.TurnoverCycles))
	if c.serial == 0 {
		c.vmem = newVectorPath(k)
	}
	g := c.freeGroups[0].storage
	c.freeGroups = slices.Delete(c.freeGroups, 0, 1)
	if g == nil {
		g = &group{}
		if k.Slice.LDS {
			// Hardware allocates whole granules, and kernels do reach into the slack.
			granule := k.Device.LDS.GranuleBytes
			g.lds = make([]byte, (k.Dispatch.LDSBytes+granule-1)/granule*granule)
		}
	}
	clear(g.lds)
	g.id, g.live, g.lastArrival, g.end = id, k.Dispatch.WavesPerGroup, 0, 0
	if spans := c.shared.Spans; spans != nil {
		g.span = spans.Append(stats.Span{ID: id, XCD: c.shared.Die, CU: c.index, Start: start})
	}
	order := c.simdOrder(at)
	for i := range g.live {
		if w := c.freeWaves[order[i%device.SIMDs]][i/device.SIMDs].storage; w != nil {
			hostcpu.PrefetchValue(w)
		}
	}
	for i := range g.live {
		c.startWave(g, i, order[i%device.SIMDs], simd.NextSlot(start+int64(float64(i)*interval)))
	}
	if c.resident++; c.resident == 1 {
		c.counted = max(c.counted, start)
	}
	c.known = false
}

func (c *CU) startWave(g *group, index, simdIndex int, start int64) {
	k, place := c.kernel, c.freeWaves[simdIndex][0]
	c.freeWaves[simdIndex] = slices.Delete(c.freeWaves[simdIndex], 0, 1)
	w := place.storage
	if w == nil {
		w = c.newWave(simdIndex, place.slot)
		c.waves = append(c.waves, w)
	} else {
		for _, reg := range k.Slice.Uninitialized {
			w.state.VGPR[reg] = wave.Vec{}
		}
		clear(w.state.Scratch)
	}
	// The wait counters hold only times that have passed, so they carry over.
	w.op, w.group, w.index, w.state.LDS = &k.ops[k.Program.Entry], g, uint8(index), g.lds
	w.ready, w.start, w.rank, w.valid = start, start, simd.NewRank(c.serial), 0
	w.spin, w.log = spinWatch{loop: -1}, issueLog{last: -1}
	c.serial++
	k.Dispatch.InitWave(&w.state, g.id, index)
	c.rejoin(w)
}

func (c *CU) newWave(simdIndex int, slot uint8) *waveSlot {
	k := c.kernel
	w := &waveSlot{simd: uint8(simdIndex), slot: slot, patterns: make([]pattern, k.patternSlots)}
	engines := k.Device.EnginesPerXCD
	w.state = wave.State{
		VGPR: make([]wave.Vec, k.Program.Layout.Registers), Temp: &c.shared.temp, XCD: uint32(c.shared.Die),
		HardwareID: uint32(int(slot) | simdIndex<<4 | c.index/engines%16<<8 | c.index%engines%8<<13),
	}
	if k.Slice.Scratch {
		w.state.Scratch = make([]byte, wave.Lanes*k.Dispatch.ScratchBytes)
	}
	return w
}

// endWave frees a wave's place, at the time when its memory operations have drained.
func (c *CU) endWave(s *simdUnit, w *waveSlot) {
	g, end := w.group, w.ready
	w.group = nil
	w.ready, w.away, s.unsorted, c.known = Never, true, true, false
	c.counters[stats.Waves]++
	c.counters[stats.WaveCycles] += end - w.start
	c.shared.End, g.end = max(c.shared.End, end), max(g.end, end)
	free := c.freeWaves[w.simd]
	free = append(free, freeWave{end, w.slot, w})
	for i := len(free) - 1; i > 0 && free[i-1].since > end; i-- {
		free[i], free[i-1] = free[i-1], free[i]
	}
	c.freeWaves[w.simd] = free
	if g.live--; g.live == 0 {
		c.endGroup(g)
	} else {
		g.lastArrival = max(g.lastArrival, end)
		c.release(g)
	}
}

func (c *CU) endGroup(g *group) {
	c.counters[stats.Workgroups]++
	c.occupy(g.end)
	c.resident--
	if spans := c.shared.Spans; spans != nil && g.span >= 0 {
		spans.Entries[g.span].End = g.end
	}
	at := len(c.freeGroups)
	for at > 0 && c.freeGroups[at-1].since > g.end {
		at--
	}
	c.freeGroups = slices.Insert(c.freeGroups, at, freeGroup{g.end, g})
}

// occupy counts the unit as holding a workgroup up to a time.
func (c *CU) occupy(until int64) {
	c.counters[stats.OccupiedCycles] += max(until-c.counted, 0)
	c.counted = max(c.counted, until)
}
