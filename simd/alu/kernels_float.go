package alu

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

var floatKernels = map[string]kernel{
	"add_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return result32(float(a)+float(b), a, b, 0) })
	},
	"sub_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return result32(float(a)-float(b), a, b, 0) })
	},
	"mul_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return result32(float(a)*float(b), a, b, 0) })
	},
	"fma_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, fma32)
	},
	"min_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return extreme32(a, b, false) })
	},
	"max_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return extreme32(a, b, true) })
	},
	"min3_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return extreme32(extreme32(a, b, false), c, false) })
	},
	"max3_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return extreme32(extreme32(a, b, true), c, true) })
	},
	"rcp_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return result32(1/float(a), a, 0, 0) })
	},
	"exp_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return result32(float32(exp2(float64(float(a)))), a, 0, 0) })
	},
	"log_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return result32(float32(log2(float64(float(a)))), a, 0, 0) })
	},
	"flush_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return choose(a&infinity32 == 0, a&sign32, a) })
	},
	"cvt_f32_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return math.Float32bits(float32(int32(a))) })
	},
	"cvt_f32_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return math.Float32bits(float32(a)) })
	},
	"cvt_i32_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 {
			return uint32(min(max(toInteger(float64(float(a))), math.MinInt32), math.MaxInt32))
		})
	},
	"cvt_u32_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return uint32(min(max(toInteger(float64(float(a))), 0), math.MaxUint32)) })
	},
	"cvt_f32_f16": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return fromF16(a) })
	},
	"cvt_f32_bf16": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return a << 16 })
	},
	"cvt_f16_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return toF16(a) })
	},
	"cvt_pk_f16_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return toF16(a) | toF16(b)<<16 })
	},
	"cvt_pk_bf16_f32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return toBF16(a) | toBF16(b)<<16 })
	},
	"pack_b32_f16": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a&0xffff | b<<16 })
	},
	"add_f64": func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return eachDouble(d, a, b, b, func(a, b, _ float64) float64 { return a + b })
	},
	"mul_f64": func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return eachDouble(d, a, b, b, func(a, b, _ float64) float64 { return a * b })
	},
	"fma_f64": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return eachDouble(d, a, b, c, math.FMA)
	},
}

func float(x uint32) float32 { return math.Float32frombits(x) }
func toF16(x uint32) uint32  { return uint32(minifloat.ToF16(float(x))) }
func toBF16(x uint32) uint32 { return uint32(minifloat.ToBF16(float(x))) }

func fromF16(x uint32) uint32 {
	x = math.Float32bits(minifloat.FromF16(uint16(x)))
	return choose(isNaN32(x), x|quiet32, x)
}

// result32 returns the bits of x, with the NaN that firstNaN would choose from the sources.
func result32(x float32, a, b, c uint32) uint32 {
	if x == x {
		return math.Float32bits(x)
	}
	return firstNaN32(a, b, c)
}

//go:noinline
func firstNaN32(a, b, c uint32) uint32 {
	return quiet32 | choose(isNaN32(a), a, choose(isNaN32(b), b, choose(isNaN32(c), c, invalid32)))
}

func fma32(a, b, c uint32) uint32 {
	product, addend := float64(float(a))*float64(float(b)), float64(float(c))
	sum := product + addend
	// Rounding twice goes wrong only where the first lands on a tie of the second.
	if uint32(math.Float64bits(sum))<<4 == 0 {
		sum = addToOdd(product, addend)
	}
	return result32(float32(sum), a, b, c)
}

// extreme32 is the maximum or minimum in IEEE mode.
func extreme32(a, b uint32, largest bool) uint32 {
	switch x, y := float(a), float(b); {
	case x < y:
		return choose(largest, b, a)
	case x > y:
		return choose(largest, a, b)
	case x == y: // zeros may differ in sign
		return choose(largest, a&b, a|b)
	}
	return narrow(context{mode: modeIEEE}.orNumber(invalid, widen(float(a)), widen(float(b))), minifloat.NearestEven)
}

func eachDouble(d, a, b, c *vec, f func(a, b, c float64) float64) uint64 {
	for i := range d {
		x, y, z := math.Float64frombits(load(a, i, true)), math.Float64frombits(load(b, i, true)), math.Float64frombits(load(c, i, true))
		result := f(x, y, z)
		if math.IsNaN(result) {
			result = firstNaN(x, y, z)
		}
		store(d, i, true, math.Float64bits(result))
	}
	return 0
}
