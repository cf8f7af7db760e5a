package memop

import "github.com/cdnasim/cdnasim/simd/wave"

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
