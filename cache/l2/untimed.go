package l2

import (
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// HoldBacklog notes the write-backs that are still under way at a time, by their places in the replacement order.
// The function that it returns puts them back in those places. Without that, untimed accesses in between would drain the link's backlog.
func (c *Cache) HoldBacklog(now int64) (restore func()) {
	each := func(visit func(entry *int64, place int)) {
		ages := make([]uint8, c.ways)
		for set := range c.tags.Sets() {
			c.tags.Ages(set, ages)
			for way, age := range ages {
				visit(&c.lines[set*c.ways+way], set*c.ways+int(age))
			}
		}
	}
	times := make([]int64, len(c.lines))
	each(func(entry *int64, place int) {
		if *entry&leaving != 0 && *entry>>timeShift > now {
			times[place], *entry = *entry>>timeShift, *entry&(1<<timeShift-1)
		}
	})
	return func() {
		each(func(entry *int64, place int) {
			if arrival := *entry >> timeShift; times[place] != 0 && arrival >= 0 && arrival <= now {
				*entry = times[place]<<timeShift | leaving | *entry&(1<<timeShift-1)
			}
		})
	}
}

// Touch changes the contents as a request would, but takes no time. It adds to counters of the caller's,
// and posts to out what would reach the memory side.
func (c *Cache) Touch(line uint64, r Request, counters *stats.Counters, out *fabric.Mailbox) {
	pass := func(line uint64, kind fabric.Kind) {
		out.Post(c.interleave.Stack(line), fabric.Request{Line: line, Kind: kind})
	}
	if c.alwaysHit && r.Kind != fabric.Atomic {
		Effect{}.Count(counters, &r)
		return
	}
	set, tag := c.hash.Split(line)
	slot, evicted, e := c.Access(set, tag, &r)
	if e.Count(counters, &r); e == (Effect{}) {
		return
	}
	if e.Evicted != 0 {
		pass(c.hash.Join(set, evicted), fabric.Write)
	}
	if e.Fetch {
		counters[stats.FabricReads]++
		c.translate(line)
		c.noteFetch(line)
	}
	if e.Fetch || e.Written != 0 {
		pass(line, r.Onward())
	}
	if slot >= 0 {
		c.lines[slot] &= stateMask
	}
}
