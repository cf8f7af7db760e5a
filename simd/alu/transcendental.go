package alu

import (
	"math"
	"math/big"
	"sync"
)

// The hardware's approximations are not published. These functions are accurate to a small fraction
// of an f32 ulp, and use only operations that round the same way on every host.

func (ops opTable) addTranscendentals(t element) {
	for name, f := range map[string]func(float64) float64{
		"rcp":  func(x float64) float64 { return 1 / x },
		"rsq":  func(x float64) float64 { return 1 / math.Sqrt(x) },
		"sqrt": math.Sqrt,
		"exp":  exp2,
		"log":  log2,
	} {
		ops[name+"_"+t.String()] = uniform(t, 1).unary(f).with(choose(t == f32, flushesDenormals, 0))
	}
	ops["sin_"+t.String()] = uniform(t, 1).unary(func(x float64) float64 { return choose(x == 0, x, sineOfTurns(x, 0)) })
	ops["cos_"+t.String()] = uniform(t, 1).unary(func(x float64) float64 { return sineOfTurns(x, 1) })
}

// polynomial takes coefficients from the highest power down. The conversion forbids a fused multiply-add.
func polynomial(x float64, coefficients []float64) float64 {
	sum := coefficients[0]
	for _, c := range coefficients[1:] {
		sum = float64(sum*x) + c
	}
	return sum
}

// taylor returns the terms of exp(scale*x) for the powers first, first+step, ..., highest first.
// With a step of 2 the signs alternate, which gives the sine or cosine.
func taylor(scale float64, first, step, count int) []float64 {
	coefficients, term := make([]float64, count), 1.0
	for power := 0; power < first+step*count; power++ {
		if n := (power - first) / step; power >= first && (power-first)%step == 0 {
			coefficients[count-1-n] = choose(step == 2 && n%2 == 1, -term, term)
		}
		term = term * scale / float64(power+1)
	}
	return coefficients
}

var (
	exp2Series   = taylor(math.Ln2, 0, 1, 10)
	sineSeries   = taylor(2*math.Pi, 1, 2, 7)
	cosineSeries = taylor(2*math.Pi, 0, 2, 8)
	atanhSeries  = []float64{1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1}
)

// expLimit is beyond the exponents of f32.
const expLimit = 200

func exp2(x float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	x = min(max(x, -expLimit), expLimit)
	whole := math.RoundToEven(x)
	return polynomial(x-whole, exp2Series) * math.Float64frombits(uint64(int64(whole)+1023)<<52)
}

func log2(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x < 0:
		return invalid
	case !finite(x):
		return x
	}
	mantissa, exponent := math.Frexp(x)
	if mantissa < math.Sqrt2/2 {
		mantissa, exponent = mantissa+mantissa, exponent-1
	}
	t := (mantissa - 1) / (mantissa + 1)
	return float64(2/math.Ln2*t*polynomial(t*t, atanhSeries)) + float64(exponent)
}

// sineOfTurns returns sin(2*pi*(x + quarters/4)). Its zeros are positive.
func sineOfTurns(x float64, quarters int) float64 {
	if !finite(x) {
		return invalid
	}
	x -= math.RoundToEven(x)
	nearest := math.RoundToEven(4 * x)
	x -= nearest / 4
	quarters += int(nearest)
	y := x * polynomial(x*x, sineSeries)
	if quarters&1 != 0 {
		y = polynomial(x*x, cosineSeries)
	}
	return choose(y == 0, 0, choose(quarters&2 != 0, -y, y))
}

const twoOverPiBits = 1201

// twoOverPi holds the leading fraction bits of 2/pi, from Machin's formula.
var twoOverPi = sync.OnceValue(func() *big.Int {
	const precision = twoOverPiBits + 64
	arctanOfInverse := func(factor, n int64) *big.Int {
		sum, power := new(big.Int), new(big.Int).Lsh(big.NewInt(factor), precision)
		power.Quo(power, big.NewInt(n))
		for k := int64(1); power.Sign() != 0; k += 2 {
			sum.Add(sum, new(big.Int).Quo(power, big.NewInt(k)))
			power.Quo(power, big.NewInt(-n*n))
		}
		return sum
	}
	pi := new(big.Int).Sub(arctanOfInverse(16, 5), arctanOfInverse(4, 239))
	return pi.Quo(new(big.Int).Lsh(big.NewInt(2), precision+twoOverPiBits), pi)
})

// twoOverPiSegment returns 53 bits of 2/pi, leaving out those that times x give only whole turns.
func twoOverPiSegment(x, segment, _ float64, _ context) float64 {
	exponent, table := f64.exponentField(x), twoOverPi()
	skipped := int(int64(segment)&31)*53 + max(exponent-1077, 0)
	var digits uint64
	for n := range 53 {
		digits <<= 1
		if at := twoOverPiBits - 1 - skipped - n; at >= 0 {
			digits |= uint64(table.Bit(at))
		}
	}
	scale := choose(exponent >= 1968, 128, 0) - 53 - skipped
	truncated := max(-1074-scale, 0)
	return math.Ldexp(float64(digits>>truncated), scale+truncated)
}
