package address

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// rowLanes is the most lanes that the address unit takes together.
const rowLanes = 16

// unmerged counts the requests of a store beyond one for each 64 bytes that it touches. The address unit takes dwords
// and less a row of lanes at a time, and only lanes of one row share a request.
func unmerged(a *memop.Access) int32 {
	var blocks [wave.Lanes]uint64
	n := 0
	for row := 0; row < wave.Lanes; row += rowLanes {
		first := n
		for lanes := a.Global & ((1<<rowLanes - 1) << row); lanes != 0; lanes &= lanes - 1 {
			block := a.Addr[bits.TrailingZeros64(lanes)&63] / (cache.LineBytes / 2)
			if n == first || block != blocks[n-1] && !slices.Contains(blocks[first:n], block) {
				blocks[n] = block
				n++
			}
		}
	}
	slices.Sort(blocks[:n])
	return int32(n - len(slices.Compact(blocks[:n])))
}
