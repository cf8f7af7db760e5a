package alu

import (
	"math"
	"math/big"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

const (
	sign32     = 1 << 31
	infinity32 = 0x7f800000
	quiet32    = 1 << 22
	quiet64    = 1 << 51
	// invalid32 is the result of an invalid operation, such as 0 times infinity.
	invalid32 = 0xffc00000
)

var (
	invalid      = math.Float64frombits(0xfff8 << 48)
	negativeZero = math.Copysign(0, -1)
)

func isNaN32(x uint32) bool { return x&^sign32 > infinity32 }
func finite(x float64) bool { return x-x == 0 }

func signalling(x float64) bool { return math.IsNaN(x) && math.Float64bits(x)&quiet64 == 0 }
func quiet(x float64) float64   { return math.Float64frombits(math.Float64bits(x) | quiet64) }

// firstNaN is the result of an operation that gave NaN. Hosts differ in which NaN they pass on.
func firstNaN(a, b, c float64) float64 {
	for _, x := range [...]float64{a, b, c} {
		if math.IsNaN(x) {
			return quiet(x)
		}
	}
	return invalid
}

// widen keeps a NaN as it is, signalling or not.
func widen(x float32) float64 {
	if b := uint64(math.Float32bits(x)); isNaN32(uint32(b)) {
		return math.Float64frombits(b>>31<<63 | 0x7ff<<52 | b<<41>>12)
	}
	return float64(x)
}

// narrow rounds to the bits of a float32.
func narrow(x float64, direction minifloat.Rounding) uint32 {
	if math.IsNaN(x) {
		b := math.Float64bits(x)
		return uint32(b>>63<<31|b<<12>>41) | infinity32 | quiet32
	}
	nearest := float32(x)
	b := math.Float32bits(nearest)
	if direction == minifloat.NearestEven || float64(nearest) == x {
		return b
	}
	return b + uint32(correction(direction, x < 0, math.Abs(float64(nearest)) > math.Abs(x)))
}

// correction is what to add to the bits of an inexact nearest float to round in another direction.
func correction(direction minifloat.Rounding, negative, tooLarge bool) int {
	away := direction == minifloat.Up && !negative || direction == minifloat.Down && negative
	return int(bit(away && !tooLarge)) - int(bit(!away && tooLarge))
}

// context is what a floating-point operation knows beside its operands.
type context struct {
	result element
	mode   uint32
	// flag is the lane's bit of the mask source.
	flag bool
}

// fma returns a*b+c such that encoding it as the result type rounds only once.
func (e context) fma(a, b, c float64) float64 {
	direction := e.result.rounding(e.mode)
	var sum float64
	switch {
	case e.result.bits < 64:
		sum = addToOdd(float64(a*b), c) // the product of two narrower floats is exact
	case direction == minifloat.NearestEven:
		return math.FMA(a, b, c)
	default:
		sum = scaledFMA(a, b, c, 0, direction)
	}
	if sum == 0 && direction == minifloat.Down && math.Signbit(a*b) != math.Signbit(c) && a*b == -c {
		// Terms that cancel give -0 in this direction, but a positive product that underflowed does not.
		return choose(c == 0 && a != 0 && b != 0, sum, negativeZero)
	}
	return sum
}

func (e context) add(a, b float64) float64 { return e.fma(a, 1, b) }

func (e context) mul(a, b float64) float64 {
	if direction := e.result.rounding(e.mode); e.result.bits == 64 && direction != minifloat.NearestEven {
		return scaledFMA(a, b, math.Copysign(0, a*b), 0, direction)
	}
	return float64(a * b)
}

func (e context) ldexp(x, exponent float64) float64 {
	if e.result.bits < 64 {
		return math.Ldexp(x, int(min(max(exponent, -400), 400)))
	}
	n := int(min(max(exponent, -4000), 4000))
	if direction := e.result.rounding(e.mode); direction != minifloat.NearestEven {
		return scaledFMA(x, 1, negativeZero, n, direction)
	}
	return math.Ldexp(x, n)
}

// addToOdd sets the last bit of an inexact sum, so that a later rounding sees that it was inexact.
func addToOdd(a, b float64) float64 {
	sum := a + b
	part := sum - a
	lost := (a - (sum - part)) + (b - part)
	if lost == 0 || !finite(sum) {
		return sum
	}
	truncated := math.Float64bits(sum) - bit(lost < 0 != (sum < 0))
	return math.Float64frombits(truncated | 1)
}

// scaledFMA returns (a*b+c) * 2^scale, rounded once. It is slow, and only f64's rare cases need it.
func scaledFMA(a, b, c float64, scale int, direction minifloat.Rounding) float64 {
	if !finite(a) || !finite(b) || !finite(c) {
		return math.FMA(a, b, c)
	}
	const spanOfAnySum = 4400
	exact := new(big.Float).SetPrec(spanOfAnySum).Mul(big.NewFloat(a), big.NewFloat(b))
	exact.Add(exact, big.NewFloat(c)).SetMantExp(exact, scale)
	nearest, accuracy := exact.Float64()
	if direction == minifloat.NearestEven || accuracy == big.Exact {
		return nearest
	}
	step := correction(direction, exact.Signbit(), accuracy == big.Above != exact.Signbit())
	return math.Float64frombits(math.Float64bits(nearest) + uint64(step))
}
