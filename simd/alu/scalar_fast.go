package alu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// fastScalar returns a function with no inner call for the opcodes that fill kernels' loops, or nil.
func fastScalar(name string, dst int, a, b scalarSource) wave.Func {
	for _, family := range []func(string, int, scalarSource, scalarSource) wave.Func{
		fastArithmetic, fastLogic, fastMaskLogic, fastCompare,
	} {
		if run := family(name, dst, a, b); run != nil {
			return run
		}
	}
	return nil
}

func setCarrying(s *wave.State, dst int, x uint64) { s.SGPR[dst&127], s.SCC = uint32(x), x>>32 != 0 }
func setTesting(s *wave.State, dst int, x uint32)  { s.SGPR[dst&127], s.SCC = x, x != 0 }

func setOverflowing(s *wave.State, dst int, x int64) {
	s.SGPR[dst&127], s.SCC = uint32(x), x != int64(int32(x))
}

func setPairTesting(s *wave.State, dst int, x uint64) {
	s.SetPair(dst, x)
	s.SCC = x != 0
}

func fastArithmetic(name string, d int, a, b scalarSource) wave.Func {
	switch name {
	case "s_add_u32":
		return func(s *wave.State) { setCarrying(s, d, uint64(a.word(s))+uint64(b.word(s))) }
	case "s_sub_u32":
		return func(s *wave.State) { setCarrying(s, d, uint64(a.word(s))-uint64(b.word(s))) }
	case "s_addc_u32":
		return func(s *wave.State) { setCarrying(s, d, uint64(a.word(s))+uint64(b.word(s))+bit(s.SCC)) }
	case "s_subb_u32":
		return func(s *wave.State) { setCarrying(s, d, uint64(a.word(s))-uint64(b.word(s))-bit(s.SCC)) }
	case "s_add_i32":
		return func(s *wave.State) { setOverflowing(s, d, int64(int32(a.word(s)))+int64(int32(b.word(s)))) }
	case "s_sub_i32":
		return func(s *wave.State) { setOverflowing(s, d, int64(int32(a.word(s)))-int64(int32(b.word(s)))) }
	case "s_mul_i32":
		return func(s *wave.State) { s.SGPR[d&127] = a.word(s) * b.word(s) }
	case "s_mul_hi_u32":
		return func(s *wave.State) { s.SGPR[d&127], _ = bits.Mul32(a.word(s), b.word(s)) }
	}
	return nil
}

func fastLogic(name string, d int, a, b scalarSource) wave.Func {
	switch name {
	case "s_mov_b32":
		return func(s *wave.State) { s.SGPR[d&127] = a.word(s) }
	case "s_cselect_b32":
		return func(s *wave.State) { s.SGPR[d&127] = choose(s.SCC, a.word(s), b.word(s)) }
	case "s_and_b32":
		return func(s *wave.State) { setTesting(s, d, a.word(s)&b.word(s)) }
	case "s_or_b32":
		return func(s *wave.State) { setTesting(s, d, a.word(s)|b.word(s)) }
	case "s_xor_b32":
		return func(s *wave.State) { setTesting(s, d, a.word(s)^b.word(s)) }
	case "s_lshl_b32":
		return func(s *wave.State) { setTesting(s, d, a.word(s)<<(b.word(s)&31)) }
	case "s_lshr_b32":
		return func(s *wave.State) { setTesting(s, d, a.word(s)>>(b.word(s)&31)) }
	case "s_ashr_i32":
		return func(s *wave.State) { setTesting(s, d, uint32(int32(a.word(s))>>(b.word(s)&31))) }
	}
	return nil
}

func fastMaskLogic(name string, d int, a, b scalarSource) wave.Func {
	switch name {
	case "s_mov_b64":
		return func(s *wave.State) { s.SetPair(d, a.pair(s)) }
	case "s_cselect_b64":
		return func(s *wave.State) { s.SetPair(d, choose(s.SCC, a.pair(s), b.pair(s))) }
	case "s_and_b64":
		return func(s *wave.State) { setPairTesting(s, d, a.pair(s)&b.pair(s)) }
	case "s_andn2_b64":
		return func(s *wave.State) { setPairTesting(s, d, a.pair(s)&^b.pair(s)) }
	case "s_or_b64":
		return func(s *wave.State) { setPairTesting(s, d, a.pair(s)|b.pair(s)) }
	case "s_xor_b64":
		return func(s *wave.State) { setPairTesting(s, d, a.pair(s)^b.pair(s)) }
	case "s_lshl_b64":
		return func(s *wave.State) { setPairTesting(s, d, a.pair(s)<<(b.word(s)&63)) }
	case "s_and_saveexec_b64":
		return func(s *wave.State) {
			old := s.Exec()
			setPairTesting(s, isa.EXEC, a.pair(s)&old)
			s.SetPair(d, old)
		}
	}
	return nil
}

func fastCompare(name string, _ int, a, b scalarSource) wave.Func {
	switch name {
	case "s_cmp_gt_i32", "s_cmp_ge_i32", "s_cmp_gt_u32", "s_cmp_ge_u32":
		a, b = b, a
	}
	switch name {
	case "s_cmp_eq_i32", "s_cmp_eq_u32":
		return func(s *wave.State) { s.SCC = a.word(s) == b.word(s) }
	case "s_cmp_lg_i32", "s_cmp_lg_u32":
		return func(s *wave.State) { s.SCC = a.word(s) != b.word(s) }
	case "s_cmp_lt_i32", "s_cmp_gt_i32":
		return func(s *wave.State) { s.SCC = int32(a.word(s)) < int32(b.word(s)) }
	case "s_cmp_le_i32", "s_cmp_ge_i32":
		return func(s *wave.State) { s.SCC = int32(a.word(s)) <= int32(b.word(s)) }
	case "s_cmp_lt_u32", "s_cmp_gt_u32":
		return func(s *wave.State) { s.SCC = a.word(s) < b.word(s) }
	case "s_cmp_le_u32", "s_cmp_ge_u32":
		return func(s *wave.State) { s.SCC = a.word(s) <= b.word(s) }
	}
	return nil
}
