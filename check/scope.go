package check

import (
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
)

// scope says with which waves an access or a fence is coherent. System scope counts as device scope: the host does nothing during a launch.
type scope uint8

const (
	waveScope scope = iota
	groupScope
	deviceScope
)

// fence is what a cache control instruction does.
type fence uint8

const (
	noFence fence = iota
	writeBackL2
	invalidateL1
	writeBackScalarCache
	invalidateScalarCache
)

// describeScope reads an instruction's cache bits, as LLVM's memory model for gfx942 defines them.
func (st *step) describeScope() {
	sc0, sc1, nt := st.Flags.Has(isa.SC0), st.Flags.Has(isa.SC1), st.Flags.Has(isa.NT)
	switch name := st.Op.Name; {
	case name == "buffer_wbl2":
		st.fence = writeBackL2
	case name == "buffer_inv":
		st.fence = invalidateL1
	case strings.HasPrefix(name, "s_dcache_wb"):
		st.fence = writeBackScalarCache
	case strings.HasPrefix(name, "s_dcache_inv"):
		st.fence = invalidateScalarCache
	}
	switch {
	case st.Mem.Space == memop.LDS || st.Mem.Space == memop.Scratch:
	case st.Mem.Action == memop.Atomic:
		// Atomics work across dies whatever their bits say.
		st.scope = deviceScope
	case st.Mem.Space == memop.Scalar:
		// This is inferred from AITER's split-K GEMMs, which pass flags between dies with glc alone.
		if st.Flags.Has(isa.GLC) {
			st.scope = deviceScope
		}
	case sc1, nt && st.Mem.Action == memop.Load:
		st.scope = deviceScope
	case sc0 && !nt:
		st.scope = groupScope
	}
}

// mayBeAtomic reports whether a compiler could have made the instruction from an atomic operation.
func (st *step) mayBeAtomic() bool {
	if st.Mem.Action == memop.Atomic {
		return true
	}
	return st.scope != waveScope && st.Mem.Bytes <= 8 && st.Mem.Space != memop.Buffer && !st.Flags.Has(isa.NT)
}

// markInvalidatingPolls gives device scope to the plain loads of a short loop that also invalidates L1 and leaves by what it read.
func markInvalidatingPolls(loop []*step, start int) {
	if !slices.ContainsFunc(loop, func(st *step) bool { return st.fence == invalidateL1 && st.scope == deviceScope }) {
		return
	}
	for i, st := range loop {
		if st.Mem != nil && st.Mem.Action == memop.Load && (st.Mem.Space == memop.Global || st.Mem.Space == memop.Buffer) &&
			!st.dst.empty() && keepsAddress(loop, st) && decidesExit(loop, start, i) {
			st.scope = deviceScope
		}
	}
}

// markSingleLooks finds the loads of wide scope that cannot be polls: they are in no loop, and are not the copy that a compiler puts just before one.
func markSingleLooks(steps []*step) {
	loopsFrom := len(steps) + pollReach
	// repeated is the nearest later load of wide scope in a loop.
	var repeated *step
	for i, st := range slices.Backward(steps) {
		if st.Target >= 0 && int(st.Target) <= i {
			loopsFrom = min(loopsFrom, int(st.Target))
		}
		switch {
		case st.Mem == nil || st.scope == waveScope || st.Mem.Action != memop.Load && st.Mem.Action != memop.Atomic:
		case i >= loopsFrom:
			repeated = st
		default:
			peeled := repeated != nil && repeated.index-i < pollReach && repeated.Offset == st.Offset
			st.looksOnce = st.Mem.Action == memop.Load && !peeled
		}
	}
}
