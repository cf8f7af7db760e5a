package cu

import (
	"math/bits"
	"sync/atomic"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// This file adds to a profile what lies behind a stall, which advice needs. Only a launch with a profile calls it.

// fenceLog is how long a wave has waited for fences since its last barrier, and the last of those fences.
type fenceLog struct {
	cycles int64
	index  int32
}

// observeWait blames a wait on the memory instruction with an index.
func (w *residentWave) observeWait(index int32, cycles int64, cause stats.Counter) {
	if w.launch.Profile[index].Blamed += cycles; cause == stats.StallFence {
		w.fenced = fenceLog{w.fenced.cycles + cycles, index}
	}
}

// observeBarrier blames fences for the part of the waves' wait at a barrier that would not be there without them.
func (g *workgroup) observeBarrier() {
	var unfenced int64
	last := g.waiting[0]
	for _, w := range g.waiting {
		if unfenced = max(unfenced, w.since-w.fenced.cycles); w.since > last.since {
			last = w
		}
	}
	fence := &g.launch.Profile[last.fenced.index]
	for _, w := range g.waiting {
		// A wave's wait for its own fences has been counted already.
		cycles := min(max(last.since-unfenced-w.fenced.cycles, 0), last.since-w.since)
		fence.Blamed += cycles
		g.launch.Profile[w.op.Index].FencedCycles += cycles
	}
	for _, w := range g.waiting {
		w.fenced.cycles = 0
	}
}

// observeConflict keeps the addresses of an LDS instruction's worst conflict. The instruction must not have run yet.
func (w *residentWave) observeConflict(conflicts int32) {
	l := w.launch
	p := &l.Profile[w.op.Index]
	if conflicts == 0 || p.Worst != nil && p.Worst.Cycles >= conflicts {
		return
	}
	w.op.Mem.Locate(&w.State, &l.Access)
	p.Worst = &stats.Conflict{Cycles: conflicts, Lanes: l.Access.LDS}
	for lane, addr := range l.Access.Addr {
		p.Worst.Addresses[lane] = uint32(addr)
	}
}

// countSwap makes a compare-and-swap in device memory count its outcome, which is known only when the quantum ends.
func (w *residentWave) countSwap(u *memop.Update) {
	p, apply, counted := &w.launch.Profile[w.op.Index], u.Apply, int64(0)
	p.Swaps++
	// The die applies the update to its own view first, so the last call decides.
	u.Apply = func(old, value, expected uint64) uint64 {
		var failed int64
		if old != expected {
			failed = 1
		}
		atomic.AddInt64(&p.FailedSwaps, failed-counted)
		counted = failed
		return apply(old, value, expected)
	}
}

// executeSwap is execute for a compare-and-swap in LDS that returns the old value, and counts the lanes that fail.
func (c *CU) executeSwap(w *residentWave, m *kernel.MemoryOp) bool {
	inst, p := &w.launch.Kernel.Program.Insts[m.Index], &w.launch.Profile[m.Index]
	var expected [2]wave.Vec
	dwords := copy(expected[:m.Bytes/4], w.State.VGPR[inst.Data.Reg:])
	if !c.execute(w, m) {
		return false
	}
	for lanes := w.State.Exec(); lanes != 0; lanes &= lanes - 1 {
		lane, old := bits.TrailingZeros64(lanes), w.State.VGPR[inst.Dst.Reg:]
		if p.Swaps++; old[0][lane] != expected[0][lane] || old[dwords-1][lane] != expected[dwords-1][lane] {
			p.FailedSwaps++
		}
	}
	return true
}
