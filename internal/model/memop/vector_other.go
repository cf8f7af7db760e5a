//go:build !amd64 || purego

package memop

import "github.com/cdnasim/cdnasim/simd/wave"

func spread(dst *[wave.Lanes]uint64, values *wave.Vec, offset uint32, base uint64) (largest uint32) {
	return spreadGo(dst, values, offset, base)
}

func join(dst *[wave.Lanes]uint64, low, high *wave.Vec, offset uint64) {
	joinGo(dst, low, high, offset)
}

func shift(dst, values *wave.Vec, offset uint32) { shiftGo(dst, values, offset) }

func breaks(a *Access, step uint64) uint64 { return breaksGo(&a.Addr, step) }

func gatherLeading[T offsets](int, []wave.Vec, []byte, *[wave.Lanes]T) int { return 0 }

func scatterLeading[T offsets](int, []wave.Vec, []byte, *[wave.Lanes]T) int { return 0 }
