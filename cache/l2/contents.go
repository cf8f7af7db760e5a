package l2

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Contents is which lines an L2 holds, and in what state. It knows nothing of time.
type Contents struct {
	// The marks of tags say which ways are dirty, and dirtyLines counts those.
	tags       cache.Array
	dirtyLines int64
	// lines holds each slot's state in its low bits. A Cache keeps the slot's times above them.
	lines  []int64
	ways   int
	policy policy
}

// NewContents returns some empty sets of a device's L2.
func NewContents(d *device.Device, sets int) Contents {
	return Contents{
		tags: cache.NewMarkedArray(sets, d.L2.Ways), lines: make([]int64, sets*d.L2.Ways), ways: d.L2.Ways,
		policy: newPolicy(d),
	}
}

// Effect is the traffic that a request causes.
type Effect struct {
	// Fetch reads the line from the memory side. Allocated says that the line took a slot.
	Fetch, Allocated bool
	// Written has the halves of the line that go to the memory side now.
	Written uint8
	Eviction
}

// Eviction is a line of the set that has to be written back first: one that is replaced, one dirty line too many, or the line of an atomic.
type Eviction struct {
	// Evicted has the halves that leave. Short says that one of them has only 32 bytes to write.
	Evicted uint8
	Short   bool
}

// Access applies a request to the line with a set and tag. It returns the line's slot, or -1 if it takes none,
// and the tag of the line whose halves are Evicted.
func (c *Contents) Access(set int, tag uint32, r *Request) (slot int, evicted uint32, e Effect) {
	if bypasses(r) {
		return -1, tag, c.bypass(set, tag, r)
	}
	slot, evicted = c.locate(set, tag, r)
	entry := &c.lines[slot]
	wasDirty := *entry&dirty != 0
	if e.Allocated = evicted != tag; e.Allocated {
		if wasDirty {
			e.Eviction = c.evict(set, slot)
		}
		*entry &^= stateMask
	}
	if r.Kind == fabric.Read {
		if was := state(*entry & stateMask); c.policy.fetches(was) {
			*entry, e.Fetch = *entry^int64(was^c.policy.read(was)), true
		}
		return slot, evicted, e
	}
	var oldest int
	if e.Written, oldest = c.write(set, slot, r, wasDirty); oldest >= 0 {
		evicted, e.Eviction = c.tags.TagIn(set, oldest), c.evict(set, oldest)
	}
	return slot, evicted, e
}

// locate finds or allocates a line. It returns the slot, and the tag that it held before.
func (c *Contents) locate(set int, tag uint32, r *Request) (slot int, previous uint32) {
	if c.policy.updatesLRU(r) {
		return c.tags.Access(set, tag)
	}
	return c.stream(set, tag, r)
}

// write applies a store to a slot, which was dirty or not before it was located. It returns the halves
// that go to the memory side now, and the slot of a dirty line that is now one too many, or -1.
func (c *Contents) write(set, slot int, r *Request, wasDirty bool) (written uint8, oldest int) {
	entry := &c.lines[slot]
	was := state(*entry & stateMask)
	next, written := c.policy.write(was, r)
	*entry ^= int64(was ^ next)
	if isDirty := next&dirty != 0; isDirty != (was&dirty != 0) {
		if others := c.mark(set, slot, isDirty); isDirty && !wasDirty && bits.OnesCount64(others)+1 >= c.policy.dirtyLimit {
			return written, c.tags.Oldest(set, others)
		}
	}
	return written, -1
}

// evict cleans a dirty slot, and returns what has to be written back.
func (c *Contents) evict(set, slot int) Eviction {
	short := c.policy.short(state(c.lines[slot] & stateMask))
	return Eviction{Evicted: c.clean(set, slot), Short: short}
}

// bypass removes the line of a request that goes on to the memory side.
func (c *Contents) bypass(set int, tag uint32, r *Request) Effect {
	e := Effect{Written: r.Halves}
	if slot := c.tags.Find(set, tag); slot >= 0 {
		if halves := c.clean(set, slot); r.Kind == fabric.Write {
			e.Written |= halves
		} else {
			e.Evicted = halves
		}
		c.drop(set, slot)
	}
	return e
}

// stream finds or allocates a line without renewing it. It returns the slot, and the tag that it held before.
func (c *Contents) stream(set int, tag uint32, r *Request) (slot int, previous uint32) {
	if slot = c.tags.Find(set, tag); slot >= 0 {
		return slot, tag
	}
	if slot, previous = c.tags.Access(set, tag); c.policy.insertsAtLRU(r) {
		c.tags.Demote(set, slot)
	}
	return slot, previous
}

// mark notes that a slot has become dirty or clean, and returns the other dirty ways of its set.
func (c *Contents) mark(set, slot int, isDirty bool) (others uint64) {
	marks, bit := c.tags.Marks(set), uint64(1)<<((slot-set*c.ways)&63)
	if *marks ^= bit; isDirty {
		c.dirtyLines++
	} else {
		c.dirtyLines--
	}
	return *marks &^ bit
}

// clean writes a slot's line back if it is dirty, and returns the halves that left.
func (c *Contents) clean(set, slot int) uint8 {
	next, halves := c.policy.clean(state(c.lines[slot] & stateMask))
	if c.lines[slot] = c.lines[slot]&^stateMask | int64(next); halves != 0 {
		c.mark(set, slot, false)
	}
	return halves
}

// drop removes a clean line, whose slot is then the first to be used again.
func (c *Contents) drop(set, slot int) {
	c.tags.Drop(slot)
	c.tags.Demote(set, slot)
	c.lines[slot] &^= stateMask
}

// probe applies another die's write to the copy of its line, if there is one.
func (c *Contents) probe(set int, tag uint32) {
	slot := c.tags.Find(set, tag)
	if slot < 0 {
		return
	}
	if next := c.policy.probed(state(c.lines[slot] & stateMask)); next != 0 {
		c.lines[slot] = c.lines[slot]&^stateMask | int64(next)
	} else {
		c.drop(set, slot)
	}
}

// Count adds a request and its effect to the counters. Writes and atomics count once for each half of their line.
// Fetches are left to whoever takes in the answer.
func (e Effect) Count(c *stats.Counters, r *Request) {
	requests := int64(cache.CountHalves(r.Halves))
	if r.Kind == fabric.Read {
		c[stats.L2Reads]++
	} else {
		c[stats.L2Writes] += requests + int64(r.Repeats)
	}
	// Filling a line that stores allocated counts as a hit, as it does on the hardware.
	if bypasses(r) && e.Written != 0 {
		c[stats.L2Misses] += requests
	} else if e.Allocated {
		c[stats.L2Misses]++
	}
	if e.Written|e.Evicted != 0 {
		c[stats.FabricWrites] += int64(cache.CountHalves(e.Written) + cache.CountHalves(e.Evicted))
	}
}

// Clean writes back every dirty line, as buffer_wbl2 and the end of a launch do. It calls write for each.
func (c *Contents) Clean(write func(set int, tag uint32, halves uint8)) {
	for set := 0; c.dirtyLines > 0; set++ {
		for ways := *c.tags.Marks(set); ways != 0; ways &= ways - 1 {
			slot := set*c.ways + bits.TrailingZeros64(ways)
			halves := c.clean(set, slot)
			if write(set, c.tags.TagIn(set, slot), halves); !c.policy.keepsFlushed {
				c.drop(set, slot)
			}
		}
	}
}

// Dirty returns the number of lines that await writing back.
func (c *Contents) Dirty() int64 { return c.dirtyLines }

// Clear empties the cache.
func (c *Contents) Clear() {
	c.tags.Clear()
	clear(c.lines)
	c.dirtyLines = 0
}
