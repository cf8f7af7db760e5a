package memop

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

// channelBits gives the channel widths of each data format, lowest bits first.
var channelBits = [16][4]uint8{
	1: {8}, 2: {16}, 3: {8, 8}, 4: {32}, 5: {16, 16},
	6: {11, 11, 10}, 7: {10, 11, 11}, 8: {2, 10, 10, 10}, 9: {10, 10, 10, 2},
	10: {8, 8, 8, 8}, 11: {32, 32}, 12: {16, 16, 16, 16}, 13: {32, 32, 32}, 14: {32, 32, 32, 32},
}

// A selector gives a register zero, one, or a channel counted from selectFirst.
const (
	selectOne   = 1
	selectFirst = 4
)

// texel is the layout of one formatted element.
type texel struct {
	bits      [4]uint8
	number    numberFormat
	selectors [4]uint8
}

// position returns the bit at which a channel starts.
func (t texel) position(channel int) (bit int) {
	for _, bits := range t.bits[:channel] {
		bit += int(bits)
	}
	return bit
}

// field finds the channel that a register selects. No channel crosses a dword.
func (t texel) field(register int) (at, shift, bits int) {
	channel := int(t.selectors[register]) - selectFirst
	if channel < 0 {
		return 0, 0, 0
	}
	position := t.position(channel)
	return position / 32 * 4, position % 32, int(t.bits[channel])
}

// read converts the channel that a register selects.
func (t texel) read(data []byte, register int) uint32 {
	at, shift, bits := t.field(register)
	switch {
	case t.selectors[register] == selectOne && t.number.integer():
		return 1
	case t.selectors[register] == selectOne:
		return math.Float32bits(1)
	case bits == 0:
		return 0
	}
	code := peek(data, uint32(at), min(len(data), 4)) >> shift & (1<<bits - 1)
	return t.number.decode(code, bits)
}

// write converts a register into the channel that it selects.
func (t texel) write(data []byte, register int, value uint32) {
	if at, shift, bits := t.field(register); bits > 0 {
		size := min(len(data), 4)
		code := t.number.encode(value, bits) & (1<<bits - 1)
		poke(data, uint32(at), size, peek(data, uint32(at), size)|code<<shift)
	}
}

// numberFormat says what a channel's bits mean.
type numberFormat uint8

const (
	unorm numberFormat = iota
	snorm
	uscaled
	sscaled
	unsigned
	signed
	_
	float
)

func (n numberFormat) integer() bool { return n == unsigned || n == signed }

// limits returns the range of a channel's integer, and the value of it that stands for 1.
func (n numberFormat) limits(bits int) (low, high, one float64) {
	high, one = float64(uint64(1)<<bits-1), 1
	if n == snorm || n == sscaled || n == signed {
		high = math.Floor(high / 2)
		low = -high - 1
	}
	if n == unorm || n == snorm {
		low, one = max(low, -high), high
	}
	return low, high, one
}

// halfShift aligns the unsigned 10- and 11-bit floats with a half, whose exponent they share.
func halfShift(bits int) int { return max(0, 15-bits) }

func (n numberFormat) decode(code uint32, bits int) uint32 {
	if n > signed {
		if bits == 32 {
			return code
		}
		return math.Float32bits(minifloat.FromF16(uint16(code << halfShift(bits))))
	}
	low, _, one := n.limits(bits)
	value := int64(code)
	if low < 0 {
		value = value << (64 - bits) >> (64 - bits)
	}
	if n.integer() {
		return uint32(value)
	}
	return math.Float32bits(float32(max(float64(value), low) / one))
}

func (n numberFormat) encode(value uint32, bits int) uint32 {
	x := float64(math.Float32frombits(value))
	switch {
	case bits == 32 && n >= unsigned:
		return value
	case n > signed && bits < 16 && x < 0:
		return 0
	case n > signed:
		return uint32(minifloat.ToF16(math.Float32frombits(value))) >> halfShift(bits)
	case n == unsigned:
		x = float64(value)
	case n == signed:
		x = float64(int32(value))
	case math.IsNaN(x):
		return 0
	}
	low, high, one := n.limits(bits)
	return uint32(int64(min(max(math.RoundToEven(x*one), low), high)))
}

// narrow and widen convert between a channel's 32-bit value and that of the d16 forms.
func (n numberFormat) narrow(value uint32) uint32 {
	if n.integer() {
		return value & 0xffff
	}
	return uint32(minifloat.ToF16(math.Float32frombits(value)))
}

func (n numberFormat) widen(value uint16) uint32 {
	switch n {
	case unsigned:
		return uint32(value)
	case signed:
		return uint32(int16(value))
	}
	return math.Float32bits(minifloat.FromF16(value))
}
