package l2

import (
	"math"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Request is one access to one line.
type Request struct {
	Kind fabric.Kind
	Bits cache.Bits
	Part
	Source
}

// Part is what a write or an atomic touches of its line: Halves has a bit for each half, and Bytes counts the bytes of a write.
// Repeats counts the further requests for those halves, from lanes that could not be merged.
type Part struct{ Halves, Bytes, Repeats uint8 }

// Source is the launch that a timed request comes from and, for a read, a number below 32 for the cache that asks.
type Source struct {
	Owner  stats.Owner
	Reader uint8
}

// count returns the number of requests of a write or an atomic.
func (r *Request) count() int32 { return int32(cache.CountHalves(r.Halves)) + int32(r.Repeats) }

// Onward returns what the request is to the memory side, if it gets there.
func (r Request) Onward() fabric.Kind {
	if r.Kind == fabric.Read && r.Bits.Streams() {
		return fabric.ReadOnce
	}
	return r.Kind
}

// sectorBytes is the smaller size of a write to the memory side.
const sectorBytes = 32

// state describes a line, which has two halves of 64 bytes. It is 0 for a line that the cache does not hold.
type state uint16

const (
	// dirty has a bit for each half.
	dirty = 3
	// Every line in the cache is held, but only one that has been fetched is filled.
	held   = 4
	filled = 8
	// unwritten counts down the bytes of a line that a write has allocated.
	unwrittenShift = 4
	unwritten      = 0xff << unwrittenShift
	stateMask      = dirty | held | filled | unwritten
)

// policy says what requests do to lines. It is the only place that does: timed accesses, untimed ones and
// the quick model of package locality all come here through Contents.
type policy struct {
	// earlyWriteBack sends a line on as soon as the writes that allocated it have filled it.
	earlyWriteBack bool
	// A set that reaches dirtyLimit dirty lines writes the oldest of them back, and keeps it.
	dirtyLimit int
	// keepsFlushed leaves a line in the cache when a fence or the end of a launch writes it back.
	keepsFlushed bool
}

func newPolicy(d *device.Device) policy {
	return policy{
		earlyWriteBack: d.L2.EarlyWriteBack, keepsFlushed: d.L2.KeepsFlushed,
		dirtyLimit: max(int(math.Round(d.L2.DirtyShare*float64(d.L2.Ways))), 2),
	}
}

// bypasses reports whether a request goes on to the memory side, the only place that all dies share, and leaves no copy of
// its line behind. Atomics do, and so do stores whose scope spans dies. Loads of any scope may hit.
func bypasses(r *Request) bool {
	return r.Kind == fabric.Atomic || r.Kind == fabric.Write && r.Bits.SpansDies()
}

// updatesLRU reports whether a hit makes its line the newest of the set.
func (policy) updatesLRU(r *Request) bool { return !r.Bits.Streams() }

// insertsAtLRU reports whether a line that a request allocates is the next to be replaced.
func (policy) insertsAtLRU(r *Request) bool { return r.Kind == fabric.Write && r.Bits.Streams() }

// fetches reports whether a read has to fetch a line. The first read of one that stores allocated does, even if they wrote every byte.
func (policy) fetches(s state) bool { return s&filled == 0 }

// read returns the state of a line that has been fetched and merged with what stores have written.
func (policy) read(s state) state { return held | filled | s&dirty }

// write returns a line's state after a store, which fetches nothing, and the halves to write back now.
func (p policy) write(s state, r *Request) (next state, writeBack uint8) {
	if s == 0 && p.earlyWriteBack {
		s = cache.LineBytes << unwrittenShift
	}
	s |= held | state(r.Halves)
	if left := s & unwritten >> unwrittenShift; left > state(r.Bytes) {
		s -= state(r.Bytes) << unwrittenShift
	} else if left > 0 {
		return p.clean(s)
	}
	return s, 0
}

// clean returns the state of a line that has been written back, and the halves that left. That happens when a line
// is replaced, when its set has too many dirty lines, at buffer_wbl2 and at the end of a launch.
func (policy) clean(s state) (next state, writeBack uint8) {
	return s & (held | filled), uint8(s & dirty)
}

// short reports whether a dirty line is known to fit 32 bytes fewer than its dirty halves, and so leaves in a shorter request.
func (policy) short(s state) bool {
	left := int(s & unwritten >> unwrittenShift)
	return left > 0 && cache.LineBytes-left <= cache.LineBytes/2*cache.CountHalves(uint8(s&dirty))-sectorBytes
}

// probed returns the state of a line that another die has written to memory. Only this die's own dirty bytes are kept.
func (policy) probed(s state) state {
	if s&dirty == 0 {
		return 0
	}
	return s &^ filled
}
