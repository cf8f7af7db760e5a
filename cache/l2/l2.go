// Package l2 is a die's private L2, write-back and allocating, with its link to the fabric.
package l2

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/meter"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Channel time is booked in fractions of a cycle, in buckets of 32 cycles.
const (
	tickShift   = 6
	bucketShift = tickShift + 5
)

// Above its state, each slot has a fabric.Time: when its data arrives or, if leaving is set, when its write-back leaves.
const (
	leaving   = stateMask + 1
	timeShift = 13
)

// Cache is one L2. Its times are those at which a request or answer passes the cache,
// so a hit with no queueing takes none: the caller adds the latency of its own path.
type Cache struct {
	Contents
	hash                cache.Hash
	channels            meter.Bank
	channelMask         int
	readCost, writeCost int32
	alwaysHit           bool
	// A fence takes fencePicos, and the next can start at cycle fenceFree. The memory side acknowledges a write in ackPicos.
	fencePicos, ackPicos, fenceFree int64
	// directory is nil for a cache on its own.
	directory *Directory
	dieBit    uint32
	// readers is nil until TrackReaders, and then has a bit for each Source.Reader that has read the line in each slot.
	readers []uint32
	link
	// Counters holds what the cache and its link have done for each launch.
	Counters stats.ByOwner
	fetched  lineSet
}

// New returns an empty cache. With alwaysHit, nothing ever misses.
func New(d *device.Device, clock *fabric.Clock, alwaysHit bool) *Cache {
	sets := d.L2.Bytes / cache.LineBytes / d.L2.Ways
	return &Cache{
		Contents: NewContents(d, sets), hash: cache.NewHash(sets),
		channels: meter.New(d.L2.Channels, bucketShift), channelMask: d.L2.Channels - 1,
		readCost: int32((1 << tickShift) / d.L2.ReadEfficiency), writeCost: int32((1 << tickShift) / d.L2.WriteEfficiency),
		fencePicos: int64(d.L2.FenceNS * 1000), ackPicos: int64(d.LLC.LatencyNS * 1000),
		alwaysHit: alwaysHit, link: newLink(d, clock),
	}
}

func (c *Cache) arbitrate(set int, at int64, cost int32) int64 {
	channel := (set ^ set>>4 ^ set>>8) & c.channelMask
	return c.channels.Reserve(channel, at<<tickShift, cost) >> tickShift
}

// Set returns a line's set.
func (c *Cache) Set(line uint64) int32 {
	set, _ := c.hash.Split(line)
	return int32(set)
}

// Prefetch prepares the host for accesses to some sets.
func (c *Cache) Prefetch(sets []int32) {
	c.tags.Prefetch(sets)
	hostcpu.PrefetchRows(c.lines, c.ways, sets)
	if c.readers != nil {
		hostcpu.PrefetchRows(c.readers, c.ways, sets)
	}
}

// Read returns when a line is available, and whether it had to be fetched.
// A hit on a line that is still in flight waits for it, which is what keeps CUs in step.
func (c *Cache) Read(line uint64, r Request, at int64) (ready fabric.Time, missed bool) {
	set, tag := c.hash.Split(line)
	at = c.arbitrate(set, at, c.readCost)
	owner := r.Owner
	if c.alwaysHit {
		Effect{}.Count(c.Counters.Of(owner), r)
		return at, false
	}
	slot, evicted, e := c.Access(set, tag, r)
	e.Count(c.Counters.Of(owner), r)
	if c.readers != nil {
		c.noteReader(slot, r.Reader, e.Allocated)
	}
	entry := &c.lines[slot]
	switch {
	case e.Fetch:
		if e.Allocated {
			at = vacate(entry, at)
		}
		if e.Evicted != 0 {
			at = c.writeBack(c.hash.Join(set, evicted), e.Eviction, at, owner)
		}
		c.noteFetch(line)
		ready = c.post(line, at, int32(slot), r.Onward(), owner)
		*entry = ready<<timeShift | *entry&stateMask
		return ready, true
	case *entry&leaving != 0:
		return at, false
	}
	if ready = *entry >> timeShift; ready >= 0 {
		return max(ready, at), false
	}
	// CUs run one after another within a quantum, so this may be the earlier of the two requests.
	request := c.mailbox.Request(ready)
	request.Sent = min(request.Sent, at)
	return ready, false
}

// Write stores to a line, and returns when the cache has taken the data. Write-backs go on in the background,
// but a store that writes through gets the ticket of the memory side's acknowledgement.
func (c *Cache) Write(line uint64, r Request, at int64) fabric.Time {
	set, tag := c.hash.Split(line)
	at = c.arbitrate(set, at, c.writeCost*r.count())
	if c.alwaysHit {
		Effect{}.Count(c.Counters.Of(r.Owner), r)
		return at
	}
	slot, evicted, e := c.Access(set, tag, r)
	if e.Count(c.Counters.Of(r.Owner), r); slot < 0 {
		return c.postWrite(line, e.Written, c.reserveWrite(line, Eviction{Evicted: e.Written}, at), fabric.Write, r.Owner)
	}
	entry := &c.lines[slot]
	if e.Allocated {
		if at = vacate(entry, at); c.readers != nil {
			c.readers[slot] = 0
		}
	}
	if e.Evicted != 0 {
		// A line that is written back early waits for the link in its own slot, and holds no store up until that is needed.
		if left := c.writeBack(c.hash.Join(set, evicted), e.Eviction, at, r.Owner); !e.Kept {
			at = left
		} else if kept := &c.lines[c.tags.Find(set, evicted)]; *kept >= 0 && *kept>>timeShift <= at {
			*kept = left<<timeShift | leaving | *kept&stateMask
		}
	}
	if e.Written != 0 {
		*entry = c.writeBack(line, Eviction{Evicted: e.Written}, at, r.Owner)<<timeShift | leaving | *entry&stateMask
	}
	return at
}

// Atomic sends updates to the memory side, and returns the ticket of the answer.
func (c *Cache) Atomic(line uint64, r Request, at int64) fabric.Time {
	set, tag := c.hash.Split(line)
	at = c.arbitrate(set, at, c.writeCost*r.count())
	_, _, e := c.Access(set, tag, r)
	if e.Count(c.Counters.Of(r.Owner), r); e.Evicted != 0 {
		at = c.writeBack(line, e.Eviction, at, r.Owner)
	}
	ticket := c.postWrite(line, e.Written, c.reserveWrite(line, Eviction{Evicted: e.Written}, at), fabric.Atomic, r.Owner)
	c.mailbox.Request(ticket).Repeats = r.Repeats
	return ticket
}

// vacate forgets the times of a replaced line, and returns when its slot is free.
func vacate(entry *int64, at int64) int64 {
	if *entry&leaving != 0 {
		at = max(at, *entry>>timeShift)
	}
	*entry &= stateMask
	return at
}

// writeBack sends some halves of a line, and returns when they leave.
func (c *Cache) writeBack(line uint64, e Eviction, at int64, owner stats.Owner) int64 {
	at = c.reserveWrite(line, e, at)
	c.lastWrite = max(c.lastWrite, at)
	c.postWrite(line, e.Evicted, at, fabric.Write, owner)
	return at
}

// Restart sets the time of an idle cache to zero. The contents stay.
func (c *Cache) Restart() {
	for slot, entry := range c.lines {
		if entry > stateMask {
			c.lines[slot] = entry & stateMask
		}
	}
	c.channels.Reset()
	c.fenceFree = 0
	c.restart()
}
