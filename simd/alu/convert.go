package alu

import (
	"math"
	"strconv"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

func (ops opTable) addConversions() {
	for _, pair := range [][2]element{{f32, i32}, {f32, u32}, {f64, i32}, {f64, u32}, {f16, i16}, {f16, u16}, {f32, f16}, {f32, f64}} {
		for _, sig := range []signature{takes(pair[0], pair[1]), takes(pair[1], pair[0])} {
			ops["cvt_"+sig.dst.String()+"_"+sig.src[0].String()] = sig.unary(func(x float64) float64 { return x })
		}
	}
	for n := range 4 {
		ops["cvt_f32_ubyte"+strconv.Itoa(n)] = takes(f32, u32).unary(func(x float64) float64 { return float64(uint32(x) >> (8 * n) & 255) })
	}
	ops["cvt_flr_i32_f32"] = takes(i32, f32).unary(math.Floor)
	ops["cvt_rpi_i32_f32"] = takes(i32, f32).unary(func(x float64) float64 { return math.Floor(x + 0.5) })
	ops["cvt_off_f32_i4"] = takes(f32, u32).unary(func(x float64) float64 { return float64(int32(uint32(x)<<28)>>28) / 16 })
	ops["cvt_f32_bf16"] = takes(f32, u16).raw(func(a, _, _ uint64, _ uint32) uint64 { return a << 16 })
	ops["cvt_pk_u8_f32"] = takes(u32, f32, u32, u32).raw(func(a, place, old uint64, mode uint32) uint64 {
		shift := place & 3 * 8
		return old&^(255<<shift) | u8.encode(roundToWhole[f32.rounding(mode)](f32.decode(a)), mode)<<shift
	})
	ops.addPairConversions()
}

var roundToWhole = [...]func(float64) float64{
	minifloat.NearestEven: math.RoundToEven, minifloat.Up: math.Ceil, minifloat.Down: math.Floor, minifloat.TowardZero: math.Trunc,
}

// addPairConversions adds the opcodes that convert two sources into the halves of a dword.
func (ops opTable) addPairConversions() {
	pair := func(to, from element, f func(x uint64, mode uint32) uint64) vectorOp {
		return takes(to.times(2), from, from).raw(func(a, b, _ uint64, mode uint32) uint64 { return f(a, mode) | f(b, mode)<<16 })
	}
	toHalf := func(direction minifloat.Rounding) vectorOp {
		return pair(f16, f32, func(x uint64, mode uint32) uint64 {
			return uint64(minifloat.F16.Round(f32.decode(x), direction, mode&modeSaturate != 0))
		})
	}
	ops["cvt_pk_f16_f32"] = toHalf(minifloat.NearestEven)
	ops["cvt_pkrtz_f16_f32"] = toHalf(minifloat.TowardZero)
	ops["cvt_pk_bf16_f32"] = pair(u16, f32, func(x uint64, _ uint32) uint64 {
		return uint64(minifloat.ToBF16(math.Float32frombits(uint32(x))))
	})
	ops["pack_b32_f16"] = pair(f16, f16, func(x uint64, _ uint32) uint64 { return x & 0xffff })
	for half, word := range map[element]element{u16: u32, i16: i32} {
		name := half.String()
		ops["cvt_pk_"+name+"_"+word.String()] = pair(half, word, func(x uint64, _ uint32) uint64 { return half.saturate(word.extend(x)) })
		ops["cvt_norm_"+name+"_f16"] = takes(half, f16).unary(half.normalise)
		for _, from := range []element{f16, f32} {
			ops["cvt_pknorm_"+name+"_"+from.String()] = pair(half, from, func(x uint64, mode uint32) uint64 {
				return half.encode(half.normalise(from.decode(x)), mode)
			})
		}
	}
}

// normalise maps [-1, 1] onto the whole numbers of an integer type.
func (t element) normalise(x float64) float64 {
	_, largest := t.limits()
	return math.RoundToEven(max(x, -1) * float64(largest))
}
