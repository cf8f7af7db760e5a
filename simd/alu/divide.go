package alu

import "math"

// A division is v_div_scale on both operands, Newton-Raphson steps, v_div_fmas and v_div_fixup.
// The manuals disagree with themselves on the scale that v_div_fmas undoes. What is here makes the
// compiler's sequence give the correctly rounded quotient.

func (ops opTable) addDivision(t element) {
	three, name := uniform(t, 3), "_"+t.String()
	ops["div_fixup"+name] = three.selecting(fixQuotient)
	ops["div_scale"+name] = vectorOp{signature: three, run: three.byLane(scaleOperand)}
	finish := three.real(finishQuotient).with(readsVCC | keepsDenormals)
	if fma, general := fastKernels["fma"+name], finish.run; fma != nil {
		finish.fast = func(d, a, b, c *vec, scaled uint64, mode uint32) uint64 {
			return choose(scaled == 0, fma, general)(d, a, b, c, scaled, mode)
		}
	}
	ops["div_fmas"+name] = finish
}

func scaleOperand(a, b, c uint64, e context) (scaled uint64, uneven bool) {
	t := e.result
	x, denominator, numerator := t.decode(a), t.decode(b), t.decode(c)
	if denominator == 0 || numerator == 0 {
		return t.encode(invalid, 0), false
	}
	direction, uneven := t.divisionScale(x, denominator, numerator)
	return t.encode(math.Ldexp(x, direction*t.divisionStep()), e.mode), uneven
}

// divisionStep is the power of two by which operands are moved away from the ends of the range.
func (t element) divisionStep() int { return 2 * int(t.bits) }

// exponentField returns the biased exponent that x has in type t.
func (t element) exponentField(x float64) int {
	if !finite(x) {
		return 2*t.bias() + 1
	}
	return max(int(math.Float64bits(x)>>52&0x7ff)-1023+t.bias(), 0)
}

// divisionScale says which way x, the numerator or the denominator, is to be scaled, and whether
// only one of the two is, so that the quotient must be scaled back.
func (t element) divisionScale(x, denominator, numerator float64) (direction int, uneven bool) {
	smallest := t.smallestNormal()
	hugeDenominator := finite(denominator) && math.Abs(denominator) > 1/smallest
	tinyQuotient := finite(denominator) && math.Abs(numerator)/smallest < math.Abs(denominator)
	switch {
	case t.exponentField(numerator)-t.exponentField(denominator) >= (t.bias()+1)*3/4:
		return int(bit(x == denominator)), true
	case math.Abs(denominator) < smallest:
		return 1, false
	case hugeDenominator && tinyQuotient:
		return -int(bit(x == denominator)), true
	case hugeDenominator:
		return -1, false
	case tinyQuotient:
		return int(bit(x == numerator)), true
	}
	return int(bit(t.exponentField(numerator) <= t.fraction()+1)), false
}

// finishQuotient does the last step, and scales a large quotient up or a small one down if flagged.
func finishQuotient(a, b, quotient float64, e context) float64 {
	if !e.flag {
		return e.fma(a, b, quotient)
	}
	scale := choose(math.Abs(quotient) >= 1, 1, -1) * e.result.divisionStep()
	if e.result == f64 {
		return scaledFMA(a, b, quotient, scale, f64.rounding(e.mode))
	}
	return math.Ldexp(e.fma(a, b, quotient), scale)
}

func fixQuotient(quotient, denominator, numerator float64, e context) float64 {
	t, magnitude := e.result, math.Abs(quotient)
	switch {
	case math.IsNaN(numerator), math.IsNaN(denominator):
		return firstNaN(numerator, denominator, 0)
	case denominator == 0 && numerator == 0, !finite(denominator) && !finite(numerator):
		return invalid
	case denominator == 0, !finite(numerator):
		magnitude = math.Inf(1)
	case numerator == 0, !finite(denominator):
		magnitude = 0
	case t.exponentField(numerator)-t.exponentField(denominator) < -t.bias()-t.fraction():
		magnitude = 0
	case !finite(quotient):
		magnitude = math.Inf(1)
	}
	return choose(math.Signbit(numerator) != math.Signbit(denominator), -magnitude, magnitude)
}

// ordinary reports whether two f32 are so far from the ends of the range that dividing them needs no help.
func ordinary(a, b uint32) bool {
	const lowest, span = 80, 95
	return a>>23&255-lowest < span && b>>23&255-lowest < span
}

// divisionKernels do the common case of f32 at once, and leave other lanes to the general functions.
var divisionKernels = map[string]kernel{
	"div_scale_f32": func(d, a, b, c *vec, _ uint64, mode uint32) (flags uint64) {
		for i, x := range a {
			if !ordinary(b[i], c[i]) || isNaN32(x) {
				scaled, uneven := scaleOperand(uint64(x), uint64(b[i]), uint64(c[i]), context{result: f32, mode: mode})
				x, flags = uint32(scaled), flags|bit(uneven)<<i
			}
			d[i] = x
		}
		return flags
	},
	"div_fixup_f32": func(d, a, b, c *vec, _ uint64, mode uint32) uint64 {
		for i, x := range a {
			if ordinary(b[i], c[i]) && x&infinity32 != infinity32 {
				d[i] = x&^sign32 | (b[i]^c[i])&sign32
				continue
			}
			d[i] = uint32(f32.encode(fixQuotient(widen(float(x)), widen(float(b[i])), widen(float(c[i])), context{result: f32}), mode))
		}
		return 0
	},
}
