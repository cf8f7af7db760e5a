package check

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// view is what a wave is ordered after. It never changes, so accesses can keep the one that they were issued under.
type view struct {
	// known holds all that happens before the wave's next instruction, except the wave's own past.
	known *clock
	// l1 and scalarCache hold what was known when the CU's cache was last invalidated.
	l1, scalarCache *clock
}

var emptyView view

func (v *view) join(other *view, work *int64) *view {
	joined := view{v.known.join(other.known, work), v.l1.join(other.l1, work), v.scalarCache.join(other.scalarCache, work)}
	if joined == *v {
		return v
	}
	return new(joined)
}

// event is one execution of an access to device memory, or of a write-back.
type event struct {
	step  *step
	group *groupHistory
	view  *view
	// issuedAt and doneAt are times of the event's own wave. doneAt is notDone until a wait covers it.
	issuedAt, doneAt uint32
	wave             uint8
	// single says that all its lanes went to one address.
	single bool
	// rewrites marks a store of wide scope to bytes that its wave has just read as data.
	rewrites bool
}

const notDone = math.MaxUint32

// groupHistory is what events need to know about their workgroup, even after it has ended.
type groupHistory struct {
	number int64
	// serial is the workgroup's place in a clock.
	serial uint32
	xcd    int
	// writeBacks lists each wave's write-backs of L2, oldest first.
	writeBacks [][]*event
	// narrowWriteBack and lastInvalidate only serve to explain a finding.
	narrowWriteBack, lastInvalidate *step
}

// deviceRecord is what the ordering of device memory keeps about an open operation.
type deviceRecord struct {
	event *event
	// learns is what the wave is ordered after once it has waited for the value of a flag.
	learns *view
	// scalarStores are those that an s_dcache_wb completes.
	scalarStores *[]*event
}

func (w *waveRun) newEvent(st *step) *event {
	w.time++
	return &event{step: st, group: w.group.history, view: w.view, issuedAt: w.time, doneAt: notDone, wave: uint8(w.index)}
}

// complete runs when a wait covers an operation.
func (w *waveRun) complete(r *deviceRecord) {
	if r.event == nil {
		return
	}
	w.time++
	r.event.doneAt = w.time
	if r.scalarStores != nil {
		for _, store := range *r.scalarStores {
			store.doneAt = w.time
		}
	}
	if r.learns != nil && w.view == r.event.view {
		w.view = r.learns
	} else if r.learns != nil {
		w.view = w.view.join(r.learns, &w.checker.work)
	}
}

// now returns all that happens before the wave's next instruction.
func (w *waveRun) now() *clock {
	return w.view.known.withWave(w.group.history.serial, w.index, w.time)
}

// past returns all that happens before an event, and the event's own issue.
func (e *event) past() *clock {
	return e.view.known.withWave(e.group.serial, int(e.wave), e.issuedAt)
}

// controlCache follows an instruction that writes back or invalidates a cache.
func (w *waveRun) controlCache(st *step, op *operation) {
	c, history := w.checker, w.group.history
	switch st.fence {
	case writeBackL2:
		if st.scope < deviceScope {
			history.narrowWriteBack = st
			return
		}
		if history.writeBacks == nil {
			history.writeBacks = make([][]*event, len(w.group.waves))
		}
		op.event = w.newEvent(st)
		history.writeBacks[w.index] = append(history.writeBacks[w.index], op.event)
		c.history.writeBacks[history.xcd] = append(c.history.writeBacks[history.xcd], op.event)
	case invalidateL1:
		// A CU's L1 takes requests in order, so later loads need no wait for the invalidation.
		history.lastInvalidate = st
		if st.scope == deviceScope || st.scope == groupScope && c.splitsGroups() {
			w.view = &view{w.view.known, w.now(), w.view.scalarCache}
		}
	case invalidateScalarCache:
		w.view = &view{w.view.known, w.view.l1, w.now()}
	case writeBackScalarCache:
		op.event, op.scalarStores, w.scalarStores = w.newEvent(st), new(w.scalarStores), nil
	case noFence:
	}
}

// splitsGroups reports whether the kernel uses tgsplit, which puts a workgroup's waves on different CUs.
func (c *checker) splitsGroups() bool { return c.kernel.Descriptor.Split }

// orderAtBarrier puts every wave after all that the others did before the barrier.
func (g *group) orderAtBarrier() {
	// Every view includes that of the last barrier, so only those that have changed since need joining.
	c, joined := g.checker, g.barrierView
	var times waveTimes
	for i, w := range g.waves {
		if times[i] = w.time; joined == g.barrierView {
			joined = w.view
		} else if w.view != g.barrierView {
			joined = joined.join(w.view, &c.work)
		}
	}
	if times != *joined.known.of(g.history.serial) {
		joined = &view{joined.known.with(g.history.serial, new(times)), joined.l1, joined.scalarCache}
	}
	g.barrierView = joined
	for _, w := range g.waves {
		if c.splitsGroups() {
			w.view = &view{joined.known, w.view.l1, w.view.scalarCache}
		} else {
			w.view = joined
		}
	}
}

// orderAfterLDS puts the wave after a write to a flag in LDS, for its accesses to device memory too.
func (w *waveRun) orderAfterLDS(flag *operation) {
	seen := *flag.view
	seen.known = seen.known.withWave(w.group.history.serial, flag.wave.index, flag.time)
	w.view = w.view.join(&seen, &w.checker.work)
}

// readFlags returns what a wave learns from the value of a flag: the past of the store that wrote it,
// and of every atomic that has updated it since.
func (w *waveRun) readFlags(reader *event, pieces []piece) *view {
	c, learned := w.checker, view{}
	var last *event
	observe := func(touches []deviceTouch, bytes uint64) {
		for i := range touches {
			t := &touches[i]
			if t.bytes&bytes == 0 {
				continue
			}
			t.observed = true
			e := t.event
			if e == last {
				continue
			}
			if last = e; e.step.Mem.Action == memop.Store {
				learned.known = learned.known.join(e.past(), &c.work)
			}
			if e.group == reader.group && e.wave != reader.wave && !c.splitsGroups() {
				learned.l1, c.orderMatters = learned.l1.join(e.view.l1, &c.work), true
			}
		}
	}
	for _, p := range pieces {
		observe(p.block.writes, p.bytes)
		if atomics := p.block.atomics; atomics != nil {
			observe(atomics.touches, p.bytes)
			for word := range wordsOf(p.bytes) {
				learned.known = learned.known.join(atomics.past[word], &c.work)
			}
		}
	}
	// ROCm's grid.sync() invalidates L1 before it waits, and not after. That is enough there: every workgroup of the grid
	// does so after its last load, so no L1 is left with an old line.
	if last := reader.group.lastInvalidate; last != nil && last.scope == deviceScope && pieces[0].addr == c.dispatch.GridBarrier() {
		learned.l1 = learned.known
	}
	return &learned
}

// updateFlags adds an atomic's past to the words that it updates. learned is what it read from them, if it looked.
func (w *waveRun) updateFlags(e *event, learned *view, pieces []piece) {
	work, past := &w.checker.work, e.past()
	if learned != nil {
		// Giving all the lanes' words one clock keeps a scatter of returning atomics from costing a join for each lane.
		past = past.join(learned.known, work)
	}
	var before *clock
	after := past
	for _, p := range pieces {
		if !p.buffer.holdsFlags {
			continue
		}
		for word := range wordsOf(p.bytes) {
			old := &p.block.atomics.past[word]
			if learned == nil && *old != before {
				before, after = *old, (*old).join(past, work)
			}
			*old = after
		}
	}
}
