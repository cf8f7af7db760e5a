package tile

import "github.com/cdnasim/cdnasim/isa"

// Convert copies src to dst, which has the same shape and layout. It converts F32 to BF16, F16 or
// FP8, rounding to nearest even, and BF16 or F16 to F32.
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
	for i := range int(dst.Count) {
		d := part(dst, i, 1)
		switch {
		case to == from:
			k.move(d, part(src, i, 1))
		case from == F32 && (to == BF16 || to == F16):
			k.pack(d, to, part(src, 2*i, 1), part(src, 2*i+1, 1))
		case from == F32 && to == FP8:
			const highHalf = 1 << 3
			k.Emit("v_cvt_pk_fp8_f32", d, part(src, 4*i, 1), part(src, 4*i+1, 1))
			k.EmitInst("v_cvt_pk_fp8_f32", isa.Inst{Dst: d, Src: [3]isa.Operand{part(src, 4*i+2, 1), part(src, 4*i+3, 1)}, OpSel: highHalf})
		case to == F32 && (from == BF16 || from == F16):
			k.unpack(d, from, part(src, i/2, 1), i%2 == 1)
		default:
			fail("there is no conversion from %s to %s", from, to)
		}
	}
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
			continue
		}
		// gfx942 has no conversion to BF16. This keeps every NaN whose low half is zero, which
		// covers those that arithmetic makes or takes over from BF16 inputs.
		x = k.inVGPRs(x)
		k.Emit("v_bfe_u32", rounded[i], x, 16, 1)
		k.Emit("v_add3_u32", rounded[i], x, rounded[i], 0x7fff)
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
