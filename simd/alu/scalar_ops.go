package alu

import (
	"math"
	"math/bits"
	"strconv"
)

// scalarOp maps zero-extended sources, the old destination and SCC to the result and the new SCC.
type scalarOp func(a, b, d uint64, scc bool) (uint64, bool)

var bitwise = map[string]func(a, b uint64) uint64{
	"and":   func(a, b uint64) uint64 { return a & b },
	"or":    func(a, b uint64) uint64 { return a | b },
	"xor":   func(a, b uint64) uint64 { return a ^ b },
	"nand":  func(a, b uint64) uint64 { return ^(a & b) },
	"nor":   func(a, b uint64) uint64 { return ^(a | b) },
	"xnor":  func(a, b uint64) uint64 { return ^(a ^ b) },
	"andn1": func(a, b uint64) uint64 { return b &^ a },
	"andn2": func(a, b uint64) uint64 { return a &^ b },
	"orn1":  func(a, b uint64) uint64 { return ^a | b },
	"orn2":  func(a, b uint64) uint64 { return a | ^b },
}

var scalarOps = func() map[string]scalarOp {
	ops := scalarArithmetic()
	for _, width := range []uint64{32, 64} {
		addScalarBitOps(ops, width)
		addScalarBitCounts(ops, width)
	}
	for n := range uint64(4) {
		ops["s_lshl"+strconv.Itoa(int(n+1))+"_add_u32"] = carrying(func(a, b, _ uint64) uint64 { return a<<(n+1) + b })
	}
	for relations, name := range []string{1: "lt", "eq", "le", "gt", "lg", "ge"} {
		for _, t := range []element{i32, u32, u64} {
			ops["s_cmp_"+name+"_"+t.String()] = func(a, b, _ uint64, _ bool) (uint64, bool) {
				return 0, t.relate(a, b)&relation(relations) != 0
			}
		}
	}
	return ops
}()

func keepingSCC(f func(a, b uint64) uint64) scalarOp {
	return func(a, b, _ uint64, scc bool) (uint64, bool) { return f(a, b), scc }
}

// testingResult sets SCC if the low width bits of the result are not zero.
func testingResult(width uint64, f func(a, b uint64) uint64) scalarOp {
	return func(a, b, _ uint64, _ bool) (uint64, bool) {
		result := f(a, b)
		return result, result<<(64-width) != 0
	}
}

func carrying(f func(a, b, carry uint64) uint64) scalarOp {
	return func(a, b, _ uint64, scc bool) (uint64, bool) {
		result := f(a, b, bit(scc))
		return result, result > math.MaxUint32
	}
}

func overflowing(sign int64) scalarOp {
	return func(a, b, _ uint64, _ bool) (uint64, bool) {
		result := i32.extend(a) + sign*i32.extend(b)
		return uint64(result), result != int64(int32(result))
	}
}

// choosing picks the first source, and sets SCC, if it stands in one of the relations to the second.
func choosing(t element, relations relation) scalarOp {
	return func(a, b, _ uint64, _ bool) (uint64, bool) {
		if t.relate(a, b)&relations != 0 {
			return a, true
		}
		return b, false
	}
}

func absolute32(x uint64) uint64 { return uint64(max(i32.extend(x), -i32.extend(x))) }

func scalarArithmetic() map[string]scalarOp {
	return map[string]scalarOp{
		"s_add_u32":         carrying(func(a, b, _ uint64) uint64 { return a + b }),
		"s_sub_u32":         carrying(func(a, b, _ uint64) uint64 { return a - b }),
		"s_addc_u32":        carrying(func(a, b, carry uint64) uint64 { return a + b + carry }),
		"s_subb_u32":        carrying(func(a, b, borrow uint64) uint64 { return a - b - borrow }),
		"s_add_i32":         overflowing(1),
		"s_sub_i32":         overflowing(-1),
		"s_min_i32":         choosing(i32, less),
		"s_min_u32":         choosing(u32, less),
		"s_max_i32":         choosing(i32, greater|equal),
		"s_max_u32":         choosing(u32, greater|equal),
		"s_abs_i32":         testingResult(32, func(a, _ uint64) uint64 { return absolute32(a) }),
		"s_absdiff_i32":     testingResult(32, func(a, b uint64) uint64 { return absolute32(a - b) }),
		"s_mul_i32":         keepingSCC(func(a, b uint64) uint64 { return a * b }),
		"s_mul_hi_u32":      keepingSCC(func(a, b uint64) uint64 { return a * b >> 32 }),
		"s_mul_hi_i32":      keepingSCC(func(a, b uint64) uint64 { return uint64(i32.extend(a) * i32.extend(b) >> 32) }),
		"s_sext_i32_i8":     keepingSCC(func(a, _ uint64) uint64 { return uint64(int8(a)) }),
		"s_sext_i32_i16":    keepingSCC(func(a, _ uint64) uint64 { return uint64(int16(a)) }),
		"s_pack_ll_b32_b16": keepingSCC(func(a, b uint64) uint64 { return a&0xffff | b<<16 }),
		"s_pack_lh_b32_b16": keepingSCC(func(a, b uint64) uint64 { return a&0xffff | b&^0xffff }),
		"s_pack_hh_b32_b16": keepingSCC(func(a, b uint64) uint64 { return a>>16 | b&^0xffff }),
		"s_flbit_i32":       keepingSCC(func(a, _ uint64) uint64 { return leadingSigns(a, 32) }),
		"s_flbit_i32_i64":   keepingSCC(func(a, _ uint64) uint64 { return leadingSigns(a, 64) }),

		"s_bitreplicate_b64_b32": keepingSCC(func(a, _ uint64) uint64 { return spread(a, 2) }),
	}
}

func addScalarBitOps(ops map[string]scalarOp, width uint64) {
	n, last := strconv.Itoa(int(width)), width-1
	whole := element{signed, uint(width), 1}
	for name, f := range bitwise {
		ops["s_"+name+"_b"+n] = testingResult(width, f)
	}
	for name, op := range map[string]scalarOp{
		"mov_b":  keepingSCC(func(a, _ uint64) uint64 { return a }),
		"brev_b": keepingSCC(func(a, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - width) }),
		"bfm_b":  keepingSCC(func(a, b uint64) uint64 { return (1<<(a&last) - 1) << (b & last) }),
		"not_b":  testingResult(width, func(a, _ uint64) uint64 { return ^a }),
		"lshl_b": testingResult(width, func(a, b uint64) uint64 { return a << (b & last) }),
		"lshr_b": testingResult(width, func(a, b uint64) uint64 { return a >> (b & last) }),
		"ashr_i": testingResult(width, func(a, b uint64) uint64 { return uint64(whole.extend(a) >> (b & last)) }),
		"bfe_u":  testingResult(width, func(a, b uint64) uint64 { return a >> (b & last) & (1<<(b>>16&127) - 1) }),
		"bfe_i": testingResult(width, func(a, b uint64) uint64 {
			unused := 64 - min(b>>16&127, 64)
			return uint64(whole.extend(a) >> (b & last) << unused >> unused)
		}),
		"quadmask_b": testingResult(width, func(a, _ uint64) uint64 { return occupiedQuads(a) }),
		"wqm_b":      testingResult(width, func(a, _ uint64) uint64 { return spread(occupiedQuads(a), 4) }),
		"cselect_b":  func(a, b, _ uint64, scc bool) (uint64, bool) { return choose(scc, a, b), scc },
		"cmov_b":     func(a, _, d uint64, scc bool) (uint64, bool) { return choose(scc, a, d), scc },
		"bitset0_b":  func(a, _, d uint64, scc bool) (uint64, bool) { return d &^ (1 << (a & last)), scc },
		"bitset1_b":  func(a, _, d uint64, scc bool) (uint64, bool) { return d | 1<<(a&last), scc },
		"bitcmp0_b":  testingResult(1, func(a, b uint64) uint64 { return ^a >> (b & last) }),
		"bitcmp1_b":  testingResult(1, func(a, b uint64) uint64 { return a >> (b & last) }),
	} {
		ops["s_"+name+n] = op
	}
}

func addScalarBitCounts(ops map[string]scalarOp, width uint64) {
	for name, op := range map[string]scalarOp{
		"bcnt0": testingResult(32, func(a, _ uint64) uint64 { return width - uint64(bits.OnesCount64(a)) }),
		"bcnt1": testingResult(32, func(a, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }),
		"ff0":   keepingSCC(func(a, _ uint64) uint64 { return trailingZeros(^a & (1<<width - 1)) }),
		"ff1":   keepingSCC(func(a, _ uint64) uint64 { return trailingZeros(a) }),
		"flbit": keepingSCC(func(a, _ uint64) uint64 { return leadingZeros(a, width) }),
	} {
		ops["s_"+name+"_i32_b"+strconv.Itoa(int(width))] = op
	}
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// The searches for a bit give all ones when there is none.

func trailingZeros(x uint64) uint64 {
	return choose(x == 0, math.MaxUint64, uint64(bits.TrailingZeros64(x)))
}

func leadingZeros(x, width uint64) uint64 {
	x <<= 64 - width
	return choose(x == 0, math.MaxUint64, uint64(bits.LeadingZeros64(x)))
}

func leadingSigns(x, width uint64) uint64 { return leadingZeros(x^-(x>>(width-1)&1), width) }

// spread repeats each bit n times.
func spread(x, n uint64) (result uint64) {
	for i := range 64 / n {
		result |= x >> i & 1 * (1<<n - 1) << (i * n)
	}
	return result
}

func occupiedQuads(x uint64) (result uint64) {
	for i := range 16 {
		result |= bit(x>>(4*i)&15 != 0) << i
	}
	return result
}
