package llc

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Contents is which lines a slice holds, and which of them are dirty. It knows nothing of time.
type Contents struct {
	// The marks of tags say which ways are dirty, and dirty counts those.
	tags      cache.Array
	dirty     int64
	hash      cache.Hash
	ways      int
	alwaysHit bool
}

// NewContents returns some empty sets of a device's Infinity Cache.
func NewContents(d *device.Device, sets int) Contents {
	return Contents{tags: cache.NewArray(sets, d.LLC.Ways), hash: cache.NewHash(sets), ways: d.LLC.Ways}
}

// Access is the cache's policy: every request but a non-temporal read allocates its line, and only a write needs no data from HBM.
// local numbers the line within its stack. Access counts the request and its traffic, and returns the line's set,
// whether it has to be fetched, and the tag of the dirty line that it replaces, or 0.
func (c *Contents) Access(local uint64, kind fabric.Kind, counters *stats.Counters) (set int, fetch bool, victim uint32) {
	if kind.Reads() {
		counters[stats.LLCReads]++
	} else {
		counters[stats.LLCWrites]++
	}
	if c.alwaysHit {
		return 0, false, 0
	}
	set, tag := c.hash.Split(local)
	if kind == fabric.ReadOnce {
		if fetch = c.tags.Find(set, tag) < 0; fetch {
			counters[stats.LLCMisses]++
			counters[stats.LLCBypasses]++
			counters[stats.HBMReads]++
		}
		return set, fetch, 0
	}
	slot, previous := c.tags.Access(set, tag)
	dirty, bit := c.tags.Marks(set), uint64(1)<<((slot-set*c.ways)&63)
	if previous != tag {
		counters[stats.LLCMisses]++
		if fetch = kind != fabric.Write; fetch {
			counters[stats.HBMReads]++
		}
		if *dirty&bit != 0 {
			counters[stats.HBMWrites]++
			*dirty, victim = *dirty&^bit, previous
			c.dirty--
		}
	}
	if kind != fabric.Read && *dirty&bit == 0 {
		*dirty |= bit
		c.dirty++
	}
	return set, fetch, victim
}

// Dirty returns the number of lines that await writing to HBM.
func (c *Contents) Dirty() int64 { return c.dirty }

// Clear empties the slice.
func (c *Contents) Clear() {
	c.tags.Clear()
	c.dirty = 0
}
