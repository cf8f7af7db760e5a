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

func span(addr *[wave.Lanes]uint64, lanes uint64) (lowest, highest uint64) {
	return spanGo(addr, lanes)
}

func pullLanes(dst, src *wave.Vec, addr *[wave.Lanes]uint64, exec uint64) {
	pullLanesGo(dst, src, addr, exec)
}

func transposeShorts(out, in *[2]wave.Vec) { transposeShortsGo(out, in) }

func gatherRows[T offsets](_ element, _ []wave.Vec, _ []byte, _ *[wave.Lanes]T, _ uint32, lanes uint64) uint64 {
	return lanes
}

func scatterRows[T offsets](_ element, _ []wave.Vec, _ []byte, _ *[wave.Lanes]T, _ uint32, lanes uint64) uint64 {
	return lanes
}

// survey is never called, since this host has no Direct.
func survey(_, _ *wave.Vec, lanes uint64, _, _ uint32) (lowest, highest uint32, breaks, others uint64) {
	return 0, 0, 0, lanes
}
