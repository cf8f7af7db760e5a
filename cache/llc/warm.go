package llc

import (
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Warm changes the contents as serving the requests would, but takes no time. It adds the writes, the misses
// and their traffic to counters of the caller's.
func (s *Slice) Warm(requests []fabric.Request, counters *stats.Counters) {
	for i := 0; i < len(requests) && !s.alwaysHit; i++ {
		if i%batch == 0 {
			s.prefetch(requests, i)
		}
		kind := requests[i].Kind
		_, missed, victim := s.hold(s.interleave.Local(requests[i].Line), kind != fabric.Read)
		if kind != fabric.Read {
			counters[stats.LLCWrites]++
		}
		if missed {
			counters[stats.LLCMisses]++
		}
		if missed && kind != fabric.Write {
			counters[stats.HBMReads]++
		}
		if victim != 0 {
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
