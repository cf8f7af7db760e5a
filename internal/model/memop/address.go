package memop

//go:generate go run -C ../../dev/simdgen . -set memop -pkg memop -out ../../model/memop/kernels_amd64.s -stubs ../../model/memop/kernels_amd64.go

import (
	"math"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// spreadGo sets each lane's address to base plus the 32-bit sum of its value and offset.
// It returns the largest of those sums.
func spreadGo(dst *[wave.Lanes]uint64, values *wave.Vec, offset uint32, base uint64) (largest uint32) {
	for lane, value := range values {
		value += offset
		largest = max(largest, value)
		dst[lane] = base + uint64(value)
	}
	return largest
}

// joinGo sets each lane's address from its two halves and an offset.
func joinGo(dst *[wave.Lanes]uint64, low, high *wave.Vec, offset uint64) {
	for lane := range dst {
		dst[lane] = (uint64(high[lane])<<32 | uint64(low[lane])) + offset
	}
}

func breaksGo(addr *[wave.Lanes]uint64, step uint64) uint64 {
	lanes := uint64(1)
	for lane := 1; lane < wave.Lanes; lane++ {
		if addr[lane] != addr[lane-1]+step {
			lanes |= 1 << lane
		}
	}
	return lanes
}

// Breaks returns the lanes whose address is not that of the lane before plus a step. Lane 0 is always one.
func (a *Access) Breaks(step int) uint64 { return breaks(a, uint64(step)) }

// RunStarts returns those of some lanes that do not carry on from another of them, and all other lanes.
func (a *Access) RunStarts(lanes uint64, bytes int) uint64 {
	if lanes&(lanes-1) == 0 {
		return allLanes
	}
	return a.Breaks(bytes) | ^lanes | ^lanes<<1
}

// Span returns the lowest and the highest address among some lanes.
func (a *Access) Span(lanes uint64) (lowest, highest uint64) { return span(&a.Addr, lanes) }

func spanGo(addr *[wave.Lanes]uint64, lanes uint64) (lowest, highest uint64) {
	lowest = math.MaxUint64
	if lanes == allLanes {
		for lane := 0; lane < wave.Lanes; lane += 2 {
			x, y := addr[lane], addr[lane+1]
			lowest, highest = min(lowest, min(x, y)), max(highest, max(x, y))
		}
		return lowest, highest
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		x := addr[first(lanes)]
		lowest, highest = min(lowest, x), max(highest, x)
	}
	return lowest, highest
}

// shiftGo adds an offset to each lane's value.
func shiftGo(dst, values *wave.Vec, offset uint32) {
	for lane, value := range values {
		dst[lane] = value + offset
	}
}
