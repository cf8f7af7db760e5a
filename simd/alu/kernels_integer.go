package alu

import "math/bits"

// each is inlined together with f, so that a kernel written with it makes no call for a lane.
func each(d, a, b, c *vec, f func(a, b, c uint32) uint32) uint64 {
	for i := range d {
		d[i] = f(a[i], b[i], c[i])
	}
	return 0
}

func fillGo(d *vec, x uint32) {
	for i := 0; i < len(d); i += 4 {
		*(*[4]uint32)(d[i:]) = [4]uint32{x, x, x, x}
	}
}

// addWordOps adds the opcodes that are defined by their kernel in Go, having no modes and no clamp.
func (ops opTable) addWordOps() {
	for sig, names := range map[signature][]string{
		uniform(u32, 1): {"mov_b32", "not_b32"},
		uniform(u32, 2): {
			"and_b32", "or_b32", "xor_b32", "xnor_b32", "lshlrev_b32", "lshrrev_b32", "ashrrev_i32",
			"mul_lo_u32", "mul_hi_u32", "mul_hi_i32", "cndmask_b32",
		},
		uniform(u32, 3): {
			"or3_b32", "and_or_b32", "bfi_b32", "lshl_or_b32", "lshl_add_u32", "add_lshl_u32", "add3_u32",
			"xad_u32", "bfe_u32", "bfe_i32", "alignbit_b32", "perm_b32",
		},
		uniform(u64, 1):           {"mov_b64"},
		takes(u64, u32, u64):      {"lshlrev_b64", "lshrrev_b64", "ashrrev_i64"},
		takes(u64, u64, u32, u64): {"lshl_add_u64"},
	} {
		for _, name := range names {
			ops[name] = vectorOp{signature: sig, run: goKernels[name]}
		}
	}
	ops["cndmask_b32"] = ops["cndmask_b32"].with(readsMask)
}

var wordKernels = map[string]kernel{
	"not_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, _, _ uint32) uint32 { return ^a })
	},
	"and_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a & b })
	},
	"or_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a | b })
	},
	"xor_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a ^ b })
	},
	"xnor_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return ^(a ^ b) })
	},
	"or3_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return a | b | c })
	},
	"and_or_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return a&b | c })
	},
	"bfi_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return a&b | c&^a })
	},
	"lshlrev_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return b << (a & 31) })
	},
	"lshrrev_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return b >> (a & 31) })
	},
	"ashrrev_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return uint32(int32(b) >> (a & 31)) })
	},
	"lshl_or_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return a<<(b&31) | c })
	},
	"lshl_add_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return a<<(b&31) + c })
	},
	"add_lshl_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return (a + b) << (c & 31) })
	},
	"add3_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return a + b + c })
	},
	"xad_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return (a ^ b) + c })
	},
	"bfe_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return a >> (b & 31) & (1<<(c&31) - 1) })
	},
	"bfe_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return uint32(int32(a) >> (b & 31) << (32 - c&31) >> (32 - c&31)) })
	},
	"alignbit_b32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return uint32((uint64(a)<<32 | uint64(b)) >> (c & 31)) })
	},
	"mul_lo_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a * b })
	},
	"mul_hi_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return uint32(uint64(a) * uint64(b) >> 32) })
	},
	"mul_hi_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return uint32(int64(int32(a)) * int64(int32(b)) >> 32) })
	},
	"add_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a + b })
	},
	"sub_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a - b })
	},
	"add_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a + b })
	},
	"sub_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return a - b })
	},
	"min_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return min(a, b) })
	},
	"max_u32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return max(a, b) })
	},
	"min_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return uint32(min(int32(a), int32(b))) })
	},
	"max_i32": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return uint32(max(int32(a), int32(b))) })
	},
	"mul_u32_u24": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return (a & 0xffffff) * (b & 0xffffff) })
	},
	"mad_u32_u24": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return (a&0xffffff)*(b&0xffffff) + c })
	},
	"mul_i32_i24": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, _ uint32) uint32 { return uint32((int32(a<<8) >> 8) * (int32(b<<8) >> 8)) })
	},
	"mad_i32_i24": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		return each(d, a, b, c, func(a, b, c uint32) uint32 { return uint32((int32(a<<8)>>8)*(int32(b<<8)>>8)) + c })
	},
	"mov_b32": func(d, a, _, _ *vec, _ uint64, _ uint32) uint64 {
		*d = *a
		return 0
	},
	"cndmask_b32": func(d, a, b, _ *vec, mask uint64, _ uint32) uint64 {
		for i := range d {
			d[i] = a[i] ^ (a[i]^b[i])&-uint32(mask&1)
			mask >>= 1
		}
		return 0
	},
	"permute": func(d, a, from, _ *vec, _ uint64, _ uint32) uint64 {
		for i := range d {
			d[i] = a[from[i]&63]
		}
		return 0
	},
	"bitop3":      truthTable,
	"perm_b32":    func(d, a, b, c *vec, _ uint64, _ uint32) uint64 { return each(d, a, b, c, permuteBytes) },
	"add_co_u32":  func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 { return addCarrying(d, a, b, 0, 0) },
	"addc_co_u32": func(d, a, b, _ *vec, carry uint64, _ uint32) uint64 { return addCarrying(d, a, b, carry, 0) },
	"sub_co_u32":  func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 { return ^addCarrying(d, a, b, allLanes, 1<<32-1) },
	"subb_co_u32": func(d, a, b, _ *vec, borrow uint64, _ uint32) uint64 { return ^addCarrying(d, a, b, ^borrow, 1<<32-1) },
}

// addCarrying adds a, b^flip and the carries, and returns the new carries.
func addCarrying(d, a, b *vec, carries uint64, flip uint32) uint64 {
	for i := range d {
		sum := uint64(a[i]) + uint64(b[i]^flip) + carries&1
		d[i], carries = uint32(sum), carries>>1|sum>>32<<63
	}
	return carries
}

func truthTable(d, a, b, c *vec, table uint64, _ uint32) uint64 {
	var rows [8]uint32
	for i := range rows {
		rows[i] = -uint32(table >> i & 1)
	}
	for i := range d {
		x, y, z := a[i], b[i], c[i]
		d[i] = mux(x,
			mux(y, mux(z, rows[7], rows[6]), mux(z, rows[5], rows[4])),
			mux(y, mux(z, rows[3], rows[2]), mux(z, rows[1], rows[0])))
	}
	return 0
}

func mux(selector, one, zero uint32) uint32 { return zero ^ (zero^one)&selector }

func permuteBytes(high, low, selectors uint32) (result uint32) {
	data := uint64(high)<<32 | uint64(low)
	for shift := 0; shift < 32; shift += 8 {
		var b uint8
		switch selector := uint8(selectors >> shift); {
		case selector < 8:
			b = uint8(data >> (8 * selector))
		case selector < 12:
			b = -uint8(data >> (16*(selector-8) + 15) & 1)
		case selector > 12:
			b = 255
		}
		result |= uint32(b) << shift
	}
	return result
}

// shift64 is each for a 32-bit count and a 64-bit value.
func shift64(d, count, value *vec, f func(x uint64, n uint32) uint64) uint64 {
	dHigh, high := register(d, 1), register(value, 1)
	for i := range d {
		x := f(uint64(value[i])|uint64(high[i])<<32, count[i]&63)
		d[i], dHigh[i] = uint32(x), uint32(x>>32)
	}
	return 0
}

var wideKernels = map[string]kernel{
	"mov_b64": func(d, a, _, _ *vec, _ uint64, _ uint32) uint64 {
		*d, *register(d, 1) = *a, *register(a, 1)
		return 0
	},
	"lshlrev_b64": func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return shift64(d, a, b, func(x uint64, n uint32) uint64 { return x << n })
	},
	"lshrrev_b64": func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return shift64(d, a, b, func(x uint64, n uint32) uint64 { return x >> n })
	},
	"ashrrev_i64": func(d, a, b, _ *vec, _ uint64, _ uint32) uint64 {
		return shift64(d, a, b, func(x uint64, n uint32) uint64 { return uint64(int64(x) >> n) })
	},
	"lshl_add_u64": func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		for i := range d {
			count := b[i] & 7
			if count > 4 { // the hardware has no shifter for these
				count = 0
			}
			store(d, i, true, load(a, i, true)<<count+load(c, i, true))
		}
		return 0
	},
	"mad_u64_u32": func(d, a, b, c *vec, _ uint64, _ uint32) (carries uint64) {
		for i := range d {
			sum, carry := bits.Add64(uint64(a[i])*uint64(b[i]), load(c, i, true), 0)
			store(d, i, true, sum)
			carries = carries>>1 | carry<<63
		}
		return carries
	},
	"mad_i64_i32": func(d, a, b, c *vec, _ uint64, _ uint32) (signs uint64) {
		for i := range d {
			product, addend := uint64(int64(int32(a[i]))*int64(int32(b[i]))), load(c, i, true)
			sum, carry := bits.Add64(product, addend, 0)
			store(d, i, true, sum)
			signs = signs>>1 | (product^addend^carry<<63)&(1<<63)
		}
		return signs
	},
}
