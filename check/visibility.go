package check

import (
	"slices"
	"sort"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// gap is the first step that is missing between two accesses to the same bytes. A value that passes between
// workgroups needs them all: a flag that orders the two, a wait for the store, a write-back of the writer's L2
// unless the store writes through, a wait for that, and an invalidation of the reader's L1 unless the load misses it.
type gap uint8

const (
	noGap gap = iota
	noOrder
	noWait
	noWriteBack
	noWaitBeforeWriteBack
	noWaitAfterWriteBack
	noInvalidate
	noScalarInvalidate
)

func (e *event) isScalar() bool { return e.step.Mem.Space == memop.Scalar }

// gapAfter returns what is missing between an earlier access and the wave's present one.
func (w *waveRun) gapAfter(t deviceTouch, now *event) gap {
	c, e := w.checker, t.event
	sameGroup := e.group == now.group
	sameWave := sameGroup && e.wave == now.wave
	// Waves that go through one cache need only be ordered: it takes their accesses in the order of issue.
	oneCache := (sameWave || sameGroup && !c.splitsGroups()) && (e.isScalar() == now.isScalar() || e.step.Mem.Action == memop.Load)
	if sameWave && oneCache {
		return noGap
	}
	known := w.view.known
	if c.needNoOrder(e, now) {
		// A load that looks only once, after another flag has put it behind a store, counts on that store having landed.
		if !sameGroup && now.step.looksOnce && e.step.Mem.Action == memop.Store &&
			known.of(e.group.serial)[e.wave] >= e.issuedAt && c.code.usedRegisters(now.step) > 0 {
			return t.gapBefore(known, false)
		}
		return noGap
	}
	if sameWave {
		known = w.now()
	}
	if known.of(e.group.serial)[e.wave] < e.issuedAt {
		if isSnapshot(e, now) || isSnapshot(now, e) {
			return noGap
		}
		return noOrder
	} else if oneCache {
		return noGap
	}
	acrossDies := !sameGroup && c.xcds > 1
	if missing := t.gapBefore(known, acrossDies); missing != noGap {
		return missing
	}
	if !sameGroup {
		c.noteOrderedGroups(e, now)
	}
	return w.gapInReader(t, now, acrossDies)
}

// gapBefore returns what keeps an access from being complete for the holder of a clock.
func (t deviceTouch) gapBefore(known *clock, acrossDies bool) gap {
	e := t.event
	times := known.of(e.group.serial)
	if !acrossDies || e.step.Mem.Action == memop.Load || e.step.scope == deviceScope {
		if e.doneAt <= times[e.wave] || t.observed && e.issuedAt <= times[e.wave] {
			return noGap
		}
		return noWait
	}
	missing := noWriteBack
	for wave, all := range e.group.writeBacks {
		issued := all[:sort.Search(len(all), func(i int) bool { return all[i].issuedAt > times[wave] })]
		first := sort.Search(len(issued), func(i int) bool { return issued[i].writesBack(e) })
		switch {
		case first < len(issued) && issued[first].doneAt <= times[wave]:
			return noGap
		case first < len(issued):
			missing = noWaitAfterWriteBack
		case len(issued) > 0 && issued[len(issued)-1].timeOf(e) >= e.issuedAt:
			missing = max(missing, noWaitBeforeWriteBack)
		}
	}
	return missing
}

// timeOf returns the time up to which another event's wave happens before this event.
func (e *event) timeOf(other *event) uint32 {
	if e.group == other.group && e.wave == other.wave {
		return e.issuedAt
	}
	return e.view.known.of(other.group.serial)[other.wave]
}

// writesBack reports whether a write-back is sure to find a store in L2. It follows its own wave's vector stores without a wait.
func (e *event) writesBack(store *event) bool {
	if e.group == store.group && e.wave == store.wave && !store.isScalar() {
		return store.issuedAt < e.issuedAt
	}
	return store.doneAt <= e.timeOf(store)
}

// gapInReader returns what lets the reader's own cache answer with data from before a complete write.
func (w *waveRun) gapInReader(t deviceTouch, now *event, acrossDies bool) gap {
	sameGroup := t.event.group == now.group
	switch st := now.step; {
	case st.Mem.Action != memop.Load, st.scope == deviceScope, st.scope == groupScope && sameGroup && w.checker.splitsGroups():
		return noGap
	case !now.isScalar():
	case t.gapBefore(w.view.scalarCache, acrossDies) == noGap:
		return noGap
	case t.overScalarLine:
		return noScalarInvalidate
	case sameGroup:
		return noGap
	}
	// Compilers turn uniform loads after an acquire into scalar ones, which is harmless while no scalar cache holds the line.
	// So a scalar load of any other line is held to the same rule as a vector load.
	if t.gapBefore(w.view.l1, acrossDies) != noGap {
		return noInvalidate
	}
	return noGap
}

// holdsOnOneDie reports whether a sequence that lacks a write-back works all the same, because of where its workgroups run:
// the writer shares its L2 with the reader, or with a third workgroup that writes it back.
func (w *waveRun) holdsOnOneDie(missing gap, t deviceTouch, now *event) bool {
	e, known := t.event, w.view.known
	if missing < noWriteBack || missing > noWaitAfterWriteBack || t.gapBefore(known, false) != noGap || w.gapInReader(t, now, false) != noGap {
		return false
	}
	const recent = 256
	all := w.checker.history.writeBacks[e.group.xcd]
	return e.group.xcd == now.group.xcd || slices.ContainsFunc(all[max(len(all)-recent, 0):], func(other *event) bool {
		return other.writesBack(e) && other.doneAt <= known.of(other.group.serial)[other.wave]
	})
}
