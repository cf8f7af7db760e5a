package check

import "github.com/cdnasim/cdnasim/internal/model/memop"

// access checks and executes a memory instruction. Its data moves at once; only the bookkeeping waits.
func (w *waveRun) access(st *step) {
	c, a, f := w.checker, &w.checker.access, &w.checker.footprint
	w.checkAddressTaint(st)
	st.Mem.Locate(&w.state, a)
	w.overhang = 0
	if a.Global != 0 {
		w.checkGlobal(st, a)
	}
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
	op := w.issue(st, a)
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
	if len(f.chunks) > 0 {
		op.sawTaint = sawTaint
		w.checkRaces(op, a, f)
	}
	if !st.dst.empty() && a.Global|a.LDS != 0 {
		w.noteLoad(st, a)
	}
}

// readClock makes time pass, so that a loop that waits for it is not taken for a stuck one.
func (w *waveRun) readClock() {
	const cyclesPerTick = 20
	w.state.Cycle, w.state.Ticks = uint64(w.cycles), uint64(w.cycles/cyclesPerTick)
	w.group.version++
}
