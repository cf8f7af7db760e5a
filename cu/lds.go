package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// issueLDS issues an instruction to the local data share.
func (c *CU) issueLDS(w *residentWave, t int64) {
	o := w.op
	cycles, conflicts, ok := c.locateLDS(w)
	if !ok {
		w.suspend()
		return
	}
	c.issue(w, o)
	accepted := c.useLDS(w, cycles, conflicts, t)
	if until := simd.NextSlot(accepted + o.Mem.LDS.Hold()); until > w.ready {
		c.stall(w, until, stats.StallLDSIssue)
	}
	c.advance(w, o.Next)
}

// locateLDS prices a wave's LDS instruction and moves its data, and reports whether that worked.
func (c *CU) locateLDS(w *residentWave) (cycles, conflicts int32, ok bool) {
	if w.scripted {
		cost := w.script.Take()
		return int32(cost >> 32), int32(cost), true
	}
	m := w.op.Mem
	p, execute := w.launch.LDS(&w.Wave, m)
	run := (*CU).execute
	if w.launch.Profile != nil {
		if w.observeConflict(p.Conflicts); m.Swaps {
			run = (*CU).executeSwap
		}
	}
	return p.Cycles, p.Conflicts, !execute || run(c, w, m)
}

// repeatLDS is a quicker step for an LDS instruction that moves no needed data. It reports false unless its cost is known.
func (c *CU) repeatLDS(s *simdUnit, w *residentWave) bool {
	w.catchUp()
	l, o, m, t := w.launch, w.op, w.op.Mem, w.ready
	p := w.Kept(m)
	if p == nil || w.scripted || !l.InLDS(p, m) {
		return false
	}
	if !s.ports.Claim(simd.LDSPort, t) {
		l.Counters[stats.StallArbitration] += simd.Slot
		w.ready += simd.Slot
		return true
	}
	accepted, done := c.lds.Issue(int(w.simd), t, &m.LDS, int64(p.Cycles))
	w.completeLGKM(newCompletion(done, o.Index))
	l.countLDS(m, p.Cycles, p.Conflicts, done-accepted)
	held := max(simd.NextSlot(accepted+m.LDS.Hold())-t-simd.Slot, 0)
	l.Counters[stats.StallLDSIssue] += held
	w.ready, w.op = t+held+l.pass(o), o.Next
	return true
}

// useLDS sends a wave's instruction through the LDS, and returns when it was accepted.
// It holds the banks for some cycles, of which some are conflicts.
func (c *CU) useLDS(w *residentWave, cycles, conflicts int32, t int64) int64 {
	l, o := w.launch, w.op
	accepted, done := c.lds.Issue(int(w.simd), t, &o.Mem.LDS, int64(cycles))
	w.completeLGKM(newCompletion(done, o.Index))
	l.countLDS(o.Mem, cycles, conflicts, done-accepted)
	if l.observed {
		l.observeCompletion(w.log.last, done)
		if l.Profile != nil {
			l.Profile[o.Index].ConflictCycles += int64(conflicts)
		}
	}
	return accepted
}

func (l *Launch) countLDS(m *kernel.MemoryOp, cycles, conflicts int32, latency int64) {
	l.Counters[stats.LDSCycles] += int64(cycles)
	l.Counters[stats.LDSConflictCycles] += int64(conflicts)
	l.Counters[stats.LDSBytes] += m.LDS.Bytes
	l.Counters[stats.LDSLatency] += latency + lead
}
