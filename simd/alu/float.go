package alu

import "math"

// realFunc computes one lane in float64, which holds every narrower operand exactly.
type realFunc func(a, b, c float64, e context) float64

// selecting describes an opcode whose function says itself which NaN it returns.
func (sig signature) selecting(f realFunc) vectorOp {
	return vectorOp{signature: sig, run: sig.byLane(func(a, b, c uint64, e context) (uint64, bool) {
		var y, z float64
		if sig.src[1].bits != 0 {
			y = sig.src[1].decode(b)
		}
		if sig.src[2].bits != 0 {
			z = sig.src[2].decode(c)
		}
		return sig.dst.encode(f(sig.src[0].decode(a), y, z, e), e.mode), false
	})}
}

// real describes an arithmetic opcode. A NaN result is its first NaN source, made quiet.
func (sig signature) real(f realFunc) vectorOp {
	return sig.selecting(func(a, b, c float64, e context) float64 {
		if x := f(a, b, c, e); !math.IsNaN(x) {
			return x
		}
		return firstNaN(a, b, c)
	})
}

func (sig signature) unary(f func(float64) float64) vectorOp {
	return sig.real(func(a, _, _ float64, _ context) float64 { return f(a) })
}

func (ops opTable) addFloatOps() {
	for _, t := range []element{f16, f32, f64} {
		ops.addArithmetic(t)
		ops.addExtremes(t)
		ops.addTranscendentals(t)
		ops.addDivision(t)
	}
	ops["mad_f16"] = uniform(f16, 3).real(func(a, b, c float64, e context) float64 {
		product := f16.decode(uint64(flushHalves(uint32(f16.encode(a*b, e.mode)), 0x7c00)))
		return e.add(product, c)
	}).with(flushesDenormals)
	ops["mul_legacy_f32"] = uniform(f32, 2).real(func(a, b, _ float64, _ context) float64 {
		return choose(a == 0 || b == 0, 0, a*b)
	})
	ops["trig_preop_f64"] = takes(f64, f64, u32).real(twoOverPiSegment)
	ops["dot2_f32_f16"] = floatDot(0x7c00, func(x uint32) float64 { return f16.decode(uint64(x)) })
	ops["dot2_f32_bf16"] = floatDot(0x7f80, func(x uint32) float64 { return f32.decode(uint64(x << 16)) })
	for i, name := range []string{"cubeid_f32", "cubesc_f32", "cubetc_f32", "cubema_f32"} {
		ops[name] = uniform(f32, 3).real(func(x, y, z float64, _ context) float64 { return cubeMap(x, y, z)[i] })
	}
}

func (ops opTable) addArithmetic(t element) {
	one, two, name := uniform(t, 1), uniform(t, 2), "_"+t.String()
	exponent := choose(t == f16, i16, i32)
	ops["add"+name] = two.real(func(a, b, _ float64, e context) float64 { return e.add(a, b) })
	ops["sub"+name] = two.real(func(a, b, _ float64, e context) float64 { return e.add(a, -b) })
	ops["mul"+name] = two.real(func(a, b, _ float64, e context) float64 { return e.mul(a, b) })
	ops["fma"+name] = uniform(t, 3).real(func(a, b, c float64, e context) float64 { return e.fma(a, b, c) })
	ops["ldexp"+name] = takes(t, t, exponent).real(func(a, b, _ float64, e context) float64 { return e.ldexp(a, b) }).
		withRecipe(usually("ldexp_usual"+name, "ldexp_unusual"+name))
	ops["trunc"+name] = one.unary(math.Trunc)
	ops["ceil"+name] = one.unary(math.Ceil)
	ops["floor"+name] = one.unary(math.Floor)
	ops["rndne"+name] = one.unary(math.RoundToEven)
	belowOne := 1 - math.Ldexp(1, -t.fraction()-1)
	ops["fract"+name] = one.real(func(a, _, _ float64, e context) float64 { return min(e.add(a, -math.Floor(a)), belowOne) })
	ops["frexp_mant"+name] = one.unary(func(x float64) float64 {
		mantissa, _ := math.Frexp(x)
		return mantissa
	}).withRecipe(usually("frexp_mant_usual"+name, "frexp_unusual"+name))
	ops["frexp_exp_"+exponent.String()+name] = takes(exponent, t).unary(func(x float64) float64 {
		_, power := math.Frexp(x)
		return float64(power)
	}).withRecipe(usually("frexp_exp_usual"+name, "frexp_unusual"+name))
}

func (ops opTable) addExtremes(t element) {
	two, three, name := uniform(t, 2), uniform(t, 3), "_"+t.String()
	ops["min"+name] = two.selecting(func(a, b, _ float64, e context) float64 { return e.min(a, b) })
	ops["max"+name] = two.selecting(func(a, b, _ float64, e context) float64 { return e.max(a, b) })
	ops["min3"+name] = three.selecting(func(a, b, c float64, e context) float64 { return e.min(e.min(a, b), c) })
	ops["max3"+name] = three.selecting(func(a, b, c float64, e context) float64 { return e.max(e.max(a, b), c) })
	ops["minimum3"+name] = three.real(func(a, b, c float64, _ context) float64 { return min(a, b, c) })
	ops["maximum3"+name] = three.real(func(a, b, c float64, _ context) float64 { return max(a, b, c) })
	ops["med3"+name] = three.selecting(func(a, b, c float64, e context) float64 {
		switch largest := max(a, b, c); {
		case math.IsNaN(largest):
			return e.min(e.min(a, b), c)
		case largest == a:
			return max(b, c)
		case largest == b:
			return max(a, c)
		}
		return max(a, b)
	})
}

func (e context) min(a, b float64) float64 { return e.orNumber(min(a, b), a, b) }
func (e context) max(a, b float64) float64 { return e.orNumber(max(a, b), a, b) }

// orNumber returns extreme unless a source is NaN. Then the other wins, unless the NaN signals.
func (e context) orNumber(extreme, a, b float64) float64 {
	switch ieee := e.mode&modeIEEE != 0; {
	case !math.IsNaN(extreme):
		return extreme
	case ieee && signalling(a):
		return quiet(a)
	case ieee && signalling(b):
		return quiet(b)
	}
	return choose(math.IsNaN(a), b, a)
}

// floatDot describes a two-element dot product of 16-bit floats with the given exponent field.
// It ignores MODE: denormals are flushed, and the sum is rounded to nearest.
func floatDot(exponent uint32, decode func(uint32) float64) vectorOp {
	return takes(f32, u32, u32, f32).raw(func(a, b, c uint64, _ uint32) uint64 {
		x, y := flushHalves(uint32(a), exponent), flushHalves(uint32(b), exponent)
		sum := float64(decode(x)*decode(y)) + float64(decode(x>>16)*decode(y>>16)) + f32.decode(c)
		return f32.encode(choose(math.IsNaN(sum), invalid, sum), 0)
	}).with(flushesDenormals)
}

// cubeMap returns the face that a direction points at, its two coordinates there, and twice its major axis.
func cubeMap(x, y, z float64) [4]float64 {
	switch {
	case math.Abs(z) >= math.Abs(x) && math.Abs(z) >= math.Abs(y):
		return [4]float64{float64(4 + bit(z < 0)), choose(z < 0, -x, x), -y, 2 * z}
	case math.Abs(y) >= math.Abs(x):
		return [4]float64{float64(2 + bit(y < 0)), x, choose(y < 0, -z, z), 2 * y}
	}
	return [4]float64{float64(bit(x < 0)), choose(x < 0, z, -z), -y, 2 * x}
}
