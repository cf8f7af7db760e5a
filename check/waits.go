package check

import (
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
)

// counter is one of a wave's two counts of outstanding memory operations.
type counter int

const (
	vmcnt counter = iota
	lgkmcnt
)

func (c counter) String() string { return [...]string{"vmcnt", "lgkmcnt"}[c] }

// counterLimits are the most that each counter holds. Issue stalls there, so older operations have finished.
var counterLimits = [...]int{vmcnt: 63, lgkmcnt: 15}

// maxUnordered bounds the scalar and flat operations remembered for a wave that never waits for them.
const maxUnordered = 256

// operation is one execution of a memory instruction. It is open until a wait covers it.
type operation struct {
	step    *step
	wave    *waveRun
	counter counter
	lanes   uint64
	// ordered operations finish in the order of issue, so a counted wait can cover them.
	ordered, open bool
	// reportedAt is the value of counterQueue.waits when a missing wait was last reported while it was open.
	reportedAt int
	ldsRecord
	deviceRecord
}

// counterQueue holds the open operations of one counter, oldest first.
type counterQueue struct {
	open []*operation
	// waits numbers the next s_waitcnt, from 1.
	waits int
}

// issue opens the operations of a memory instruction, and returns those that stand for its accesses to device memory and to LDS.
// Only a flat instruction has two: its lanes in LDS finish on lgkmcnt and the others on vmcnt.
func (w *waveRun) issue(st *step, a *memop.Access) (device, lds *operation) {
	switch st.Mem.Space {
	case memop.Scalar:
		device = w.open(st, lgkmcnt, allLanes, false)
	case memop.LDS:
		device = w.open(st, lgkmcnt, w.state.Exec(), true)
	case memop.Flat:
		return w.open(st, vmcnt, a.Global|a.Scratch, false), w.open(st, lgkmcnt, a.LDS, false)
	default:
		device = w.open(st, vmcnt, w.state.Exec(), true)
	}
	return device, device
}

func (w *waveRun) open(st *step, c counter, lanes uint64, ordered bool) *operation {
	if lanes == 0 && !ordered {
		return nil
	}
	op := take(&w.checker.operations)
	op.step, op.wave, op.counter, op.lanes, op.ordered, op.open = st, w, c, lanes, ordered, true
	for r := st.dst.first; r < st.dst.end; r++ {
		w.loading[r]++
	}
	q := &w.queues[c]
	if q.open = append(q.open, op); len(q.open) > counterLimits[c] {
		w.retire(c, counterLimits[c])
	}
	if len(q.open) > maxUnordered {
		w.close(q.open[0])
		q.open = slices.Delete(q.open, 0, 1)
	}
	return op
}

// take returns a zero value from a stock, since allocating them one by one is much of the cost of a memory instruction.
func take[T any](stock *[]T) *T {
	const batch = 32
	if len(*stock) == 0 {
		*stock = make([]T, batch)
	}
	taken := &(*stock)[0]
	*stock = (*stock)[1:]
	return taken
}

func (w *waveRun) wait(counts isa.Wait) {
	for c, allowed := range [...]int{vmcnt: counts.VM, lgkmcnt: counts.LGKM} {
		if allowed < counterLimits[c] {
			w.queues[c].waits++
			w.retire(counter(c), allowed)
		}
	}
}

// retire closes what must have finished once the counter is no more than allowed.
func (w *waveRun) retire(c counter, allowed int) {
	q := &w.queues[c]
	later := 0
	for _, op := range slices.Backward(q.open) {
		if allowed == 0 || op.ordered && later >= allowed {
			w.close(op)
		} else if op.ordered {
			later++
		}
	}
	q.open = slices.DeleteFunc(q.open, func(op *operation) bool { return !op.open })
}

func (w *waveRun) close(op *operation) {
	op.open, op.closedIn = false, w.group.epoch
	w.complete(&op.deviceRecord)
	if op.step.Mem.ToLDS {
		op.stamp = w.nextStamp()
	}
	for r := op.step.dst.first; r < op.step.dst.end; r++ {
		w.loading[r]--
	}
}

// coveringWait returns the loosest s_waitcnt that would close the operation now.
func (op *operation) coveringWait() string {
	later := 0
	if open := op.wave.queues[op.counter].open; op.ordered {
		for _, newer := range open[slices.Index(open, op)+1:] {
			if newer.ordered {
				later++
			}
		}
	}
	return fmt.Sprintf("s_waitcnt %s(%d)", op.counter, later)
}

// checkWaits looks for registers of the instruction that an open load will write, and reports whether there are any.
func (w *waveRun) checkWaits(st *step, exec uint64) (early bool) {
	if len(w.queues[vmcnt].open)+len(w.queues[lgkmcnt].open) == 0 {
		return false
	}
	for i, regs := range st.uses {
		for r := regs.first; r < regs.end; r++ {
			if w.loading[r] != 0 {
				early = w.checkRegister(st, r, i >= len(st.reads), st.lanesOf(r, exec)) || early
			}
		}
	}
	return early
}

func (w *waveRun) checkRegister(st *step, r register, overwrites bool, lanes uint64) (early bool) {
	for c := range w.queues {
		for _, op := range slices.Backward(w.queues[c].open) {
			if !op.step.dst.has(r) || op.lanes&lanes == 0 || overwrites && st.finishesAfter(op) {
				continue
			}
			if early = true; w.isNewEarlyUse(op) {
				w.reportEarlyUse(st, op, r, overwrites)
			}
		}
	}
	return early
}

// isNewEarlyUse says whether to report a use of an open operation. All that are open on one counter lack
// the same wait, so only the first of them is reported until the wave next waits on that counter.
func (w *waveRun) isNewEarlyUse(op *operation) bool {
	q := &w.queues[op.counter]
	if op.reportedAt == q.waits {
		return false
	}
	for _, open := range q.open {
		open.reportedAt = q.waits
	}
	return w.checker.isNew(MissingWait, op.step, nil)
}

// finishesAfter reports whether the instruction is a load that writes its registers after an earlier one does.
func (st *step) finishesAfter(op *operation) bool {
	if st.Mem == nil || !op.ordered || st.Mem.Space == memop.Scalar || st.Mem.Space == memop.Flat {
		return false
	}
	return (st.Mem.Space == memop.LDS) == (op.counter == lgkmcnt)
}

func (w *waveRun) reportEarlyUse(st *step, op *operation, r register, overwrites bool) {
	name, other := w.checker.code.name(r), w.checker.site(op.step, w.index)
	if !overwrites && w.clobbersAddress(st, op, r) {
		w.report(MissingWait, st, other,
			fmt.Sprintf("An earlier load overwrites %s, which this one still needs as its address, so it uses the address or the loaded data, whichever timing gives", name),
			`load into other registers. In inline assembly, mark the outputs early-clobber ("=&v" or "=&s" in place of "=v" or "=s")`)
		return
	}
	problem := fmt.Sprintf("%s is read while the load into it may be outstanding", name)
	if overwrites {
		problem = fmt.Sprintf("%s is overwritten while a load into it may be outstanding, and that load may land last", name)
	}
	switch op.step.Mem.Space {
	case memop.Scalar:
		problem += "; scalar loads return in any order, so only a count of 0 covers one"
	case memop.Flat:
		problem += "; flat loads return in any order, so only a count of 0 covers one"
	}
	w.report(MissingWait, st, other, problem, "put "+op.coveringWait()+" before this instruction")
}

// clobbersAddress recognises a run of loads from one address register, of which one loads into that register.
func (w *waveRun) clobbersAddress(st *step, op *operation, r register) bool {
	asAddress := func(s *step) bool {
		return s.Mem != nil && s.Mem.Action == memop.Load && slices.ContainsFunc(s.address, func(regs span) bool { return regs.has(r) })
	}
	// A load from the very same place is a pointer chase that lacks its wait.
	return asAddress(st) && asAddress(op.step) && (st.Offset != op.step.Offset || st.SOffset != op.step.SOffset)
}
