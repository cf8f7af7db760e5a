// Package minifloat converts between Go's floats and the 4- to 16-bit formats of CDNA GPUs.
// All rounding is done on integers, so results are the same on every host.
package minifloat

import "math"

// Format is a binary floating-point format with a sign bit and subnormals.
type Format struct {
	name           string
	exponent, frac uint
	bias           int
	specials       specials
	// largest is the code of the largest finite value.
	largest uint32
	values  []float32
}

// specials says which codes a format spends on infinities and NaNs.
type specials uint8

const (
	ieee         specials = iota // the top exponent holds both
	topIsNaN                     // only the all-ones magnitude is NaN
	negZeroIsNaN                 // FNUZ
	allFinite
)

// The formats. FP8 and BF8 are the OCP formats of gfx950, and the FNUZ ones are those of gfx942.
var (
	F16     = newFormat("f16", 5, 10, 15, ieee)
	BF16    = newFormat("bf16", 8, 7, 127, ieee)
	FP8     = newFormat("fp8", 4, 3, 7, topIsNaN)
	BF8     = newFormat("bf8", 5, 2, 15, ieee)
	FP8FNUZ = newFormat("fp8 fnuz", 4, 3, 8, negZeroIsNaN)
	BF8FNUZ = newFormat("bf8 fnuz", 5, 2, 16, negZeroIsNaN)
	FP6     = newFormat("fp6", 2, 3, 1, allFinite)
	BF6     = newFormat("bf6", 3, 2, 3, allFinite)
	FP4     = newFormat("fp4", 2, 1, 1, allFinite)
)

func newFormat(name string, exponent, frac uint, bias int, kind specials) *Format {
	f := &Format{name: name, exponent: exponent, frac: frac, bias: bias, specials: kind}
	f.largest = f.sign() - 1
	switch kind {
	case ieee:
		f.largest -= 1 << frac
	case topIsNaN:
		f.largest--
	}
	if f.Bits() <= 8 {
		f.values = make([]float32, 1<<f.Bits())
		for code := range f.values {
			f.values[code] = f.decode(uint32(code))
		}
	}
	return f
}

func (f *Format) String() string { return f.name }

// Bits returns the width of a code.
func (f *Format) Bits() int { return int(1 + f.exponent + f.frac) }

// Max returns the largest finite value.
func (f *Format) Max() float32 { return f.Decode(f.largest) }

// Values returns the value of every code of a format of at most 8 bits. Callers must not change it.
func (f *Format) Values() []float32 { return f.values }

func (f *Format) sign() uint32 { return 1 << (f.exponent + f.frac) }

// Decode returns the value of the code in the low bits, exactly. Higher bits are ignored.
func (f *Format) Decode(code uint32) float32 {
	switch {
	case f.values != nil:
		return f.values[code&uint32(len(f.values)-1)]
	case f.exponent == 8:
		return FromBF16(uint16(code))
	}
	return FromF16(uint16(code))
}

func (f *Format) decode(code uint32) float32 {
	magnitude := code &^ f.sign()
	sign := code / f.sign() << 31
	switch {
	case f.specials == ieee && magnitude == f.largest+1:
		return math.Float32frombits(sign | 0x7f800000)
	case magnitude > f.largest, f.specials == negZeroIsNaN && code == f.sign():
		return math.Float32frombits(sign | 0x7fc00000)
	}
	exponent, significand := int(magnitude>>f.frac), magnitude&(1<<f.frac-1)
	if exponent > 0 {
		significand |= 1 << f.frac
	}
	value := math.Ldexp(float64(significand), max(exponent, 1)-f.bias-int(f.frac))
	return math.Float32frombits(sign | math.Float32bits(float32(value)))
}

// FromF16 returns the value of an IEEE half. A NaN keeps its payload.
func FromF16(h uint16) float32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)<<13
	switch {
	case rest >= 0x7c00<<13:
		rest |= 0x7f800000
	case rest >= 0x0400<<13:
		rest += 112 << 23
	default:
		rest = math.Float32bits(math.Float32frombits(rest+113<<23) - 0x1p-14)
	}
	return math.Float32frombits(sign | rest)
}

// ToF16 rounds to the nearest IEEE half, ties to even. A NaN becomes quiet.
func ToF16(x float32) uint16 {
	b := math.Float32bits(x)
	sign, rest := uint16(b>>16)&0x8000, b&0x7fffffff
	switch {
	case rest > 0x7f800000:
		return sign | 0x7e00 | uint16(rest>>13)&0x3ff
	case rest >= 143<<23:
		return sign | 0x7c00
	case rest < 113<<23:
		// Adding one half leaves the subnormal, rounded, in the low bits.
		return sign | uint16(math.Float32bits(math.Float32frombits(rest)+0.5))
	}
	return sign | uint16((rest-112<<23+0xfff+rest>>13&1)>>13)
}

// FromBF16 returns the value of a bfloat16.
func FromBF16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// ToBF16 rounds to the nearest bfloat16, ties to even. A NaN becomes quiet.
func ToBF16(x float32) uint16 {
	b := math.Float32bits(x)
	if b&0x7fffffff > 0x7f800000 {
		return uint16(b>>16) | 0x40
	}
	return uint16((b + 0x7fff + b>>16&1) >> 16)
}

// FromE8M0 returns the power of two that an MX scale stands for; 255 is NaN.
func FromE8M0(code uint8) float32 {
	switch code {
	case 0:
		return 0x1p-127
	case 255:
		return math.Float32frombits(0x7fc00000)
	}
	return math.Float32frombits(uint32(code) << 23)
}
