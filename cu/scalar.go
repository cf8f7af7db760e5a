package cu

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

const (
	scalarLineBytes = 64
	scalarWays      = 16
	codeLineBytes   = 128
	codeWays        = 8
)

// frontCaches are the instruction cache and the scalar cache, which two compute units share.
type frontCaches struct {
	code, data         cache.Array
	codeSets, dataSets uint64
	// filled is when the line in each slot of data passed L2.
	filled []fabric.Time
}

// newFrontCaches returns the caches as a launch finds them: scalar data is invalidated, but the start of the code is there.
func newFrontCaches(k *Kernel) *frontCaches {
	sets := k.Device.Scalar.Bytes / scalarLineBytes / scalarWays
	f := &frontCaches{data: cache.NewArray(sets, scalarWays), dataSets: uint64(sets), filled: make([]fabric.Time, sets*scalarWays)}
	if k.fetches {
		sets = k.Device.ICache.Bytes / codeLineBytes / codeWays
		f.code, f.codeSets = cache.NewArray(sets, codeWays), uint64(sets)
		for offset := 0; offset < k.Device.ICache.Bytes; offset += codeLineBytes {
			f.holdsCode(k.Dispatch.Entry + uint64(offset))
		}
	}
	return f
}

func (f *frontCaches) holdsCode(pc uint64) bool {
	tag := uint32(pc/codeLineBytes) | 1<<31
	_, previous := f.code.Access(int(pc/codeLineBytes&(f.codeSets-1)), tag)
	return previous == tag
}

// scalarMiss is a scalar instruction of which one or both lines hold a ticket.
type scalarMiss struct {
	wave  *waveSlot
	op    *op
	lines [2]scalarLine
	done  int64
	event int32
}

type scalarLine struct {
	ticket fabric.Time
	slot   int
	missed bool
}

// issueScalar issues a scalar memory instruction.
func (c *CU) issueScalar(w *waveSlot, t int64) {
	o, a := w.op, &c.shared.access
	m := o.mem
	m.Locate(&w.state, a)
	start, end := a.Addr[0], a.Addr[0]+uint64(m.Bytes)
	if a.Dropped != 0 {
		end = start + uint64(a.Bytes[0])
	}
	touches := a.Global != 0
	if touches && !c.checkMapped(w, m, start, end) || m.needed && !c.execute(w, m) {
		return
	}
	c.issue(w, o)
	if m.invalidates {
		c.front.data.Clear()
	}
	miss := scalarMiss{wave: w, op: o, done: t + int64(c.kernel.Device.Scalar.LatencyCycles) - lead, event: w.log.last}
	for i := 0; touches && start < end; i++ {
		miss.lines[i&1] = c.scalarLine(o, start, t)
		start += scalarLineBytes - start%scalarLineBytes
	}
	if miss.lines[0].ticket < 0 || miss.lines[1].ticket < 0 {
		w.lgkmUnknown++
		c.scalar = append(c.scalar, miss)
	} else {
		c.completeScalar(&miss)
	}
	c.advance(w, o.next)
}

// scalarLine looks one line up. Its ticket is when it passed L2, or 0 if nothing has to be waited for.
func (c *CU) scalarLine(o *op, addr uint64, t int64) scalarLine {
	f, l2, line := c.front, c.shared.L2, addr>>cache.LineShift&lineMask
	half := uint8(1) << (addr / scalarLineBytes & 1)
	switch o.mem.Action {
	case memop.Store:
		return scalarLine{ticket: l2.Write(line, half, o.mem.Bytes, t), slot: -1}
	case memop.Atomic:
		return scalarLine{ticket: l2.Atomic(line, half, uint8(o.mem.Bytes/4), t), slot: -1}
	}
	tag := uint32(addr/scalarLineBytes/f.dataSets) | 1<<31
	slot, previous := f.data.Access(int(addr/scalarLineBytes&(f.dataSets-1)), tag)
	if previous == tag && !o.mem.bypass {
		c.observeLevel(o, stats.L1)
		return scalarLine{ticket: f.filled[slot], slot: -1}
	}
	// Cycle 0 would stand for no wait at all.
	ready, missed := l2.Read(line, max(t, 1))
	if !missed {
		c.observeLevel(o, stats.L2)
	}
	f.filled[slot] = ready
	return scalarLine{ready, slot, missed}
}

func (c *CU) completeScalar(miss *scalarMiss) {
	if passed := max(miss.lines[0].ticket, miss.lines[1].ticket); passed > 0 {
		miss.done = max(miss.done, passed+int64(c.kernel.Device.Scalar.L2LatencyCycles)-lead)
	}
	miss.wave.completeLGKM(newCompletion(miss.done, miss.op.index))
	if c.observed {
		c.observeEnd(miss.event, miss.done)
	}
}

func (c *CU) collectScalar() {
	for i := range c.scalar {
		miss := &c.scalar[i]
		for j := range miss.lines {
			line := &miss.lines[j]
			if line.ticket >= 0 {
				continue
			}
			ready, level := c.shared.L2.Answer(line.ticket)
			if line.slot >= 0 && c.front.filled[line.slot] == line.ticket {
				c.front.filled[line.slot] = ready
			}
			if line.ticket = ready; line.missed {
				c.observeLevel(miss.op, level)
			}
		}
		miss.wave.lgkmUnknown--
		c.completeScalar(miss)
		c.notify(miss.wave)
	}
	c.scalar = c.scalar[:0]
}
