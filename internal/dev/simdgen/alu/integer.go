package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const signBit = 1 << 31

func wordRecipes() map[string]recipe {
	return map[string]recipe{
		"mov_b32": unary(func(_ *loop, a value) value { return a }), "not_b32": unary((*loop).not),
		"and_b32": binary((*loop).and), "or_b32": binary((*loop).or), "xor_b32": binary((*loop).xor),
		"add_u32": direct("VPADDD"), "add_i32": direct("VPADDD"), "sub_u32": direct("VPSUBD"), "sub_i32": direct("VPSUBD"),
		"min_u32": direct("VPMINUD"), "max_u32": direct("VPMAXUD"), "min_i32": direct("VPMINSD"), "max_i32": direct("VPMAXSD"),
		"mul_lo_u32": direct("VPMULLD"), "bfi_b32": ternary((*loop).mux), "perm_b32": ternary(permuteBytes),
		"add_u16": onShorts("VPADDW"), "add_i16": onShorts("VPADDW"), "sub_u16": onShorts("VPSUBW"), "sub_i16": onShorts("VPSUBW"),
		"min_u16": onShorts("VPMINUW"), "max_u16": onShorts("VPMAXUW"), "min_i16": onShorts("VPMINSW"), "max_i16": onShorts("VPMAXSW"),
		"mul_lo_u16": onShorts("VPMULLW"),
		"bitop3":     ternary(truthTable), "permute": permute,

		"xnor_b32":     binary(func(g *loop, a, b value) value { return g.not(g.xor(a, b)) }),
		"bcnt_u32_b32": binary(func(g *loop, a, b value) value { return g.add(g.countOnes(a), b) }),
		"bfrev_b32":    unary(reverseBits), "ffbl_b32": unary(trailingZeros), "ffbh_u32": unary(leadingZeros),

		"cndmask_b32":  binary(func(g *loop, a, b value) value { return g.choose(g.maskIn(), b, a) }),
		"lshlrev_b32":  binary(func(g *loop, a, b value) value { return g.left(b, g.low(a, 5)) }),
		"lshrrev_b32":  binary(func(g *loop, a, b value) value { return g.right(b, g.low(a, 5)) }),
		"ashrrev_i32":  binary(func(g *loop, a, b value) value { return g.signedRight(b, g.low(a, 5)) }),
		"lshlrev_b16":  binary(func(g *loop, a, b value) value { return g.low(g.left(b, g.low(a, 4)), 16) }),
		"lshrrev_b16":  binary(func(g *loop, a, b value) value { return g.right(g.low(b, 16), g.low(a, 4)) }),
		"mul_hi_u32":   binary(func(g *loop, a, b value) value { return g.highProduct("VPMULUDQ", a, b) }),
		"mul_hi_i32":   binary(func(g *loop, a, b value) value { return g.highProduct("VPMULDQ", a, b) }),
		"mul_u32_u24":  binary(func(g *loop, a, b value) value { return g.product24("VPSRLD", a, b) }),
		"mul_i32_i24":  binary(func(g *loop, a, b value) value { return g.product24("VPSRAD", a, b) }),
		"mad_u32_u24":  ternary(func(g *loop, a, b, c value) value { return g.add(g.product24("VPSRLD", a, b), c) }),
		"mad_i32_i24":  ternary(func(g *loop, a, b, c value) value { return g.add(g.product24("VPSRAD", a, b), c) }),
		"or3_b32":      ternary(func(g *loop, a, b, c value) value { return g.or(g.or(a, b), c) }),
		"and_or_b32":   ternary(func(g *loop, a, b, c value) value { return g.or(g.and(a, b), c) }),
		"add3_u32":     ternary(func(g *loop, a, b, c value) value { return g.add(g.add(a, b), c) }),
		"xad_u32":      ternary(func(g *loop, a, b, c value) value { return g.add(g.xor(a, b), c) }),
		"lshl_or_b32":  ternary(func(g *loop, a, b, c value) value { return g.or(g.left(a, g.low(b, 5)), c) }),
		"lshl_add_u32": ternary(func(g *loop, a, b, c value) value { return g.add(g.left(a, g.low(b, 5)), c) }),
		"add_lshl_u32": ternary(func(g *loop, a, b, c value) value { return g.left(g.add(a, b), g.low(c, 5)) }),
		"alignbit_b32": ternary(func(g *loop, a, b, c value) value { return g.funnelRight(b, a, g.low(c, 5)) }),
		"bfe_u32":      bitField((*loop).right),
		"bfe_i32":      bitField((*loop).signedRight),
	}
}

// orderRecipes choose among three integers.
func orderRecipes() map[string]recipe {
	recipes := map[string]recipe{}
	for name, kind := range map[string]string{"u32": "UD", "i32": "SD"} {
		least, most := "VPMIN"+kind, "VPMAX"+kind
		recipes["min3_"+name] = ternary(func(g *loop, a, b, c value) value { return g.op(least, g.op(least, a, b), c) })
		recipes["max3_"+name] = ternary(func(g *loop, a, b, c value) value { return g.op(most, g.op(most, a, b), c) })
		recipes["med3_"+name] = ternary(func(g *loop, a, b, c value) value {
			return g.op(most, g.op(least, a, b), g.op(least, g.op(most, a, b), c))
		})
	}
	return recipes
}

func byteRecipes() map[string]recipe {
	// The products of the even bytes and of the odd ones are summed apart, as pairs of shorts.
	dot := func(extend string) recipe {
		return ternary(func(g *loop, a, b, c value) value {
			odd := func(a, b value) value { return g.op("VPMADDWD", g.shift(extend, a, 8), g.shift(extend, b, 8)) }
			return g.add(g.add(odd(a, b), odd(g.shift("VPSLLW", a, 8), g.shift("VPSLLW", b, 8))), c)
		})
	}
	recipes := map[string]recipe{"dot4_i32_i8": dot("VPSRAW"), "dot4_u32_u8": dot("VPSRLW")}
	for n, name := range []string{"0", "1", "2", "3"} {
		recipes["cvt_f32_ubyte"+name] = unary(func(g *loop, a value) value {
			return g.op("VCVTDQ2PS", g.low(g.shift("VPSRLD", a, uint8(8*n)), 8))
		})
	}
	return recipes
}

func onShorts(opcode string) recipe {
	return binary(func(g *loop, a, b value) value { return g.low(g.op(opcode, a, b), 16) })
}

func (g *loop) highProduct(opcode string, a, b value) value {
	even, odd := g.op(opcode, a, b), g.op(opcode, g.shift("VPSRLQ", a, 32), g.shift("VPSRLQ", b, 32))
	return g.or(g.shift("VPSRLQ", even, 32), g.and(odd, g.pattern(0, 1<<32-1, 0, 1<<32-1)))
}

func (g *loop) product24(extend string, a, b value) value {
	return g.op("VPMULLD", g.shift(extend, g.shift("VPSLLD", a, 8), 8), g.shift(extend, g.shift("VPSLLD", b, 8), 8))
}

func (g *loop) funnelRight(low, high, n value) value {
	return g.or(g.right(low, n), g.left(high, g.sub(g.word(32), n)))
}

func bitField(right func(g *loop, a, n value) value) recipe {
	return ternary(func(g *loop, a, offset, width value) value {
		unused := g.sub(g.word(32), g.low(width, 5))
		return right(g, g.left(right(g, a, g.low(offset, 5)), unused), unused)
	})
}

// byNibble looks up the low and the high four bits of each byte in a table of 16 bytes.
func (g *loop) byNibble(a value, table ...uint32) (low, high value) {
	entries, nibbles := g.pattern(table...), g.word(0x0f0f0f0f)
	return g.op("VPSHUFB", entries, g.and(a, nibbles)), g.op("VPSHUFB", entries, g.and(g.shift("VPSRLD", a, 4), nibbles))
}

func (g *loop) countOnes(a value) value {
	inBytes := g.add(g.byNibble(a, 0x02010100, 0x03020201, 0x03020201, 0x04030302))
	return g.shift("VPSRLD", g.op("VPMULLD", inBytes, g.word(0x01010101)), 24)
}

func reverseBits(g *loop, a value) value {
	low, high := g.byNibble(a, 0x0c040800, 0x0e060a02, 0x0d050901, 0x0f070b03)
	return g.op("VPSHUFB", g.or(g.shift("VPSLLD", low, 4), high), g.pattern(0x00010203, 0x04050607, 0x08090a0b, 0x0c0d0e0f))
}

func trailingZeros(g *loop, a value) value {
	return g.choose(g.equal(a, g.word(0)), g.word(1<<32-1), g.countOnes(g.andNot(g.sub(a, g.word(1)), a)))
}

func leadingZeros(g *loop, a value) value { return trailingZeros(g, reverseBits(g, a)) }

// truthTable takes the table as its mask source.
func truthTable(g *loop, a, b, c value) value {
	table := g.broadcast(g.mask32())
	row := func(n uint8) value { return g.shift("VPSRAD", g.shift("VPSLLD", table, 31-n), 31) }
	pair := func(n uint8) value { return g.mux(c, row(n+1), row(n)) }
	return g.mux(a, g.mux(b, pair(6), pair(4)), g.mux(b, pair(2), pair(0)))
}

// permuteBytes looks up, for each selector, which byte it names and what it does with it.
func permuteBytes(g *loop, high, low, selectors value) value {
	const all = 1<<32 - 1
	selectors = g.op("VPMINUB", selectors, g.word(0x0d0d0d0d))
	lookUp := func(table ...uint32) value { return g.op("VPSHUFB", g.pattern(table...), selectors) }
	index := g.add(lookUp(0x03020100, 0x03020100, 0x03010301, 0), g.pattern(0, 0x04040404, 0x08080808, 0x0c0c0c0c))
	named := g.mux(lookUp(0, all, 0xffff0000, 0), g.op("VPSHUFB", high, index), g.op("VPSHUFB", low, index))
	positive := g.op("VPSHUFB", g.word(all), named)
	return g.or(g.or(g.and(named, lookUp(all, all, 0, 0)), g.andNot(lookUp(0, 0, all, 0), positive)), lookUp(0, 0, 0, 0xff00))
}

// permute reads the lanes of a that b names. d must not be a.
func permute(g *loop) {
	from := g.load("b", 0)
	if !g.hasMasks() {
		result := g.word(0)
		build.VPGATHERDD(g.word(signBit), operand.Mem{Base: g.param("a"), Index: g.low(from, 6).(reg.Register), Scale: 4}, result)
		g.store(result)
		return
	}
	half := func(offset int) value {
		table := operand.Mem{Base: g.param("a"), Disp: offset}
		result := g.op("VMOVUPS", table)
		build.VPERMT2D(table.Offset(64), from, result)
		return result
	}
	g.store(g.choose(g.negative(g.shift("VPSLLD", from, 26)), half(128), half(0)))
}

func wideRecipes() map[string]recipe {
	return map[string]recipe{
		"mov_b64":    func(g *loop) { g.store(g.load("a", 0), g.load("a", 1)) },
		"add_co_u32": carrying(false, false), "addc_co_u32": carrying(false, true),
		"sub_co_u32": carrying(true, false), "subb_co_u32": carrying(true, true),
		"lshlrev_b64": wideShift(func(g *loop, low, high, n value) (value, value) {
			return g.left(low, n), g.or(g.funnelLeft(low, high, n), g.left(low, g.sub(n, g.word(32))))
		}),
		"lshrrev_b64": wideShift(func(g *loop, low, high, n value) (value, value) {
			return g.or(g.funnelRight(low, high, n), g.right(high, g.sub(n, g.word(32)))), g.right(high, n)
		}),
		"ashrrev_i64": wideShift(func(g *loop, low, high, n value) (value, value) {
			past := g.sub(n, g.word(32))
			return g.choose(g.negative(past), g.funnelRight(low, high, n), g.signedRight(high, past)), g.signedRight(high, n)
		}),
		"lshl_add_u64": func(g *loop) {
			low, n := g.load("a", 0), g.low(g.load("b", 0), 3)
			n = g.choose(g.less(n, g.word(5)), n, g.word(0))
			g.accumulate(g.left(low, n), g.funnelLeft(low, g.load("a", 1), n))
		},
		"add_u64":     func(g *loop) { g.accumulate(g.load("a", 0), g.load("a", 1)) },
		"mad_u64_u32": wideMultiplyAdd(false), "mad_i64_i32": wideMultiplyAdd(true),
	}
}

func (g *loop) funnelLeft(low, high, n value) value {
	return g.or(g.left(high, n), g.right(low, g.sub(g.word(32), n)))
}

func wideShift(f func(g *loop, low, high, n value) (value, value)) recipe {
	return func(g *loop) { g.store(f(g, g.load("b", 0), g.load("b", 1), g.low(g.load("a", 0), 6))) }
}

// carryOut has the carry out of a+b in its sign bit, whatever was carried in.
func (g *loop) carryOut(a, b, sum value) value {
	if g.hasMasks() {
		return g.lookUpBits(0b1101_0100, a, b, sum)
	}
	return g.or(g.and(a, b), g.andNot(g.or(a, b), sum))
}

func carrying(subtracts, chained bool) recipe {
	return binary(func(g *loop, a, b value) value {
		if subtracts { // a-b is the complement of ^a+b, and borrows when that carries
			a = g.not(a)
		}
		sum := g.add(a, b)
		if chained {
			sum = g.add(sum, g.choose(g.maskIn(), g.word(1), g.word(0)))
		}
		g.maskOut(g.negative(g.carryOut(a, b, sum)))
		if subtracts {
			return g.not(sum)
		}
		return sum
	})
}

// accumulate stores a 64-bit value plus c, and returns the upper halves of c and of the sum.
func (g *loop) accumulate(low, high value) (addend, sum value) {
	addendLow, addend := g.load("c", 0), g.load("c", 1)
	sumLow := g.add(low, addendLow)
	sum = g.add(g.add(high, addend), g.shift("VPSRLD", g.carryOut(low, addendLow, sumLow), 31))
	g.store(sumLow, sum)
	return addend, sum
}

func wideMultiplyAdd(signed bool) recipe {
	return func(g *loop) {
		a, b, multiply := g.load("a", 0), g.load("b", 0), "VPMULUDQ"
		if signed {
			multiply = "VPMULDQ"
		}
		high := g.highProduct(multiply, a, b)
		addend, sum := g.accumulate(g.op("VPMULLD", a, b), high)
		flag := g.carryOut(high, addend, sum)
		if signed {
			flag = g.xor(flag, g.xor(high, addend))
		}
		g.maskOut(g.negative(flag))
	}
}

func compareRecipes() map[string]recipe {
	recipes := map[string]recipe{}
	for kind, flip := range map[string]uint32{"i": 0, "u": signBit} {
		for name, test := range map[string]func(*loop, value, value) condition{"eq": (*loop).equal, "lt": (*loop).less} {
			ordered := func(g *loop, param string, n int, flip uint32) value {
				if flip == 0 || name == "eq" {
					return g.load(param, n)
				}
				return g.xor(g.load(param, n), g.word(flip))
			}
			recipes["cmp_"+name+"_"+kind+"16"] = func(g *loop) {
				short := func(param string) value { return g.xor(g.shift("VPSLLD", g.load(param, 0), 16), g.word(flip)) }
				g.maskOut(test(g, short("a"), short("b")))
			}
			recipes["cmp_"+name+"_"+kind+"32"] = func(g *loop) {
				g.maskOut(test(g, ordered(g, "a", 0, flip), ordered(g, "b", 0, flip)))
			}
			recipes["cmp_"+name+"_"+kind+"64"] = func(g *loop) {
				a, b := ordered(g, "a", 1, flip), ordered(g, "b", 1, flip)
				tie := g.equal(a, b)
				g.maskOut(test(g, g.choose(tie, ordered(g, "a", 0, signBit), a), g.choose(tie, ordered(g, "b", 0, signBit), b)))
			}
		}
	}
	for name, predicate := range floatPredicates {
		recipes["cmp_"+name+"_f32"] = func(g *loop) { g.maskOut(g.compare(predicate, g.load("a", 0), g.load("b", 0))) }
	}
	return recipes
}
