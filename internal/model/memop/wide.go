package memop

import (
	"unsafe"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// The loops below carry nearly all of a kernel's data, so each width has its own.
// A gather returns the lanes that do not fit in memory. A scatter stops at the first
// of them, to keep the order of writes, and returns the lanes that are left.

// window returns the bytes at an offset, or nil if they do not all fit.
func window[T offsets](memory []byte, at T, bytes uint64) []byte {
	start := uint64(uint32(at))
	if start+bytes > uint64(len(memory)) {
		return nil
	}
	return memory[start : start+bytes : start+bytes]
}

// moveLanes copies one value for each lane, from memory or to it, until a lane lies outside. It returns how many it copied.
func moveLanes[V uint8 | uint16 | uint32, T offsets](regs *wave.Vec, memory []byte, at *[wave.Lanes]T, stores bool) (lane int) {
	base, last := unsafe.Pointer(unsafe.SliceData(memory)), len(memory)-int(unsafe.Sizeof(V(0)))
	if stores {
		for ; lane < wave.Lanes && int(uint32(at[lane])) <= last; lane++ {
			*(*V)(unsafe.Add(base, uint32(at[lane]))) = V(regs[lane])
		}
		return lane
	}
	for ; lane < wave.Lanes && int(uint32(at[lane])) <= last; lane++ {
		regs[lane] = uint32(*(*V)(unsafe.Add(base, uint32(at[lane]))))
	}
	return lane
}

// gatherNarrow gathers a dword or less for the first lanes that fit in memory, and returns their number.
func gatherNarrow[T offsets](e element, regs *wave.Vec, memory []byte, at *[wave.Lanes]T) (done int) {
	switch e.bytes {
	case 4:
		return moveLanes[uint32](regs, memory, at, false)
	case 2:
		done = moveLanes[uint16](regs, memory, at, false)
	default:
		done = moveLanes[uint8](regs, memory, at, false)
	}
	if e.signed || e.half {
		for lane, value := range regs[:done] {
			regs[lane] = e.widen(value)
		}
	}
	return done
}

// scatterNarrow scatters a dword or less for the first lanes that fit in memory, and returns their number.
func scatterNarrow[T offsets](e element, regs *wave.Vec, memory []byte, at *[wave.Lanes]T) int {
	switch {
	case e.shift != 0:
		return 0
	case e.bytes == 4:
		return moveLanes[uint32](regs, memory, at, true)
	case e.bytes == 2:
		return moveLanes[uint16](regs, memory, at, true)
	}
	return moveLanes[uint8](regs, memory, at, true)
}

func gather4[T offsets](regs *wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) (outside uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		b := window(memory, at[lane], 4)
		if len(b) < 4 {
			outside |= 1 << lane
			continue
		}
		regs[lane] = le.Uint32(b)
	}
	return outside
}

func scatter4[T offsets](regs *wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) (left uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		b := window(memory, at[lane], 4)
		if len(b) < 4 {
			break
		}
		le.PutUint32(b, regs[lane])
	}
	return lanes
}

func gather8[T offsets](regs *[2]wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) (outside uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		b := window(memory, at[lane], 8)
		if len(b) < 8 {
			outside |= 1 << lane
			continue
		}
		regs[0][lane] = le.Uint32(b)
		regs[1][lane] = le.Uint32(b[4:])
	}
	return outside
}

func scatter8[T offsets](regs *[2]wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) (left uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		b := window(memory, at[lane], 8)
		if len(b) < 8 {
			break
		}
		le.PutUint32(b, regs[0][lane])
		le.PutUint32(b[4:], regs[1][lane])
	}
	return lanes
}

func gather16[T offsets](regs *[4]wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) (outside uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		b := window(memory, at[lane], 16)
		if len(b) < 16 {
			outside |= 1 << lane
			continue
		}
		regs[0][lane] = le.Uint32(b)
		regs[1][lane] = le.Uint32(b[4:])
		regs[2][lane] = le.Uint32(b[8:])
		regs[3][lane] = le.Uint32(b[12:])
	}
	return outside
}

func scatter16[T offsets](regs *[4]wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) (left uint64) {
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := first(lanes)
		b := window(memory, at[lane], 16)
		if len(b) < 16 {
			break
		}
		le.PutUint32(b, regs[0][lane])
		le.PutUint32(b[4:], regs[1][lane])
		le.PutUint32(b[8:], regs[2][lane])
		le.PutUint32(b[12:], regs[3][lane])
	}
	return lanes
}
