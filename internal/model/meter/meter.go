// Package meter shares the time of a bank of channels among requests that arrive out of time order.
//
// One "next free" time for each channel would let a late request delay every earlier one.
// Instead, time is cut into buckets, and each bucket of each channel has a capacity.
package meter

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
)

// Bank is a set of channels. Times and costs are in one unit, which the owner chooses.
type Bank struct {
	// used is a ring of rows, one for each bucket from first on, with a column for each channel.
	// What a cell holds beyond a bucket's width counts the full buckets after it, so that a backlog is skipped at once.
	used []int32
	// rows and columns are powers of two.
	first, rows, columns int64
	// last is the latest bucket that a backlog has reached.
	last  int64
	width int32
	shift uint8
}

// New returns a bank whose buckets last 1<<shift units.
func New(channels int, shift uint8) Bank {
	const rows = 64
	columns := int64(1) << bits.Len(uint(channels-1))
	return Bank{used: make([]int32, rows*columns), rows: rows, columns: columns, width: 1 << shift, shift: shift}
}

// Reserve books cost units of a channel at or after time at, and returns when the service starts.
func (b *Bank) Reserve(channel int, at int64, cost int32) int64 {
	// The second try is at the end of a backlog.
	if bucket := at >> (b.shift & 63); b.holds(bucket) {
		cell := b.cell(bucket, channel)
		if used := *cell; used+cost < b.width {
			*cell = used + cost
			return max(at, at&-int64(b.width)+int64(used))
		} else if bucket += int64(used-b.width) + 1; used >= b.width && b.holds(bucket) {
			cell = b.cell(bucket, channel)
			if used = *cell; used+cost < b.width {
				*cell = used + cost
				return bucket*int64(b.width) + int64(used)
			}
		}
	}
	return b.reserveAcrossBuckets(channel, at, cost)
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
		cell := &used[(int(bucket*b.columns)+int(channels[i]))&(len(used)-1)]
		if !b.holds(bucket) || *cell >= room {
			return i
		}
		times[i] = max(at, bucket<<shift+int64(*cell))
		*cell += cost
	}
	return len(times)
}

func (b *Bank) reserveAcrossBuckets(channel int, at int64, cost int32) int64 {
	width, from := b.width, max(at>>(b.shift&63), b.first)
	bucket, start := from, int64(-1)
	for {
		if !b.holds(bucket) {
			b.grow(bucket)
		}
		cell := b.cell(bucket, channel)
		used := *cell
		if used >= width {
			bucket += int64(used-width) + 1
			continue
		}
		if start < 0 {
			start = max(at, bucket*int64(width)+int64(used))
		}
		if used+cost < width {
			*cell = used + cost
			break
		}
		*cell, cost = width, cost-(width-used)
		bucket++
	}
	b.last = max(b.last, bucket)
	// Let every full bucket on the way point past the last.
	for from < bucket {
		cell := b.cell(from, channel)
		next := from + int64(*cell-width) + 1
		*cell, from = width+int32(bucket-from-1), next
	}
	return start
}

func (b *Bank) holds(bucket int64) bool { return uint64(bucket-b.first) < uint64(b.rows) }

func (b *Bank) cell(bucket int64, channel int) *int32 {
	return &b.used[(int(bucket*b.columns)+channel)&(len(b.used)-1)]
}

// grow enlarges the ring until it holds a bucket.
func (b *Bank) grow(bucket int64) {
	for bucket-b.first >= b.rows {
		grown := make([]int32, 2*len(b.used))
		for live := b.first; live < b.first+b.rows; live++ {
			copy(grown[live&(2*b.rows-1)*b.columns:], b.row(live))
		}
		b.used, b.rows = grown, 2*b.rows
	}
}

func (b *Bank) row(bucket int64) []int32 {
	return b.used[bucket&(b.rows-1)*b.columns:][:b.columns]
}

// Forget frees the buckets before a time. Later requests for them are served from that time on.
func (b *Bank) Forget(before int64) {
	first := max(before>>b.shift, b.first)
	for bucket := b.first; bucket < min(first, b.first+b.rows); bucket++ {
		clear(b.row(bucket))
	}
	b.first = first
}

// Prefetch prepares the host for bookings from a time up to another, or up to the end of a backlog.
func (b *Bank) Prefetch(from, until int64) {
	const most = 2048
	first := max(from>>b.shift, b.first)
	cells := int(min((max(until>>b.shift, b.last)-first+1)*b.columns, most, int64(len(b.used))))
	start := int(first*b.columns) & (len(b.used) - 1)
	end := start + max(cells, 0)
	if hostcpu.Prefetch(b.used[start:min(end, len(b.used))]); end > len(b.used) {
		hostcpu.Prefetch(b.used[:end-len(b.used)])
	}
}

// Reset returns the bank to time zero, with nothing booked.
func (b *Bank) Reset() {
	clear(b.used)
	b.first, b.last = 0, 0
}
