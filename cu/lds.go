package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// issueLDS issues an instruction to the local data share.
func (c *CU) issueLDS(w *residentWave, t int64) {
	o := w.op
	p, execute := w.launch.LDS(&w.Wave, o.Mem)
	run := (*CU).execute
	if w.launch.Profile != nil {
		if w.observeConflict(p.Conflicts); o.Mem.Swaps {
			run = (*CU).executeSwap
		}
	}
	if execute && !run(c, w, o.Mem) {
		w.suspend()
		return
	}
	c.issue(w, o)
	accepted := c.useLDS(w, p.Cycles, p.Conflicts, t)
	if until := simd.NextSlot(accepted + o.Mem.LDS.Hold()); until > w.ready {
		c.stall(w, until, stats.StallLDSIssue)
	}
	c.advance(w, o.Next)
}

// useLDS sends a wave's instruction through the LDS, and returns when it was accepted.
// It holds the banks for some cycles, of which some are conflicts.
func (c *CU) useLDS(w *residentWave, cycles, conflicts int32, t int64) int64 {
	l, o := w.launch, w.op
	accepted, done := c.lds.Issue(int(w.simd), t, &o.Mem.LDS, int64(cycles))
	w.completeLGKM(newCompletion(done, o.Index))
	l.Counters[stats.LDSCycles] += int64(cycles)
	l.Counters[stats.LDSConflictCycles] += int64(conflicts)
	l.Counters[stats.LDSBytes] += o.Mem.LDS.Bytes
	l.Counters[stats.LDSLatency] += done + lead - accepted
	if l.observed {
		l.observeCompletion(w.log.last, done)
		if l.Profile != nil {
			l.Profile[o.Index].ConflictCycles += int64(conflicts)
		}
	}
	return accepted
}
