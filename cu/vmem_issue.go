package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// A vector memory instruction goes through four files. This one issues it and queues its cache lines, vmem_path.go works through
// that queue, vmem_lines.go sends the lines through L1 to L2, and vmem_return.go takes in the answers and tells the wave.

// issueVector issues a buffer, global, scratch or flat instruction.
func (c *CU) issueVector(w *residentWave, t int64) {
	l, o, m, v := w.launch, w.op, w.op.Mem, &c.vmem
	p, shift, inLDS := &c.die.scripted, uint64(0), lds.BankCost{}
	if w.scripted {
		w.script.TakePattern(p)
	} else {
		var ok bool
		if p, shift, ok = l.Vector(&w.Wave, m); ok && m.Space == memop.Flat && l.Access.LDS != 0 {
			inLDS = l.LocatedBankCost(m)
		}
		if !ok || m.Needed && !c.execute(w, m) {
			w.suspend()
			return
		}
	}
	c.issue(w, o)
	if inLDS.Cycles > 0 {
		c.useLDS(w, inLDS.Cycles, inLDS.Conflicts, t)
	}
	if m.Invalidates {
		c.advancePath()
		v.invalidate()
	}
	first := len(v.lines)
	v.lines = p.AppendLines(v.lines, shift)
	if l.observed || c.die.Ideal.Coalescing {
		c.reviewLines(w, p, first)
	}
	if first-v.looked < issuedLinesAhead {
		c.prefetchLines(issuedLinesAhead)
	}
	if m.ToLDS {
		l.Counters[stats.LDSBytes] += int64(m.Bytes * wave.Lanes)
	}
	next := v.enqueue()
	next.place, w.vmUnknown = w.vmKnown+uint8(w.vmUnknown), w.vmUnknown+1
	next.wave, next.launch, next.op, next.issued, next.done = w, l, o, t, 0
	next.lines, next.cycles, next.dataCycles, next.event = int32(len(v.lines)-first), p.Cycles, p.DataCycles, w.event()
	next.unanswered, next.repeats, next.bytes = 0, 0, 0
	if m.Action == memop.Atomic || p.Unmerged > 0 && !c.die.Ideal.Coalescing {
		for _, line := range v.lines[first:] {
			next.bytes += uint16(line.Bytes())
		}
		if next.repeats = uint8(p.Unmerged); m.Action == memop.Atomic {
			next.repeats = uint8(max(int(p.Lanes)-int(next.bytes)/m.Bytes, 0))
		}
	}
	w.queueTurn = v.enqueued - 1 - v.depth
	// The path's work is put off until something depends on it, which gives the prefetches time.
	if !v.hasStarted(w.queueTurn) {
		c.advancePath()
	}
	if until := t + m.Hold; until > w.ready {
		c.stall(w, until, stats.StallVMEMIssue)
	}
	if v.hasStarted(w.queueTurn) {
		c.leaveQueue(w)
	} else {
		c.queued = append(c.queued, w)
		w.park()
	}
}

// leaveQueue lets a wave go on once its instruction has found a place in the path's queue.
func (c *CU) leaveQueue(w *residentWave) {
	if until := simd.NextSlot(c.vmem.startOf(w.queueTurn)); until > w.ready {
		c.stall(w, until, stats.StallVMEMIssue)
	}
	c.advance(w, w.op.Next)
}

// reviewLines profiles the lines of an access, and drops those that perfect coalescing would not need.
func (c *CU) reviewLines(w *residentWave, p *address.Pattern, first int) {
	v, bytes := &c.vmem, 0
	for _, t := range v.lines[first:] {
		bytes += t.Bytes()
	}
	if c.die.Ideal.Coalescing {
		v.lines = v.lines[:first+(bytes+cache.LineBytes-1)/cache.LineBytes]
	}
	if profile := w.launch.Profile; profile != nil {
		profile[w.op.Index].Lines += int64(len(v.lines) - first)
		profile[w.op.Index].Bytes += int64(bytes)
		profile[w.op.Index].SetConflictCycles += int64(p.Conflicts)
	}
}

// enqueue returns the entry for a further instruction. The caller sets all its fields.
func (v *vectorPath) enqueue() *transfer {
	if int(v.enqueued-v.retired) == len(v.queue) {
		// In a ring of twice the size, each entry belongs in one of its two copies.
		v.queue = slices.Concat(v.queue, v.queue)
	}
	v.enqueued++
	return v.transfer(v.enqueued - 1)
}
