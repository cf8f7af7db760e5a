// Package llc is the Infinity Cache: a write-back cache on the memory side, one slice for each HBM stack.
package llc

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/fabric"
	"github.com/cdnasim/cdnasim/internal/stats"
)

// writeBufferPicos is how far a stack lets its writes fall behind before it holds the dies back.
// It has to outlast a refresh and two quanta, or the channels would run dry.
const writeBufferPicos = 1_000_000

// Slice is the part of the cache in front of one stack. Its times are picoseconds.
type Slice struct {
	tags cache.Array
	hash cache.Hash
	ways int
	// dirty has a bit for each way of each set.
	dirty      []uint64
	interleave hbm.Interleave
	stack      *hbm.Stack
	latency    int64
	alwaysHit  bool
	// fills remembers recent misses, so that another die's request for the line waits for the same data.
	fills               [2048]fill
	lastWrite, earliest int64
	counters            *stats.Counters
	// touched keeps the compiler from dropping the reads of touch.
	touched uint32
}

type fill struct {
	local uint64
	ready int64
}

// New returns an empty slice. With alwaysHit, nothing ever misses.
func New(d *device.Device, counters *stats.Counters, alwaysHit bool) *Slice {
	lines := d.LLC.Bytes / cache.LineBytes / d.HBM.Stacks
	return &Slice{
		tags: cache.NewArray(lines/d.LLC.Ways, d.LLC.Ways), hash: cache.NewHash(lines / d.LLC.Ways), dirty: make([]uint64, lines/d.LLC.Ways), ways: d.LLC.Ways,
		interleave: hbm.NewInterleave(d), stack: hbm.NewStack(d), latency: int64(d.LLC.LatencyNS * 1000),
		alwaysHit: alwaysHit, counters: counters,
	}
}

// Serve answers requests in place.
func (s *Slice) Serve(requests []fabric.Request) {
	if len(requests) == 0 {
		return
	}
	s.stack.Forget(s.earliest)
	s.touch(requests)
	for i := range requests {
		r := &requests[i]
		if r.Kind == fabric.Read {
			s.counters[stats.LLCReads]++
		} else {
			s.counters[stats.LLCWrites]++
		}
		r.Level = stats.LLC
		if !s.alwaysHit {
			s.access(r)
		}
		r.Time += s.latency
	}
}

// touch reads the sets of some requests in one short loop, in which the host's cache misses overlap.
func (s *Slice) touch(requests []fabric.Request) {
	var sum uint32
	for i := range requests {
		set, _ := s.hash.Split(s.interleave.Local(requests[i].Line))
		sum += s.tags.Touch(set) + uint32(s.dirty[set])
	}
	s.touched = sum
}

func (s *Slice) access(r *fabric.Request) {
	local, at := s.interleave.Local(r.Line), r.Time
	set, tag := s.hash.Split(local)
	slot, previous := s.tags.Access(set, tag)
	dirty, bit := &s.dirty[set], uint64(1)<<((slot-set*s.ways)&63)
	recent := &s.fills[uint(set)%uint(len(s.fills))]
	if previous != tag {
		s.counters[stats.LLCMisses]++
		if r.Kind != fabric.Write {
			s.counters[stats.HBMReads]++
			r.Level = stats.HBM
			*recent = fill{local, s.stack.Access(local, at, false)}
		}
		if *dirty&bit != 0 {
			s.counters[stats.HBMWrites]++
			if done := s.stack.Access(s.hash.Join(set, previous), at, true); done-at > writeBufferPicos {
				s.lastWrite = max(s.lastWrite, done)
			}
			*dirty &^= bit
		}
	}
	if recent.local == local {
		r.Time = max(at, recent.ready)
	}
	if r.Kind != fabric.Read {
		*dirty |= bit
	}
}

// WritesFrom returns the time before which the slice has no room for further writes.
func (s *Slice) WritesFrom() int64 { return s.lastWrite - writeBufferPicos }

// Forget promises that no request will be earlier than a time.
func (s *Slice) Forget(before int64) { s.earliest = before }

// Restart prepares for a launch, whose time starts at zero. The contents stay.
func (s *Slice) Restart() {
	s.stack.Restart()
	clear(s.fills[:])
	s.lastWrite, s.earliest = 0, 0
}

// Clear empties the slice between launches.
func (s *Slice) Clear() {
	s.tags.Clear()
	clear(s.dirty)
}
