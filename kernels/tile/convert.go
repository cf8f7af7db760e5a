package tile

import (
	"math"

	"github.com/cdnasim/cdnasim/isa"
)

// Convert copies src to dst, which has the same shape and layout. It converts F32 to BF16, F16 or
// FP8, rounding to nearest even, BF16, F16 or I32 to F32, and FP8 to BF16 or F32.
//
// Overflow is as in HIP's types. BF16 and F16 overflow to infinity. FP8 saturates: a finite value
// beyond its range becomes its largest, and an infinity, which it cannot hold, becomes a NaN.
func (k *Kernel) Convert(dst, src Reg) {
	require(dst.rows == src.rows && dst.cols == src.cols && dst.layout == src.layout,
		"cannot convert %s (%s) to %s (%s): shape and layout must be equal", src, src.layout, dst, dst.layout)
	from := k.runs(src)
	for i, to := range k.runs(dst) {
		k.convert(to.registers, dst.typ, from[i].registers, src.typ)
	}
}

// converted returns a run's registers as another type.
func (k *Kernel) converted(src isa.Operand, from, to Type) isa.Operand {
	if from == to {
		return src
	}
	count := int(src.Count) * to.Bits() / from.Bits()
	require(count >= 1 && count <= 4, "a run of this %s tile does not fill 1 to 4 registers as %s", from, to)
	dst := k.Temp(isa.VGPR, count)
	k.convert(dst, to, src, from)
	return dst
}

func (k *Kernel) convert(dst isa.Operand, to Type, src isa.Operand, from Type) {
	if from == FP8 && (to == BF16 || to == F32) {
		k.widenFP8(dst, to, src)
		return
	}
	for i := range int(dst.Count) {
		d := part(dst, i, 1)
		switch {
		case to == from:
			k.move(d, part(src, i, 1))
		case from == F32 && (to == BF16 || to == F16):
			k.pack(d, to, part(src, 2*i, 1), part(src, 2*i+1, 1))
		case from == F32 && to == FP8:
			const highHalf = 1 << 3
			clamped := func(n int) isa.Operand { return k.clampToFP8(part(src, 4*i+n, 1)) }
			k.Emit("v_cvt_pk_fp8_f32", d, clamped(0), clamped(1))
			k.EmitInst("v_cvt_pk_fp8_f32", isa.Inst{Dst: d, Src: [3]isa.Operand{clamped(2), clamped(3)}, OpSel: highHalf})
		case to == F32 && (from == BF16 || from == F16):
			k.unpack(d, from, part(src, i/2, 1), i%2 == 1)
		case to == F32 && from == I32:
			k.Emit("v_cvt_f32_i32", d, part(src, i, 1))
		default:
			fail("there is no conversion from %s to %s", from, to)
		}
	}
}

// widenFP8 converts two elements at a time. Every FP8 value is a BF16 one, so nothing is rounded.
func (k *Kernel) widenFP8(dst isa.Operand, to Type, src isa.Operand) {
	const firstWord, wholeDword, highHalves = 4, 6, 0x07060302
	for pair := range 2 * int(src.Count) {
		packed, half := k.inVGPRs(part(src, pair/2, 1)), uint8(pair%2)
		if to == BF16 && k.Arch() == isa.GFX950 {
			k.EmitInst("v_cvt_scalef32_pk_bf16_fp8", isa.Inst{Dst: part(dst, pair, 1), Src: [3]isa.Operand{packed, k.Operand(1.0)}, OpSel: half})
			continue
		}
		wide := part(dst, 2*pair, 2)
		if to == BF16 {
			wide = k.Temp(isa.VGPR, 2)
		}
		inst := isa.Inst{Dst: wide, Src: [3]isa.Operand{packed}}
		if half == 1 {
			inst.Form, inst.SDWA = isa.FormSDWA, isa.SDWA{DstSel: wholeDword, SrcSel: [2]uint8{firstWord + 1}}
		}
		if k.EmitInst("v_cvt_pk_f32_fp8", inst); to == BF16 {
			k.Emit("v_perm_b32", part(dst, pair, 1), part(wide, 1, 1), part(wide, 0, 1), highHalves)
		}
	}
}

// FP8Limit returns the largest FP8 value of an architecture.
func FP8Limit(arch isa.Arch) float64 {
	if arch == isa.GFX942 {
		return 240
	}
	return 448
}

// clampToFP8 returns an F32 register limited to the range of FP8, with infinities and NaNs as they were.
func (k *Kernel) clampToFP8(x isa.Operand) isa.Operand {
	upper := k.scalarConstant(k.Operand(FP8Limit(k.Arch())))
	lower := upper
	lower.Neg = true
	x, clamped := k.inVGPRs(x), k.Temp(isa.VGPR, 1)
	k.Emit("v_med3_f32", clamped, x, upper, lower)
	// The median also makes infinities and NaNs finite. Adding x times 2^-149 brings them back, and is
	// too small to change any other result. It takes one instruction, where a test and a select take two.
	k.Emit("v_fmac_f32", clamped, float32(math.SmallestNonzeroFloat32), x)
	return clamped
}

// roundToBF16 leaves the BF16 nearest to x in the high half of dst. gfx942 has no instruction for it.
func (k *Kernel) roundToBF16(dst, x isa.Operand) {
	x = k.inVGPRs(x)
	k.Emit("v_bfe_u32", dst, x, 16, 1)
	k.Emit("v_add3_u32", dst, x, dst, 0x7fff)
	if k.spec.NoNaNPayloads {
		return
	}
	// Rounding a NaN as an integer can give an infinity or a zero. All ones is a NaN and an inline constant.
	isNumber := k.Temp(isa.SGPR, 2)
	k.Emit("v_cmp_o_f32", isNumber, x, x)
	k.Emit("v_cndmask_b32", dst, -1, dst, isNumber)
}

// pack rounds two F32 registers to the halves of one.
func (k *Kernel) pack(dst isa.Operand, to Type, low, high isa.Operand) {
	if k.Arch() == isa.GFX950 {
		k.Emit("v_cvt_pk_"+to.String()+"_f32", dst, low, high)
		return
	}
	rounded := [2]isa.Operand{k.Temp(isa.VGPR, 1), k.Temp(isa.VGPR, 1)}
	for i, x := range []isa.Operand{low, high} {
		if to == F16 {
			k.Emit("v_cvt_f16_f32", rounded[i], x)
		} else {
			k.roundToBF16(rounded[i], x)
		}
	}
	const lowHalves, highHalves = 0x05040100, 0x07060302
	if to == F16 {
		k.Emit("v_perm_b32", dst, rounded[1], rounded[0], lowHalves)
	} else {
		k.Emit("v_perm_b32", dst, rounded[1], rounded[0], highHalves)
	}
}

func (k *Kernel) unpack(dst isa.Operand, from Type, pair isa.Operand, high bool) {
	switch {
	case from == BF16 && high:
		k.Emit("v_and_b32", dst, uint32(0xffff0000), pair)
	case from == BF16:
		k.Emit("v_lshlrev_b32", dst, 16, pair)
	case high:
		half := k.Temp(isa.VGPR, 1)
		k.Emit("v_lshrrev_b32", half, 16, pair)
		k.Emit("v_cvt_f32_f16", dst, half)
	default:
		k.Emit("v_cvt_f32_f16", dst, pair)
	}
}
