package check

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// access checks and executes a memory instruction. Its data moves at once; only the bookkeeping waits.
func (w *waveRun) access(st *step) {
	c, a, f := w.checker, &w.checker.access, &w.checker.footprint
	w.checkAddressTaint(st)
	st.Mem.Locate(&w.state, a)
	w.bytesPastEnd, c.pieces = 0, c.pieces[:0]
	single := a.Global != 0 && w.prepareGlobal(st, a)
	if a.Scratch != 0 {
		w.checkScratch(st, a)
	}
	if a.Dropped != 0 {
		w.countDropped(st, a.Dropped)
	}
	if lane, at := f.gather(&st.Mem.Shape, a, len(w.group.lds)); lane >= 0 {
		w.reportLDSBounds(st, lane, at)
	}
	if st.Mem.Action == memop.Control && !st.dst.empty() {
		w.readClock()
	}
	deviceOp, op := w.issue(st, a)
	if st.fence != noFence {
		w.controlCache(st, deviceOp)
	}
	sawTaint := w.moveTaint(st, a, f)

	writesLDS := len(f.chunks) > 0 && st.writesLDS()
	if writesLDS {
		f.remember(w.group.lds)
	}
	if err := st.Mem.Execute(&w.state, a, c.memory); err != nil {
		w.fault(st, err.Error(), "correct the address or the active lanes")
		return
	}
	if writesLDS && f.compare(w.group.lds) {
		w.group.version++
	}
	if len(c.pieces) > 0 {
		w.checkGlobalRaces(st, deviceOp, single)
	}
	if !st.dst.empty() {
		w.tagPointers(st.dst, w.state.Exec())
		w.forgetWraps([]span{st.dst})
	}
	if len(f.chunks) > 0 {
		op.sawTaint = sawTaint
		w.checkRaces(op, a, f)
	}
	if !st.dst.empty() && a.Global|a.LDS != 0 {
		w.noteLoad(st, a)
	}
}

// prepareGlobal does the checks of device memory that come before the data moves, and splits the access into pieces.
// It reports whether all lanes go to one address.
func (w *waveRun) prepareGlobal(st *step, a *memop.Access) (single bool) {
	c := w.checker
	if !c.accessesRun[st.index] {
		w.noteFirstRun(st)
	}
	if len(w.wraps) > 0 {
		w.checkWraps(st, a)
	}
	// An address that is already a finding would only lead to more.
	recorded := w.checkGlobal(st, a)
	if recorded == 0 || w.badAddress {
		return false
	}
	overlaps := c.gatherPieces(st, a, recorded)
	if st.Mem.Action == memop.Store {
		c.rememberOverwritten()
		if overlaps && !st.mayBeAtomic() {
			if lanes, found := w.collidingLanes(st, a, recorded); found {
				w.reportCollision(GlobalRace, st, lanes, c.byteName(a.Addr[lanes[0]]))
			}
		}
	}
	return len(c.pieces) == 1 && bits.OnesCount64(c.pieces[0].bytes) <= st.Mem.Bytes
}

// readClock makes time pass, so that a loop that waits for it is not taken for a stuck one.
func (w *waveRun) readClock() {
	const cyclesPerTick = 20
	w.state.Cycle, w.state.Ticks = uint64(w.cycles), uint64(w.cycles/cyclesPerTick)
	w.group.version++
}
