package l2

import (
	"math/bits"
	"sync/atomic"
)

// The directory has an entry for each 64 KiB, and addresses that are 4 GiB apart share one.
const (
	regionShift = 9
	regions     = 1 << 16
)

// Directory keeps the L2s of a device coherent: data that reaches memory removes the other dies' copies of its line.
// It remembers which dies have ever fetched from each region, and each cache which lines, only to spare the host most of the lookups.
type Directory struct {
	caches  []*Cache
	readers [regions]atomic.Uint32
}

// NewDirectory joins the L2s of a device, in the order of their dies.
func NewDirectory(caches []*Cache) *Directory {
	d := &Directory{caches: caches}
	for die, c := range caches {
		c.directory, c.dieBit = d, 1<<die
	}
	return d
}

// lineSet has a bit for each line, and lines that are 128 MiB apart share one.
type lineSet [1 << 14]uint64

func (s *lineSet) word(line uint64) *uint64 { return &s[line/64%uint64(len(s))] }

func (s *lineSet) has(line uint64) bool { return *s.word(line)>>(line%64)&1 != 0 }

func (d *Directory) region(line uint64) *atomic.Uint32 { return &d.readers[line>>regionShift%regions] }

// Sharers has a bit for each die, apart from one, whose caches may hold a line. It is called between quanta.
func (d *Directory) Sharers(line uint64, die int) (sharers uint32) {
	for others := d.region(line).Load() &^ (1 << die); others != 0; others &= others - 1 {
		if d.caches[bits.TrailingZeros32(others)].fetched.has(line) {
			sharers |= others & -others
		}
	}
	return sharers
}

func (c *Cache) noteFetch(line uint64) {
	*c.fetched.word(line) |= 1 << (line % 64)
	if d := c.directory; d != nil && d.region(line).Load()&c.dieBit == 0 {
		d.region(line).Or(c.dieBit)
	}
}

// Probe removes the copies of the lines that other dies have sent to memory since the last call. It is called between quanta.
func (d *Directory) Probe() {
	for die, writer := range d.caches {
		for _, line := range writer.written {
			for others := d.Sharers(line, die); others != 0; others &= others - 1 {
				c := d.caches[bits.TrailingZeros32(others)]
				c.probe(c.hash.Split(line))
			}
		}
		writer.written = writer.written[:0]
	}
}

// Written returns the lines that the cache has sent to memory since the last Probe.
func (c *Cache) Written() []uint64 { return c.written }

// TrackReaders makes Readers work from now on. It changes no timing, and launches that compute no values do without it.
func (c *Cache) TrackReaders() {
	if c.readers == nil {
		c.readers = make([]uint32, len(c.lines))
	}
}

func (c *Cache) noteReader(slot int, reader uint8, first bool) {
	if first {
		c.readers[slot] = 0
	}
	c.readers[slot] |= 1 << (reader % 32)
}

// Readers has the bit of each Source.Reader that has read a line since the line came into the cache.
func (c *Cache) Readers(line uint64) uint32 {
	if c.readers == nil || !c.fetched.has(line) || c.directory != nil && c.directory.region(line).Load()&c.dieBit == 0 {
		return 0
	}
	if slot := c.tags.Find(c.hash.Split(line)); slot >= 0 {
		return c.readers[slot]
	}
	return 0
}
