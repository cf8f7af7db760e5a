package memop

//go:generate go run -C ../../dev/simdgen . -set memop -pkg memop -out ../../model/memop/kernels_amd64.s -stubs ../../model/memop/kernels_amd64.go

import "github.com/cdnasim/cdnasim/simd/wave"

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

// shiftGo adds an offset to each lane's value.
func shiftGo(dst, values *wave.Vec, offset uint32) {
	for lane, value := range values {
		dst[lane] = value + offset
	}
}
