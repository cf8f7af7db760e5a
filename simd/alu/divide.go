package alu

import (
	"math"
	"math/bits"
)

// A division is v_div_scale on both operands, Newton-Raphson steps, v_div_fmas and v_div_fixup.
// The manuals disagree with themselves on the scale that v_div_fmas undoes. What is here makes the
// compiler's sequence give the correctly rounded quotient.

func (ops opTable) addDivision(t element) {
	three, name := uniform(t, 3), "_"+t.String()
	fixUp := func(quotient, denominator, numerator uint64, e context) (uint64, bool) {
		return t.encode(fixQuotient(t.decode(quotient), t.decode(denominator), t.decode(numerator), e), e.mode), false
	}
	for step, lane := range map[string]laneFunc{"div_scale": scaleOperand, "div_fixup": fixUp} {
		op := vectorOp{signature: three, run: three.byLane(lane), fast: t.mostlyUsual(fastKernels[step+"_usual"+name], lane)}
		op.recipe = func(p *planner, o operands) {
			if usually(step+"_usual"+name, "div_unusual"+name)(p, o); o.flags.base == inState {
				p.add("s_mov_b64", operands{d: o.flags, a: p.word(0)})
			}
		}
		ops[step+name] = op
	}
	finish := three.real(finishQuotient).with(readsVCC | keepsDenormals)
	if fma, general := fastKernels["fma"+name], finish.run; fma != nil {
		finish.fast = func(d, a, b, c *vec, scaled uint64, mode uint32) uint64 {
			return choose(scaled == 0, fma, general)(d, a, b, c, scaled, mode)
		}
		finish.recipe = func(p *planner, o operands) {
			p.stopUnless(o.mask, 0)
			p.add("fma"+name, o)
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

// mostlyUsual returns a kernel that leaves the usual lanes to another, and does the rest one by one. It returns nil if there is no other.
func (t element) mostlyUsual(usual kernel, lane laneFunc) kernel {
	if usual == nil {
		return nil
	}
	findUnusual, wide := fastKernels["div_unusual_"+t.String()], t == f64
	return func(d, a, b, c *vec, _ uint64, mode uint32) (flags uint64) {
		unusual := findUnusual(d, a, b, c, 0, mode)
		if unusual == 0 {
			return usual(d, a, b, c, 0, mode)
		}
		// The results wait here, since d may be one of the sources.
		var results [len(d)]uint64
		for lanes := unusual; lanes != 0; lanes &= lanes - 1 {
			i := bits.TrailingZeros64(lanes)
			x, flag := lane(load(a, i, wide), load(b, i, wide), load(c, i, wide), context{result: t, mode: mode})
			results[i], flags = x, flags|bit(flag)<<i
		}
		for usual(d, a, b, c, 0, mode); unusual != 0; unusual &= unusual - 1 {
			i := bits.TrailingZeros64(unusual)
			store(d, i, wide, results[i])
		}
		return flags
	}
}

// divisionKernels do the usual case, in which each operand is zero or so far from the ends of the range that dividing needs no help.
var divisionKernels = merged(usualDivision(f32, 80, 95), usualDivision(f64, 673, 700))

// usualDivision takes the lowest exponent field that is usual, and how many are.
func usualDivision(t element, lowest, span uint64) map[string]kernel {
	wide, fraction, sign := t == f64, t.fraction(), uint64(1)<<(t.bits-1)
	infinity := (sign - 1) >> fraction << fraction
	notNumber := sign | infinity | 1<<(fraction-1)
	isUsual := func(x uint64) bool { return x&^sign == 0 || x&^sign>>fraction-lowest < span }
	return map[string]kernel{
		"div_unusual_" + t.String(): func(_, a, b, c *vec, _ uint64, _ uint32) (lanes uint64) {
			for i := range a {
				x, y, z := load(a, i, wide), load(b, i, wide), load(c, i, wide)
				lanes |= bit(!isUsual(y) || !isUsual(z) || x&^sign >= infinity && y&^sign != 0 && z&^sign != 0) << i
			}
			return lanes
		},
		"div_scale_usual_" + t.String(): func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
			for i := range a {
				store(d, i, wide, choose(load(b, i, wide)&^sign == 0 || load(c, i, wide)&^sign == 0, notNumber, load(a, i, wide)))
			}
			return 0
		},
		"div_fixup_usual_" + t.String(): func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
			for i := range a {
				y, z := load(b, i, wide), load(c, i, wide)
				size := choose(y&^sign == 0, infinity, choose(z&^sign == 0, 0, load(a, i, wide)&^sign))
				store(d, i, wide, choose((y|z)&^sign == 0, notNumber, size|(y^z)&sign))
			}
			return 0
		},
	}
}
