package alu

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
)

// agree fails unless got does what want does, also when the destination is one of the sources.
func agree(t *testing.T, name string, want, got kernel, trials int) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range trials {
		before, mask := scramble(make([]vec, 8), random), random.Uint64()
		x, y, d := slices.Clone(before), slices.Clone(before), choose(name == "permute", 6, trial%4*2)
		// The reference never writes to a source, so even a kernel that is its own reference can fail.
		wantFlags := want(&x[d], &before[0], &before[2], &before[4], mask, defaultMode)
		require.Equal(t, wantFlags, got(&y[d], &y[0], &y[2], &y[4], mask, defaultMode), name)
		for n := range x {
			for i := range x[n] {
				if x[n][i] != y[n][i] {
					t.Fatalf("%s(%#x, %#x, %#x) gives %#x, not %#x", name, before[0][i], before[2][i], before[4][i], y[n][i], x[n][i])
				}
			}
		}
	}
}

func TestEveryFastKernelGivesTheBitsOfTheGeneralOne(t *testing.T) {
	ops := vectorOps[isa.GFX950]()
	sets := []map[string]kernel{goKernels}
	for _, set := range vectorSets {
		sets = append(sets, set.kernels())
	}
	for _, set := range sets {
		for name, fast := range set {
			t.Run(name, func(t *testing.T) {
				general := choose(ops[name].run != nil, ops[name].run, goKernels[name])
				// The few routines that are no opcode's are tested as steps.
				if general != nil {
					agree(t, name, general, fast, 200)
				}
			})
		}
	}
	for halves := range uint8(8) {
		for _, name := range []string{"fma_mix_f32", "fma_mixlo_f16"} {
			op := mixOp(name, &isa.Inst{OpSelHi: halves})
			agree(t, name, op.run, op.fast, 20)
		}
	}
	for name, op := range ops {
		if op.fast != nil {
			agree(t, name, op.run, op.fast, 20)
		}
	}
}

// The digest has no outside source: it shows that hosts agree, and changes with any opcode's results.
func TestResultsAreTheSameOnEveryHost(t *testing.T) {
	random, digest := rand.New(rand.NewPCG(9, 9)), crc32.NewIEEE()
	ops, in := vectorOps[isa.GFX950](), scramble(make([]vec, 200), random)
	for _, name := range slices.Sorted(maps.Keys(ops)) {
		for trial := range 32 {
			run, mode := ops[name].run, defaultMode^random.Uint32()&(modeSaturate|modeIEEE|15)
			if trial%2 == 0 {
				run, mode = choose(ops[name].fast != nil, ops[name].fast, run), defaultMode
			}
			out, source := make([]vec, max(ops[name].dst.dwords(), 1)), func() *vec { return &in[random.IntN(len(in)-32)] }
			flags := run(&out[0], source(), source(), source(), random.Uint64(), mode)
			out[0][0] ^= uint32(flags) + uint32(flags>>32)
			require.NoError(t, binary.Write(digest, binary.LittleEndian, unsafe.Slice(&out[0][0], len(out)*len(out[0]))))
		}
	}
	require.Equal(t, uint32(0xaf44db2b), digest.Sum32())
}

func BenchmarkInstruction(b *testing.B) {
	for _, text := range []string{
		"s_add_u32 s0, s1, s2", "s_cmp_lt_i32 s0, 64", "s_bfe_u32 s0, s1, 0x80008",
		"v_add_u32 v0, v1, v2", "v_add_u32 v0, s1, v2", "v_lshlrev_b32 v0, 2, v1", "v_cmp_ge_i32 vcc, v1, v2",
		"v_cndmask_b32 v0, v1, v2, vcc", "v_addc_co_u32 v0, vcc, v1, v2, vcc", "v_lshl_add_u64 v[0:1], v[2:3], 2, s[0:1]",
		"v_mad_u64_u32 v[0:1], vcc, v2, v3, v[4:5]", "v_fma_f32 v0, v1, v2, -v3", "v_max3_f32 v0, v1, v2, v3",
		"v_pk_mul_f32 v[0:1], v[2:3], v[4:5]", "v_exp_f32 v0, v1", "v_log_f32 v0, v1", "v_cvt_pk_bf16_f32 v0, v1, v2",
		"v_add_f32_dpp v0, v1, v2 row_shr:1", "v_perm_b32 v0, v1, v2, s0", "v_pk_add_f16 v0, v1, v2", "v_pk_fma_f16 v0, v1, v2, v3",
		"v_cvt_pk_fp8_f32 v0, v1, v2", "v_cvt_pk_f32_fp8 v[0:1], v2", "v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]",
		"v_div_scale_f32 v0, vcc, v1, v1, v2", "v_div_fmas_f32 v0, v1, v2, v3", "v_div_fixup_f32 v0, v1, v2, v3",
		"v_fma_mix_f32 v0, v1, v2, v3 op_sel_hi:[1,1,0]", "v_mbcnt_lo_u32_b32 v0, -1, 0", "v_add_u16 v0, v1, v2",
	} {
		b.Run(text, func(b *testing.B) {
			run, s := program(b, isa.GFX950, text), newState()
			for n := range s.VGPR {
				fillGo(&s.VGPR[n], 0x3f913c07+uint32(n))
			}
			for b.Loop() {
				run(s)
			}
		})
	}
}
