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
	// single is the batch of Read.
	single Batch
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

func channelOf(set int) int { return set ^ set>>4 ^ set>>8 }

// Hash returns how the cache finds a line's set.
func (c *Cache) Hash() cache.Hash { return c.hash }

// Prefetch prepares the host for accesses to some sets, the last of them for a line.
func (c *Cache) Prefetch(sets []int32, line uint64) {
	hostcpu.PrefetchValue(c.fetched.word(line))
	c.tags.Prefetch(sets)
	hostcpu.PrefetchRows(c.lines, c.ways, sets)
	if c.readers != nil {
		hostcpu.PrefetchRows(c.readers, c.ways, sets)
	}
}

// Write stores to a line, and returns when the cache has taken the data. Write-backs go on in the background,
// but a store that writes through gets the ticket of the memory side's acknowledgement.
func (c *Cache) Write(line uint64, r *Request, at int64) fabric.Time {
	set, tag := c.hash.Split(line)
	if at = c.acceptWrite(set, r, at); c.alwaysHit {
		return at
	}
	if bypasses(r) {
		return c.passOn(line, c.bypass(set, tag, r), r, at)
	}
	slot, previous := c.locate(set, tag, r)
	entry := &c.lines[slot]
	wasDirty := *entry&dirty != 0
	if previous != tag {
		c.Counters.Of(r.Owner)[stats.L2Misses]++
		if at = vacate(entry, at); c.readers != nil {
			c.readers[slot] = 0
		}
		if wasDirty {
			at = c.writeBack(c.hash.Join(set, previous), c.evict(set, slot), at, r.Owner)
		}
		*entry = 0
	}
	written, oldest := c.write(set, slot, r, wasDirty)
	if oldest >= 0 {
		// A line that is written back early waits for the link in its own slot, and holds no store up until that is needed.
		left := c.writeBack(c.hash.Join(set, c.tags.TagIn(set, oldest)), c.evict(set, oldest), at, r.Owner)
		if kept := &c.lines[oldest]; *kept >= 0 && *kept>>timeShift <= at {
			*kept = left<<timeShift | leaving | *kept&stateMask
		}
	}
	if written != 0 {
		*entry = c.writeBack(line, Eviction{Evicted: written}, at, r.Owner)<<timeShift | leaving | *entry&stateMask
	}
	return at
}

// Atomic sends updates to the memory side, and returns the ticket of the answer.
func (c *Cache) Atomic(line uint64, r *Request, at int64) fabric.Time {
	set, tag := c.hash.Split(line)
	at = c.acceptWrite(set, r, at)
	ticket := c.passOn(line, c.bypass(set, tag, r), r, at)
	c.mailbox.Request(ticket).Repeats = r.Repeats
	return ticket
}

// acceptWrite counts a store or an atomic, and returns when its set's channel takes it.
func (c *Cache) acceptWrite(set int, r *Request, at int64) int64 {
	requests := r.count()
	c.Counters.Of(r.Owner)[stats.L2Writes] += int64(requests)
	return c.channels.Reserve(channelOf(set)&c.channelMask, at<<tickShift, c.writeCost*requests) >> tickShift
}

// passOn sends a request that bypasses the cache to the memory side, and returns the ticket of the answer.
func (c *Cache) passOn(line uint64, e Effect, r *Request, at int64) fabric.Time {
	counters := c.Counters.Of(r.Owner)
	counters[stats.L2Misses] += int64(cache.CountHalves(r.Halves))
	if counters[stats.FabricWrites] += int64(cache.CountHalves(e.Written)); e.Evicted != 0 {
		at = c.writeBack(line, e.Eviction, at, r.Owner)
	}
	stack := c.interleave.Stack(line)
	return c.postWrite(line, stack, e.Written, c.reserveWrite(stack, Eviction{Evicted: e.Written}, at), r.Kind, r.Owner)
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
	c.Counters.Of(owner)[stats.FabricWrites] += int64(cache.CountHalves(e.Evicted))
	stack := c.interleave.Stack(line)
	at = c.reserveWrite(stack, e, at)
	c.lastWrite = max(c.lastWrite, at)
	c.postWrite(line, stack, e.Evicted, at, fabric.Write, owner)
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
