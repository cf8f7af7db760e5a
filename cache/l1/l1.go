// Package l1 is a compute unit's vector L1: write-through, with no allocation on writes.
package l1

import (
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
)

// Cache holds the tags. Loads return in order, so a hit on a line in flight waits without further state.
type Cache struct {
	tags cache.Array
	Geometry
}

// Geometry is what the address unit knows about the cache: its sets and the width of its ports.
type Geometry struct {
	mask   uint64
	hashed bool
	// transfer is the cycles that 64 bytes take, in sixteenths.
	transfer int32
}

// NewGeometry returns the geometry of a device's L1.
func NewGeometry(d *device.Device) Geometry {
	sets := d.L1.Bytes / cache.LineBytes / d.L1.Ways
	return Geometry{mask: uint64(sets - 1), hashed: d.L1.HashedSets, transfer: int32(math.Round(16 * cache.LineBytes / 2 / d.L1.BytesPerCycle))}
}

// Sets returns the number of sets.
func (g *Geometry) Sets() int { return int(g.mask + 1) }

// TransferCycles returns the time that some transfers of 64 bytes take.
func (g *Geometry) TransferCycles(count int32) int32 { return (count*g.transfer + 15) / 16 }

// New returns an empty cache.
func New(d *device.Device) Cache {
	g := NewGeometry(d)
	return Cache{tags: cache.NewArray(int(g.mask+1), d.L1.Ways), Geometry: g}
}

// Load reports whether a line was present in its Set, and leaves it so.
func (c *Cache) Load(set int, line uint64) bool {
	_, previous := c.tags.Access(set, tag(line))
	return previous == tag(line)
}

// LoadAll returns a bit for each of some distinct lines that was present, and leaves them all so. They are given as Split gives them.
func (c *Cache) LoadAll(lookups []cache.Lookup) (hits uint64) { return c.tags.AccessDistinct(lookups) }

// Holds reports whether a line is present.
func (c *Cache) Holds(line uint64) bool { return c.tags.Find(c.Set(line), tag(line)) >= 0 }

// Invalidate removes a line, as a store to a part of it does.
func (c *Cache) Invalidate(line uint64) {
	if slot := c.tags.Find(c.Set(line), tag(line)); slot >= 0 {
		c.tags.Drop(slot)
	}
}

// Prefetch prepares the host for accesses.
func (c *Cache) Prefetch() { c.tags.PrefetchAll() }

// Clear removes every line.
func (c *Cache) Clear() { c.tags.Clear() }

// tag folds a line's top bits in, which tell scratch from device memory.
func tag(line uint64) uint32 { return uint32(line) ^ uint32(line>>31)*0x1555_5555 | 1<<31 }

// Split returns a line's set and tag.
func (g Geometry) Split(line uint64) (set int, t uint32) { return g.Set(line), tag(line) }

// Set returns a line's set. Each set has a tag RAM of its own, which looks up one line a cycle.
func (g Geometry) Set(line uint64) int {
	if g.hashed {
		line = line&^3 | uint64(hashedSets[line%hashedLines])
	}
	return int(line & g.mask)
}

// hashedLines is the period of the hash.
const hashedLines = 1 << 14

// hashedSets tabulates hashedSet.
var hashedSets = func() (table [hashedLines]uint8) {
	for line := range uint(hashedLines) {
		table[line] = hashedSet(line)
	}
	return table
}()

// hashedSet is the function measured on MI355X; see the source of l1.hashed_sets.
func hashedSet(line uint) uint8 {
	h := line&7 | uint(bits.OnesCount(line&0x2d50)&1)<<3 | uint(bits.OnesCount(line&0x1af8)&1)<<4
	if line&0x7f == 0x3f || line&0x3ff == 0x3ff {
		h ^= 0b1100
	}
	return [32]uint8{0, 2, 1, 0, 3, 1, 2, 0, 1, 3, 0, 1, 2, 0, 3, 1, 2, 0, 3, 0, 1, 3, 0, 2, 3, 1, 2, 1, 0, 2, 1, 3}[h]
}
