// Package llc is the Infinity Cache: a write-back cache on the memory side, one slice for each HBM stack.
package llc

import (
	"iter"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// writeSlackPicos is how far a stack lets its writes fall behind their burst before it holds the dies back.
// It has to outlast a refresh and two quanta, or the channels would run dry.
const writeSlackPicos = 1_000_000

// batch is how many requests are looked up at a time, while the sets of as many more are prefetched.
const batch = 16

// Slice is the part of the cache in front of one stack. Its times are picoseconds.
type Slice struct {
	Contents
	interleave hbm.Interleave
	stack      *hbm.Stack
	latency    int64
	// writeBuffer adds to writeSlackPicos the wait for a burst and the length of one.
	writeBuffer int64
	atomics     atomicUnits
	paths       sharedPaths
	// fills remembers recent misses, so that another die's request for the line waits for the same data.
	fills               [2048]fill
	lastWrite, earliest int64
	forgotten           bool
	lookups             [2][batch]lookup
	counters            stats.ByOwner
}

type fill struct {
	local uint64
	ready int64
}

// New returns an empty slice. With alwaysHit, nothing ever misses.
func New(d *device.Device, alwaysHit bool) *Slice {
	s := &Slice{
		Contents:   NewContents(d, d.LLC.Bytes/cache.LineBytes/d.HBM.Stacks/d.LLC.Ways),
		interleave: hbm.NewInterleave(d), stack: hbm.NewStack(d), latency: int64(d.LLC.LatencyNS * 1000),
		writeBuffer: writeSlackPicos + int64(2000*d.HBM.WriteIntervalNS),
		atomics:     newAtomicUnits(d), paths: newSharedPaths(d),
	}
	s.alwaysHit = alwaysHit
	return s
}

// Counters returns what the slice and its stack have done for a launch.
func (s *Slice) Counters(owner stats.Owner) *stats.Counters { return s.counters.Of(owner) }

// ResetCounters prepares for a launch.
func (s *Slice) ResetCounters(owner stats.Owner) {
	s.counters[owner] = stats.Counters{}
	clear(s.atomics.busy[owner])
}

// Serve answers a die's requests in place.
func (s *Slice) Serve(die int, requests []fabric.Request) {
	if len(requests) == 0 {
		return
	}
	hostcpu.Prefetch(requests)
	if !s.forgotten {
		s.forget(requests[0].Time)
	}
	for first, lookups := range s.batches(requests) {
		for i := range lookups {
			s.serve(die, &requests[first+i], &lookups[i])
		}
	}
}

// Touch changes the contents as serving the requests would, but takes no time. It adds to counters of the caller's.
func (s *Slice) Touch(requests []fabric.Request, counters *stats.Counters) {
	for first, lookups := range s.batches(requests) {
		for i := range lookups {
			s.account(&lookups[i], requests[first+i].Kind, counters)
		}
	}
}

// batches looks some requests up, and yields the lookups of each batch with the place of its first request.
func (s *Slice) batches(requests []fabric.Request) iter.Seq2[int, []lookup] {
	return func(yield func(int, []lookup) bool) {
		current := s.prefetch(requests, &s.lookups[0])
		for first := 0; len(current) > 0; first += batch {
			next := s.prefetch(requests[first+len(current):], &s.lookups[^(first/batch)&1])
			if s.lookUp(current); !yield(first, current) {
				return
			}
			current = next
		}
	}
}

// prefetch prepares the lookups of the first batch of some requests, and the host for them.
func (s *Slice) prefetch(requests []fabric.Request, lookups *[batch]lookup) []lookup {
	var sets, fills [batch]int32
	count := min(len(requests), batch)
	for i := range count {
		s.prepare(&lookups[i], s.interleave.Local(requests[i].Line), requests[i].Kind)
		sets[i], fills[i] = int32(lookups[i].set), int32(lookups[i].set%uint32(len(s.fills)))
	}
	hostcpu.PrefetchRows(s.entries, s.ways, sets[:count])
	hostcpu.PrefetchRows(s.fills[:], 1, fills[:count])
	return lookups[:count]
}

func (s *Slice) serve(die int, r *fabric.Request, l *lookup) {
	if s.paths.limiting {
		s.cross(die, r)
	}
	local, at := s.interleave.Local(r.Line), r.Time
	fetch, evicts := s.account(l, r.Kind, s.counters.Of(r.Owner))
	recent := &s.fills[l.set%uint32(len(s.fills))]
	if r.Level = stats.LLC; fetch {
		r.Level = stats.HBM
		*recent = fill{local, s.stack.Access(local, at, false)}
	}
	if evicts {
		if done := s.stack.Access(s.hash.Join(int(l.set), l.previous.tag()), at, true); done-at > s.writeBuffer {
			s.lastWrite = max(s.lastWrite, done)
		}
	}
	if recent.local == local {
		r.Time = max(at, recent.ready)
	}
	if r.Kind == fabric.Atomic {
		s.update(r)
	}
	r.Time += s.latency
}

// WritesFrom returns the time before which the slice has no room for further writes.
func (s *Slice) WritesFrom() int64 { return s.lastWrite - s.writeBuffer }

// Forget promises that no request will be earlier than a time.
func (s *Slice) Forget(before int64) { s.earliest, s.forgotten = before, false }

// forget does the work of Forget, once a request has come at some time.
func (s *Slice) forget(now int64) {
	s.stack.Prefetch(now)
	s.stack.Forget(s.earliest)
	if s.forgotten = true; s.paths.limiting {
		s.paths.forget(s.earliest)
	}
	s.atomics.channels.Forget(s.earliest)
}

// Restart sets the time of an idle slice to zero. The contents stay.
func (s *Slice) Restart() {
	s.stack.Restart()
	s.atomics.restart()
	s.paths.restart()
	clear(s.fills[:])
	s.lastWrite, s.earliest = 0, 0
}
