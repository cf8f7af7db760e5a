package alu

import (
	"math"
	"strconv"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

// element is the type of a vector operand in one lane: count values of some bits each.
type element struct {
	kind        kind
	bits, count uint
}

type kind byte

const (
	unsigned kind = 'u'
	signed   kind = 'i'
	floating kind = 'f'
)

var (
	u8  = element{unsigned, 8, 1}
	i8  = element{signed, 8, 1}
	u16 = element{unsigned, 16, 1}
	i16 = element{signed, 16, 1}
	u24 = element{unsigned, 24, 1}
	i24 = element{signed, 24, 1}
	u32 = element{unsigned, 32, 1}
	i32 = element{signed, 32, 1}
	u64 = element{unsigned, 64, 1}
	i64 = element{signed, 64, 1}
	f16 = element{floating, 16, 1}
	f32 = element{floating, 32, 1}
	f64 = element{floating, 64, 1}
)

func (t element) String() string { return string(t.kind) + strconv.Itoa(int(t.bits)) }

func (t element) times(count uint) element { return element{t.kind, t.bits, count} }
func (t element) size() uint               { return t.bits * t.count }
func (t element) dwords() int              { return int(t.size()+31) / 32 }
func (t element) mask() uint64             { return 1<<t.bits - 1 }

// extend returns the integer in the low bits of x.
func (t element) extend(x uint64) int64 {
	unused := (64 - t.bits) & 63
	if t.kind == signed {
		return int64(x<<unused) >> unused
	}
	return int64(x << unused >> unused)
}

// limits returns the range of an integer type of at most 32 bits.
func (t element) limits() (lo, hi int64) {
	if t.kind == signed {
		return -1 << (t.bits - 1), 1<<(t.bits-1) - 1
	}
	return 0, 1<<t.bits - 1
}

func (t element) saturate(x int64) uint64 {
	lo, hi := t.limits()
	return uint64(min(max(x, lo), hi)) & t.mask()
}

// fraction returns the number of fraction bits of a float type, and bias its exponent bias.
func (t element) fraction() int { return [...]int{10, 23, 52}[t.bits/32] }
func (t element) bias() int     { return [...]int{15, 127, 1023}[t.bits/32] }

func (t element) smallestNormal() float64 {
	return [...]float64{0x1p-14, 0x1p-126, 0x1p-1022}[t.bits/32]
}

// decode returns the value of a float or of an integer of at most 32 bits, exactly.
func (t element) decode(x uint64) float64 {
	switch {
	case t.kind != floating:
		return float64(t.extend(x))
	case t.bits == 32:
		return widen(math.Float32frombits(uint32(x)))
	case t.bits == 16:
		return widen(minifloat.FromF16(uint16(x)))
	}
	return math.Float64frombits(x)
}

// encode rounds x as mode says. To an integer it truncates and saturates, and NaN gives 0.
func (t element) encode(x float64, mode uint32) uint64 {
	switch {
	case t.kind != floating:
		return t.saturate(toInteger(x))
	case t.bits == 32:
		return uint64(narrow(x, t.rounding(mode)))
	case t.bits == 16:
		return uint64(minifloat.F16.Round(x, t.rounding(mode), mode&modeSaturate != 0))
	}
	return math.Float64bits(x)
}

// toInteger limits x first, because hosts disagree on conversions that overflow.
func toInteger(x float64) int64 {
	switch {
	case x >= 0x1p40:
		return 1 << 40
	case x <= -0x1p40:
		return -1 << 40
	case math.IsNaN(x):
		return 0
	}
	return int64(x)
}
