package llc

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/fabric"
	"github.com/cdnasim/cdnasim/internal/stats"
)

// Warm changes the contents as serving the requests would, but takes no time. It adds the misses and
// their traffic to counters of the caller's.
func (s *Slice) Warm(requests []fabric.Request, counters *stats.Counters) {
	for i := 0; i < len(requests) && !s.alwaysHit; i++ {
		if i%batch == 0 {
			s.prefetch(requests, i)
		}
		kind := requests[i].Kind
		missed, evicted := s.hold(s.interleave.Local(requests[i].Line), kind != fabric.Read)
		if missed {
			counters[stats.LLCMisses]++
		}
		if missed && kind != fabric.Write {
			counters[stats.HBMReads]++
		}
		if evicted {
			counters[stats.HBMWrites]++
		}
	}
}

// Age brings in lines that nobody will ask for, a share of them dirty. They are numbered from first.
func (s *Slice) Age(first, lines uint64, dirtyShare float64) {
	// No line of device memory or scratch has so high a number.
	const unused, golden = 1 << 35, 0x9e3779b97f4a7c15
	for line := first; line < first+lines && !s.alwaysHit; line++ {
		s.hold(unused+line, float64(line*golden>>32) < dirtyShare*(1<<32))
	}
}

// Dirty returns the number of lines that await writing to HBM.
func (s *Slice) Dirty() (lines int64) {
	for set := range s.tags.Sets() {
		lines += int64(bits.OnesCount64(*s.tags.Marks(set)))
	}
	return lines
}

// hold brings a line in, and reports whether it missed and whether it replaced a dirty one.
func (s *Slice) hold(local uint64, written bool) (missed, evicted bool) {
	set, tag := s.hash.Split(local)
	slot, previous := s.tags.Access(set, tag)
	dirty, bit := s.tags.Marks(set), uint64(1)<<((slot-set*s.ways)&63)
	missed, evicted = previous != tag, previous != tag && *dirty&bit != 0
	if written {
		*dirty |= bit
	} else if missed {
		*dirty &^= bit
	}
	return missed, evicted
}
