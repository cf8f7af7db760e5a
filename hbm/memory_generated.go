package hbm

import "sync"

const (
	generatedLineBytes = 256
	generatedLineBits  = 13
)

// generatedCache holds lines that fills have produced lately, 2 MiB in all, in a direct-mapped table.
// Lines can be made again, so a buffer that is only read costs no more host memory than this, whatever its size.
type generatedCache struct {
	tags  [1 << generatedLineBits]generatedTag
	lines [1 << generatedLineBits][generatedLineBytes]byte
}

// generatedTag names a line. An address is not enough, since buffers of other times and other memories share it.
type generatedTag struct{ buffer, addr uint64 }

// generatedCaches gives each host thread a cache of its own, so that reads take no lock.
var generatedCaches = sync.Pool{New: func() any { return new(generatedCache) }}

// readGenerated reads the first contents of a buffer that has a fill.
func (b *allocation) readGenerated(addr uint64, dst []byte) {
	cache := generatedCaches.Get().(*generatedCache)
	for len(dst) > 0 {
		tag := generatedTag{b.id, addr - addr%generatedLineBytes}
		// Fibonacci hashing spreads the rows of a matrix, whose stride is often a power of two.
		slot := tag.addr / generatedLineBytes * 0x9e3779b97f4a7c15 >> (64 - generatedLineBits)
		line := cache.lines[slot][:]
		if cache.tags[slot] != tag {
			clear(line)
			b.firstContents(line, tag.addr)
			cache.tags[slot] = tag
		}
		n := copy(dst, line[addr-tag.addr:])
		addr, dst = addr+uint64(n), dst[n:]
	}
	generatedCaches.Put(cache)
}
