//go:build !purego

package memop

import (
	"unsafe"

	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

func spread(dst *[wave.Lanes]uint64, values *wave.Vec, offset uint32, base uint64) (largest uint32) {
	if hostcpu.AVX2 {
		return spreadAVX2(dst, values, offset, base)
	}
	return spreadGo(dst, values, offset, base)
}

func join(dst *[wave.Lanes]uint64, low, high *wave.Vec, offset uint64) {
	if hostcpu.AVX2 {
		joinAVX2(dst, low, high, offset)
		return
	}
	joinGo(dst, low, high, offset)
}

func shift(dst, values *wave.Vec, offset uint32) {
	if hostcpu.AVX2 {
		shiftAVX2(dst, values, offset)
		return
	}
	shiftGo(dst, values, offset)
}

func breaks(a *Access, step uint64) uint64 {
	if hostcpu.AVX2 {
		return breaksAVX2(&a.Addr, step)
	}
	return breaksGo(&a.Addr, step)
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
