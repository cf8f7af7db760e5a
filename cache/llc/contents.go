package llc

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Contents is which lines a slice holds, and which of them are dirty. It knows nothing of time.
type Contents struct {
	sets
	hash cache.Hash
	// dirty counts the dirty lines.
	dirty     int64
	alwaysHit bool
}

// NewContents returns some empty sets of a device's Infinity Cache.
func NewContents(d *device.Device, count int) Contents {
	return Contents{sets: sets{make([]entry, count*d.LLC.Ways), d.LLC.Ways}, hash: cache.NewHash(count)}
}

// Access applies a request to the line with a number local to its stack, and counts the request and its traffic.
func (c *Contents) Access(local uint64, kind fabric.Kind, counters *stats.Counters) {
	var one [1]lookup
	c.prepare(&one[0], local, kind)
	c.lookUp(one[:])
	c.account(&one[0], kind, counters)
}

// prepare and account are the cache's policy: every request but a non-temporal read allocates its line, and only a write needs no data from HBM.
func (c *Contents) prepare(l *lookup, local uint64, kind fabric.Kind) {
	set, tag := c.hash.Split(local)
	l.set, l.line, l.keeps = uint32(set), entryOf(tag)|dirtiedBy[kind&3], kind == fabric.ReadOnce
}

var dirtiedBy = [4]entry{fabric.Write: dirty, fabric.Atomic: dirty}

func (c *Contents) lookUp(lookups []lookup) {
	if !c.alwaysHit {
		c.access(lookups)
		return
	}
	for i := range lookups {
		lookups[i].previous = lookups[i].line
	}
}

// account counts a request that has been looked up. It reports whether the line has to be fetched, and whether it replaces a dirty one.
func (c *Contents) account(l *lookup, kind fabric.Kind, counters *stats.Counters) (fetch, evicts bool) {
	if kind.Reads() {
		counters[stats.LLCReads]++
	} else {
		counters[stats.LLCWrites]++
	}
	if l.previous.sameLine(l.line) {
		c.dirty += int64(l.line &^ l.previous)
		return false, false
	}
	counters[stats.LLCMisses]++
	if fetch = kind != fabric.Write; fetch {
		counters[stats.HBMReads]++
	}
	if l.keeps {
		counters[stats.LLCBypasses]++
		return true, false
	}
	counters[stats.HBMWrites] += int64(l.previous & dirty)
	c.dirty += int64(l.line&dirty) - int64(l.previous&dirty)
	return fetch, l.previous&dirty != 0
}

// Dirty returns the number of lines that await writing to HBM.
func (c *Contents) Dirty() int64 { return c.dirty }

// Clear empties the slice.
func (c *Contents) Clear() {
	clear(c.entries)
	c.dirty = 0
}
