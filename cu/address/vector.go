package address

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Vector locates a buffer, global, scratch or flat instruction. It returns its pattern and how far that has moved
// since it was found, or reports a fault. Access is set if the instruction is needed or flat.
func (u *Unit) Vector(w *Wave, m *kernel.MemoryOp) (p *Pattern, shift uint64, ok bool) {
	a := &u.Access
	p, fresh := u.patternFor(w, m)
	t := &u.targets[m.Number]
	base, limit := scalarPart(&w.State, m)
	if fresh = fresh || p.reach > limit; fresh || m.Needed {
		m.Locate(&w.State, a)
	}
	if fresh {
		u.coalesce(p, w, m)
		p.base, p.reach = base, 0
		if len(p.runs) > 0 && m.Space == memop.Buffer {
			p.reach = int64(p.runs[len(p.runs)-1].end() - base)
		}
		// A pattern that a range check has cut, or whose offsets have wrapped, does not just move with the scalar.
		if m.Pattern != 0 && (a.Dropped != 0 || limit < 0 || len(p.runs) > 0 && m.Space == memop.Buffer && p.runs[0].start() < base) {
			w.valid &^= 1 << m.Slot
		}
		if dropped := a.Dropped &^ a.Global; dropped != 0 && m.Base >= 0 {
			t.Dropped, t.descriptor = t.Dropped+int64(bits.OnesCount64(dropped)), w.State.Pair(int(m.Base))&addressMask
		}
		if a.Scratch != 0 && !u.checkScratch(w, m) {
			return nil, 0, false
		}
	}
	if m.ToLDS {
		u.checkLanding(w, m)
	}
	shift = base - p.base
	if len(p.runs) == 0 {
		return p, shift, true
	}
	t.Reached += int64(p.Lanes)
	return p, shift, t.Holds(p.runs[0].start()+shift, p.runs[len(p.runs)-1].end()+shift) || u.checkRuns(w, m, p, shift, fresh)
}

// Reach is a quicker Vector for a needed instruction whose cost is of no interest. It sets Access, and returns how many runs
// of contiguous bytes reach device memory. It reports false, and Vector must decide, if the lanes leave the instruction's last buffer.
func (u *Unit) Reach(w *Wave, m *kernel.MemoryOp) (runs int, ok bool) {
	a := &u.Access
	m.Locate(&w.State, a)
	if a.Scratch != 0 && !u.checkScratch(w, m) || a.Global == 0 {
		return 0, u.Fault == nil
	}
	starts := a.RunStarts(a.Global, m.Bytes) & a.Global
	lowest, highest := a.Addr[bits.TrailingZeros64(a.Global)&63], a.Addr[(bits.Len64(a.Global)-1)&63]
	if runs = bits.OnesCount64(starts); runs > 1 {
		lowest, highest = a.Span(a.Global)
	}
	return runs, lowest <= highest && highest < scratchBase && u.targets[m.Number].Holds(lowest, highest+uint64(m.Bytes))
}

// scalarPart returns the part of an address that all lanes share, and how far past it they may reach
// before a buffer's range check acts. That is negative if the descriptor is not a plain one.
func scalarPart(s *wave.State, m *kernel.MemoryOp) (base uint64, limit int64) {
	if m.Base < 0 || m.Pattern == 0 {
		return uint64(m.Offset), 0
	}
	base = s.Pair(int(m.Base))
	if m.Space == memop.Global {
		return base + uint64(m.Offset), 0
	}
	offset := m.Offset
	if m.SOffset >= 0 {
		offset += int64(s.SGPR[m.SOffset&127])
	}
	const dataFormat, addsLane = 15 << 15, 1 << 23
	records, flags := s.SGPR[(m.Base+2)&127], s.SGPR[(m.Base+3)&127]
	if flags&dataFormat == 0 || flags&addsLane != 0 {
		return 0, -1
	}
	return base&addressMask + uint64(offset), int64(records) - offset
}

// Scalar locates a scalar memory instruction. It returns the bytes that it touches, if any, or reports a fault.
func (u *Unit) Scalar(w *Wave, m *kernel.MemoryOp) (start, end uint64, ok bool) {
	a := &u.Access
	if m.Locate(&w.State, a); a.Global == 0 {
		return 0, 0, true
	}
	start, end = a.Addr[0], a.Addr[0]+uint64(m.Bytes)
	if a.Dropped != 0 {
		end = start + uint64(a.Bytes[0])
	}
	return start, end, u.checkMapped(w, m, start, end)
}
