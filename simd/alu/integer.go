package alu

import (
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// integer describes an opcode by its exact result, which wraps, or saturates under the clamp bit.
func (sig signature) integer(f func(a, b, c int64) int64) vectorOp {
	exact := func(a, b, c uint64) int64 {
		return f(sig.src[0].extend(a), sig.src[1].extend(b), sig.src[2].extend(c))
	}
	mask := sig.dst.mask()
	return vectorOp{
		signature:  sig,
		run:        sig.byLane(func(a, b, c uint64, _ context) (uint64, bool) { return uint64(exact(a, b, c)) & mask, false }),
		saturating: sig.byLane(func(a, b, c uint64, _ context) (uint64, bool) { return sig.dst.saturate(exact(a, b, c)), false }),
	}
}

func median[T int64 | int32 | uint32](a, b, c T) T { return max(min(a, b), min(max(a, b), c)) }

func multiplyAdd(a, b, c int64) int64 { return a*b + c }

func (ops opTable) addIntegerOps() {
	for _, t := range []element{u16, i16, u32, i32} {
		two, three, name := uniform(t, 2), uniform(t, 3), "_"+t.String()
		ops["add"+name] = two.integer(func(a, b, _ int64) int64 { return a + b })
		ops["sub"+name] = two.integer(func(a, b, _ int64) int64 { return a - b })
		ops["min"+name] = two.integer(func(a, b, _ int64) int64 { return min(a, b) })
		ops["max"+name] = two.integer(func(a, b, _ int64) int64 { return max(a, b) })
		ops["min3"+name] = three.integer(func(a, b, c int64) int64 { return min(a, b, c) })
		ops["max3"+name] = three.integer(func(a, b, c int64) int64 { return max(a, b, c) })
		ops["med3"+name] = three.integer(median)
	}
	for _, types := range [][3]element{{u32, u24, u16}, {i32, i24, i16}} {
		word, short, half := types[0], types[1], types[2]
		name := word.String() + "_" + short.String()
		ops["mul_"+name] = takes(word, short, short).integer(func(a, b, _ int64) int64 { return a * b })
		ops["mul_hi_"+name] = takes(word, short, short).integer(func(a, b, _ int64) int64 { return a * b >> 32 })
		ops["mad_"+name] = takes(word, short, short, word).integer(multiplyAdd)
		ops["mad_"+word.String()+"_"+half.String()] = takes(word, half, half, word).integer(multiplyAdd)
		ops["mad_"+half.String()] = uniform(half, 3).integer(multiplyAdd)
		ops["dot2_"+word.String()+"_"+half.String()] = integerDot(word, 16)
		ops["dot4_"+word.String()+"_"+string(word.kind)+"8"] = integerDot(word, 8)
		ops["dot8_"+word.String()+"_"+string(word.kind)+"4"] = integerDot(word, 4)
	}
	ops["mul_lo_u16"] = uniform(u16, 2).integer(func(a, b, _ int64) int64 { return a * b })
	ops["lshlrev_b16"] = uniform(u16, 2).integer(func(a, b, _ int64) int64 { return b << (a & 15) & 0xffff })
	ops["lshrrev_b16"] = uniform(u16, 2).integer(func(a, b, _ int64) int64 { return b >> (a & 15) })
	ops["ashrrev_i16"] = uniform(i16, 2).integer(func(a, b, _ int64) int64 { return b >> (a & 15) })
	ops["add_co_u32"] = carryOp(1, 0)
	ops["sub_co_u32"] = carryOp(-1, 0)
	ops["addc_co_u32"] = carryOp(1, readsMask)
	ops["subb_co_u32"] = carryOp(-1, readsMask)
	ops["mad_u64_u32"] = takes(u64, u32, u32, u64).flagging(wideMultiplyAdd)
	ops["mad_i64_i32"] = takes(i64, i32, i32, i64).flagging(wideSignedMultiplyAdd)
	ops["mbcnt_lo_u32_b32"] = countBelow(0)
	ops["mbcnt_hi_u32_b32"] = countBelow(32)
}

// flagging describes an opcode that gives a wrapped result, a saturated one and a carry.
func (sig signature) flagging(f func(a, b, c uint64, carry bool) (wrapped, saturated uint64, flag bool)) vectorOp {
	build := func(saturates bool) kernel {
		return sig.byLane(func(a, b, c uint64, e context) (uint64, bool) {
			wrapped, saturated, flag := f(a, b, c, e.flag)
			return choose(saturates, saturated, wrapped), flag
		})
	}
	return vectorOp{signature: sig, run: build(false), saturating: build(true)}
}

func carryOp(sign int64, t traits) vectorOp {
	return uniform(u32, 2).flagging(func(a, b, _ uint64, carry bool) (uint64, uint64, bool) {
		x := int64(a) + sign*int64(b+bit(carry && t.has(readsMask)))
		return uint64(x), u32.saturate(x), x>>32 != 0
	}).with(t)
}

func wideMultiplyAdd(a, b, c uint64, _ bool) (wrapped, saturated uint64, flag bool) {
	sum, carry := bits.Add64(a*b, c, 0)
	return sum, sum | -carry, carry != 0
}

// wideSignedMultiplyAdd gives bit 64 of the exact result as its flag.
func wideSignedMultiplyAdd(a, b, c uint64, _ bool) (wrapped, saturated uint64, flag bool) {
	product := uint64(i32.extend(a) * i32.extend(b))
	sum := product + c
	overflow := (sum^product)&(sum^c)>>63 != 0
	negative := sum>>63 != 0 != overflow
	return sum, choose(overflow, math.MaxInt64+bit(negative), sum), negative
}

func integerDot(word element, width uint) vectorOp {
	part := element{word.kind, width, 1}
	return uniform(word, 3).integer(func(a, b, sum int64) int64 {
		for shift := uint(0); shift < 32; shift += width {
			sum += part.extend(uint64(a>>shift)) * part.extend(uint64(b>>shift))
		}
		return sum
	})
}

// countBelow counts the set bits of a half mask, which starts at lane first, that lie below each lane.
func countBelow(first int) vectorOp {
	var below vec
	for lane := range wave.Lanes {
		below[lane] = uint32((uint64(1)<<lane - 1) >> first)
	}
	return vectorOp{
		signature: uniform(u32, 2),
		run: func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 {
			return each(d, a, b, &below, func(a, b, below uint32) uint32 { return uint32(bits.OnesCount32(a&below)) + b })
		},
		recipe: func(p *planner, o operands) {
			p.add("and_b32", operands{d: temporary(spareSlot), a: o.a, b: p.constant(below)})
			o.a = temporary(spareSlot)
			p.add("bcnt_u32_b32", o)
		},
	}
}

// truthTableOp describes a v_bitop3.
func truthTableOp(name string, table uint8) vectorOp {
	lookUp := fastKernels["bitop3"]
	return vectorOp{
		signature: uniform(choose(name == "bitop3_b16", u16, u32), 3),
		run:       func(d, a, b, c *vec, _ uint64, _ uint32) uint64 { return lookUp(d, a, b, c, uint64(table), 0) },
		recipe: func(p *planner, o operands) {
			o.mask = p.word(uint32(table))
			p.add("bitop3", o)
		},
	}
}
