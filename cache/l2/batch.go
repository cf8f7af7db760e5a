package l2

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Batch holds some lines of one load. They go through each stage of the cache together, which takes the host far fewer
// instructions than going one by one, and lets its own cache misses overlap.
type Batch struct {
	Count int
	// Fetched has a bit for each line that ReadAll has had to fetch.
	Fetched uint64
	Lines   [cache.MaxLookups]uint64
	// Times has when each line reaches the cache, and after ReadAll when it is available.
	Times    [cache.MaxLookups]fabric.Time
	lookups  [cache.MaxLookups]cache.Lookup
	channels [cache.MaxLookups]uint8
}

func (b *Batch) count() int { return int(min(uint(b.Count), cache.MaxLookups)) }

// Read is ReadAll for one line. It returns when that is available, and whether it had to be fetched.
func (c *Cache) Read(line uint64, r *Request, at int64) (ready fabric.Time, fetched bool) {
	b := &c.single
	b.Count, b.Lines[0], b.Times[0] = 1, line, at
	c.ReadAll(b, r)
	return b.Times[0], b.Fetched != 0
}

// ReadAll reads the lines of a batch, in order. A hit on a line that is still in flight waits for it, which is what keeps CUs in step.
func (c *Cache) ReadAll(b *Batch, r *Request) {
	count := b.count()
	c.split(b)
	c.channels.ReserveAll(b.channels[:count], b.Times[:count], c.readCost)
	c.Counters.Of(r.Owner)[stats.L2Reads] += int64(count)
	if b.Fetched = 0; c.alwaysHit {
		for i := range count {
			b.Times[i] >>= tickShift
		}
		return
	}
	if c.policy.updatesLRU(r) {
		c.tags.AccessAll(b.lookups[:count])
	} else {
		for i := range count {
			l := &b.lookups[i]
			slot, previous := c.stream(int(l.Set), l.Tag, r)
			l.Slot, l.Previous = uint32(slot), previous
		}
	}
	for i := 0; c.readers != nil && i < count; i++ {
		c.noteReader(int(b.lookups[i].Slot), r.Reader, b.lookups[i].Previous != b.lookups[i].Tag)
	}
	for i := c.takeHits(b, 0); i < count; i = c.takeHits(b, i) {
		i = c.fetchMisses(b, i, r)
	}
}

// split finds the sets, tags and channels of a batch, and turns its times into ticks.
func (c *Cache) split(b *Batch) {
	hash, mask := c.hash, c.channelMask
	for i := range b.count() {
		set, tag := hash.Split(b.Lines[i])
		b.lookups[i].Set, b.lookups[i].Tag, b.channels[i] = uint32(set), tag, uint8(channelOf(set)&mask)
		b.Times[i] <<= tickShift
	}
}

// takeHits serves the lines of a batch from one on, and returns the first that has to be fetched.
func (c *Cache) takeHits(b *Batch, from int) int {
	lines, count := c.lines, b.count()
	for i := max(from, 0); i < count; i++ {
		l := &b.lookups[i]
		if l.Previous != l.Tag {
			return i
		}
		entry, at := lines[l.Slot], b.Times[i]>>tickShift
		switch ready := entry >> timeShift; {
		case c.policy.fetches(state(entry)):
			return i
		case entry&leaving != 0:
			b.Times[i] = at
		case ready >= 0:
			b.Times[i] = max(ready, at)
		default:
			// CUs run one after another within a quantum, so this may be the earlier of the two requests.
			request := c.mailbox.Request(ready)
			b.Times[i], request.Sent = ready, min(request.Sent, at)
		}
	}
	return count
}

// fetchMisses asks the memory side for a line of a batch and for the misses that follow it, and returns the next line.
func (c *Cache) fetchMisses(b *Batch, i int, r *Request) int {
	kind := r.Onward()
	for {
		l, line, at := &b.lookups[i%cache.MaxLookups], b.Lines[i%cache.MaxLookups], b.Times[i%cache.MaxLookups]>>tickShift
		entry := &c.lines[l.Slot]
		if l.Previous != l.Tag {
			c.Counters.Of(r.Owner)[stats.L2Misses]++
			if at = vacate(entry, at); *entry&dirty != 0 {
				at = c.writeBack(c.hash.Join(int(l.Set), l.Previous), c.evict(int(l.Set), int(l.Slot)), at, r.Owner)
			}
			*entry = 0
		}
		c.noteFetch(line)
		ticket, request := c.mailbox.Add(c.interleave.Stack(line))
		request.Line, request.Sent, request.Kind, request.Owner = line, at, kind, r.Owner
		c.fetches = append(c.fetches, fetch{int32(l.Slot), int32(ticket)})
		*entry = ticket<<timeShift | int64(c.policy.read(state(*entry)))
		b.Times[i%cache.MaxLookups], b.Fetched = ticket, b.Fetched|1<<(i&63)
		if i++; i >= b.count() || b.lookups[i].Previous == b.lookups[i].Tag {
			return i
		}
	}
}
