package main

import (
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
			g.maskOut(g.test("VCMPPD", g.loadWide("a"), g.loadWide("b"), operand.U8(predicate)))
		}
	}
	return recipes
}

// loadWide joins the two registers of an f64 source.
func (g *loop) loadWide(param string) value {
	g.step = g.lanes / 2
	return g.or(g.op("VPMOVZXDQ", g.at(param, 0)), g.shift("VPSLLQ", g.op("VPMOVZXDQ", g.at(param, 1)), 32))
}

func (g *loop) storeWide(x value) {
	evens := func(x value) value {
		if g.hasMasks() {
			return emit("VPMOVQD", g.halfRegister(), x)
		}
		return g.op("VPERMQ", g.op("VPSHUFD", x, operand.U8(0b1000)), operand.U8(0b1000)).(reg.Vec).AsX()
	}
	g.store(evens(x), evens(g.shift("VPSRLQ", x, 32)))
}
