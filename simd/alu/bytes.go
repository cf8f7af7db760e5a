package alu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// addByteOps adds the rarer opcodes that work on bits and bytes.
func (ops opTable) addByteOps() {
	one, two, three := uniform(u32, 1), uniform(u32, 2), uniform(u32, 3)
	ops["bfrev_b32"] = one.integer(func(a, _, _ int64) int64 { return int64(bits.Reverse32(uint32(a))) })
	ops["ffbl_b32"] = one.raw(func(a, _, _ uint64, _ uint32) uint64 { return trailingZeros(a) })
	ops["ffbh_u32"] = one.raw(func(a, _, _ uint64, _ uint32) uint64 { return leadingZeros(a, 32) })
	ops["ffbh_i32"] = one.raw(func(a, _, _ uint64, _ uint32) uint64 { return leadingSigns(a, 32) })
	ops["prng_b32"] = one.integer(func(a, _, _ int64) int64 { return int64(nextRandom(uint32(a))) })
	ops["bcnt_u32_b32"] = two.integer(func(a, b, _ int64) int64 { return int64(bits.OnesCount32(uint32(a))) + b })
	ops["bfm_b32"] = two.raw(func(a, b, _ uint64, _ uint32) uint64 { return (1<<(a&31) - 1) << (b & 31) })
	ops["alignbyte_b32"] = three.raw(func(a, b, c uint64, _ uint32) uint64 { return (a<<32 | b) >> (c & 3 * 8) })
	ops["lerp_u8"] = three.integer(averageBytes)
	ops["sad_u8"] = three.integer(func(a, b, c int64) int64 { return differences(a, b, 8, false) + c })
	ops["sad_hi_u8"] = three.integer(func(a, b, c int64) int64 { return differences(a, b, 8, false)<<16 + c })
	ops["sad_u16"] = three.integer(func(a, b, c int64) int64 { return differences(a, b, 16, false) + c })
	ops["sad_u32"] = three.integer(func(a, b, c int64) int64 { return differences(a, b, 32, false) + c })
	ops["msad_u8"] = three.integer(func(a, b, c int64) int64 { return differences(a, b, 8, true) + c })
	ops["qsad_pk_u16_u8"] = slidingDifferences(u16, false)
	ops["mqsad_pk_u16_u8"] = slidingDifferences(u16, true)
	ops["mqsad_u32_u8"] = slidingDifferences(u32, true)
	ops["sat_pk_u8_i16"] = one.raw(func(a, _, _ uint64, _ uint32) uint64 {
		return u8.saturate(i16.extend(a)) | u8.saturate(i16.extend(a>>16))<<8
	})
	for _, t := range []element{u8, i8} {
		ops["ashr_pk_"+t.String()+"_i32"] = takes(u16, i32, i32, u32).integer(func(a, b, c int64) int64 {
			return int64(t.saturate(a>>(c&31)) | t.saturate(b>>(c&31))<<8)
		})
	}
}

// nextRandom steps the hardware's linear feedback shift register.
func nextRandom(x uint32) uint32 { return x<<1 ^ x>>31*197 }

func averageBytes(a, b, rounding int64) (result int64) {
	for shift := 0; shift < 32; shift += 8 {
		result |= (a>>shift&255 + b>>shift&255 + rounding>>shift&1) >> 1 << shift
	}
	return result
}

// differences sums |a-b| over the fields of a dword; if masked, not over those where b is zero.
func differences(a, b int64, width int, masked bool) (sum int64) {
	for shift := 0; shift < 32; shift += width {
		x, y := a>>shift&(1<<width-1), b>>shift&(1<<width-1)
		if y != 0 || !masked {
			sum += max(x-y, y-x)
		}
	}
	return sum
}

// slidingDifferences compares a dword with the first four byte offsets of an eight-byte window.
func slidingDifferences(t element, masked bool) vectorOp {
	sums := t.times(4)
	build := func(saturates bool) kernel {
		return func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
			for lane := range wave.Lanes {
				var in, out laneBits
				in.load(c, lane, sums.dwords())
				window := int64(load(a, lane, true))
				for n := range sums.count {
					sum := int64(in.get(n, t.bits)) + differences(window>>(8*n), int64(b[lane]), 8, masked)
					out.put(n, t.bits, uint32(choose(saturates, t.saturate(sum), uint64(sum)&t.mask())))
				}
				out.store(d, lane, sums.dwords())
			}
			return 0
		}
	}
	return vectorOp{signature: takes(sums, u64, u32, sums), run: build(false), saturating: build(true)}
}

// laneBits is one lane of an operand of up to 32 registers, as an array of packed fields.
type laneBits [33]uint32

func (l *laneBits) load(v *vec, lane, dwords int) {
	for n := range dwords {
		l[n] = register(v, n)[lane]
	}
}

// store also clears l, for the next lane.
func (l *laneBits) store(v *vec, lane, dwords int) {
	for n := range dwords {
		register(v, n)[lane], l[n] = l[n], 0
	}
}

func (l *laneBits) get(index, width uint) uint32 {
	at := index * width
	return uint32((uint64(l[at/32+1])<<32 | uint64(l[at/32])) >> (at % 32) & (1<<width - 1))
}

// put sets a field that is still zero.
func (l *laneBits) put(index, width uint, x uint32) {
	at := index * width
	shifted := uint64(x) << (at % 32)
	l[at/32] |= uint32(shifted)
	l[at/32+1] |= uint32(shifted >> 32)
}
