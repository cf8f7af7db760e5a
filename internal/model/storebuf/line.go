package storebuf

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
)

// mask has a bit for each byte of a line.
type mask [2]uint64

func maskOf(from, count int) mask {
	below := func(n int) mask {
		if n >= 64 {
			return mask{^uint64(0), 1<<uint(n-64) - 1}
		}
		return mask{1<<uint(n) - 1, 0}
	}
	low, high := below(from), below(from+count)
	return mask{low[0] ^ high[0], low[1] ^ high[1]}
}

func (m mask) or(other mask) mask { return mask{m[0] | other[0], m[1] | other[1]} }

func (m mask) and(other mask) mask { return mask{m[0] & other[0], m[1] & other[1]} }

// runs yields the start and end of each run of bytes.
func (m mask) runs(yield func(from, to int) bool) {
	if m[0]&m[1] == ^uint64(0) {
		yield(0, cache.LineBytes)
		return
	}
	for half, word := range m {
		for word != 0 {
			from := bits.TrailingZeros64(word)
			to := from + bits.TrailingZeros64(^(word >> from))
			if word &= ^uint64(0) << to; !yield(64*half+from, 64*half+to) {
				return
			}
		}
	}
}

// line holds what a die has written to one line.
type line struct {
	number, addr uint64
	next         *line
	// own marks the bytes that memory does not have yet. Those that are not dirty are in the log.
	own, dirty mask
	data       [cache.LineBytes]byte
}
