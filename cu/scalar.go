package cu

import (
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// scalarMiss is a scalar instruction of which one or both lines hold a ticket.
type scalarMiss struct {
	wave  *residentWave
	op    *kernel.Op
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
func (c *CU) issueScalar(w *residentWave, t int64) {
	o, m := w.op, w.op.Mem
	var start, end uint64
	var ok bool
	if w.scripted {
		start, end = w.script.TakeRange()
	} else if start, end, ok = w.launch.Scalar(&w.Wave, m); !ok || m.Needed && !c.execute(w, m) {
		w.suspend()
		return
	}
	c.issue(w, o)
	if m.Invalidates {
		c.front.invalidate()
	}
	miss := scalarMiss{wave: w, op: o, done: t + int64(c.die.Device.Scalar.LatencyCycles) - lead, event: w.event()}
	for i := 0; start < end; i++ {
		miss.lines[i&1] = c.scalarLine(w.launch, o, start, t)
		start += scalarLineBytes - start%scalarLineBytes
	}
	if miss.lines[0].ticket < 0 || miss.lines[1].ticket < 0 {
		w.lgkmUnknown++
		c.scalar = append(c.scalar, miss)
	} else {
		c.completeScalar(&miss)
	}
	c.advance(w, o.Next)
}

// scalarLine looks one line up. Its ticket is when it passed L2, or 0 if nothing has to be waited for.
func (c *CU) scalarLine(l *Launch, o *kernel.Op, addr uint64, t int64) scalarLine {
	if f := c.front; addr/scalarLineBytes == f.newest && o.Mem.Action == memop.Load && !o.Mem.Bits.BypassesL1() {
		l.observeLevel(o, stats.L1)
		return scalarLine{ticket: f.newestFilled, slot: -1}
	}
	f, line := c.front, address.LineOf(addr).Number()
	r := o.Mem.Request(1<<(addr/scalarLineBytes&1), o.Mem.Bytes, l.Owner)
	switch o.Mem.Action {
	case memop.Store:
		return scalarLine{ticket: c.die.L2.Write(line, &r, t), slot: -1}
	case memop.Atomic:
		return scalarLine{ticket: c.die.L2.Atomic(line, &r, t), slot: -1}
	}
	set, tag := f.split(addr)
	slot, previous := f.data.Access(set, tag)
	if f.newest = noLine; previous == tag && !o.Mem.Bits.BypassesL1() {
		if f.filled[slot] >= 0 {
			f.newest, f.newestFilled = addr/scalarLineBytes, f.filled[slot]
		}
		l.observeLevel(o, stats.L1)
		return scalarLine{ticket: f.filled[slot], slot: -1}
	}
	f.stale.forget(addr)
	r.Reader = scalarReader
	// Cycle 0 would stand for no wait at all.
	ready, missed := c.die.L2.Read(line, &r, max(t, 1))
	if !missed {
		l.observeLevel(o, stats.L2)
	}
	f.filled[slot] = ready
	return scalarLine{ready, slot, missed}
}

func (c *CU) completeScalar(miss *scalarMiss) {
	if passed := max(miss.lines[0].ticket, miss.lines[1].ticket); passed > 0 {
		miss.done = max(miss.done, passed+int64(c.die.Device.Scalar.L2LatencyCycles)-lead)
	}
	miss.wave.completeLGKM(newCompletion(miss.done, miss.op.Index))
	miss.wave.launch.observeCompletion(miss.event, miss.done)
}

func (c *CU) collectScalar() {
	for i := range c.scalar {
		miss := &c.scalar[i]
		for j := range miss.lines {
			line := &miss.lines[j]
			if line.ticket >= 0 {
				continue
			}
			ready, level := c.die.L2.Answer(line.ticket)
			if line.slot >= 0 && c.front.filled[line.slot] == line.ticket {
				c.front.filled[line.slot] = ready
			}
			if line.ticket = ready; line.missed {
				miss.wave.launch.observeLevel(miss.op, level)
			}
		}
		miss.wave.lgkmUnknown--
		c.completeScalar(miss)
		c.notify(miss.wave)
	}
	c.scalar = c.scalar[:0]
}
