package values

import (
	"hash/maphash"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
)

// contents knows when each buffer last changed, and keeps hashes of those that have not changed since they were taken.
type contents struct {
	memory *hbm.Memory
	// clock counts changes of memory. Any buffer may have changed when it stood at unknown.
	clock, unknown int64
	buffers        map[uint64]*content
	seed           maphash.Seed
}

// content is what is known of a buffer. Its times are readings of the clock.
type content struct {
	hbm.Region
	changed, hashed int64
	hash            uint64
	// shared says that the host can write it without a call.
	shared bool
}

// content returns what is known of the buffer that starts at an address. One that has been freed has just changed, and is empty.
func (c *contents) content(buffer uint64) *content {
	if known := c.buffers[buffer]; known != nil {
		return known
	}
	c.clock++
	fresh := &content{changed: c.clock}
	if r, ok := c.memory.Find(buffer); ok && r.Start == buffer {
		fresh.Region, c.buffers[buffer] = r, fresh
	}
	return fresh
}

func (c *contents) noteChange(buffer uint64) {
	c.clock++
	c.content(buffer).changed = c.clock
}

// NoteAnyChange says that any buffer may have changed.
func (c *contents) NoteAnyChange() {
	c.clock++
	c.unknown = c.clock
}

// NoteFree says that a buffer is gone.
func (c *contents) NoteFree(buffer uint64) { delete(c.buffers, buffer) }

// NoteShared says that the host can write a buffer at any time between launches.
func (c *contents) NoteShared(buffer uint64) { c.content(buffer).shared = true }

// NoteWrite is called before the host writes. Benchmarks often upload the same input again and again, which is no change.
func (c *contents) NoteWrite(addr uint64, data []byte) {
	var old page
	at := addr
	for piece := range slices.Chunk(data, len(old)) {
		if err := c.memory.Read(at, old[:len(piece)]); err != nil || !slices.Equal(piece, old[:len(piece)]) {
			r, _ := c.memory.Find(addr)
			c.noteChange(r.Start)
			return
		}
		at += uint64(len(piece))
	}
}

func (c *contents) changedSince(clock int64, buffers []uint64) bool {
	return c.unknown > clock || slices.ContainsFunc(buffers, func(buffer uint64) bool { return c.content(buffer).changed > clock })
}

func (c *contents) needsHash(b *content) bool {
	return b.shared || b.hashed < max(b.changed, c.unknown)
}

// hash returns a hash of the places and bytes of some buffers, or 0 if it would have to read more than some bytes.
func (c *contents) hash(buffers []uint64, mostBytes float64) uint64 {
	for _, buffer := range buffers {
		if b := c.content(buffer); c.needsHash(b) {
			mostBytes -= float64(b.Mapped - b.Start)
		}
	}
	if mostBytes < 0 {
		return 0
	}
	var sum uint64
	for _, buffer := range buffers {
		b := c.content(buffer)
		if c.needsHash(b) {
			b.hash, b.hashed = c.hashPages(b.Region), c.clock
		}
		sum = maphash.Comparable(c.seed, [4]uint64{sum, b.Start, b.Mapped, b.hash})
	}
	return sum | 1
}

func (c *contents) hashPages(r hbm.Region) (sum uint64) {
	var generated page
	for addr := r.Start; addr < r.Mapped; addr += hbm.PageBytes {
		p := c.memory.WrittenPage(addr)
		if p == nil {
			// The address lies in a buffer, so this cannot fail.
			p, _ = &generated, c.memory.Read(addr, generated[:])
		}
		sum = maphash.Comparable(c.seed, [2]uint64{sum, maphash.Bytes(c.seed, p[:])})
	}
	return sum
}

// Preload gives a buffer with generated contents its pages, from which scattered lanes read much faster.
func (c *contents) Preload(buffer uint64) {
	const mostBytes = 16 << 20
	for b, at := c.content(buffer), buffer; at < min(b.Mapped, buffer+mostBytes); at += hbm.PageBytes {
		c.memory.Page(at)
	}
}
