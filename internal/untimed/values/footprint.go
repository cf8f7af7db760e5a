package values

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/untimed"
)

// footprintKeys is the size of a Footprint's sample.
const footprintKeys = 256

// Footprint is a sample of the data that a launch accessed: the smallest hashes of its addresses.
// Any two launches choose alike, so their samples overlap about as much as their data does.
type Footprint struct {
	keys []uint32
	// bound, if it is not 0, is a key that is known to be too large for the sample.
	bound uint32
	// buffers holds the starts of those that were accessed, in order.
	buffers []uint64
}

func (f *Footprint) add(touches []untimed.Touch) {
	for _, t := range touches {
		if f.bound == 0 || t.Key < f.bound {
			if f.keys = append(f.keys, t.Key); len(f.keys) == 4*footprintKeys {
				f.trim()
			}
		}
	}
}

func (f *Footprint) trim() {
	slices.Sort(f.keys)
	if f.keys = slices.Compact(f.keys); len(f.keys) > footprintKeys {
		f.keys, f.bound = f.keys[:footprintKeys], f.keys[footprintKeys]
	}
}

// Like reports whether two launches accessed nearly the same data.
// Each has its arguments at a new address, so a key or two always differ.
func (f *Footprint) Like(other *Footprint) bool {
	const leastShare, slack, fewKeys = 0.9, 2, 32
	if f == other {
		return true
	}
	// A small launch has too few keys to tell its data from another's.
	if len(f.keys) < fewKeys && !slices.Equal(f.buffers, other.buffers) {
		return false
	}
	common := 0
	for _, key := range f.keys {
		if _, found := slices.BinarySearch(other.keys, key); found {
			common++
		}
	}
	return float64(common+slack) >= leastShare*float64(max(len(f.keys), len(other.keys)))
}
