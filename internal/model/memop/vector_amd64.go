//go:build !purego

package memop

import (
	"math"
	"unsafe"

	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

func spread(dst *[wave.Lanes]uint64, values *wave.Vec, offset uint32, base uint64) (largest uint32) {
	if hostcpu.AVX512 {
		return spreadAVX512(dst, values, offset, base)
	} else if hostcpu.AVX2 {
		return spreadAVX2(dst, values, offset, base)
	}
	return spreadGo(dst, values, offset, base)
}

func join(dst *[wave.Lanes]uint64, low, high *wave.Vec, offset uint64) {
	switch {
	case hostcpu.AVX512:
		joinAVX512(dst, low, high, offset)
	case hostcpu.AVX2:
		joinAVX2(dst, low, high, offset)
	default:
		joinGo(dst, low, high, offset)
	}
}

func shift(dst, values *wave.Vec, offset uint32) {
	if hostcpu.AVX2 {
		shiftAVX2(dst, values, offset)
		return
	}
	shiftGo(dst, values, offset)
}

func breaks(a *Access, step uint64) uint64 {
	if hostcpu.AVX512 {
		return breaksAVX512(&a.Addr, step)
	} else if hostcpu.AVX2 {
		return breaksAVX2(&a.Addr, step)
	}
	return breaksGo(&a.Addr, step)
}

func span(addr *[wave.Lanes]uint64, lanes uint64) (lowest, highest uint64) {
	if hostcpu.AVX512 {
		return spanAVX512(addr, lanes)
	}
	return spanGo(addr, lanes)
}

func pullLanes(dst, src *wave.Vec, addr *[wave.Lanes]uint64, exec uint64) {
	if hostcpu.AVX512 {
		pullLanesAVX512(dst, src, addr, exec)
	} else {
		pullLanesGo(dst, src, addr, exec)
	}
}

func transposeShorts(out, in *[2]wave.Vec) {
	if hostcpu.AVX512 {
		transposeShortsAVX512(out, in)
	} else {
		transposeShortsGo(out, in)
	}
}

// hasRows reports whether the kernels that move rows of lanes can work on some memory. They read whole dwords, up to 256 bytes at once.
func hasRows(memory []byte) bool {
	return hostcpu.AVX512 && len(memory) >= wave.Lanes*4 && len(memory)%4 == 0
}

// gatherRows gathers, at their offsets plus another, those lanes that vector code takes well. It returns the others.
func gatherRows[T offsets](e element, regs []wave.Vec, memory []byte, at *[wave.Lanes]T, offset uint32, lanes uint64) (left uint64) {
	if !hasRows(memory) {
		return lanes
	}
	d, from, size := &regs[:e.registers()][0], &memory[0], uint32(len(memory))
	start, step := (*uint32)(unsafe.Pointer(at)), int(unsafe.Sizeof(at[0]))
	switch e.bytes {
	case 4:
		return gatherRows4AVX512(d, from, start, step, lanes, offset, size, 0, 0)
	case 8:
		return gatherRows8AVX512(d, from, start, step, lanes, offset, size, 0, 0)
	case 12:
		return gatherRows12AVX512(d, from, start, step, lanes, offset, size, 0, 0)
	case widest:
		return gatherRows16AVX512(d, from, start, step, lanes, offset, size, 0, 0)
	}
	// The kernels extend the sign, keep some bits and shift those up.
	kept, up := e.widen(math.MaxUint32)>>(e.shift&31), uint32(e.shift)
	switch e.bytes {
	case 1:
		return gatherRows1AVX512(d, from, start, step, lanes, offset, size, kept, up)
	case 2:
		return gatherRows2AVX512(d, from, start, step, lanes, offset, size, kept, up)
	}
	return lanes
}

// scatterRows is gatherRows for a store. The lanes that it returns come after all that it has stored.
func scatterRows[T offsets](e element, regs []wave.Vec, memory []byte, at *[wave.Lanes]T, offset uint32, lanes uint64) (left uint64) {
	if !hostcpu.AVX512 || len(memory) < widest {
		return lanes
	}
	src, to, size := &regs[:e.registers()][0], &memory[0], uint32(len(memory))
	start, step := (*uint32)(unsafe.Pointer(at)), int(unsafe.Sizeof(at[0]))
	switch e.bytes {
	case 1:
		return scatterRows1AVX512(src, to, start, step, lanes, offset, size, uint32(e.shift))
	case 2:
		return scatterRows2AVX512(src, to, start, step, lanes, offset, size, uint32(e.shift))
	case 4:
		return scatterRows4AVX512(src, to, start, step, lanes, offset, size, 0)
	case 8:
		return scatterRows8AVX512(src, to, start, step, lanes, offset, size, 0)
	case 12:
		return scatterRows12AVX512(src, to, start, step, lanes, offset, size, 0)
	case widest:
		return scatterRows16AVX512(src, to, start, step, lanes, offset, size, 0)
	}
	return lanes
}

// survey needs AVX-512, as a Direct does.
func survey(low, high *wave.Vec, lanes uint64, step, upper uint32) (lowest, highest uint32, breaks, others uint64) {
	return surveyAVX512(low, high, lanes, step, upper)
}

// mover is a vector kernel that moves lanes until one lies past the offset last, and returns how many it moved.
type mover = func(regs *wave.Vec, memory *byte, at *uint32, step int, last uint32) int

// gatherLeading gathers as many of the first lanes as vector code can, and returns their number.
func gatherLeading[T offsets](bytes int, regs []wave.Vec, memory []byte, at *[wave.Lanes]T) int {
	return moveLeading(gather8AVX2, gather16AVX2, bytes, regs, memory, at)
}

// scatterLeading scatters as many of the first lanes as vector code can, and returns their number.
func scatterLeading[T offsets](bytes int, regs []wave.Vec, memory []byte, at *[wave.Lanes]T) int {
	return moveLeading(scatter8AVX2, scatter16AVX2, bytes, regs, memory, at)
}

func moveLeading[T offsets](move8, move16 mover, bytes int, regs []wave.Vec, memory []byte, at *[wave.Lanes]T) int {
	if !hostcpu.AVX2 || len(memory) < widest {
		return 0
	}
	start, step, last := (*uint32)(unsafe.Pointer(at)), int(unsafe.Sizeof(at[0])), uint32(len(memory)-widest)
	switch bytes {
	case 8:
		return move8(&regs[:2][0], &memory[0], start, step, last)
	case widest:
		return move16(&regs[:4][0], &memory[0], start, step, last)
	}
	return 0
}
