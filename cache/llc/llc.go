// Package llc is the Infinity Cache: a write-back cache on the memory side, one slice for each HBM stack.
package llc

import (
	"math"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/meter"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// writeSlackPicos is how far a stack lets its writes fall behind their burst before it holds the dies back.
// It has to outlast a refresh and two quanta, or the channels would run dry.
const writeSlackPicos = 1_000_000

// The time of the atomic units is booked in buckets of 65 ns.
const atomicBucketShift = 16

// batch is how many requests are prefetched at a time.
const batch = 8

// Slice is the part of the cache in front of one stack. Its times are picoseconds.
type Slice struct {
	// The marks of tags say which ways are dirty, and dirty counts those.
	tags       cache.Array
	dirty      int64
	hash       cache.Hash
	ways       int
	interleave hbm.Interleave
	stack      *hbm.Stack
	latency    int64
	// writeBuffer adds to writeSlackPicos the wait for a burst and the length of one.
	writeBuffer int64
	alwaysHit   bool
	atomics     meter.Bank
	dwordPicos  int32
	// operands counts the dwords of atomics, by channel.
	operands []int64
	// fills remembers recent misses, so that another die's request for the line waits for the same data.
	fills               [2048]fill
	lastWrite, earliest int64
	counters            *stats.Counters
}

type fill struct {
	local uint64
	ready int64
}

// New returns an empty slice. With alwaysHit, nothing ever misses.
func New(d *device.Device, counters *stats.Counters, alwaysHit bool) *Slice {
	lines := d.LLC.Bytes / cache.LineBytes / d.HBM.Stacks
	return &Slice{
		tags: cache.NewArray(lines/d.LLC.Ways, d.LLC.Ways), hash: cache.NewHash(lines / d.LLC.Ways), ways: d.LLC.Ways,
		interleave: hbm.NewInterleave(d), stack: hbm.NewStack(d), latency: int64(d.LLC.LatencyNS * 1000),
		writeBuffer: writeSlackPicos + int64(2000*d.HBM.WriteIntervalNS), alwaysHit: alwaysHit, counters: counters,
		atomics: meter.New(d.HBM.ChannelsPerStack, atomicBucketShift), dwordPicos: int32(math.Ceil(4000 / d.LLC.AtomicGBps)),
		operands: make([]int64, d.HBM.ChannelsPerStack),
	}
}

// Serve answers requests in place.
func (s *Slice) Serve(requests []fabric.Request) {
	if len(requests) == 0 {
		return
	}
	s.stack.Forget(s.earliest)
	s.atomics.Forget(s.earliest)
	for i := range requests {
		if i%batch == 0 {
			s.prefetch(requests, i)
		}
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
		if r.Kind == fabric.Atomic {
			s.update(r)
		}
		r.Time += s.latency
	}
}

// update passes an atomic through its channel's unit, which takes the operands one after another.
func (s *Slice) update(r *fabric.Request) {
	channel, cost := s.stack.Channel(s.interleave.Local(r.Line)), int32(r.Dwords)*s.dwordPicos
	s.operands[channel] += int64(r.Dwords)
	s.counters[stats.AtomicDwords] = max(s.counters[stats.AtomicDwords], s.operands[channel])
	r.Time = s.atomics.Reserve(channel, r.Time, cost) + int64(cost)
}

// prefetch prepares the host for the batch after the one that starts at a request, and at the start for that one too.
func (s *Slice) prefetch(requests []fabric.Request, at int) {
	var sets [2 * batch]int32
	ahead := requests[min(at+min(at, batch), len(requests)):min(at+2*batch, len(requests))]
	for i := range ahead {
		set, _ := s.hash.Split(s.interleave.Local(ahead[i].Line))
		sets[i] = int32(set)
	}
	s.tags.Prefetch(sets[:len(ahead)])
}

func (s *Slice) access(r *fabric.Request) {
	local, at := s.interleave.Local(r.Line), r.Time
	set, missed, victim := s.hold(local, r.Kind != fabric.Read)
	recent := &s.fills[uint(set)%uint(len(s.fills))]
	if missed {
		s.counters[stats.LLCMisses]++
	}
	if missed && r.Kind != fabric.Write {
		s.counters[stats.HBMReads]++
		r.Level = stats.HBM
		*recent = fill{local, s.stack.Access(local, at, false)}
	}
	if victim != 0 {
		s.counters[stats.HBMWrites]++
		if done := s.stack.Access(s.hash.Join(set, victim), at, true); done-at > s.writeBuffer {
			s.lastWrite = max(s.lastWrite, done)
		}
	}
	if recent.local == local {
		r.Time = max(at, recent.ready)
	}
}

// hold brings a line in. If that replaces a dirty line, victim is its tag, and otherwise 0.
func (s *Slice) hold(local uint64, written bool) (set int, missed bool, victim uint32) {
	set, tag := s.hash.Split(local)
	slot, previous := s.tags.Access(set, tag)
	dirty, bit := s.tags.Marks(set), uint64(1)<<((slot-set*s.ways)&63)
	if missed = previous != tag; missed && *dirty&bit != 0 {
		*dirty, victim = *dirty&^bit, previous
		s.dirty--
	}
	if written && *dirty&bit == 0 {
		*dirty |= bit
		s.dirty++
	}
	return set, missed, victim
}

// Dirty returns the number of lines that await writing to HBM.
func (s *Slice) Dirty() int64 { return s.dirty }

// WritesFrom returns the time before which the slice has no room for further writes.
func (s *Slice) WritesFrom() int64 { return s.lastWrite - s.writeBuffer }

// Forget promises that no request will be earlier than a time.
func (s *Slice) Forget(before int64) { s.earliest = before }

// Restart prepares for a launch, whose time starts at zero. The contents stay.
func (s *Slice) Restart() {
	s.stack.Restart()
	s.atomics.Reset()
	clear(s.operands)
	clear(s.fills[:])
	s.lastWrite, s.earliest = 0, 0
}

// Clear empties the slice between launches.
func (s *Slice) Clear() {
	s.tags.Clear()
	s.dirty = 0
}
