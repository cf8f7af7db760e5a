package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// doubleRecipes take half as many lanes in a trip, since an f64 fills two of the host's dwords.
func doubleRecipes() map[string]recipe {
	each := func(f func(g *loop, a value) value) recipe {
		return func(g *loop) { g.storeWide(f(g, g.loadWide("a"))) }
	}
	recipes := map[string]recipe{
		"cvt_f64_f32": func(g *loop) { g.storeWide(g.loadDoubles("VCVTPS2PD", "a")) },
		"cvt_f64_i32": func(g *loop) { g.storeWide(g.loadDoubles("VCVTDQ2PD", "a")) },
		"cvt_f32_f64": func(g *loop) { g.storeDoubles(g.loadWide("a")) },
		"cvt_f64_u32": func(g *loop) {
			g.storeWide(g.op("VSUBPD", g.or(g.loadDoubles("VPMOVZXDQ", "a"), g.double(0x1p52)), g.double(0x1p52)))
		},
		"cvt_i32_f64": func(g *loop) { g.storeWhole(math.MinInt32, math.MaxInt32) },
		"cvt_u32_f64": func(g *loop) { g.storeWhole(0, math.MaxUint32) },
		"rcp_f64":     each(func(g *loop, a value) value { return g.op("VDIVPD", g.double(1), a) }),
		"sqrt_f64":    each(func(g *loop, a value) value { return g.op("VSQRTPD", a) }),
		"rsq_f64":     each(func(g *loop, a value) value { return g.op("VDIVPD", g.double(1), g.op("VSQRTPD", a)) }),
	}
	for direction, name := range []string{"rndne", "floor", "ceil", "trunc"} {
		recipes[name+"_f64"] = each(func(g *loop, a value) value {
			return g.op(g.either("VROUNDPD", "VRNDSCALEPD"), a, operand.U8(direction))
		})
	}
	for name, predicate := range floatPredicates {
		recipes["cmp_"+name+"_f64"] = func(g *loop) {
			g.maskOut(g.compareDoubles(predicate, g.loadWide("a"), g.loadWide("b")))
		}
	}
	return recipes
}

// loadWide joins the two registers of an f64 source.
func (g *loop) loadWide(param string) value {
	g.step = g.lanes / 2
	return g.or(g.op("VPMOVZXDQ", g.at(param, 0)), g.shift("VPSLLQ", g.op("VPMOVZXDQ", g.at(param, 1)), 32))
}

// evens packs the lower dword of each f64 lane.
func (g *loop) evens(x value) value {
	if g.hasMasks() {
		return emit("VPMOVQD", g.halfRegister(), x)
	}
	return g.op("VPERMQ", g.op("VPSHUFD", x, operand.U8(0b1000)), operand.U8(0b1000)).(reg.Vec).AsX()
}

func (g *loop) storeWide(x value) { g.store(g.evens(x), g.evens(g.shift("VPSRLQ", x, 32))) }

// storeWhole truncates a to an integer within some limits. NaN gives 0.
func (g *loop) storeWhole(least, most float64) {
	const towardZero = 3
	x := g.loadWide("a")
	x = g.op("VMINPD", g.op("VMAXPD", g.chooseDouble(g.compareDoubles(isUnordered, x, x), g.double(0), x), g.double(least)), g.double(most))
	// Adding this leaves a whole number in the low bits.
	g.store(g.evens(g.op("VADDPD", g.op(g.either("VROUNDPD", "VRNDSCALEPD"), x, operand.U8(towardZero)), g.double(0x1.8p52))))
}

func (g *loop) compareDoubles(predicate uint8, a, b value) condition {
	return g.test("VCMPPD", a, b, operand.U8(predicate))
}

func (g *loop) chooseDouble(c condition, yes, no value) value {
	if g.hasMasks() {
		return g.op("VPBLENDMQ", c, no, yes)
	}
	return g.choose(c, yes, no)
}
