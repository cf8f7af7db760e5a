package cu

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// issueVector issues a buffer, global, scratch or flat instruction.
func (c *CU) issueVector(w *waveSlot, t int64) {
	o, v := w.op, &c.vmem
	m := o.mem
	p, shift, ok := c.locateVector(w, m)
	if !ok {
		return
	}
	var inLDS pattern
	if m.Space == memop.Flat && c.shared.access.LDS != 0 {
		c.priceBanks(&inLDS, m)
	}
	if m.needed && !c.execute(w, m) {
		return
	}
	c.issue(w, o)
	if inLDS.cycles > 0 {
		c.useLDS(w, &inLDS, t)
	}
	if m.invalidates {
		c.advancePath()
		v.l1.Clear()
	}
	first := len(v.lines)
	v.lines = p.appendLines(v.lines, shift)
	if c.observed || c.kernel.Ideal.Coalescing {
		c.reviewLines(o, p, first)
	}
	c.prefetchNextLines()
	if m.ToLDS {
		c.counters[stats.LDSBytes] += int64(m.Bytes * wave.Lanes)
	}
	w.vmUnknown++
	next := transfer{wave: w, op: o, issued: t, lines: int32(len(v.lines) - first), cycles: p.cycles, dataCycles: p.dataCycles, event: w.log.last}
	if m.Action == memop.Atomic && next.lines > 0 {
		next.dwordsPerLine = uint8((p.lanes*int32(m.Bytes/4) + next.lines/2) / next.lines)
	}
	w.ticket = v.enqueue(next)
	// The path's work is put off until something depends on it, which gives the prefetches time.
	if !v.hasStarted(w.ticket) {
		c.advancePath()
	}
	if until := t + m.hold; until > w.ready {
		c.stall(w, until, stats.StallVMEMIssue)
	}
	if v.hasStarted(w.ticket) {
		c.leaveQueue(w)
	} else {
		c.queued = append(c.queued, w)
		c.park(w)
	}
}

// leaveQueue lets a wave go on once its instruction has found a place in the path's queue.
func (c *CU) leaveQueue(w *waveSlot) {
	if until := simd.NextSlot(c.vmem.startOf(w.ticket)); until > w.ready {
		c.stall(w, until, stats.StallVMEMIssue)
	}
	c.advance(w, w.op.next)
}

// reviewLines profiles the lines of an access, and drops those that perfect coalescing would not need.
func (c *CU) reviewLines(o *op, p *pattern, first int) {
	v, bytes := &c.vmem, 0
	for _, t := range v.lines[first:] {
		bytes += t.bytes()
	}
	if c.kernel.Ideal.Coalescing {
		v.lines = v.lines[:first+(bytes+cache.LineBytes-1)/cache.LineBytes]
	}
	if profile := c.shared.Profile; profile != nil {
		profile[o.index].Lines += int64(len(v.lines) - first)
		profile[o.index].Bytes += int64(bytes)
		profile[o.index].SetConflictCycles += int64(p.conflicts)
	}
}

// locateVector returns an instruction's pattern and how far it has moved since it was found, or reports a fault.
func (c *CU) locateVector(w *waveSlot, m *memoryOp) (p *pattern, shift uint64, ok bool) {
	a := &c.shared.access
	p, fresh := c.patternFor(w, m)
	base, room := scalarPart(&w.state, m)
	if fresh = fresh || p.reach > room; fresh || m.needed {
		m.Locate(&w.state, a)
	}
	if fresh {
		c.coalesce(p, w, m)
		p.base, p.reach = base, 0
		if len(p.runs) > 0 && m.Space == memop.Buffer {
			p.reach = int64(p.runs[len(p.runs)-1].end() - base)
		}
		// A pattern that a range check has cut, or whose offsets have wrapped, does not just move with the scalar.
		if m.pattern != 0 && (a.Dropped != 0 || room < 0 || len(p.runs) > 0 && m.Space == memop.Buffer && p.runs[0].start() < base) {
			w.valid &^= 1 << m.slot
		}
		if a.Scratch != 0 && !c.checkScratch(w, m) {
			return nil, 0, false
		}
	}
	if m.ToLDS {
		c.checkLanding(w, m)
	}
	shift = base - p.base
	if len(p.runs) == 0 {
		return p, shift, true
	}
	region := &c.shared.regions[m.number]
	return p, shift, holds(region, p.runs[0].start()+shift, p.runs[len(p.runs)-1].end()+shift) || c.checkRuns(w, m, p, shift, fresh)
}

// holds reports whether a range lies in a buffer. One that wraps round the address space does not.
func holds(region *hbm.Region, start, end uint64) bool {
	return region.Start <= start && start < end && end <= region.Mapped
}

// checkRuns faults unless all of a pattern lies in buffers or is scratch.
func (c *CU) checkRuns(w *waveSlot, m *memoryOp, p *pattern, shift uint64, located bool) bool {
	for _, r := range p.runs {
		if r.start()+shift >= scratchBase {
			// Runs keep too few bits to tell a wild address from scratch, or to name it.
			return c.checkWildLanes(w, m, located)
		}
		if !c.checkMapped(w, m, r.start()+shift, r.end()+shift) {
			return false
		}
	}
	return true
}

func (c *CU) checkWildLanes(w *waveSlot, m *memoryOp, located bool) bool {
	a := &c.shared.access
	if !located {
		m.Locate(&w.state, a)
	}
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		if addr := a.Addr[bits.TrailingZeros64(lanes)&63]; addr >= scratchBase {
			return c.checkMapped(w, m, addr, addr+1)
		}
	}
	return true
}

// scalarPart returns the part of an address that all lanes share, and how far past it they may reach
// before a buffer's range check acts. That is negative if the descriptor is not a plain one.
func scalarPart(s *wave.State, m *memoryOp) (base uint64, room int64) {
	if m.base < 0 || m.pattern == 0 {
		return uint64(m.offset), 0
	}
	base = s.Pair(int(m.base))
	if m.Space == memop.Global {
		return base + uint64(m.offset), 0
	}
	offset := m.offset
	if m.soffset >= 0 {
		offset += int64(s.SGPR[m.soffset&127])
	}
	const dataFormat, addsLane = 15 << 15, 1 << 23
	records, flags := s.SGPR[(m.base+2)&127], s.SGPR[(m.base+3)&127]
	if flags&dataFormat == 0 || flags&addsLane != 0 {
		return 0, -1
	}
	return base&addressMask + uint64(offset), int64(records) - offset
}

// checkMapped faults unless a range lies in a buffer, whether or not the instruction's value is needed.
func (c *CU) checkMapped(w *waveSlot, m *memoryOp, start, end uint64) bool {
	sh := c.shared
	region := &sh.regions[m.number]
	if holds(region, start, end) {
		return true
	}
	found, ok := sh.Memory.Find(start)
	if !ok || end > found.Mapped {
		c.fail(w, MemoryFault, errors.New(sh.Memory.Describe(max(start, found.Mapped))))
		return false
	}
	*region = found
	if m.needed && m.Action != memop.Store && !slices.Contains(sh.Read, found.Start) {
		sh.Read = append(sh.Read, found.Start)
	}
	if !c.kernel.Slice.All && m.Action != memop.Load && !slices.Contains(sh.Skipped, found.Start) {
		sh.Skipped = append(sh.Skipped, found.Start)
	}
	return true
}

func (c *CU) checkScratch(w *waveSlot, m *memoryOp) bool {
	a, size := &c.shared.access, c.kernel.Dispatch.ScratchBytes
	for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
		if end := a.Addr[bits.TrailingZeros64(lanes)&63] + uint64(m.Bytes); end > uint64(size) {
			c.fail(w, MemoryFault, fmt.Errorf("scratch byte %d lies past the %d bytes that each lane has", end-1, size))
			return false
		}
	}
	return true
}
