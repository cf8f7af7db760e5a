package hazard_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/model/hazard"
	"github.com/cdnasim/cdnasim/isa"
)

func parse(t testing.TB, arch isa.Arch, text string) *isa.Inst {
	t.Helper()
	inst, err := isa.Parse(arch, text)
	require.NoError(t, err)
	return &inst
}

const mfma = "v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[6:7], 0"

func TestNamesTheProducerAndCountsPadding(t *testing.T) {
	for arch, required := range map[isa.Arch]int{isa.GFX942: 7, isa.GFX950: 8} {
		tracker, producer, add := hazard.New(arch, false), parse(t, arch, mfma), parse(t, arch, "v_add_f32 v0, v11, v11")
		tracker.Issue(producer, 0x100)
		tracker.Issue(parse(t, arch, "s_nop 5"), 0x108)
		h, ok := tracker.Lacks(add)
		require.True(t, ok)
		assert.Equal(t, hazard.Hazard{
			WaitStates: required - 6, Required: required, Producer: producer, ID: 0x100,
			Rule: "an MFMA's result is read by a vector ALU instruction",
		}, h)
		tracker.Skip(h.WaitStates)
		_, ok = tracker.Lacks(add)
		assert.False(t, ok)
	}
}

func TestMergeKeepsTheWorsePath(t *testing.T) {
	long := hazard.New(isa.GFX942, false)
	long.Issue(parse(t, isa.GFX942, mfma), 0)
	short := long.Clone()
	long.Skip(6)
	short.Skip(2)
	long.Merge(short)
	h, _ := long.Lacks(parse(t, isa.GFX942, "ds_write_b32 v0, v8"))
	assert.Equal(t, 5, h.WaitStates)
}

func TestCarryIsAdvisory(t *testing.T) {
	tracker := hazard.New(isa.GFX942, false)
	tracker.Issue(parse(t, isa.GFX942, "v_add_co_u32 v0, vcc, v1, v2"), 0)
	h, ok := tracker.Lacks(parse(t, isa.GFX942, "v_addc_co_u32 v3, vcc, v4, v5, vcc"))
	assert.True(t, ok && h.Advisory)
}

const mixedKernel = `
typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef float float4 __attribute__((ext_vector_type(4)));
typedef float float16 __attribute__((ext_vector_type(16)));
typedef double double4 __attribute__((ext_vector_type(4)));
extern "C" __attribute__((global)) void mixed(half4 *in, float4 *out, double4 *wide, long n) {
  int i = __builtin_amdgcn_workitem_id_x();
  half4 a = in[i];
  float4 c = out[i * n];
#pragma unroll
  for (int j = 0; j < 4; j++) {
    c = __builtin_amdgcn_mfma_f32_16x16x16f16(a, a, c, 0, 0, 0);
    c = __builtin_amdgcn_mfma_f32_16x16x4f32(c.x, c.y, c, 0, 0, 0);
    out[i + 64 * j] = c;
    float16 big = __builtin_amdgcn_mfma_f32_32x32x8f16(a, a, float16(c.w), 0, 0, 0);
    c.x = __builtin_amdgcn_exp2f(big[j]) / big[15];
    int bits = __builtin_amdgcn_mov_dpp(__builtin_bit_cast(int, c.x), 0x111, 15, 15, true);
    bits = __builtin_amdgcn_sdot4(bits, bits, i, false);
    c.y = __builtin_amdgcn_readlane(bits, __builtin_amdgcn_readfirstlane(bits));
    a = __builtin_convertvector(c, half4) * a.wzyx;
    wide[i] = __builtin_amdgcn_mfma_f64_16x16x4f64(c.x, c.y, wide[i], 0, 0, 0);
  }
}`

func TestCompiledCodeLacksNothingUntilItsPaddingGoes(t *testing.T) {
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for _, level := range []string{"-O1", "-O3"} {
			padded, stripped, found := hazard.New(arch, false), hazard.New(arch, false), 0
			for _, inst := range instructions(t, arch, testtool.CompileHIP(t, arch, mixedKernel, level, "-S")) {
				profile := hazard.Describe(arch, inst)
				h := padded.Step(profile, 0)
				require.Nil(t, h, "%s %s: %s", arch, level, inst)
				if inst.Op.Name == "s_nop" {
					continue
				}
				if stripped.Step(profile, 0) != nil {
					found++
				}
			}
			assert.Greater(t, found, 20)
		}
	}
}

func BenchmarkStep(b *testing.B) {
	var loop []*hazard.Profile
	for text := range strings.SplitSeq(mfma+";v_add_f32 v0, v1, v2;ds_read_b128 v[20:23], v3;s_add_i32 s0, s0, 1", ";") {
		loop = append(loop, hazard.Describe(isa.GFX942, parse(b, isa.GFX942, text)))
	}
	tracker := hazard.New(isa.GFX942, false)
	for i := 0; b.Loop(); i++ {
		tracker.Step(loop[i%len(loop)], 0)
	}
}
