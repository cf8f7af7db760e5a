package l2

import (
	"math/bits"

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
	clock                *fabric.Clock
	mailbox              fabric.Mailbox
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
	for stack := range l.mailbox {
		l.mailbox[stack] = l.mailbox[stack][:0]
	}
}

func (l *link) post(line uint64, at int64, slot int32, kind fabric.Kind, owner stats.Owner) fabric.Time {
	return l.mailbox.Post(l.interleave.Stack(line), fabric.Request{Line: line, Sent: at, Slot: slot, Kind: kind, Owner: owner})
}

func (l *link) postWrite(line uint64, halves uint8, at int64, kind fabric.Kind, owner stats.Owner) fabric.Time {
	l.written = append(l.written, line)
	ticket := l.post(line, at, -1, kind, owner)
	l.mailbox.Request(ticket).Halves = uint8(bits.OnesCount8(halves))
	return ticket
}

// reserveWrite returns the cycle at which the link and the line's stack take a write.
func (l *link) reserveWrite(line uint64, e Eviction, at int64) int64 {
	cost := l.halfPicos * int32(bits.OnesCount8(e.Evicted))
	if e.Short {
		cost -= l.halfPicos / 2
	}
	picos := max(l.clock.Picos(at), l.writesFrom[l.interleave.Stack(line)])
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

// Receive takes in the answers, after which Answer can be asked. writesFrom is when each stack has room for writes.
func (c *Cache) Receive(writesFrom *[fabric.MaxStacks]int64) {
	c.writesFrom = *writesFrom
	for _, requests := range c.mailbox[:c.interleave.Stacks()] {
		hostcpu.Prefetch(requests)
	}
	for stack, requests := range c.mailbox[:c.interleave.Stacks()] {
		for i := range requests {
			const ahead = 12
			if i+ahead < len(requests) && requests[i+ahead].Slot >= 0 {
				hostcpu.PrefetchValue(&c.lines[requests[i+ahead].Slot])
			}
			r := &requests[i]
			r.Time = max(c.clock.Cycle(r.Time), r.Sent)
			if !r.Kind.Reads() {
				continue
			}
			c.Counters.Of(r.Owner)[stats.FabricReads]++
			c.Counters.Of(r.Owner)[stats.FabricReadLatency] += r.Time - r.Sent
			if entry := &c.lines[r.Slot]; *entry>>timeShift == ^int64(i*fabric.MaxStacks+stack) {
				*entry = r.Time<<timeShift | *entry&stateMask
			}
		}
	}
}

// Answer returns the cycle that a ticket of the last quantum stood for, and the level that served it.
func (c *Cache) Answer(ticket fabric.Time) (int64, stats.Level) {
	r := c.mailbox.Request(ticket)
	return r.Time, r.Level
}

// Advance starts a quantum. The last one's tickets expire, and no request will be earlier than the given cycle.
func (c *Cache) Advance(earliest int64) {
	c.discard()
	c.channels.Forget(earliest << tickShift)
	c.wires.Forget(c.clock.Picos(earliest))
}
