package memop

//go:generate go run -C ../simdgen . -set memop -pkg memop -out ../memop/kernels_amd64.s -stubs ../memop/kernels_amd64.go

import "github.com/cdnasim/cdnasim/internal/wave"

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

// shiftGo adds an offset to each lane's value.
func shiftGo(dst, values *wave.Vec, offset uint32) {
	for lane, value := range values {
		dst[lane] = value + offset
	}
}
