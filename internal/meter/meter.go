// Package meter shares the time of a bank of channels among requests that arrive out of time order.
//
// One "next free" time for each channel would let a late request delay every earlier one.
// Instead, time is cut into buckets, and each bucket of each channel has a capacity.
package meter

// Bank is a set of channels. Times and costs are in one unit, which the owner chooses.
type Bank struct {
	channels int
	shift    uint8
	// used is a ring of rows, one for each bucket from first on, with a column for each channel.
	used  []int32
	rows  int64
	first int64
	// full holds a run of exhausted buckets for each channel, so that a backlog is skipped in one step.
	full []span
}

type span struct{ from, to int64 }

// New returns a bank whose buckets last 1<<shift units.
func New(channels int, shift uint8) Bank {
	const rows = 64
	return Bank{channels: channels, shift: shift, used: make([]int32, rows*channels), rows: rows, full: make([]span, channels)}
}

// Reserve books cost units of a channel at or after time at, and returns when the service starts.
func (b *Bank) Reserve(channel int, at int64, cost int32) int64 {
	shift := b.shift & 31
	width := int32(1) << shift
	bucket := at >> shift
	if uint64(bucket-b.first) < uint64(b.rows) {
		cell := &b.used[int(bucket&(b.rows-1))*b.channels+channel]
		if used := *cell; used+cost < width {
			*cell = used + cost
			return max(at, bucket<<shift+int64(used))
		}
	}
	return b.reserveAcrossBuckets(channel, at, cost)
}

func (b *Bank) reserveAcrossBuckets(channel int, at int64, cost int32) int64 {
	width := int32(1) << b.shift
	full := &b.full[channel]
	from := max(at>>b.shift, b.first)
	bucket, start := from, int64(-1)
	for {
		if bucket >= full.from && bucket < full.to {
			from, bucket = min(from, full.from), full.to
		}
		cell := b.cell(bucket, channel)
		if *cell < width && start < 0 {
			start = max(at, bucket<<b.shift+int64(*cell))
		}
		taken := min(cost, width-*cell)
		*cell += taken
		cost -= taken
		if *cell < width {
			break
		}
		bucket++
	}
	if bucket > from && bucket >= full.to {
		*full = span{from, bucket}
	}
	return start
}

func (b *Bank) cell(bucket int64, channel int) *int32 {
	for bucket-b.first >= b.rows {
		grown := make([]int32, 2*len(b.used))
		for live := b.first; live < b.first+b.rows; live++ {
			copy(grown[int(live&(2*b.rows-1))*b.channels:], b.row(live))
		}
		b.used, b.rows = grown, 2*b.rows
	}
	return &b.row(bucket)[channel]
}

func (b *Bank) row(bucket int64) []int32 {
	return b.used[int(bucket&(b.rows-1))*b.channels:][:b.channels]
}

// Forget frees the buckets before a time. Later requests for them are served from that time on.
func (b *Bank) Forget(before int64) {
	first := max(before>>b.shift, b.first)
	for bucket := b.first; bucket < min(first, b.first+b.rows); bucket++ {
		clear(b.row(bucket))
	}
	b.first = first
}

// Reset returns the bank to time zero, with nothing booked.
func (b *Bank) Reset() {
	clear(b.used)
	clear(b.full)
	b.first = 0
}
