package check

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// rememberOverwritten keeps the bytes that a store is about to replace, where an earlier store put them there.
func (c *checker) rememberOverwritten() {
	for i := range c.pieces {
		if p := &c.pieces[i]; p.overwrites() {
			_ = c.memory.Read(p.addr, p.before[:]) // The store, which comes next, meets the same error and reports it.
		}
	}
}

func (p *piece) overwrites() bool {
	for _, t := range p.block.writes {
		if t.bytes&p.bytes != 0 {
			return true
		}
	}
	return false
}

// checkGlobalRaces compares an access that has just been executed with the earlier ones to the same bytes, and records it.
func (w *waveRun) checkGlobalRaces(st *step, op *operation, single bool) {
	c, e := w.checker, w.newEvent(st)
	if e.single = single; st.Mem.Space == memop.Scalar && st.Mem.Action == memop.Store && st.scope == waveScope {
		w.scalarStores = append(w.scalarStores, e)
	} else {
		op.event = e
	}
	c.cleared = deviceTouch{}
	for i := range c.pieces {
		w.comparePiece(e, &c.pieces[i])
	}
	var learned *view
	if c.code.readsFlag(st, single) {
		learned = w.readFlags(e, c.pieces)
		op.learns = w.view.join(learned, &c.work)
	}
	flags := false
	for i := range c.pieces {
		p := &c.pieces[i]
		p.block.record(deviceTouch{event: e, bytes: p.bytes, repeated: p.repeated, overScalarLine: p.block.inScalarCache})
		flags = flags || p.buffer.holdsFlags
	}
	c.work += int64(len(c.pieces) / 2)
	if !flags || st.scope == waveScope {
		return
	}
	if st.Mem.Action == memop.Atomic {
		w.updateFlags(e, learned, c.pieces)
	}
	if st.Mem.Action != memop.Load || learned != nil {
		w.noteFlagAccess(e, op.learns)
	}
}

func (w *waveRun) comparePiece(e *event, p *piece) {
	b, action := p.block, e.step.Mem.Action
	if action == memop.Store && e.step.scope != waveScope {
		e.rewrites = e.rewrites || slices.ContainsFunc(b.reads, func(t deviceTouch) bool {
			read := t.event
			return t.bytes&p.bytes != 0 && read.group == e.group && read.wave == e.wave && !w.checker.code.readsFlag(read.step, read.single)
		})
	}
	// Storing the values that are already there cannot disturb a reader, if the stores are meant to be equal.
	var equal uint64
	if action == memop.Store && p.overwrites() {
		var after [chunkBytes]byte
		_ = w.checker.memory.Read(p.addr, after[:]) // It has just been written.
		unchanged := p.bytes &^ differingBytes(p.before[:], after[:])
		for _, t := range b.writes {
			if same := t.bytes & unchanged; same != 0 && (t.event.step == e.step || t.event.single && e.single) {
				equal |= same
				p.repeated = p.repeated || t.repeated || w.gapAfter(t, e) != noGap
			}
		}
		if p.repeated {
			w.noteRepeatedStore(e, b.writes)
		}
	}
	w.compareTouches(e, p, b.writes, p.bytes&^equal)
	if action != memop.Load {
		w.compareTouches(e, p, b.reads, p.bytes&^equal)
	}
	if action != memop.Atomic && b.atomics != nil {
		w.compareTouches(e, p, b.atomics.touches, p.bytes)
	}
}

// noteRepeatedStore remembers which workgroups have stored equal values: each may read them back after its own store.
func (w *waveRun) noteRepeatedStore(e *event, earlier []deviceTouch) {
	w.checker.repeatedStores[groupStore{e.group, e.step}] = true
	for _, t := range earlier {
		w.checker.repeatedStores[groupStore{t.event.group, e.step}] = true
	}
}

type groupStore struct {
	group *groupHistory
	store *step
}

func (w *waveRun) compareTouches(e *event, p *piece, earlier []deviceTouch, bytes uint64) {
	c := w.checker
	for _, t := range earlier {
		shared := t.bytes & bytes
		// Neighbouring blocks mostly hold the same earlier event, which needs judging only once.
		if t.bytes = 0; shared == 0 || t == c.cleared {
			continue
		}
		switch missing := w.gapAfter(t, e); {
		case missing == noGap:
			c.cleared = t
		case t.repeated && e.step.Mem.Action == memop.Load && c.repeatedStores[groupStore{e.group, t.event.step}]:
		default:
			w.reportGap(missing, t, e, p.addr+uint64(bits.TrailingZeros64(shared)))
		}
	}
}

// needNoOrder reports whether two accesses may overlap in time, as atomics and flags do.
func (c *checker) needNoOrder(a, b *event) bool {
	needed := deviceScope
	if a.group == b.group {
		needed = groupScope
	}
	if a.step.scope < needed || b.step.scope < needed {
		return false
	}
	if b.step.Mem.Action < a.step.Mem.Action {
		a, b = b, a
	}
	bothAtomic := a.step.mayBeAtomic() && b.step.mayBeAtomic()
	switch {
	case a.step.Mem.Action == memop.Load:
		// A relaxed atomic load looks the same as a load of data that misses L1. In a kernel that waits
		// for flags, one that decides nothing is taken for data, which those flags are there to order.
		return c.code.readsFlag(a.step, a.single) || bothAtomic && (!c.code.usesFlags() || c.code.usedRegisters(a.step) == 0)
	case a.step.Mem.Action == memop.Atomic:
		return true
	case b.step.Mem.Action == memop.Atomic:
		// Releasing a lock overlaps the attempts to take it, but clearing a tile must not overlap the sums into it.
		return a.single || !b.step.dst.empty()
	}
	// A volatile += loses updates, although each of its two accesses could be an atomic.
	return (bothAtomic || a.single && b.single) && !b.rewrites
}

// isSnapshot reports whether two unordered accesses are a look at a counter and an atomic update of it.
func isSnapshot(load, update *event) bool {
	return load.step.Mem.Action == memop.Load && load.single && load.step.scope == deviceScope && load.step.mayBeAtomic() && update.step.Mem.Action == memop.Atomic
}
