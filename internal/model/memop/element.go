package memop

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/cdnasim/cdnasim/simd/wave"
)

const allLanes = ^uint64(0)

var le = binary.LittleEndian

// element is what one lane moves between its registers and memory.
type element struct {
	bytes  int
	signed bool
	// half marks the d16 forms, which use the 16 bits of the register from shift on. With ECC, which
	// these GPUs always have on, such a load clears the other half.
	half  bool
	shift uint
}

var elements = map[string]element{
	"ubyte": {bytes: 1}, "sbyte": {bytes: 1, signed: true}, "byte": {bytes: 1},
	"ushort": {bytes: 2}, "sshort": {bytes: 2, signed: true}, "short": {bytes: 2},
	"dword": {bytes: 4}, "dwordx2": {bytes: 8}, "dwordx3": {bytes: 12}, "dwordx4": {bytes: 16},
	"u8": {bytes: 1}, "i8": {bytes: 1, signed: true}, "b8": {bytes: 1},
	"u16": {bytes: 2}, "i16": {bytes: 2, signed: true}, "b16": {bytes: 2},
	"b32": {bytes: 4}, "b64": {bytes: 8}, "b96": {bytes: 12}, "b128": {bytes: 16},
}

// element reads the end of a mnemonic, such as "sbyte_d16_hi" or "b128".
func (c *compiler) element(name string) element {
	name, high := strings.CutSuffix(name, "_hi")
	name, half := strings.CutSuffix(name, "_d16")
	e, ok := elements[name]
	if !ok {
		c.fail(errUnknown)
	}
	e.half = half
	if high {
		e.shift = 16
	}
	return e
}

func (e element) registers() int { return (e.bytes + 3) / 4 }

// widen turns a byte or a short from memory into a register's value.
func (e element) widen(value uint32) uint32 {
	unused := uint(32-8*e.bytes) & 31
	value <<= unused
	if e.signed {
		value = uint32(int32(value) >> unused)
	} else {
		value >>= unused
	}
	if e.half {
		value = value & 0xffff << (e.shift & 31)
	}
	return value
}

// first returns the lowest lane of a mask that is not empty.
func first(lanes uint64) int { return bits.TrailingZeros64(lanes) & 63 }

// offsets are positions in host memory, one for each lane. Only the low 32 bits of each count.
type offsets interface {
	uint32 | uint64
}

// gather fills the lanes' registers from memory. Dwords outside it read as zero.
func gather[T offsets](e element, regs []wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) {
	if lanes = gatherRows(e, regs, memory, at, 0, lanes); lanes != 0 {
		gatherLanes(e, regs, memory, at, lanes)
	}
}

func gatherLanes[T offsets](e element, regs []wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) {
	if lanes == allLanes {
		if e.bytes <= 4 {
			lanes <<= gatherNarrow(e, &regs[0], memory, at)
		} else {
			lanes <<= gatherLeading(e.bytes, regs, memory, at)
		}
		if lanes == 0 {
			return
		}
	}
	var outside uint64
	switch e.bytes {
	case 16:
		outside = gather16((*[4]wave.Vec)(regs), memory, at, lanes)
	case 8:
		outside = gather8((*[2]wave.Vec)(regs), memory, at, lanes)
	case 4:
		outside = gather4(&regs[0], memory, at, lanes)
	default:
		outside = lanes
	}
	for ; outside != 0; outside &= outside - 1 {
		lane := first(outside)
		for r := range e.registers() {
			regs[r][lane] = e.widen(peek(memory, uint32(at[lane])+uint32(4*r), min(e.bytes, 4)))
		}
	}
}

// scatter writes the lanes' registers to memory in lane order. Dwords outside it are dropped.
func scatter[T offsets](e element, regs []wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) {
	if lanes = scatterRows(e, regs, memory, at, 0, lanes); lanes != 0 {
		scatterLanes(e, regs, memory, at, lanes)
	}
}

func scatterLanes[T offsets](e element, regs []wave.Vec, memory []byte, at *[wave.Lanes]T, lanes uint64) {
	if lanes == allLanes && e.bytes <= 4 {
		lanes <<= scatterNarrow(e, &regs[0], memory, at)
	} else if lanes == allLanes {
		lanes <<= scatterLeading(e.bytes, regs, memory, at)
	}
	for lanes != 0 {
		switch e.bytes {
		case 16:
			lanes = scatter16((*[4]wave.Vec)(regs), memory, at, lanes)
		case 8:
			lanes = scatter8((*[2]wave.Vec)(regs), memory, at, lanes)
		case 4:
			lanes = scatter4(&regs[0], memory, at, lanes)
		}
		if lanes == 0 {
			return
		}
		lane := first(lanes)
		for r := range e.registers() {
			poke(memory, uint32(at[lane])+uint32(4*r), min(e.bytes, 4), regs[r][lane]>>(e.shift&31))
		}
		lanes &= lanes - 1
	}
}

// peek reads 1, 2 or 4 bytes, or gives zero if they lie outside memory.
func peek(memory []byte, at uint32, bytes int) uint32 {
	switch {
	case uint64(at)+uint64(bytes) > uint64(len(memory)):
		return 0
	case bytes == 4:
		return le.Uint32(memory[at:])
	case bytes == 2:
		return uint32(le.Uint16(memory[at:]))
	}
	return uint32(memory[at])
}

// poke writes 1, 2 or 4 bytes unless they lie outside memory.
func poke(memory []byte, at uint32, bytes int, value uint32) {
	switch {
	case uint64(at)+uint64(bytes) > uint64(len(memory)):
	case bytes == 4:
		le.PutUint32(memory[at:], value)
	case bytes == 2:
		le.PutUint16(memory[at:], uint16(value))
	default:
		memory[at] = byte(value)
	}
}
