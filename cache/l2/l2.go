// Package l2 is a die's private L2, write-back and allocating, with its link to the fabric.
package l2

import (
	"math/bits"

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

// The state of a line, which has two halves of 64 bytes.
const (
	// dirty and present have a bit for each half.
	dirty   = 3
	present = 3 << 2
	// leaving says that the line's time is not that of its arrival, but of its write-back.
	leaving = 1 << 4
	// unwritten counts down the bytes of a line that a write has allocated.
	unwrittenShift = 5
	unwritten      = 0xff << unwrittenShift
	stateBits      = 13
)

// Cache is one L2. Its times are those at which a request or answer passes the cache,
// so a hit with no queueing takes none: the caller adds the latency of its own path.
type Cache struct {
	tags cache.Array
	hash cache.Hash
	// lines holds for each slot the fabric.Time at which its data arrives, above its state bits.
	lines []int64
	ways  int
	// allocated is the state in which a write finds a new line.
	allocated int64

	channels            meter.Bank
	channelMask         int
	readCost, writeCost int32
	alwaysHit           bool
	counters            *stats.Counters
	link
}

// New returns an empty cache. With alwaysHit, nothing ever misses.
func New(d *device.Device, clock *fabric.Clock, counters *stats.Counters, alwaysHit bool) *Cache {
	sets := d.L2.Bytes / cache.LineBytes / d.L2.Ways
	c := &Cache{
		tags: cache.NewArray(sets, d.L2.Ways), hash: cache.NewHash(sets), lines: make([]int64, sets*d.L2.Ways),
		ways: d.L2.Ways, channels: meter.New(d.L2.Channels, bucketShift), channelMask: d.L2.Channels - 1,
		readCost: int32((1 << tickShift) / d.L2.ReadEfficiency), writeCost: int32((1 << tickShift) / d.L2.WriteEfficiency),
		alwaysHit: alwaysHit, counters: counters, link: newLink(d, clock),
	}
	if d.L2.EarlyWriteBack {
		c.allocated = cache.LineBytes << unwrittenShift
	}
	return c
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
}

// Read returns when a line is available, and whether it had to be fetched.
// A hit on a line that is still in flight waits for it, which is what keeps CUs in step.
func (c *Cache) Read(line uint64, at int64) (ready fabric.Time, missed bool) {
	set, tag := c.hash.Split(line)
	at = c.arbitrate(set, at, c.readCost)
	c.counters[stats.L2Reads]++
	if c.alwaysHit {
		return at, false
	}
	slot, previous := c.tags.Access(set, tag)
	entry := c.lines[slot]
	if previous == tag && entry&present == present {
		if entry&leaving != 0 {
			return at, false
		}
		if ready = entry >> stateBits; ready >= 0 {
			return max(ready, at), false
		}
		// CUs run one after another within a quantum, so this may be the earlier of the two requests.
		request := c.mailbox.Request(ready)
		request.Sent = min(request.Sent, at)
		return ready, false
	}
	c.counters[stats.L2Misses]++
	if previous != tag {
		at, entry = c.evict(set, previous, entry, at), 0
	}
	ready = c.post(line, at, int32(slot), fabric.Read)
	c.lines[slot] = ready<<stateBits | present | entry&dirty
	return ready, true
}

// Write stores some bytes to the halves of a line given as bits 0 and 1, one request each, and returns when they are taken.
// Lines stay dirty until replaced. With early write-back, one that writes have allocated and filled leaves at once, in the background.
func (c *Cache) Write(line uint64, halves uint8, bytes int, at int64) int64 {
	set, tag := c.hash.Split(line)
	requests := bits.OnesCount8(halves)
	at = c.arbitrate(set, at, c.writeCost*int32(requests))
	c.counters[stats.L2Writes] += int64(requests)
	if c.alwaysHit {
		return at
	}
	slot, previous := c.tags.Access(set, tag)
	if previous != tag {
		c.counters[stats.L2Misses]++
		at = c.evict(set, previous, c.lines[slot], at)
		c.lines[slot] = c.allocated
	}
	entry := c.lines[slot] | int64(halves)<<2 | int64(halves)
	if left := entry & unwritten >> unwrittenShift; left > int64(bytes) {
		entry -= int64(bytes) << unwrittenShift
	} else if left > 0 {
		entry = c.writeBack(line, entry, at)<<stateBits | leaving | entry&present
	}
	c.lines[slot] = entry
	return at
}

// Atomic sends some dwords of updates to the halves of a line to the memory side, the only place that all dies share.
func (c *Cache) Atomic(line uint64, halves, dwords uint8, at int64) fabric.Time {
	set, _ := c.hash.Split(line)
	requests := bits.OnesCount8(halves)
	at = c.arbitrate(set, at, c.writeCost*int32(requests))
	c.counters[stats.L2Writes] += int64(requests)
	c.counters[stats.L2Misses] += int64(requests)
	c.counters[stats.FabricWrites] += int64(requests)
	ticket := c.post(line, c.reserveWrite(line, requests, at), -1, fabric.Atomic)
	c.mailbox.Request(ticket).Dwords = dwords
	return ticket
}

// evict writes a replaced line back if it is dirty, and returns when its slot is free.
func (c *Cache) evict(set int, tag uint32, entry, at int64) int64 {
	if entry&dirty != 0 {
		return c.writeBack(c.hash.Join(set, tag), entry, at)
	}
	if entry&leaving != 0 {
		return max(at, entry>>stateBits)
	}
	return at
}

// writeBack sends a line's dirty halves, and returns when they leave.
func (c *Cache) writeBack(line uint64, entry, at int64) int64 {
	requests := bits.OnesCount8(uint8(entry & dirty))
	c.counters[stats.FabricWrites] += int64(requests)
	at = c.reserveWrite(line, requests, at)
	c.post(line, at, -1, fabric.Write)
	return at
}

// WriteBack ends a launch at a time: it posts the dirty lines and keeps them as clean ones.
// It returns the lines that it holds and the launch has written, and how many of them had yet to leave.
func (c *Cache) WriteBack(at int64) (written []uint64, waiting int) {
	for slot, entry := range c.lines {
		if entry&(dirty|leaving) != 0 {
			written = append(written, c.hash.Join(c.tags.Tag(slot)))
		}
		if entry&dirty != 0 {
			c.counters[stats.FabricWrites] += int64(bits.OnesCount8(uint8(entry & dirty)))
			c.post(written[len(written)-1], at, -1, fabric.Write)
		}
		if entry&dirty != 0 || entry&leaving != 0 && entry>>stateBits > at {
			waiting++
		}
		if entry&^present != 0 {
			c.lines[slot] = entry & present
		}
	}
	return written, waiting
}

// Invalidate removes a clean line that another die has written.
func (c *Cache) Invalidate(line uint64) {
	if slot := c.tags.Find(c.hash.Split(line)); slot >= 0 {
		c.tags.Drop(slot)
	}
}

// Clear empties the cache between launches.
func (c *Cache) Clear() {
	c.tags.Clear()
	clear(c.lines)
}

// Restart prepares for a launch, whose time starts at zero. The contents stay.
func (c *Cache) Restart() {
	c.channels.Reset()
	c.restart()
}
