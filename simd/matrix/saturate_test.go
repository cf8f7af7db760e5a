package matrix

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/isa"
)

func TestFP16OverflowClampsResults(t *testing.T) {
	const one, largest, infinity = 0x3f800000, 0x7f7fffff, exponentBits
	for _, c := range []struct {
		about, name    string
		a, b, c        uint32
		plain, clamped uint32
	}{
		{"in range", "v_mfma_f32_16x16x4_f32", one, one, one, 0x40a00000, 0x40a00000},
		{"overflow", "v_mfma_f32_32x32x2_f32", largest, one, 0, infinity, largest},
		{"negative overflow", "v_mfma_f32_16x16x32_bf16", 0x7f007f00, 0xff00ff00, 0, signBit | infinity, signBit | largest},
		{"overflow by scales", "v_mfma_scale_f32_16x16x128_f8f6f4", 0x38383838, 0x38383838, 0, infinity, largest},
		{"infinite source", "v_smfmac_f32_16x16x32_f16", 0x3c003c00, 0x7c007c00, 0, infinity, largest},
		{"NaN", "v_mfma_f32_16x16x16_f16", 0x7e007e00, 0x3c003c00, one, quietNaN, 0},
		{"integer in range", "v_mfma_i32_16x16x32_i8", 0x01010101, 0xffffffff, 33, 1, 1},
		{"integer overflow", "v_mfma_i32_16x16x32_i8", 0x01010101, 0x01010101, math.MaxInt32, signBit + 31, math.MaxInt32},
		{"integer underflow", "v_smfmac_i32_16x16x64_i8", 0x01010101, 0xffffffff, signBit, signBit - 32, signBit},
	} {
		for _, k := range allKernels() {
			for mode, want := range map[uint32]uint32{0: c.plain, 1 << 23: c.clamped} {
				inst, s := lookup(t, isa.GFX950, c.name), newState()
				s.Mode |= mode
				fill(s.VGPR[regA:regB], c.a)
				fill(s.VGPR[regB:regIndex], c.b)
				fill(s.VGPR[regIndex:regScaleA], 0x44444444)
				fill(s.VGPR[regScaleA:regC], 254)
				fill(s.VGPR[regC:], c.c)
				assert.Equal(t, want, execute(t, inst, isa.GFX950, k, s).VGPR[regD+3][63], "%s, %s, MODE %#x", c.about, k.name, s.Mode)
			}
		}
	}
}
