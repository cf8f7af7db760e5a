package main

// exponentRecipes take floats apart and scale them. Each has a twin that finds the lanes which it gets wrong.
func exponentRecipes() map[string]recipe {
	recipes := map[string]recipe{"ldexp_usual_f64": scaleDouble, "ldexp_unusual_f64": unusualScale}
	for _, f := range floatFormats {
		recipes["frexp_unusual_"+f.name], recipes["frexp_mant_usual_"+f.name], recipes["frexp_exp_usual_"+f.name] = f.notNormal, f.mantissa, f.exponent
	}
	return recipes
}

// halfExponent returns the exponent field of one half.
func (f floatFormat) halfExponent() uint32 { return f.infinity>>f.fractionBits/2 - 1 }

// notNormal finds denormals, infinities and NaNs.
func (f floatFormat) notNormal(g *loop) {
	size := f.magnitude(g, "a")
	denormal := g.andNot(g.sub(size, g.word(1<<f.fractionBits)), g.sub(size, g.word(1)))
	g.maskOut(g.negative(g.or(denormal, g.sub(g.word(f.infinity-1), size))))
}

func (f floatFormat) isZero(g *loop) condition { return g.equal(f.magnitude(g, "a"), g.word(0)) }

func (f floatFormat) mantissa(g *loop) {
	top := g.load("a", f.top)
	top = g.choose(f.isZero(g), top, g.mux(g.word(f.infinity), g.word(f.halfExponent()<<f.fractionBits), top))
	if f.top == 0 {
		g.store(top)
	} else {
		g.store(g.load("a", 0), top)
	}
}

func (f floatFormat) exponent(g *loop) {
	field := g.shift("VPSRLD", f.magnitude(g, "a"), f.fractionBits)
	g.store(g.choose(f.isZero(g), g.word(0), g.sub(field, g.word(f.halfExponent()))))
}

// largestScale is the most by which one multiplication can move an f64's exponent either way.
const largestScale = 1022

func unusualScale(g *loop) {
	n := g.load("b", 0)
	g.maskOut(g.negative(g.or(g.sub(g.word(largestScale), n), g.add(n, g.word(largestScale)))))
}

func scaleDouble(g *loop) {
	a := g.loadWide("a")
	power := g.shift("VPSLLQ", g.op("VPADDD", g.loadDoubles("VPMOVZXDQ", "b"), g.word(largestScale+1)), 52)
	g.storeWide(g.op("VMULPD", a, power))
}
