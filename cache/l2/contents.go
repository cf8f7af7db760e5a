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
	tags cache.Array
	// lines holds each slot's state in its low bits. A Cache keeps the slot's times above them.
	lines  []int64
	ways   int
	policy policy
}

// NewContents returns some empty sets of a device's L2.
func NewContents(d *device.Device, sets int) Contents {
	return Contents{
		tags: cache.NewArray(sets, d.L2.Ways), lines: make([]int64, sets*d.L2.Ways), ways: d.L2.Ways,
		policy: policy{earlyWriteBack: d.L2.EarlyWriteBack},
	}
}

// Effect is the traffic that a request causes.
type Effect struct {
	// Fetch reads the line from the memory side. Allocated says that the line took a slot.
	Fetch, Allocated bool
	// Written has the halves of the line that go to the memory side now, and Evicted those of the line that it replaced.
	Written, Evicted uint8
}

// Access applies a request to the line with a set and tag. It returns the line's slot, or -1 if it takes none,
// and the tag that the slot held before.
func (c *Contents) Access(set int, tag uint32, r Request) (slot int, previous uint32, e Effect) {
	if !c.policy.allocates(r) {
		return -1, 0, Effect{Written: r.Halves}
	}
	slot, previous = c.tags.Access(set, tag)
	entry := &c.lines[slot]
	held := state(*entry & stateMask)
	before := held
	if e.Allocated = previous != tag; e.Allocated {
		_, e.Evicted = c.policy.clean(held)
		before = 0
	}
	var next state
	if next, e.Fetch, e.Written = c.policy.apply(before, r); next != held {
		*entry ^= int64(held ^ next)
	}
	return slot, previous, e
}

// Count adds a request and its effect to the counters. Writes and atomics count once for each half of their line.
// Fetches are left to whoever takes in the answer.
func (e Effect) Count(c *stats.Counters, r Request) {
	requests := int64(bits.OnesCount8(r.Halves))
	if r.Kind == fabric.Read {
		c[stats.L2Reads]++
	} else {
		c[stats.L2Writes] += requests
	}
	if r.Kind == fabric.Atomic {
		c[stats.L2Misses] += requests
	} else if e.Fetch || e.Allocated {
		c[stats.L2Misses]++
	}
	if e.Written|e.Evicted != 0 {
		c[stats.FabricWrites] += int64(bits.OnesCount8(e.Written) + bits.OnesCount8(e.Evicted))
	}
}

// Clean writes back every dirty line and keeps it, as the end of a launch does. It calls write for each, and counts them.
func (c *Contents) Clean(counters *stats.Counters, write func(set int, tag uint32)) {
	for slot, entry := range c.lines {
		if entry&dirty != 0 {
			next, halves := c.policy.clean(state(entry & stateMask))
			c.lines[slot] = entry&^stateMask | int64(next)
			counters[stats.FabricWrites] += int64(bits.OnesCount8(halves))
			write(c.tags.Tag(slot))
		}
	}
}

// Dirty returns the number of lines that await writing back.
func (c *Contents) Dirty() (lines int64) {
	for _, entry := range c.lines {
		lines += min(entry&dirty, 1)
	}
	return lines
}

// Clear empties the cache.
func (c *Contents) Clear() {
	c.tags.Clear()
	clear(c.lines)
}
