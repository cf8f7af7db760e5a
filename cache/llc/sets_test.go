package llc

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/cache"
)

func TestSetsReplaceWhatATagArrayDoes(t *testing.T) {
	for _, ways := range []int{1, 3, vectorWays, 64} {
		r, array, written := rand.New(rand.NewPCG(uint64(ways), 0)), cache.NewArray(2, ways), map[[2]uint32]bool{}
		chosen, portable := sets{make([]entry, 2*ways), ways}, sets{make([]entry, 2*ways), ways}
		for range 300 {
			lookups, want := make([]lookup, r.IntN(20)), []entry{}
			for i := range lookups {
				set, tag, writes := r.Uint32N(2), 1<<31|r.Uint32N(uint32(2*ways)), r.IntN(4) == 0
				lookups[i] = lookup{set: set, line: entryOf(tag), keeps: !writes && r.IntN(5) == 0}
				previous := tag
				if !lookups[i].keeps {
					_, previous = array.Access(int(set), tag)
				} else if array.Find(int(set), tag) < 0 {
					ages := make([]uint8, ways)
					array.Ages(int(set), ages)
					previous = array.TagIn(int(set), int(set)*ways+slices.Index(ages, uint8(ways-1)))
				}
				if want = append(want, 0); previous != 0 {
					want[i] = entryOf(previous)
					require.Equal(t, previous, want[i].tag())
				}
				if written[[2]uint32{set, previous}] {
					want[i] |= dirty
				}
				if !lookups[i].keeps && previous != tag {
					delete(written, [2]uint32{set, previous})
				}
				if writes {
					lookups[i].line, written[[2]uint32{set, tag}] = lookups[i].line|dirty, true
				}
			}
			again := slices.Clone(lookups)
			chosen.access(lookups)
			portable.accessPortable(again)
			require.Equal(t, again, lookups)
			require.True(t, slices.EqualFunc(want, lookups, func(e entry, l lookup) bool { return e == l.previous }), "%d ways", ways)
		}
	}
}
