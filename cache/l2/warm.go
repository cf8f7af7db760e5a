package l2

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/fabric"
)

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
	// A write-back that is under way holds its slot for as long as before, or the link's backlog would seem to vanish.
	var held int64
	if *entry&leaving != 0 {
		held = *entry>>stateBits<<stateBits | leaving
	}
	if previous != tag {
		if *entry&dirty != 0 {
			pass(c.hash.Join(set, previous), fabric.Write)
		}
		*entry = held | cache.LineBytes<<unwrittenShift
	}
	if kind == fabric.Read {
		if *entry&present != present {
			*entry = held | present | *entry&dirty
			c.translate(line)
			pass(line, kind)
		}
		return
	}
	*entry |= int64(halves)<<2 | int64(halves)
	if left := *entry & unwritten >> unwrittenShift; left > int64(bytes) {
		*entry -= int64(bytes) << unwrittenShift
	} else if left > 0 {
		*entry = held | *entry&present
		pass(line, kind)
	}
}
