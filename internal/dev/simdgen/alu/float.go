package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Predicates of VCMPPS.
const (
	isEqual         = 0
	isLess          = 1
	isAtMost        = 2
	isUnordered     = 3
	isLessOrGreater = 12
)

var floatPredicates = map[string]uint8{"eq": isEqual, "lt": isLess, "le": isAtMost, "u": isUnordered, "lg": isLessOrGreater}

const (
	infinity = 0x7f800000
	quietBit = 1 << 22
)

// floatRecipes rely on the host's NaN rules, which the Go kernels follow: the first NaN source wins.
func floatRecipes() map[string]recipe {
	recipes := map[string]recipe{
		"add_f32": direct("VADDPS"), "sub_f32": direct("VSUBPS"), "mul_f32": direct("VMULPS"),
		"add_f16": inHalves("VADDPS"), "sub_f16": inHalves("VSUBPS"), "mul_f16": inHalves("VMULPS"),
		"rndne_f32": rounding(0), "floor_f32": rounding(1), "ceil_f32": rounding(2), "trunc_f32": rounding(3),
		"min_f32": binary((*loop).minimum), "max_f32": binary((*loop).maximum), "med3_f32": ternary(median),
		"add_f64": inDoubles(2, "VADDPD"), "mul_f64": inDoubles(2, "VMULPD"), "fma_f64": inDoubles(3, "VFMADD231PD"),
		"fma_f16": ternary(fmaHalves), "rsq_f32": inverseRoot,
		"exp_f32": exp2, "log_f32": log2, "ldexp_f32": ldexp,
		"cvt_i32_f32": unary(toSigned), "cvt_u32_f32": unary(toUnsigned), "cvt_f32_u32": unary(fromUnsigned),
		"cvt_f16_f32": unary((*loop).toHalf), "cvt_f32_f16": unary((*loop).fromHalf),
		"cvt_pk_f16_f32": packing((*loop).toHalf), "cvt_pk_bf16_f32": packing(toBF16),

		"pack_b32_f16": packing(func(g *loop, a value) value { return g.low(a, 16) }),
		"cvt_f32_bf16": unary(func(g *loop, a value) value { return g.shift("VPSLLD", a, 16) }),
		"cvt_f32_i32":  unary(func(g *loop, a value) value { return g.op("VCVTDQ2PS", a) }),
		"min3_f32":     ternary(func(g *loop, a, b, c value) value { return g.minimum(g.minimum(a, b), c) }),
		"max3_f32":     ternary(func(g *loop, a, b, c value) value { return g.maximum(g.maximum(a, b), c) }),
		"fma_f32": ternary(func(_ *loop, a, b, c value) value {
			build.VFMADD231PS(b, a, c)
			return c
		}),
		"flush_f32": unary((*loop).flush),
		"fma_negated_f32": ternary(func(g *loop, a, b, c value) value {
			build.VFMADD231PS(b, g.xor(a, g.word(signBit)), c)
			return c
		}),
	}
	for _, name := range []string{"rcp", "sqrt"} {
		recipes[name+"_flushed_f32"] = unary(func(g *loop, a value) value { return g.flush(exactFunctions[name](g, g.flush(a))) })
		recipes[name+"_f32"] = unary(exactFunctions[name])
	}
	return recipes
}

var exactFunctions = map[string]func(g *loop, a value) value{
	"rcp":  func(g *loop, a value) value { return g.op("VDIVPS", g.float(1), a) },
	"sqrt": func(g *loop, a value) value { return g.op("VSQRTPS", a) },
}

func (g *loop) flush(a value) value {
	return g.choose(g.equal(g.and(a, g.word(infinity)), g.word(0)), g.and(a, g.word(signBit)), a)
}

func (g *loop) float(x float32) value { return g.word(math.Float32bits(x)) }

func (g *loop) compare(predicate uint8, a, b value) condition {
	return g.test("VCMPPS", a, b, operand.U8(predicate))
}

func (g *loop) isNaN(a value) condition { return g.compare(isUnordered, a, a) }

func rounding(direction uint8) recipe {
	return unary(func(g *loop, a value) value {
		return g.op(g.either("VROUNDPS", "VRNDSCALEPS"), a, operand.U8(direction))
	})
}

// The host returns its second source for zeros of either sign, so both orders are combined.

func (g *loop) minimum(a, b value) value {
	return g.orNumber(g.or(g.op("VMINPS", a, b), g.op("VMINPS", b, a)), a, b)
}

func (g *loop) maximum(a, b value) value {
	return g.orNumber(g.and(g.op("VMAXPS", a, b), g.op("VMAXPS", b, a)), a, b)
}

// orNumber replaces result where a source is NaN: by the other source, or by the NaN if it signals.
func (g *loop) orNumber(result, a, b value) value {
	result = g.choose(g.isNaN(a), b, g.choose(g.isNaN(b), a, result))
	for _, x := range []value{b, a} {
		// Flipping the quiet bit makes signalling NaNs the largest magnitudes.
		flipped := g.xor(x, g.word(quietBit))
		result = g.choose(g.less(g.word(infinity|quietBit), g.low(flipped, 31)), flipped, result)
	}
	return result
}

func median(g *loop, a, b, c value) value {
	upper := g.maximum(a, b)
	largest := g.maximum(upper, c)
	result := g.choose(g.compare(isEqual, largest, b), g.maximum(a, c), upper)
	result = g.choose(g.compare(isEqual, largest, a), g.maximum(b, c), result)
	smallest := g.minimum(g.minimum(a, b), c)
	return g.choose(g.compare(isUnordered, a, b), smallest, g.choose(g.isNaN(c), smallest, result))
}

func toSigned(g *loop, a value) value {
	result := g.choose(g.compare(isAtMost, g.float(0x1p31), a), g.word(math.MaxInt32), g.op("VCVTTPS2DQ", a))
	return g.choose(g.isNaN(a), g.word(0), result)
}

func toUnsigned(g *loop, a value) value {
	a, half := g.op("VMAXPS", a, g.word(0)), g.float(0x1p31)
	large := g.xor(g.op("VCVTTPS2DQ", g.op("VSUBPS", a, half)), g.word(signBit))
	result := g.choose(g.compare(isLess, a, half), g.op("VCVTTPS2DQ", a), large)
	return g.choose(g.compare(isLess, a, g.float(0x1p32)), result, g.word(math.MaxUint32))
}

func fromUnsigned(g *loop, a value) value {
	upper := g.op("VMULPS", g.op("VCVTDQ2PS", g.shift("VPSRLD", a, 16)), g.float(0x1p16))
	return g.op("VADDPS", upper, g.op("VCVTDQ2PS", g.low(a, 16)))
}

func (g *loop) toHalf(a value) value {
	return g.op("VPMOVZXWD", emit("VCVTPS2PH", g.halfRegister(), a, operand.U8(0)))
}

func (g *loop) fromHalf(a value) value {
	if g.hasMasks() {
		return g.op("VCVTPH2PS", emit("VPMOVDW", g.halfRegister(), a))
	}
	a = g.low(a, 16)
	return g.op("VCVTPH2PS", g.op("VPERMQ", g.op("VPACKUSDW", a, a), operand.U8(0b1000)).(reg.Vec).AsX())
}

// inHalves computes in f32, which is wide enough for a sum or product of halves to round twice safely.
func inHalves(opcode string) recipe {
	return binary(func(g *loop, a, b value) value { return g.toHalf(g.op(opcode, g.fromHalf(a), g.fromHalf(b))) })
}

// fmaHalves rounds the f32 sum to odd, so that rounding it to a half is the only rounding that shows.
func fmaHalves(g *loop, a, b, c value) value {
	a, b, c = g.fromHalf(a), g.fromHalf(b), g.fromHalf(c)
	product, sum := g.op("VMULPS", a, b), g.op("VMOVUPS", c)
	build.VFMADD231PS(b, a, sum)
	part := g.op("VSUBPS", sum, product)
	lost := g.op("VADDPS", g.op("VSUBPS", product, g.op("VSUBPS", sum, part)), g.op("VSUBPS", c, part))
	odd := g.or(g.sub(sum, g.shift("VPSRLD", g.xor(lost, sum), 31)), g.word(1))
	return g.toHalf(g.choose(g.compare(isLessOrGreater, lost, g.word(0)), odd, sum))
}

// inDoubles interleaves the two registers of each f64 source, and separates those of the result.
func inDoubles(sources int, opcode string) recipe {
	return func(g *loop) {
		half := func(unpack string) value {
			join := func(param string) value { return g.op(unpack, g.load(param, 0), g.at(param, 1)) }
			if sources == 2 {
				return g.op(opcode, join("a"), join("b"))
			}
			sum := join("c")
			build.VFMADD231PD(join("b"), join("a"), sum)
			return sum
		}
		first, second := half("VPUNPCKLDQ"), half("VPUNPCKHDQ")
		g.store(g.op("VSHUFPS", first, second, operand.U8(0b10001000)), g.op("VSHUFPS", first, second, operand.U8(0b11011101)))
	}
}

func toBF16(g *loop, a value) value {
	rounded := g.add(g.add(a, g.word(0x7fff)), g.low(g.shift("VPSRLD", a, 16), 1))
	return g.shift("VPSRLD", g.choose(g.isNaN(a), g.or(a, g.word(quietBit)), rounded), 16)
}

func packing(convert func(g *loop, a value) value) recipe {
	return binary(func(g *loop, a, b value) value { return g.or(convert(g, a), g.shift("VPSLLD", convert(g, b), 16)) })
}

func (g *loop) double(x float64) value {
	bits := math.Float64bits(x)
	return g.constant("VPBROADCASTQ", uint32(bits), uint32(bits>>32))
}

// loadDoubles widens f32 lanes, which halves the lanes in a trip.
func (g *loop) loadDoubles(opcode, param string) value {
	g.step = g.lanes / 2
	return g.op(opcode, g.at(param, 0))
}

func (g *loop) storeDoubles(x value) {
	g.store(emit(g.either("VCVTPD2PSY", "VCVTPD2PS"), g.halfRegister(), x))
}

// limit keeps a NaN, which the host passes on as a second source.
func (g *loop) limit(x value, most float64) value {
	return g.op("VMINPD", g.double(most), g.op("VMAXPD", g.double(-most), x))
}

// split returns the whole number nearest to x, and 2 to that power.
func (g *loop) split(x value) (whole, power value) {
	// Adding this leaves the biased exponent in the low bits. It is even, so that ties go to even.
	magic := g.double(0x1.8p52 + 1024)
	sum := g.op("VADDPD", x, magic)
	return g.op("VSUBPD", sum, magic), g.op("VMULPD", g.shift("VPSLLQ", sum, 52), g.double(0.5))
}

func inverseRoot(g *loop) {
	g.storeDoubles(g.op("VDIVPD", g.double(1), g.op("VSQRTPD", g.loadDoubles("VCVTPS2PD", "a"))))
}

func ldexp(g *loop) {
	_, power := g.split(g.limit(g.loadDoubles("VCVTDQ2PD", "b"), 400))
	g.storeDoubles(g.op("VMULPD", g.loadDoubles("VCVTPS2PD", "a"), power))
}

// exp2 sums the same ten terms of the Taylor series, in the same order, as the Go version.
func exp2(g *loop) {
	x := g.limit(g.loadDoubles("VCVTPS2PD", "a"), 200)
	whole, power := g.split(x)
	terms := [10]float64{1}
	for n := 1; n < len(terms); n++ {
		terms[n] = terms[n-1] * math.Ln2 / float64(n)
	}
	rest, sum := g.op("VSUBPD", x, whole), g.double(terms[len(terms)-1])
	for n := len(terms) - 2; n >= 0; n-- {
		sum = g.op("VADDPD", g.op("VMULPD", sum, rest), g.double(terms[n]))
	}
	g.storeDoubles(g.op("VMULPD", sum, power))
}

// log2 takes the same steps as the Go version.
func log2(g *loop) {
	x := g.loadDoubles("VCVTPS2PD", "a")
	mantissa := g.or(g.shift("VPSRLQ", g.shift("VPSLLQ", x, 12), 12), g.double(0.5))
	exponent := g.op("VSUBPD", g.or(g.shift("VPSRLQ", x, 52), g.double(0x1p52)), g.double(0x1p52+1022))
	small, one := g.compareDoubles(isLess, mantissa, g.double(math.Sqrt2/2)), g.double(1)
	mantissa, exponent = g.chooseDouble(small, g.op("VADDPD", mantissa, mantissa), mantissa), g.chooseDouble(small, g.op("VSUBPD", exponent, one), exponent)
	t := g.op("VDIVPD", g.op("VSUBPD", mantissa, one), g.op("VADDPD", mantissa, one))
	square, sum := g.op("VMULPD", t, t), g.double(1./15)
	for n := 13.; n > 0; n -= 2 {
		sum = g.op("VADDPD", g.op("VMULPD", sum, square), g.double(1/n))
	}
	result := g.op("VADDPD", g.op("VMULPD", g.op("VMULPD", g.double(2/math.Ln2), t), sum), exponent)
	result = g.chooseDouble(g.compareDoubles(isLess, x, g.double(math.Inf(1))), result, x)
	result = g.chooseDouble(g.compareDoubles(isLess, x, g.double(0)), g.double(math.Float64frombits(0xfff8<<48)), result)
	g.storeDoubles(g.chooseDouble(g.compareDoubles(isEqual, x, g.double(0)), g.double(math.Inf(-1)), result))
}
