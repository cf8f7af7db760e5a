package llc

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/meter"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// The time of the atomic units is booked in buckets of 65 ns.
const atomicBucketShift = 16

// atomicUnits time a slice's atomics, in picoseconds. A channel takes one request after another, however few of its
// 64 bytes are used, and the updates of one line also wait for each other's results.
type atomicUnits struct {
	channels                  meter.Bank
	requestPicos, repeatPicos int64
	// lines remembers when the last update of each recent line ends.
	lines [256]fill
	// busy is the time that each launch has taken of each channel.
	busy [stats.MaxLaunches][]int64
}

func newAtomicUnits(d *device.Device) atomicUnits {
	u := atomicUnits{
		channels:     meter.New(d.HBM.ChannelsPerStack, atomicBucketShift),
		requestPicos: int64(cache.LineBytes / 2 * 1000 / d.LLC.AtomicGBps), repeatPicos: int64(d.LLC.AtomicRepeatNS * 1000),
	}
	for owner := range u.busy {
		u.busy[owner] = make([]int64, d.HBM.ChannelsPerStack)
	}
	return u
}

func (u *atomicUnits) restart() {
	u.channels.Reset()
	clear(u.lines[:])
}

// update passes an atomic through its channel's unit.
func (s *Slice) update(r *fabric.Request) {
	u, local := &s.atomics, s.interleave.Local(r.Line)
	channel, requests := s.stack.Channel(local), int64(r.Halves)+int64(r.Repeats)
	// The two halves of a line are updated side by side.
	cost, chain := requests*u.requestPicos, requests*u.repeatPicos/int64(max(r.Halves, 1))
	start, taken := u.channels.Reserve(channel, r.Time, int32(cost)), cost
	last := &u.lines[local%uint64(len(u.lines))]
	if last.local == local && last.ready > start {
		start, taken = last.ready, max(cost, chain)
	}
	*last = fill{local, start + chain}
	r.Time = start + max(cost, chain)

	busy, busiest := &u.busy[r.Owner][channel], &s.counters.Of(r.Owner)[stats.AtomicPicos]
	*busy += taken
	*busiest = max(*busiest, *busy)
}
