package isa

import (
	"math"
	"slices"
)

// Source codes of the inline constants.
const (
	zeroCode     = 128
	minusOneCode = 193
	lastIntCode  = 208
	floatCode    = 240
)

var inlineFloatNames = []string{"0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"}

// inlineFloats returns the bits of the inline floating-point constants as an operand of this kind sees them.
func (k valueKind) inlineFloats() []uint64 {
	switch k {
	case f16, packedF16:
		return inlineF16
	case bf16, packedBF16:
		return inlineBF16
	case u64, i64, f64:
		return inlineF64
	}
	return inlineF32
}

var (
	inlineF16  = []uint64{0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118}
	inlineBF16 = []uint64{0x3f00, 0xbf00, 0x3f80, 0xbf80, 0x4000, 0xc000, 0x4080, 0xc080, 0x3e22}
	inlineF32  = []uint64{0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000, 0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983}
	inlineF64  = []uint64{0x3fe0 << 48, 0xbfe0 << 48, 0x3ff0 << 48, 0xbff0 << 48, 0x4000 << 48, 0xc000 << 48, 0x4010 << 48, 0xc010 << 48, 0x3fc45f306dc9c882}
)

func (k valueKind) isWide() bool { return k == u64 || k == i64 || k == f64 }
func (k valueKind) isHalf() bool { return k == i16 || k == f16 || k == bf16 }

func isInlineInteger(n int64) bool { return n >= -16 && n <= 64 }

// integer returns the bits of a number in an operand of this kind.
func (k valueKind) integer(n int64) uint64 {
	if k.isWide() {
		return uint64(n)
	}
	return uint64(uint32(n))
}

// signed undoes integer.
func (k valueKind) signed(value uint64) int64 {
	switch {
	case k.isWide():
		return int64(value)
	case (k == f16 || k == bf16) && value <= math.MaxUint16:
		return int64(int16(value))
	}
	return int64(int32(value))
}

func (k valueKind) inlineValue(code uint32) (uint64, bool) {
	switch {
	case code >= zeroCode && code < minusOneCode:
		return uint64(code - zeroCode), true
	case code >= minusOneCode && code <= lastIntCode:
		return k.integer(minusOneCode - 1 - int64(code)), true
	case code >= floatCode && int(code-floatCode) < len(inlineFloatNames):
		return k.inlineFloats()[code-floatCode], true
	}
	return 0, false
}

func (k valueKind) inlineCode(value uint64) (uint32, bool) {
	if n := k.signed(value); isInlineInteger(n) {
		if n < 0 {
			return uint32(minusOneCode - 1 - n), true
		}
		return uint32(zeroCode + n), true
	}
	i := slices.Index(k.inlineFloats(), value)
	return uint32(floatCode + i), i >= 0
}

// literalValue widens a literal: it is the high half of a double, and signed only for signed integers.
func (k valueKind) literalValue(literal uint32) uint64 {
	switch k {
	case f64:
		return uint64(literal) << 32
	case i64:
		return uint64(int64(int32(literal)))
	}
	return uint64(literal)
}

func (k valueKind) literal(value uint64) uint32 {
	if k == f64 {
		return uint32(value >> 32)
	}
	return uint32(value)
}

// constantValue returns a constant as its slot sees it. A 32-bit constant in a 64-bit slot
// is an inline integer if it can be, and otherwise a literal.
func (s *slot) constantValue(o Operand) uint64 {
	if !s.kind.isWide() || o.Count != 1 || o.Value > math.MaxUint32 {
		return o.Value
	}
	if n := int64(int32(o.Value)); isInlineInteger(n) && !o.Literal {
		return uint64(n)
	}
	return s.kind.literalValue(uint32(o.Value))
}

// floatBits rounds a number to the format of an operand, and reports whether it is in range.
func (k valueKind) floatBits(x float64) (uint64, bool) {
	switch k {
	case u64, i64, f64:
		return math.Float64bits(x), true
	case f16, packedF16:
		return roundFloat(x, 5, 10)
	case bf16, packedBF16:
		if x == 0.15915494 { // The inline 1/(2π) is truncated, not rounded.
			return inlineBF16[len(inlineBF16)-1], true
		}
		return roundFloat(x, 8, 7)
	}
	if _, ok := roundFloat(x, 5, 10); k == i16 && !ok {
		return 0, false
	}
	return roundFloat(x, 8, 23)
}

// roundFloat rounds to the nearest even value. It refuses overflow, and underflow that loses bits.
func roundFloat(x float64, exponentBits, fractionBits int) (uint64, bool) {
	sign := math.Float64bits(x) >> 63 << (exponentBits + fractionBits)
	if x == 0 {
		return sign, true
	}
	lowest := 2 - 1<<(exponentBits-1)
	_, exponent := math.Frexp(x)
	exponent = max(exponent-1, lowest)
	exact := math.Ldexp(math.Abs(x), fractionBits-exponent)
	rounded := math.RoundToEven(exact)
	bits := uint64(exponent-lowest)<<fractionBits + uint64(rounded)
	underflow := bits < 1<<fractionBits && rounded != exact
	return sign | bits, !underflow && bits < (1<<exponentBits-1)<<fractionBits
}
