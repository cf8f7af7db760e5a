package main

func classRecipes() map[string]recipe {
	recipes := map[string]recipe{}
	for _, f := range floatFormats {
		recipes["cmp_class_"+f.name] = f.class
	}
	return recipes
}

// class tests the bit of b that a's kind of value has: two for NaNs, then eight from negative infinity up.
func (f floatFormat) class(g *loop) {
	top, magnitude := g.load("a", f.top), f.magnitude(g, "a")
	atLeast := func(x uint32) value { return g.shift("VPSRLD", g.sub(g.word(x-1), magnitude), 31) }
	size := g.add(g.add(atLeast(1), atLeast(1<<f.fractionBits)), atLeast(f.infinity))
	class := g.choose(g.negative(top), g.sub(g.word(5), size), g.add(g.word(6), size))
	class = g.choose(g.less(g.word(f.infinity), magnitude), atLeast(f.infinity|1<<(f.fractionBits-1)), class)
	g.maskOut(g.negative(g.shift("VPSLLD", g.right(g.load("b", 0), class), 31)))
}
