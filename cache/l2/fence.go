package l2

import (
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Fence is the cache's part of a buffer_wbl2, if writeBack is set, or else of a buffer_inv. It returns when that is done.
// The cache takes fences one at a time, and a write-back holds the next fence up until its lines have left.
// An invalidation drops nothing here: other dies' writes have already removed the copies of device memory that they outdate.
func (c *Cache) Fence(writeBack bool, at int64, owner stats.Owner) int64 {
	after := func(cycle, picos int64) int64 { return c.clock.Cycle(c.clock.Picos(cycle) + picos) }
	start := max(at, c.fenceFree)
	c.fenceFree = after(start, c.fencePicos)
	if !writeBack {
		return c.fenceFree
	}
	// The link is booked from the fence's arrival, so that a queue of fences does not book it far ahead.
	leftBefore := max(at, c.lastWrite)
	c.Clean(func(set int, tag uint32, halves uint8) {
		c.writeBack(c.hash.Join(set, tag), Eviction{Evicted: halves}, at, owner)
	})
	c.fenceFree = max(c.fenceFree+max(c.lastWrite-leftBefore, 0), c.lastWrite)
	if c.lastWrite < at {
		return c.fenceFree
	}
	return after(c.fenceFree, c.ackPicos)
}

// WriteBack ends a launch at a time: it posts the dirty lines.
// It returns how many lines had yet to leave.
func (c *Cache) WriteBack(at int64, owner stats.Owner) (waiting int) {
	for slot, entry := range c.lines {
		if entry&leaving == 0 {
			continue
		}
		if c.lines[slot] = entry & stateMask; entry&dirty == 0 && entry>>timeShift > at {
			waiting++
		}
	}
	c.written = slices.Grow(c.written, int(c.dirtyLines))
	for stack := range c.interleave.Stacks() {
		c.mailbox[stack] = slices.Grow(c.mailbox[stack], int(c.dirtyLines+c.dirtyLines/8)/c.interleave.Stacks())
	}
	c.Clean(func(set int, tag uint32, halves uint8) {
		waiting++
		line := c.hash.Join(set, tag)
		c.Counters.Of(owner)[stats.FabricWrites] += int64(cache.CountHalves(halves))
		c.postWrite(line, c.interleave.Stack(line), halves, at, fabric.Write, owner)
	})
	return waiting
}
