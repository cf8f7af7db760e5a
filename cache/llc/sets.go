package llc

import "github.com/cdnasim/cdnasim/internal/base/hostcpu"

// entry is a line of a set: its tag, plus one so that 0 is an empty way, above a bit that says whether it is dirty.
type entry uint32

const dirty entry = 1

func entryOf(tag uint32) entry { return entry(tag+1) << 1 }

// tag restores the top bit, which every tag has.
func (e entry) tag() uint32 { return uint32(e>>1) - 1 | 1<<31 }

func (e entry) sameLine(other entry) bool { return e^other <= dirty }

// lookup is one access to a set. The line becomes the newest unless keeps is set, and stays dirty if it was.
type lookup struct {
	set  uint32
	line entry
	// previous is the result: the line as the set had it, or else the set's oldest.
	previous entry
	keeps    bool
}

// sets holds the lines of each set from the newest to the oldest. Nothing refers to a line by its way, so no
// more is needed, and a set of 16 ways takes one line of the host's cache.
type sets struct {
	entries []entry
	ways    int
}

// vectorWays is the number of ways that vector code takes.
const vectorWays = 16

func (s *sets) access(lookups []lookup) {
	if hostcpu.AVX2 && s.ways == vectorWays {
		accessVector(s.entries, lookups)
	} else {
		s.accessPortable(lookups)
	}
}

func (s *sets) accessPortable(lookups []lookup) {
	for i := range lookups {
		l := &lookups[i]
		set, way := s.entries[int(l.set)*s.ways:][:s.ways], 0
		for way < len(set)-1 && !set[way].sameLine(l.line) {
			way++
		}
		if l.previous = set[way]; l.keeps {
			continue
		}
		copy(set[1:], set[:way])
		if set[0] = l.line; l.previous.sameLine(l.line) {
			set[0] |= l.previous
		}
	}
}
