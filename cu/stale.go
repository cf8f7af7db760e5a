package cu

import (
	"bytes"
	"maps"
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
)

// L2 tells 32 readers apart. All scalar caches are scalarReader, and the L1s share the numbers below it.
const scalarReader = 31

// staleLines holds the values of the lines of an L1 or a scalar cache that somebody else has written since they were
// loaded. Every other line has the values that the die sees, so kernels that share no written data never make a copy.
type staleLines struct {
	// copies is by the offset of a line. A copy counts for as long as holds says that the line is in the cache.
	copies    map[uint64][]byte
	holds     func(offset uint64) bool
	lineBytes uint64
	capacity  int
}

// keep copies the line that starts at an address from the die's view, unless the cache lacks it or has an older copy.
func (s *staleLines) keep(addr uint64, die *storebuf.Buffer) {
	offset := hbm.Offset(addr)
	if s.copies[offset] != nil || !s.holds(offset) {
		return
	}
	if s.copies == nil {
		s.copies = map[uint64][]byte{}
	} else if len(s.copies) >= 2*s.capacity {
		maps.DeleteFunc(s.copies, func(offset uint64, _ []byte) bool { return !s.holds(offset) })
	}
	if old := make([]byte, s.lineBytes); die.Read(addr, old) == nil {
		s.copies[offset] = old
	}
}

// forget drops the copy, if any, of the line that holds an address.
func (s *staleLines) forget(addr uint64) {
	if len(s.copies) > 0 {
		delete(s.copies, hbm.Offset(addr)&^(s.lineBytes-1))
	}
}

// each pairs the parts of some data at an address with the same bytes of their copies.
func (s *staleLines) each(addr uint64, data []byte, visit func(part, old []byte)) {
	for offset := hbm.Offset(addr); len(data) > 0 && len(s.copies) > 0; {
		within := offset % s.lineBytes
		n := min(uint64(len(data)), s.lineBytes-within)
		if old := s.copies[offset-within]; old != nil && s.holds(offset-within) {
			visit(data[:n], old[within:][:n])
		}
		offset, data = offset+n, data[n:]
	}
}

// read replaces current data with what the cache holds, and reports whether that differs.
func (s *staleLines) read(addr uint64, dst []byte) (stale bool) {
	s.each(addr, dst, func(part, old []byte) {
		stale = stale || !bytes.Equal(part, old)
		copy(part, old)
	})
	return stale
}

// write applies a store that passes through the cache.
func (s *staleLines) write(addr uint64, src []byte) {
	s.each(addr, src, func(part, old []byte) { copy(old, part) })
}

// KeepOld is called before the die's view of the line that holds an address changes. It lets the L1s and
// scalar caches that hold the line go on giving its old values.
func (d *Die) KeepOld(addr uint64) { d.keepOld(addr, nil) }

// keepOld is KeepOld for a store that passes through one of the caches, which stays current.
func (d *Die) keepOld(addr uint64, through *staleLines) {
	addr &^= cache.LineBytes - 1
	readers := d.L2.Readers(hbm.Line(addr))
	for vectors := readers &^ (1 << scalarReader); vectors != 0; vectors &= vectors - 1 {
		for i := bits.TrailingZeros32(vectors); i < len(d.units); i += scalarReader {
			// A unit has no L1 until its first workgroup starts.
			if c := d.units[i]; &c.vmem.stale != through && c.serial > 0 {
				c.vmem.stale.keep(addr, d.Stores)
			}
		}
	}
	for i := 0; readers>>scalarReader != 0 && i < len(d.units); i += 2 {
		if scalar := &d.units[i].front.stale; scalar != through {
			scalar.keep(addr, d.Stores)
			scalar.keep(addr+scalarLineBytes, d.Stores)
		}
	}
}
