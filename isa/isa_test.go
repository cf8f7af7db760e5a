package isa_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
)

func parse(t *testing.T, text string) *isa.Inst {
	t.Helper()
	inst, err := isa.Parse(isa.GFX950, text)
	require.NoError(t, err, text)
	return &inst
}

func ExampleEncode() {
	add, _ := isa.Lookup(isa.GFX942, "v_add_f32")
	inst := isa.Inst{Op: add, Dst: isa.V(0, 1), Src: [3]isa.Operand{isa.Bits(0x3f800000), isa.V(1, 1)}}
	code, _ := isa.Encode(nil, &inst)
	fmt.Printf("%x %v\n", code, inst)
	// Output: f2020002 v_add_f32_e32 v0, 1.0, v1
}

func TestReadsAndWrites(t *testing.T) {
	for _, test := range []struct{ text, reads, writes string }{
		{"s_addc_u32 s0, s1, 5", "s1 src_scc", "s0 src_scc"},
		{"s_mul_i32 s0, s1, s1", "s1", "s0"},
		{"s_cmov_b64 s[0:1], vcc", "vcc s[0:1] src_scc", "s[0:1]"},
		{"s_addk_i32 s3, 1", "s3", "s3 src_scc"},
		{"s_bitset1_b32 s3, 1", "s3", "s3"},
		{"s_and_saveexec_b64 s[2:3], vcc", "vcc exec", "s[2:3] src_scc exec"},
		{"s_cbranch_vccz 1", "vcc", ""},
		{"s_mov_b32 s0, src_execz", "exec", "s0"},
		{"s_set_gpr_idx_on s2, gpr_idx(SRC0)", "s2 m0", "m0"},
		{"s_atomic_cmpswap s[4:5], s[0:1], s2 glc", "s[4:5] s[0:1] s2", "s4"},
		{"v_addc_co_u32 v0, vcc, v1, v2, vcc", "v1 v2 vcc exec", "v0 vcc"},
		{"v_cmpx_lt_f32 s[0:1], -v0, |v1|", "v0 v1 exec", "s[0:1] exec"},
		{"v_fmac_f32 v0, v1, v2", "v1 v2 v0 exec", "v0"},
		{"v_div_fmas_f32 v0, v1, v2, v3", "v1 v2 v3 vcc exec", "v0"},
		{"v_writelane_b32 v0, s4, 3", "s4 v0", "v0"},
		{"v_permlane32_swap_b32 v0, v1", "v1 v0 exec", "v0 v1"},
		{"v_mov_b32 v0, v1 row_shr:1", "v1 v0 exec", "v0"},
		{"v_mov_b32 v0, v1 row_shr:1 bound_ctrl:1", "v1 exec", "v0"},
		{"v_mov_b32 v0, v1 dst_sel:WORD_1", "v1 v0 exec", "v0"},
		{"v_mov_b32 v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD", "v1 exec", "v0"},
		{"v_fma_f16 v0, v1, v2, v3 op_sel:[0,0,0,1]", "v1 v2 v3 v0 exec", "v0"},
		{"v_cvt_pk_fp8_f32 v0, v1, v2", "v1 v2 v0 exec", "v0"},
		{"v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[2:5], v6", "v[0:1] v[2:5] v6 a[0:3] exec", "a[0:3]"},
		{"ds_read_u16_d16_hi v0, v1", "v1 v0 exec", "v0"},
		{"ds_write_b8_d16_hi v0, v1", "v0 v1 exec", ""},
		{"global_atomic_add v1, v2, s[0:1]", "v1 v2 s[0:1] exec", ""},
		{"global_load_lds_dwordx4 v[0:1], off", "v[0:1] m0 exec", ""},
		{"buffer_load_dword v1, s[0:3], 0 offen lds", "v1 s[0:3] m0 exec", ""},
		{"buffer_atomic_add v0, off, s[0:3], s4 sc0", "v0 s[0:3] s4 exec", "v0"},
	} {
		inst := parse(t, test.text)
		assert.Equal(t, "["+test.reads+"]", fmt.Sprint(inst.Reads()), test.text)
		assert.Equal(t, "["+test.writes+"]", fmt.Sprint(inst.Writes()), test.text)
	}
}

func TestConstantsHaveTheTypeOfTheirOperand(t *testing.T) {
	for text, want := range map[string]uint64{
		"v_mov_b32 v0, 1.0":                    0x3f800000,
		"v_add_f16 v0, 1.0, v0":                0x3c00,
		"v_cvt_f32_bf16 v0, 1.0":               0x3f80,
		"v_pk_add_f32 v[0:1], 1.0, v[0:1]":     0x3f800000,
		"v_pk_add_u16 v0, -1, v0":              0xffffffff,
		"v_rcp_f64 v[0:1], 0x40080000":         0x4008000000000000,
		"s_mov_b64 s[0:1], -1":                 0xffffffffffffffff,
		"s_mov_b64 s[0:1], 0x80000000":         0x80000000,
		"s_ashr_i64 s[0:1], 0x80000000, 1":     0xffffffff80000000,
		"v_cmp_lt_u64 vcc, 0xffffffff, v[0:1]": 0xffffffff,
	} {
		assert.Equal(t, want, parse(t, text).Src[0].Value, text)
	}
}

func TestEncodeWidensBits(t *testing.T) {
	move, _ := isa.Lookup(isa.GFX942, "s_mov_b64")
	for value, want := range map[uint32]string{0xffffffff: "-1", 0x12345: "0x12345"} {
		code, err := isa.Encode(nil, &isa.Inst{Op: move, Dst: isa.S(isa.EXEC, 2), Src: [3]isa.Operand{isa.Bits(value)}})
		require.NoError(t, err)
		inst, err := isa.Decode(isa.GFX942, code)
		require.NoError(t, err)
		assert.Equal(t, "s_mov_b64 exec, "+want, inst.String())
	}
}

func TestEncodeRefusesWhatTheOpcodeLacks(t *testing.T) {
	for want, change := range map[string]func(*isa.Inst){
		"no opcode":         func(inst *isa.Inst) { inst.Op = nil },
		"no dpp form":       func(inst *isa.Inst) { inst.Form = isa.FormDPP },
		"cannot take clamp": func(inst *isa.Inst) { inst.Flags |= isa.Clamp },
		"no data operand":   func(inst *isa.Inst) { inst.Data = isa.V(0, 1) },
		"addr must be":      func(inst *isa.Inst) { inst.Addr = isa.Operand{} },
		"out of range":      func(inst *isa.Inst) { inst.Offset = 1 << 16 },
	} {
		inst := parse(t, "ds_read_b32 v0, v1")
		change(inst)
		_, err := isa.Encode(nil, inst)
		assert.ErrorContains(t, err, want)
	}
}

// In each text, ^ marks where the error must point.
func TestParseErrorsPointAtTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"^v_ad_f32 v0, v1, v2":                         "v_add_f32",
		"^v_cvt_pk_bf16_f32 v0, v1, v2":                "is a gfx950 instruction",
		"v_add_f32 v0, v1^":                            "src1 is missing",
		"v_add_f32 v0, s1, ^s2":                        "constant bus",
		"v_fma_f32 v0, v1, v2, ^3.25":                  "no room for a literal",
		"v_mov_b32 ^v256, 0":                           "the last is v255",
		"ds_read_b64 ^v[1:2], v0":                      "multiple of 2",
		"ds_read_b64 ^v0, v0":                          "2 VGPRs or 2 AGPRs",
		"s_load_dwordx4 ^s[2:5], s[0:1], 0":            "multiple of 4",
		"global_load_dword v0, v[0:1], off ^glc":       "takes offset, sc0, nt, sc1",
		"flat_load_dword v0, v[0:1] ^offset:4096":      "use 0 to 4095",
		"buffer_load_dword v0, ^v1, s[0:3], 0":         "add offen",
		"global_atomic_add ^v0, v[2:3], v1, off":       "only with sc0",
		"buffer_load_dwordx4 ^v1, s[0:3], 0 offen lds": "cannot load to LDS on gfx942",
		"s_waitcnt vmcnt(^64)":                         "from 0 to 63",
		"s_mov_b32 s0, ^0x100000000":                   "does not fit",
		"s_mov_b32 s0, ^count":                         "not a register or a number",
		"v_mov_b32_dpp v0, v1 row_shr:1 ^row_shl:1":    "twice",
	} {
		_, err := isa.Parse(isa.GFX942, strings.Replace(text, "^", "", 1))
		var syntax *isa.SyntaxError
		require.ErrorAs(t, err, &syntax, text)
		assert.Contains(t, syntax.Message, want, text)
		assert.Equal(t, strings.Index(text, "^")+1, syntax.Column, text)
	}
}

func TestParseTakesOtherSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"V_ADD_F32 V0, ABS(V1), -V2 CLAMP":                     "v_add_f32_e64 v0, |v1|, -v2 clamp",
		"v_accvgpr_write acc3, 1+2*3":                          "v_accvgpr_write_b32 a3, 7",
		"v_mfma_f32_32x32x4bf16_1k a[0:31], v[0:1], v[2:3], 0": "v_mfma_f32_32x32x4_2b_bf16 a[0:31], v[0:1], v[2:3], 0",
		"global_load_dword v0, v1, [s2,s3] nt, sc0 offset: -8": "global_load_dword v0, v1, s[2:3] offset:-8 sc0 nt",
		"v_mov_b32 v0, v1 quad_perm:[1, 0, 3, 2] bound_ctrl:0": "v_mov_b32_dpp v0, v1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1",
		"s_waitcnt lgkmcnt_sat(99) & vmcnt(1)":                 "s_waitcnt vmcnt(1)",
		"s_waitcnt 0":                                          "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)",
		"s_load_dword s0, s[0:1]":                              "s_load_dword s0, s[0:1], 0x0",
		"v_add_co_u32 v0, s[0:1], v1, v2":                      "v_add_co_u32_e64 v0, s[0:1], v1, v2",
		"v_cmp_eq_u32_e32 v0, v1":                              "v_cmp_eq_u32_e32 vcc, v0, v1",
		"v_add_co_u32 v0, v1, v2":                              "v_add_co_u32_e32 v0, vcc, v1, v2",
		"v_cndmask_b32 v0, v1, v2":                             "v_cndmask_b32_e32 v0, v1, v2, vcc",
	} {
		assert.Equal(t, want, parse(t, text).String())
	}
}

func TestWaitRoundTrips(t *testing.T) {
	assert.Equal(t, isa.Wait{VM: 37, LGKM: 2, Exp: isa.MaxExp}, isa.DecodeWait(parse(t, "s_waitcnt vmcnt(37) lgkmcnt(2)").Imm))
	assert.Equal(t, uint16(0xcf7f), isa.Wait{VM: 1000, LGKM: 1000, Exp: 1000}.Imm())
}

func TestBranchOffset(t *testing.T) {
	offset, ok := parse(t, "s_cbranch_scc1 65533").BranchOffset()
	assert.True(t, ok)
	assert.Equal(t, -12, offset)
	_, ok = parse(t, "s_nop 3").BranchOffset()
	assert.False(t, ok)
}

func TestMatrixShapesFillTheirRegisters(t *testing.T) {
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for _, line := range isa.SampleLines(arch, 1, true) {
			inst, err := isa.Parse(arch, line)
			require.NoError(t, err, line)
			if m, ok := inst.Op.Matrix(); ok {
				bits := map[string]int{"f64": 64, "f32": 32, "xf32": 32, "i32": 32, "f16": 16, "bf16": 16, "i8": 8, "fp8": 8, "bf8": 8, "f8f6f4": 8}
				assert.Equal(t, m.Blocks*m.M*m.N*bits[m.Acc], 64*32*int(inst.Dst.Count), line)
				assert.Equal(t, m.Blocks*m.K*m.N*bits[m.B], 64*32*int(inst.Src[1].Count), line)
			}
		}
	}
}

func TestMatrixCycles(t *testing.T) {
	for text, want := range map[string]int{
		"v_mfma_f32_16x16x32_bf16 a[0:3], v[0:3], v[0:3], 0":                  16,
		"v_mfma_f32_32x32x2_f32 a[0:15], v0, v0, 0":                           64,
		"v_mfma_i32_4x4x4_16b_i8 a[0:3], v0, v0, 0":                           8,
		"v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[0:1], 0":                    64,
		"v_smfmac_f32_32x32x32_f16 a[0:15], v[0:3], v[0:7], v0":               32,
		"v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[0:7], 0 cbsz:4":        32,
		"v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[0:5], 0 cbsz:4 blgp:2": 16,
		"v_mfma_ld_scale_b32 v0, v1":                                          0,
	} {
		assert.Equal(t, want, parse(t, text).MatrixCycles(), text)
	}
}
