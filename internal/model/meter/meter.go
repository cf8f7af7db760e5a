// Package meter shares the time of a bank of channels among requests that arrive out of time order.
//
// One "next free" time for each channel would let a late request delay every earlier one.
// Instead, time is cut into buckets, and each bucket of each channel has a capacity.
package meter

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
)

// wordBuckets is how many buckets of a channel share a word of Bank.full.
const wordBuckets = 64

// Bank is a set of channels. Times and costs are in one unit, which the owner chooses.
type Bank struct {
	// used is a ring of rows, one for each bucket, with a column for each channel. The numbers of both are powers of two.
	used []int32
	// full is a ring too, with a bit for each full bucket, so that a backlog is skipped at once.
	full []uint64
	// The rings hold the buckets from first up to end, which is a multiple of wordBuckets. last is the latest that has filled.
	first, end, last int64
	columns          int
	width            int32
	shift            uint8
}

// New returns a bank whose buckets last 1<<shift units.
func New(channels int, shift uint8) Bank {
	const rows = 2 * wordBuckets
	columns := 1 << bits.Len(uint(channels-1))
	return Bank{used: make([]int32, rows*columns), full: make([]uint64, rows/wordBuckets*columns), end: rows, columns: columns, width: 1 << shift, shift: shift}
}

// Reserve books cost units of a channel at or after time at, and returns when the service starts.
func (b *Bank) Reserve(channel int, at int64, cost int32) int64 {
	bucket := max(at>>(b.shift&63), b.first)
	for ; bucket < b.end; bucket = (bucket | (wordBuckets - 1)) + 1 {
		open := ^*b.word(bucket, channel) >> (bucket & (wordBuckets - 1))
		if open == 0 {
			continue
		}
		bucket += int64(bits.TrailingZeros64(open))
		cell := b.cell(bucket, channel)
		if used := *cell; used+cost < b.width {
			*cell = used + cost
			return max(at, bucket*int64(b.width)+int64(used))
		}
		break
	}
	return b.reserveAcrossBuckets(channel, at, cost, bucket)
}

// reserveAcrossBuckets starts at a bucket that is not full.
func (b *Bank) reserveAcrossBuckets(channel int, at int64, cost int32, bucket int64) (start int64) {
	for started := false; ; bucket++ {
		for bucket >= b.end {
			b.grow()
		}
		cell := b.cell(bucket, channel)
		if !started {
			start, started = max(at, bucket*int64(b.width)+int64(*cell)), true
		}
		if *cell+cost < b.width {
			*cell += cost
			return start
		}
		*cell, cost, b.last = b.width, cost-(b.width-*cell), max(b.last, bucket)
		*b.word(bucket, channel) |= 1 << (bucket & (wordBuckets - 1))
	}
}

// ReserveAll is Reserve for several requests of one cost, in order. It replaces each time with the start of the service.
func (b *Bank) ReserveAll(channels []uint8, times []int64, cost int32) {
	for i := b.reserveInBuckets(channels, times, cost); i < len(times); i += b.reserveInBuckets(channels[i:], times[i:], cost) {
		times[i] = b.Reserve(int(channels[i]), times[i], cost)
		i++
	}
}

// reserveInBuckets books requests for as long as each fits in its own bucket, and returns how many did.
func (b *Bank) reserveInBuckets(channels []uint8, times []int64, cost int32) int {
	channels = channels[:len(times)]
	used, shift, room := b.used, b.shift&63, b.width-cost
	for i, at := range times {
		bucket := at >> shift
		cell := &used[(int(bucket)*b.columns+int(channels[i]))&(len(used)-1)]
		if bucket < b.first || bucket >= b.end || *cell >= room {
			return i
		}
		times[i] = max(at, bucket<<shift+int64(*cell))
		*cell += cost
	}
	return len(times)
}

func (b *Bank) cell(bucket int64, channel int) *int32 {
	return &b.used[(int(bucket)*b.columns+channel)&(len(b.used)-1)]
}

func (b *Bank) word(bucket int64, channel int) *uint64 {
	return &b.full[(int(uint64(bucket)/wordBuckets)*b.columns+channel)&(len(b.full)-1)]
}

func (b *Bank) rows() int64 { return int64(len(b.used) / b.columns) }

// grow doubles the rings. Each bucket then lies in one of two copies, and the other has to be emptied.
func (b *Bank) grow() {
	added := b.rows()
	b.used, b.full = append(b.used, b.used...), append(b.full, b.full...)
	b.extend(added)
}

// extend empties the rows of some further buckets, which number a multiple of wordBuckets.
func (b *Bank) extend(buckets int64) {
	for bucket := b.end; bucket < b.end+min(buckets, b.rows()); bucket += wordBuckets {
		clear(b.used[int(bucket)*b.columns&(len(b.used)-1):][:wordBuckets*b.columns])
		clear(b.full[int(bucket/wordBuckets)*b.columns&(len(b.full)-1):][:b.columns])
	}
	b.end += buckets
}

// Forget frees the buckets before a time. Later requests for them are served from that time on.
func (b *Bank) Forget(before int64) {
	first := max(before>>b.shift, b.first)
	if freed := first&^(wordBuckets-1) - b.first&^(wordBuckets-1); freed > 0 {
		b.extend(freed)
	}
	b.first = first
}

// Prefetch prepares the host for bookings from a time up to another, or up to the end of a backlog.
func (b *Bank) Prefetch(from, until int64) {
	const most = 2048
	first := max(from>>b.shift, b.first)
	hostcpu.PrefetchRing(b.used, int(first)*b.columns&(len(b.used)-1), min(int(max(until>>b.shift, b.last)-first+1)*b.columns, most))
	hostcpu.Prefetch(b.full[:min(len(b.full), most/16)])
}

// Reset returns the bank to time zero, with nothing booked.
func (b *Bank) Reset() {
	clear(b.used)
	clear(b.full)
	b.first, b.end, b.last = 0, b.rows(), 0
}
