package cache

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestArrayAgreesWithAPlainLRUList(t *testing.T) {
	const sets = 3
	for _, ways := range []int{1, 2, 3, 8, 16, 17, 32, 48, 63, 64} {
		r, array := rand.New(rand.NewPCG(uint64(ways), 0)), NewArray(sets, ways)
		// Each list runs from the oldest tag to the newest. A dropped tag leaves a 0 in its place.
		var lists [sets][]uint32
		for range 3000 {
			set, tag := r.IntN(sets), 1+r.Uint32N(uint32(2*ways))
			list, want := lists[set], uint32(0)
			at, found := slices.Index(list, tag), array.Find(set, tag)
			require.Equal(t, at >= 0, found >= 0)
			switch {
			case r.IntN(1500) == 0:
				array.Clear()
				lists = [sets][]uint32{}
				continue
			case at >= 0 && r.IntN(10) == 0:
				array.Drop(found)
				list[at] = 0
				continue
			case at >= 0:
				want, list = tag, slices.Delete(list, at, at+1)
			case len(list) == ways:
				want, list = list[0], list[1:]
			}
			lists[set] = append(list, tag)
			slot, previous := array.Access(set, tag)
			if previous != want || slot/ways != set || array.TagIn(set, slot) != tag || at >= 0 && slot != found {
				t.Fatalf("%d ways: tag %d replaced %d in slot %d, want %d", ways, tag, previous, slot, want)
			}
		}
	}
}

func TestVectorCodeChoosesTheSameSlotsAsTheRing(t *testing.T) {
	for _, ways := range []int{16, 64} {
		r, array, ring := rand.New(rand.NewPCG(uint64(ways), 1)), NewArray(2, ways), newRingArray(2, ways)
		if array.vectorised == 0 {
			t.Skip("without vector code, the ring would be compared with itself")
		}
		for range 5000 {
			set, tag := r.IntN(2), 1+r.Uint32N(uint32(2*ways))
			require.Equal(t, ring.Find(set, tag), array.Find(set, tag))
			slot, previous := array.Access(set, tag)
			wantSlot, wantPrevious := ring.Access(set, tag)
			require.True(t, slot == wantSlot && previous == wantPrevious, "%d ways", ways)
			var ages, wantAges [maxWays]uint8
			array.Ages(set, ages[:])
			ring.Ages(set, wantAges[:])
			require.True(t, ages == wantAges && ages[slot%ways] == 0, "%d ways", ways)
			if way := r.IntN(ways); r.IntN(4) == 0 {
				array.Demote(set, set*ways+way)
				ring.Demote(set, set*ways+way)
				some := r.Uint64()>>(64-ways) | 1
				require.Equal(t, set*ways+way, array.Oldest(set, some|1<<way))
				require.Equal(t, ring.Oldest(set, some), array.Oldest(set, some))
			}
		}
	}
}

func TestAccessesTogetherDoWhatTheyDoOneByOne(t *testing.T) {
	for _, ways := range []int{4, 16, 64} {
		r, together, ring := rand.New(rand.NewPCG(uint64(ways), 2)), NewArray(2, ways), newRingArray(2, ways)
		for count := range 4 * MaxLookups {
			lookups := make([]Lookup, count%(MaxLookups+1))
			var want []Lookup
			var hits uint64
			for i := range lookups {
				l := &lookups[i]
				l.Set, l.Tag = r.Uint32N(2), 1+r.Uint32N(uint32(2*ways))
				slot, previous := ring.Access(int(l.Set), l.Tag)
				if want = append(want, Lookup{l.Set, l.Tag, uint32(slot), previous}); previous == l.Tag {
					hits |= 1 << i
				}
			}
			require.Equal(t, hits, together.AccessAll(lookups), "%d ways", ways)
			require.True(t, slices.Equal(want, lookups), "%d ways", ways)
		}
	}
}

func TestDistinctAccessesDoWhatTheyDoOneByOne(t *testing.T) {
	r, together, ring := rand.New(rand.NewPCG(1, 3)), NewArray(2, 64), newRingArray(2, 64)
	for range 1000 {
		var lookups []Lookup
		var hits uint64
		for i, n := range r.Perm(1000)[:r.IntN(12)] {
			l := Lookup{Set: uint32(n % 2), Tag: uint32(1 + n/2)}
			if _, previous := ring.Access(int(l.Set), l.Tag); previous == l.Tag {
				hits |= 1 << i
			}
			lookups = append(lookups, l)
		}
		require.Equal(t, hits, together.AccessDistinct(lookups))
	}
}

func TestJoinUndoesSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for shift := range 25 {
		hash := NewHash(1 << shift)
		for range 200 {
			line := r.Uint64N(1 << (31 + shift))
			set, tag := hash.Split(line)
			require.True(t, set < 1<<shift && tag != 0 && hash.Join(set, tag) == line, "line %d in 2^%d sets", line, shift)
		}
	}
}

func TestHashSpreadsRunsAndStrides(t *testing.T) {
	const sets = 2048
	used := func(stride uint64) int {
		seen := map[int]bool{}
		for i := range uint64(sets) {
			set, _ := NewHash(sets).Split(7*sets + i*stride)
			seen[set] = true
		}
		return len(seen)
	}
	require.Equal(t, sets, used(1))
	for shift := range 16 {
		require.Greater(t, used(2<<shift), sets/4, "stride %d", 2<<shift)
	}
}
