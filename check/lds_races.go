package check

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// ldsClock is a vector clock for LDS: it gives, for each wave, the stamp up to which its accesses happen before the holder's.
// It carries the order that flags and atomics set up between two barriers. Operations share it, so a change makes a new one.
type ldsClock [maxWaves]uint64

var zeroClock ldsClock

// ldsRecord is what the race check keeps about an operation.
type ldsRecord struct {
	issuedIn, closedIn int
	// stamp orders a wave's accesses. A direct load gets its own when it closes.
	stamp uint64
	// known is the wave's clock when it issued the access.
	known *ldsClock
	// view and time are those of the wave at that moment: a flag in LDS orders device memory too.
	view *view
	time uint32
	// sawTaint marks a read of bytes that held no defined value.
	sawTaint bool
	// setsFlag marks a store in which all lanes write one location.
	setsFlag bool
	// from and to are where the first lane of a direct load reads and writes. from is 0 for other accesses.
	from uint64
	to   uint32
}

// chunk lists the accesses to 64 bytes of LDS that a later one could still race with.
type chunk struct {
	reads, writes []touch
	// tainted has a bit for each byte with any undefined bit.
	tainted uint64
}

type touch struct {
	op    *operation
	bytes uint64
	// first has the bytes that held no value before the access.
	first uint64
}

func (w *waveRun) nextStamp() uint64 {
	w.stamp++
	return w.stamp
}

// settled reports whether a wait and then a barrier have passed since the access.
func (op *operation) settled(epoch int) bool { return !op.open && op.closedIn < epoch }

func (op *operation) writes() bool { return op.step.writesLDS() }

// checkRaces compares an access with the earlier ones to the same bytes, and records it.
func (w *waveRun) checkRaces(op *operation, a *memop.Access, f *footprint) {
	op.issuedIn, op.stamp = w.group.epoch, math.MaxUint64
	if !op.step.Mem.ToLDS {
		op.stamp = w.nextStamp()
	} else if a.Global != 0 {
		op.from, op.to = a.Addr[firstLane(a.Global)], a.Second[firstLane(a.Global)]
	}
	writes := op.writes()
	op.setsFlag = op.step.Mem.Action == memop.Store && f.single(op.step.Mem.Bytes)
	if st := op.step; st.Mem.Action == memop.Store && !st.atomic && f.bytes() < bits.OnesCount64(a.LDS)*st.Mem.Bytes*len(st.data) {
		if lanes, found := w.collidingLanes(st, a, a.LDS); found {
			w.reportCollision(LDSRace, st, lanes, fmt.Sprintf("LDS byte %d", uint32(a.Addr[lanes[0]])))
		}
	}
	for i, index := range f.chunks {
		c, now := &w.group.chunks[index], touch{op, f.masks[index], f.undefined[i]}
		if writes {
			w.compare(now, c.writes, index, f.changed[i])
			w.compare(now, c.reads, index, f.changed[i])
		} else {
			w.compare(now, c.writes, index, 0)
		}
	}
	if op.step.polls || op.step.atomic && !op.step.dst.empty() {
		w.acquire(f)
	}
	op.known, op.view, op.time = w.known, w.view, w.time
	for i, index := range f.chunks {
		c, now := &w.group.chunks[index], touch{op, f.masks[index], f.undefined[i]}
		if c.writes = w.prune(c.writes, now, writes); !writes {
			c.reads = w.prune(c.reads, now, true)
		}
	}
}

func (w *waveRun) compare(now touch, earlier []touch, index uint32, changed uint64) {
	op := now.op
	for _, t := range earlier {
		shared := t.bytes & now.bytes
		if shared == 0 || t.op.settled(w.group.epoch) {
			continue
		}
		at := int(index)*chunkBytes + bits.TrailingZeros64(shared)
		switch {
		case t.op.wave == w:
			// Direct loads and LDS instructions each keep their own order, but not each other's.
			if t.op.open && t.op.step.Mem.ToLDS != op.step.Mem.ToLDS {
				w.reportEarlyLDSUse(op, t.op, at)
			}
		case t.op.stamp <= w.known[t.op.wave.index]:
			w.checker.orderMatters = true
		case mayOverlap(now, t), mayOverlap(t, now):
		case w.checker.code.discardsAtomically(op.step, t.op.step), w.checker.code.discardsAtomically(t.op.step, op.step):
		case shared&changed == 0 && op.repeats(t.op):
		default:
			w.reportRace(op, t.op, at)
		}
	}
}

// mayOverlap reports whether a is the kind of access that synchronises with b, and so needs no order.
// An atomic store compiles to a plain one, so a poll takes any store for one, except that which gives the flag its first value.
func mayOverlap(a, b touch) bool {
	other := b.op.step
	initializes := other.Mem.Action == memop.Store && (a.first|b.first)&a.bytes&b.bytes != 0
	return !initializes && (a.op.step.polls || a.op.step.atomic && (other.atomic || other.scoped))
}

// discardsAtomically recognises what the optimiser leaves of an atomic that changes nothing, such as an XOR of zero:
// a plain read among the other atomics, whose value nothing uses.
func (c *code) discardsAtomically(read, other *step) bool {
	return read.Mem.Action == memop.Load && !read.Mem.ToLDS && other.Mem.Action == memop.Atomic && c.usedRegisters(read) == 0
}

// acquire orders a wave that reads a flag after all that the flag's writers did before they wrote it.
func (w *waveRun) acquire(f *footprint) {
	known := *w.known
	for _, index := range f.chunks {
		for _, t := range w.group.chunks[index].writes {
			if t.bytes&f.masks[index] == 0 || t.op.step.Mem.ToLDS {
				continue
			}
			for i, stamp := range t.op.known {
				known[i] = max(known[i], stamp)
			}
			known[t.op.wave.index] = max(known[t.op.wave.index], t.op.stamp)
			if t.op.wave != w {
				w.orderAfterLDS(t.op)
			}
		}
	}
	if known != *w.known {
		learned := known
		w.known = &learned
	}
}

// prune drops from a list the accesses that a wait and a barrier have ordered. With add, it appends now,
// which replaces its own wave's earlier accesses of the same sort to those bytes.
func (w *waveRun) prune(list []touch, now touch, add bool) []touch {
	kept := list[:0]
	for _, t := range list {
		if t.op.settled(w.group.epoch) {
			continue
		}
		if add && t.op.wave == w && now.op.supersedes(t.op) {
			now.first |= t.first & t.bytes & now.bytes
			t.bytes &^= now.bytes
		}
		if t.bytes != 0 {
			kept = append(kept, t)
		}
	}
	if add {
		kept = append(kept, now)
	}
	return kept
}

// supersedes reports whether whatever races with an earlier access of the same wave also races with op.
func (op *operation) supersedes(earlier *operation) bool {
	a, b := op.step, earlier.step
	sameSort := a.polls == b.polls && a.atomic == b.atomic && a.Mem.Action == b.Mem.Action
	return sameSort && (!earlier.open || earlier.counter == op.counter && (earlier.ordered || a == b))
}

func (op *operation) verb() string {
	switch {
	case op.step.Mem.ToLDS:
		return "loads into"
	case op.step.Mem.Action == memop.Atomic:
		return "updates"
	case op.writes():
		return "writes"
	}
	return "reads"
}

func (w *waveRun) reportEarlyLDSUse(op, earlier *operation, at int) {
	w.checker.raceReadUnwritten = w.checker.raceReadUnwritten || op.sawTaint
	if !w.isNewEarlyUse(earlier) {
		return
	}
	problem := fmt.Sprintf("The wave %s LDS byte %d while its own direct load into that byte may be outstanding; such loads count on vmcnt", op.verb(), at)
	if op.step.Mem.ToLDS {
		problem = fmt.Sprintf("A direct load overwrites LDS byte %d while an earlier instruction that %s it may be outstanding", at, earlier.verb())
	}
	w.report(MissingWait, op.step, w.checker.site(earlier.step, w.index), problem, "put "+earlier.coveringWait()+" before this instruction")
}

func (w *waveRun) reportRace(op, earlier *operation, at int) {
	c := w.checker
	c.raceReadUnwritten = c.raceReadUnwritten || op.sawTaint || earlier.sawTaint
	first, second := op.step, earlier.step
	if second.PC < first.PC {
		first, second = second, first
	}
	if !c.isNew(LDSRace, first, second) || c.repeatsRace(first, second) {
		return
	}
	// The sentence names the two in the order in which the report lists them.
	other := earlier.wave.index
	problem := fmt.Sprintf("Wave %d %s LDS byte %d and wave %d %s it", other, earlier.verb(), at, w.index, op.verb())
	fix := "after the access that is meant to come first, put an s_waitcnt that covers it and then an s_barrier (in HIP, __syncthreads())"
	switch {
	case earlier.issuedIn < w.group.epoch:
		problem += fmt.Sprintf(". A barrier lies between them, but wave %d passed it before a wait covered its access", other)
		fix = fmt.Sprintf("wait on %s for wave %d's access before that s_barrier, which itself waits for no memory operation", earlier.counter, other)
	case op.step == earlier.step:
		problem += " with the same instruction, with no barrier between them"
		fix = "give each wave its own bytes, use an atomic, or put a wait and an s_barrier between the two"
	default:
		problem += ", with no barrier between them"
	}
	w.report(LDSRace, op.step, c.site(earlier.step, other), problem, fix)
}

// repeatsRace folds the many pairs of instructions that one missing barrier leaves unordered into one finding.
func (c *checker) repeatsRace(first, second *step) bool {
	key := [2]int{c.copyNumber(first), c.copyNumber(second)}
	repeated := c.ldsRaces[key]
	c.ldsRaces[key] = true
	return repeated
}
