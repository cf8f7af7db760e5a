package main

// floatFormat describes the dword that holds a float's sign and exponent. The numbers are those of simd/alu/divide.go.
type floatFormat struct {
	name                   string
	top                    int
	fractionBits           uint8
	infinity, lowest, span uint32
}

var floatFormats = []floatFormat{{"f32", 0, 23, infinity, 80, 95}, {"f64", 1, 20, 0x7ff00000, 673, 700}}

func divisionRecipes() map[string]recipe {
	recipes := map[string]recipe{}
	for _, f := range floatFormats {
		recipes["div_unusual_"+f.name], recipes["div_scale_usual_"+f.name], recipes["div_fixup_usual_"+f.name] = f.unusual, f.scale, f.fixUp
	}
	return recipes
}

// magnitude orders the sizes of values as far as their upper dwords do, and is zero only for a zero.
func (f floatFormat) magnitude(g *loop, param string) value {
	x := g.low(g.load(param, f.top), 31)
	if f.top == 1 {
		return g.or(x, g.op("VPMINUD", g.load(param, 0), g.word(1)))
	}
	return x
}

func (f floatFormat) invalid(g *loop) value {
	return g.word(signBit | f.infinity | 1<<(f.fractionBits-1))
}

// anyZero holds where the numerator or the denominator is zero.
func (f floatFormat) anyZero(g *loop) condition {
	return g.equal(g.op("VPMINUD", f.magnitude(g, "b"), f.magnitude(g, "c")), g.word(0))
}

// unusual finds the lanes that the other two kernels get wrong. Each of its terms is negative for those.
func (f floatFormat) unusual(g *loop) {
	// Less one, a zero is negative, and larger than any other if it is taken to be unsigned.
	b, c, one := f.magnitude(g, "b"), f.magnitude(g, "c"), g.word(1)
	belowB, belowC, least := g.sub(b, one), g.sub(c, one), g.word(f.lowest<<f.fractionBits-1)
	small := g.sub(g.op("VPMINUD", g.op("VPMINUD", belowB, belowC), least), least)
	large := g.sub(g.word((f.lowest+f.span)<<f.fractionBits-1), g.op("VPMAXUD", b, c))
	notFinite := g.sub(g.word(f.infinity-1), g.low(g.load("a", f.top), 31))
	g.maskOut(g.negative(g.or(g.or(small, large), g.andNot(notFinite, g.or(belowB, belowC)))))
}

// store writes a result whose lower dword, if it has one, is that of a unless an operand is zero.
func (f floatFormat) store(g *loop, top value) {
	if f.top == 0 {
		g.store(top)
		return
	}
	g.store(g.choose(f.anyZero(g), g.word(0), g.load("a", 0)), top)
}

func (f floatFormat) scale(g *loop) {
	f.store(g, g.choose(f.anyZero(g), f.invalid(g), g.load("a", f.top)))
}

func (f floatFormat) fixUp(g *loop) {
	b, c, zero := f.magnitude(g, "b"), f.magnitude(g, "c"), g.word(0)
	size := g.choose(g.equal(b, zero), g.word(f.infinity), g.choose(g.equal(c, zero), zero, g.low(g.load("a", f.top), 31)))
	sign := g.and(g.xor(g.load("b", f.top), g.load("c", f.top)), g.word(signBit))
	f.store(g, g.choose(g.equal(g.or(b, c), zero), f.invalid(g), g.or(size, sign)))
}
