package l2

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/meter"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// The link's time is booked in buckets of 16 ns.
const linkBucketShift = 14

// link is a die's side of the fabric, which reads and writes share. Its times are picoseconds, as it does not slow with the shader clock.
type link struct {
	clock   *fabric.Clock
	mailbox fabric.Mailbox
	// fetches lists the slots that hold the quantum's tickets.
	fetches []fetch
	// answers has, for each ticket of the last quantum, its cycle above its level.
	answers              []int64
	interleave           hbm.Interleave
	wires                meter.Bank
	linePicos, halfPicos int32
	writesFrom           [fabric.MaxStacks]int64
	tlb                  []uint32
	pageShift            uint8
	translationMissPicos int64
	// written lists the lines sent since the directory last looked, and lastWrite is the cycle at which the last write-back leaves.
	written   []uint64
	lastWrite int64
}

// fetch is a slot that awaits its line.
type fetch struct{ slot, ticket int32 }

func newLink(d *device.Device, clock *fabric.Clock) link {
	readGBps, writeGBps := d.LinkGBps()
	return link{
		lastWrite: -1, clock: clock, interleave: hbm.NewInterleave(d), wires: meter.New(1, linkBucketShift),
		linePicos: int32(cache.LineBytes*1000/readGBps + 0.5), halfPicos: int32(cache.LineBytes*500/writeGBps + 0.5),
		tlb:       make([]uint32, d.TLB.ReachBytes/d.TLB.EntryBytes),
		pageShift: uint8(bits.TrailingZeros(uint(d.TLB.EntryBytes / cache.LineBytes))), translationMissPicos: int64(d.TLB.MissNS * 1000),
	}
}

func (l *link) restart() {
	l.wires.Reset()
	clear(l.writesFrom[:])
	l.written, l.lastWrite = l.written[:0], -1
	l.discard()
}

func (l *link) discard() {
	l.fetches = l.fetches[:0]
	for stack := range l.mailbox {
		l.mailbox[stack] = l.mailbox[stack][:0]
	}
}

func (l *link) postWrite(line uint64, stack int, halves uint8, at int64, kind fabric.Kind, owner stats.Owner) fabric.Time {
	l.written = append(l.written, line)
	ticket, request := l.mailbox.Add(stack)
	*request = fabric.Request{Line: line, Sent: at, Kind: kind, Halves: uint8(cache.CountHalves(halves)), Owner: owner}
	return ticket
}

// reserveWrite returns the cycle at which the link and a stack take a write.
func (l *link) reserveWrite(stack int, e Eviction, at int64) int64 {
	cost := l.halfPicos * int32(cache.CountHalves(e.Evicted))
	if e.Short {
		cost -= l.halfPicos / 2
	}
	picos := max(l.clock.Picos(at), l.writesFrom[uint(stack)%fabric.MaxStacks])
	return max(at, l.clock.Cycle(l.wires.Reserve(0, picos, cost)))
}

// translate returns the delay of address translation. Only lines that miss L2 pay it,
// since the TLB reaches much further than the cache.
func (l *link) translate(line uint64) int64 {
	page := uint32(line>>l.pageShift) | 1<<31
	entry := &l.tlb[int(page)&(len(l.tlb)-1)]
	if *entry == page {
		return 0
	}
	*entry = page
	return l.translationMissPicos
}

// Send puts the quantum's requests on the link and returns them for the memory side to answer.
func (c *Cache) Send() *fabric.Mailbox {
	if len(c.fetches) > len(c.tlb)/8 {
		hostcpu.Prefetch(c.tlb)
	}
	// Taking the stacks in turn keeps a saturated link from favouring one of them.
	for i, more := 0, true; more; i++ {
		more = false
		for _, requests := range c.mailbox[:c.interleave.Stacks()] {
			if i >= len(requests) {
				continue
			}
			more = true
			r := &requests[i]
			r.Time = c.clock.Picos(r.Sent)
			if r.Kind.Reads() {
				r.Time = c.wires.Reserve(0, r.Time+c.translate(r.Line), c.linePicos)
			}
		}
	}
	return &c.mailbox
}

// Receive takes in the answers, which Answer gives until the next call. writesFrom is when each stack has room for writes.
func (c *Cache) Receive(writesFrom *[fabric.MaxStacks]int64) {
	c.writesFrom = *writesFrom
	hostcpu.Prefetch(c.fetches)
	longest := 0
	for _, requests := range c.mailbox[:c.interleave.Stacks()] {
		hostcpu.Prefetch(requests)
		longest = max(longest, len(requests))
	}
	c.answers = slices.Grow(c.answers[:0], longest*fabric.MaxStacks)[:longest*fabric.MaxStacks]
	clock, answers := *c.clock, c.answers
	for stack, requests := range c.mailbox[:c.interleave.Stacks()] {
		for i := range requests {
			r, number := &requests[i], i*fabric.MaxStacks+stack
			cycle := max(clock.Cycle(r.Time), r.Sent)
			if answers[number] = cycle<<levelBits | int64(r.Level); !r.Kind.Reads() {
				continue
			}
			counters := c.Counters.Of(r.Owner)
			counters[stats.FabricReads]++
			counters[stats.FabricReadLatency] += cycle - r.Sent
		}
	}
	for i, fetch := range c.fetches {
		const ahead = 16
		if i+ahead < len(c.fetches) {
			hostcpu.PrefetchValue(&c.lines[c.fetches[i+ahead].slot])
		}
		if entry := &c.lines[fetch.slot]; *entry>>timeShift == int64(fetch.ticket) {
			*entry = answers[^fetch.ticket]>>levelBits<<timeShift | *entry&stateMask
		}
	}
	c.discard()
}

// levelBits holds a stats.Level.
const levelBits = 2

// Answer returns the cycle that a ticket of the last quantum stood for, and the level that served it.
func (c *Cache) Answer(ticket fabric.Time) (int64, stats.Level) {
	answer := c.answers[^ticket]
	return answer >> levelBits, stats.Level(answer & (1<<levelBits - 1))
}

// Advance starts a quantum, in which no request will be earlier than a cycle.
func (c *Cache) Advance(earliest int64) {
	c.channels.Forget(earliest << tickShift)
	c.wires.Forget(c.clock.Picos(earliest))
}

// PrefetchTimes prepares the host for requests between two cycles.
func (c *Cache) PrefetchTimes(from, until int64) {
	c.channels.Prefetch(from<<tickShift, until<<tickShift)
	c.wires.Prefetch(c.clock.Picos(from), c.clock.Picos(until))
}
