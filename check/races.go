package check

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// clock gives, for each wave, the stamp up to which its LDS accesses are known to be done.
// It carries the order that flags and atomics set up between two barriers. One that is shared never changes.
type clock [abi.MaxThreads / wave.Lanes]uint64

var zeroClock clock

// ldsRecord is what the race check keeps about an operation.
type ldsRecord struct {
	issuedIn, closedIn int
	// stamp orders a wave's accesses. A direct load gets its own when it closes.
	stamp uint64
	// known is what the wave knew of the others when it issued the access.
	known *clock
	// sawTaint marks a read of bytes that held no defined value.
	sawTaint bool
	// setsFlag marks a store in which all lanes write one location.
	setsFlag bool
	// mixed marks a store whose own lanes give one location different values, so that what it leaves is open.
	mixed bool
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
	op.mixed = op.step.Mem.Action == memop.Store && w.lanesDisagree(op.step, a, f)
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
	op.known = w.known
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

// acquire lets a wave that reads a flag learn what its writers had done before they wrote it.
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
		}
	}
	if known != *w.known {
		learned := known
		w.known = &learned
	}
}

// prune drops settled accesses from a list. With add, now joins it and stands in for its wave's earlier accesses of the same sort.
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
	w.checker.racedUnwritten = w.checker.racedUnwritten || op.sawTaint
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
	c.racedUnwritten = c.racedUnwritten || op.sawTaint || earlier.sawTaint
	first, second := op.step, earlier.step
	if second.PC < first.PC {
		first, second = second, first
	}
	if !c.isNew(LDSRace, first, second) || w.repeatsRace(first, second) {
		return
	}
	other := earlier.wave.index
	problem := fmt.Sprintf("Wave %d %s LDS byte %d and wave %d %s it", w.index, op.verb(), at, other, earlier.verb())
	fix := "order them with an s_waitcnt that covers the first and then an s_barrier (in HIP, __syncthreads())"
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

// repeatsRace folds the many pairs of instructions that one missing barrier leaves unordered into one finding
// for each pair of opcodes and of stretches between barriers. Where a compiler gave lines, those do it instead.
func (w *waveRun) repeatsRace(first, second *step) bool {
	c := w.checker
	if source := strings.ToLower(c.site(first, 0).Source); source != "" && !strings.Contains(source, ".s:") && !strings.Contains(source, ".asm:") {
		return false
	}
	key := raceStretch{[2]int{first.stretch, second.stretch}, [2]*isa.Op{first.Op, second.Op}}
	repeated := c.stretches[key]
	c.stretches[key] = true
	return repeated
}

type raceStretch struct {
	stretches [2]int
	opcodes   [2]*isa.Op
}
