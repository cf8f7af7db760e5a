package l2

import "github.com/cdnasim/cdnasim/internal/model/fabric"

// HoldBacklog notes the write-backs that are still under way at a time, by their places in the replacement order.
// The function that it returns puts them back in those places. Without that, warming would drain the link's backlog.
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
		if *entry&leaving != 0 && *entry>>stateBits > now {
			times[place], *entry = *entry>>stateBits, *entry&(1<<stateBits-1)
		}
	})
	return func() {
		each(func(entry *int64, place int) {
			if arrival := *entry >> stateBits; times[place] != 0 && arrival >= 0 && arrival <= now {
				*entry = times[place]<<stateBits | leaving | *entry&(1<<stateBits-1)
			}
		})
	}
}

// Warm changes the contents as an access would, but takes no time and counts nothing.
// It posts to out what would reach the memory side.
func (c *Cache) Warm(line uint64, halves uint8, bytes int, kind fabric.Kind, out *fabric.Mailbox) {
	pass := func(line uint64, kind fabric.Kind) {
		out.Post(c.interleave.Stack(line), fabric.Request{Line: line, Kind: kind})
	}
	if kind == fabric.Atomic {
		pass(line, kind)
	}
	if kind == fabric.Atomic || c.alwaysHit {
		return
	}
	set, tag := c.hash.Split(line)
	slot, previous := c.tags.Access(set, tag)
	entry := &c.lines[slot]
	if previous != tag {
		if *entry&dirty != 0 {
			pass(c.hash.Join(set, previous), fabric.Write)
		}
		*entry = c.allocated
	}
	if kind == fabric.Read {
		if *entry&present != present {
			*entry = present | *entry&dirty
			c.translate(line)
			pass(line, kind)
		}
		return
	}
	*entry |= int64(halves)<<2 | int64(halves)
	if left := *entry & unwritten >> unwrittenShift; left > int64(bytes) {
		*entry -= int64(bytes) << unwrittenShift
	} else if left > 0 {
		*entry &= present
		pass(line, kind)
	}
}

// Dirty returns the number of lines that await writing back.
func (c *Cache) Dirty() (lines int64) {
	for _, entry := range c.lines {
		if entry&dirty != 0 {
			lines++
		}
	}
	return lines
}
