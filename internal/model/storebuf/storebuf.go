// Package storebuf holds the values that a die has written and that have not reached memory, as its L2 does.
//
// A die sees memory as it was at the start of the quantum, with its own writes on top. Clean copies need no values of
// their own, since data that reaches memory removes them. Memory changes only in Commit, die after die when all have
// stopped, so no result depends on how the host's threads interleave.
package storebuf

import (
	"encoding/binary"
	"errors"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

const lineBytes = cache.LineBytes

// Buffer is one die's view of memory. It implements memop.Memory.
type Buffer struct {
	// AfterAtomic, if set, is called as soon as an atomic is committed. That lets the host answer a kernel that rings its doorbell.
	AfterAtomic func(addr uint64) error
	// BeforeChange, if set, is called before a commit changes the line that holds an address.
	BeforeChange func(addr uint64)

	memory *hbm.Memory
	// mapped is the buffer that was written last.
	mapped hbm.Region
	lines  table
	// last is the line that was written last in this quantum.
	last *line
	// The log holds what reaches memory at the next commit: each entry is the next bytes of data, or the next of updates if it is atomic.
	log     []entry
	data    []byte
	updates []memop.Update
	wrote   bool
}

type entry struct {
	addr   uint64
	length int32
	atomic bool
}

// New returns a view with nothing written.
func New(memory *hbm.Memory) *Buffer { return &Buffer{memory: memory} }

// Read copies memory to dst.
func (b *Buffer) Read(addr uint64, dst []byte) error {
	if err := b.memory.Read(addr, dst); err != nil || b.lines.count == 0 {
		return err
	}
	for len(dst) > 0 {
		offset := int(addr % lineBytes)
		n := min(len(dst), lineBytes-offset)
		if l := b.lines.find(hbm.Line(addr)); l != nil {
			for from, to := range l.own.and(maskOf(offset, n)).runs {
				copy(dst[from-offset:], l.data[from:to])
			}
		}
		addr, dst = addr+uint64(n), dst[n:]
	}
	return nil
}

// Backing returns the shared memory, unless the die may have written near a range of addresses.
func (b *Buffer) Backing(start, end uint64) *hbm.Memory {
	if b.lines.count > 0 && b.lines.near(hbm.Line(start), hbm.Line(end-1)) {
		return nil
	}
	return b.memory
}

// Write stores src. Other dies see it once its lines have been written back.
func (b *Buffer) Write(addr uint64, src []byte) error {
	b.wrote = b.wrote || len(src) > 0
	return b.overlay(addr, src, false)
}

// WriteThrough stores src so that other dies see it after the next commit, together with the other dirty bytes of its lines.
func (b *Buffer) WriteThrough(addr uint64, src []byte) error {
	if err := b.overlay(addr, src, true); err != nil || len(src) == 0 {
		return err
	}
	b.logWrite(addr, src)
	return nil
}

// Update logs an atomic, whose old value is delivered by Commit. Until then the die sees its own effect alone.
func (b *Buffer) Update(u memop.Update) error {
	var value [8]byte
	if err := b.Read(u.Addr, value[:u.Bytes]); err != nil {
		return err
	}
	binary.LittleEndian.PutUint64(value[:], u.Apply(binary.LittleEndian.Uint64(value[:]), u.A, u.B))
	err := b.overlay(u.Addr, value[:u.Bytes], true)
	b.log, b.updates = append(b.log, entry{u.Addr, int32(u.Bytes), true}), append(b.updates, u)
	return err
}

func (b *Buffer) logWrite(addr uint64, src []byte) {
	b.log, b.data, b.wrote = append(b.log, entry{addr, int32(len(src)), false}), append(b.data, src...), true
}

// overlay puts bytes in the die's view. If they are on their way to memory, the dirty bytes of their lines go ahead of them.
func (b *Buffer) overlay(addr uint64, src []byte, leaving bool) error {
	for len(src) > 0 {
		offset, l := int(addr%lineBytes), b.last
		if l == nil || l.addr != addr-uint64(offset) {
			if l = b.lineAt(addr - uint64(offset)); l == nil {
				return errors.New(b.memory.Describe(addr))
			}
			b.last = l
		}
		if leaving && l.dirty != (mask{}) {
			for from, to := range l.dirty.runs {
				b.logWrite(l.addr+uint64(from), l.data[from:to])
			}
			l.dirty = mask{}
		}
		n := copy(l.data[offset:], src)
		written := maskOf(offset, n)
		if l.own = l.own.or(written); !leaving {
			l.dirty = l.dirty.or(written)
		}
		addr, src = addr+uint64(n), src[n:]
	}
	return nil
}

// lineAt finds or adds the line that starts at an address. It returns nil if that is not mapped.
func (b *Buffer) lineAt(addr uint64) *line {
	if addr < b.mapped.Start || addr >= b.mapped.Mapped {
		var ok bool
		if b.mapped, ok = b.memory.Find(addr); !ok {
			return nil
		}
	}
	number := hbm.Line(addr)
	if l := b.lines.find(number); l != nil {
		return l
	}
	return b.lines.add(number, addr)
}

// Hides reports whether the die holds dirty bytes in a range within one line.
func (b *Buffer) Hides(addr uint64, bytes int) bool {
	l := b.lines.find(hbm.Line(addr))
	return l != nil && l.dirty.and(maskOf(int(addr%lineBytes), bytes)) != mask{}
}
