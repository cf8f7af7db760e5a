package check

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// loopDetector proves that a wave is stuck: it returns to the very same state while no memory changes.
// Snapshots are taken after 16, 32, 64, ... trips, which finds a cycle of any length at little cost.
type loopDetector struct {
	version int64
	trips   int
	// branch is where the snapshot was taken, in the given epoch.
	branch   *step
	epoch    int
	snapshot wave.State
	// repeats is set once the wave is back in the state of the snapshot, and passesBarriers if the loop holds a barrier.
	repeats, passesBarriers bool
}

// pollSite is a load that can see other waves' stores, and the address that it reads.
type pollSite struct {
	step *step
	addr uint64
}

// poll is what such a load last returned.
type poll struct {
	value   uint32
	repeats int
}

func (w *waveRun) version() int64 { return w.checker.memory.version + w.group.version }

func (w *waveRun) repeating() bool {
	return !w.ended && w.loop.repeats && w.loop.version == w.version()
}

// blocked reports whether the wave needs no turn until memory changes. One whose loop holds a barrier is never blocked,
// because the other waves need it to arrive there.
func (w *waveRun) blocked() bool { return w.repeating() && !w.loop.passesBarriers }

// detectEndlessLoop runs at each backward branch that is taken.
func (w *waveRun) detectEndlessLoop(branch *step) {
	const firstSnapshot = 16
	l, s := &w.loop, &w.state
	w.lastLoop, w.tripsSinceLoad = branch, w.tripsSinceLoad+1
	if version := w.version(); version != l.version {
		l.version, l.trips, l.branch, l.repeats = version, 0, nil, false
	}
	l.trips++
	switch old := &l.snapshot; {
	case l.repeats:
	case l.branch == branch && old.SGPR == s.SGPR && old.SCC == s.SCC && slices.Equal(old.VGPR, s.VGPR) && bytes.Equal(old.Scratch, s.Scratch):
		l.repeats, l.passesBarriers, w.yields = true, l.epoch != w.group.epoch, true
	case l.trips >= firstSnapshot && l.trips&(l.trips-1) == 0:
		l.branch, l.epoch, old.SGPR, old.SCC = branch, w.group.epoch, s.SGPR, s.SCC
		old.VGPR, old.Scratch = append(old.VGPR[:0], s.VGPR...), append(old.Scratch[:0], s.Scratch...)
	}
}

// noteLoad ends the turn of a wave that seems to wait for another workgroup. It catches loops that count their
// trips, which detectEndlessLoop cannot; it steers the order of execution and never makes a finding.
func (w *waveRun) noteLoad(st *step, a *memop.Access) {
	w.lastLoad, w.tripsSinceLoad = st, 0
	if a.Global == 0 || !w.checker.code.readsFlag(st, true) {
		return
	}
	const quietLimit, mostSites = 4, 4096
	if len(w.polls) >= mostSites {
		clear(w.polls)
	}
	lane := firstLane(a.Global)
	site, values := pollSite{st, a.Addr[lane]}, w.checker.prober.value(&w.state, st.dst.first)
	now := poll{value: values[lane%len(values)]}
	if last, seen := w.polls[site]; seen && now.value == last.value {
		now.repeats = last.repeats + 1
	}
	w.polls[site] = now
	if w.sawNoChange = now.repeats >= quietLimit; w.sawNoChange {
		w.polled, w.yields = true, true
	}
}

// recentLoad returns the load that the wave's loop keeps making, if it makes one.
func (w *waveRun) recentLoad() *Site {
	const recentTrips = 4
	if w.lastLoad == nil || w.tripsSinceLoad > recentTrips {
		return nil
	}
	return w.checker.site(w.lastLoad, w.index)
}

func (c *checker) reportStuck() {
	c.stopped = true
	g := c.resident[0]
	w := g.waves[slices.IndexFunc(g.waves, (*waveRun).repeating)]
	problem, fix := fmt.Sprintf("Wave %d loops for ever: it keeps returning to the same state", w.index), "correct the loop's exit condition"
	other := w.recentLoad()
	if other != nil {
		problem += ", and no wave is left that could change the memory it polls"
		fix = "make sure that some wave writes the awaited value to that very address"
	}
	left := c.sample.total - c.sample.count
	waiter := slices.IndexFunc(g.waves, func(o *waveRun) bool { return o.barrier != nil && !o.repeating() })
	switch pollsDevice := other != nil && w.lastLoad.Mem.Space != memop.LDS; {
	case pollsDevice && left > 0:
		problem += fmt.Sprintf(". The GPU holds %s at once, so the other %s cannot start", plain.Plural(c.capacity, "workgroup"), plain.Count(left))
		fix += "; workgroups that wait for later ones must all fit on the GPU together"
	case waiter >= 0 && (!pollsDevice || c.sample.total == 1):
		other = c.site(g.waves[waiter].barrier, waiter)
		problem += fmt.Sprintf(". Wave %d waits for it at a barrier", waiter)
		fix += "; a wave cannot wait for something that another does only after a barrier"
	}
	w.report(Deadlock, w.loop.branch, other, problem, fix)
}

func (w *waveRun) checkCycleLimit(st *step) {
	c := w.checker
	if w.cycles <= c.options.MaxCycles {
		return
	}
	c.stopped = true
	w.report(Deadlock, cmp.Or(w.lastLoop, st), w.recentLoad(),
		fmt.Sprintf("Wave %d is still running after the limit of %s cycles", w.index, plain.Count(c.options.MaxCycles)),
		"correct the loop's exit condition, or raise --max-cycles if the kernel really runs this long")
}
