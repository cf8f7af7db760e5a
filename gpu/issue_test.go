package gpu_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/gpu"
)

const (
	add       = "v_add_f32 v4, v5, v6"
	exp       = "v_exp_f32 v4, v5"
	packedAdd = "v_pk_add_f32 v[4:5], v[6:7], v[8:9]"
	compare   = "v_cmp_eq_u32 vcc, v5, v5"
	scalarAdd = "s_add_u32 s8, s8, 1"
	mfma16    = "v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[10:11], a[0:3]"
	mfma32    = "v_mfma_f32_32x32x8_f16 a[0:15], v[8:9], v[10:11], a[0:15]"
	mfmaF32   = "v_mfma_f32_16x16x4_f32 a[0:3], v8, v10, a[0:3]"
	mfmaF64   = "v_mfma_f64_16x16x4_f64 a[0:7], v[8:9], v[10:11], a[0:7]"
	mfmaF8    = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[8:15], v[16:23], a[0:3]"
	mfmaF4    = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[8:11], v[16:19], a[0:3] cbsz:4 blgp:4"
	sparse    = "v_smfmac_f32_16x16x32_f16 a[0:3], v[8:9], v[12:15], v16"
	// secondHalf sends waves 4 to 7, which share the SIMDs of waves 0 to 3, to label 1.
	secondHalf = "v_readfirstlane_b32 s8, v0; s_cmp_ge_u32 s8, 256; s_cbranch_scc1 1f; "
)

// aligned returns a bench on which no instruction is late for where it lies.
func aligned(t *testing.T, name string) *bench {
	t.Helper()
	return tracing(t, changed(t, name, parameters{"issue.straddle_cycles": 0}))
}

// Each row gives the cycles from one instruction to the next.
func TestIssueRulesOfOneWave(t *testing.T) {
	benches := map[string]*bench{gfx942: aligned(t, gfx942), gfx950: aligned(t, gfx950)}
	type cycles = []int64
	for _, c := range []struct {
		rule, body   string
		cdna3, cdna4 cycles
	}{
		{"any instruction takes the wave's slot", add + "; " + scalarAdd + "; s_waitcnt vmcnt(0); s_setprio 1", cycles{4, 4, 4, 4}, cycles{4, 4, 4, 4}},
		{"a dependent instruction waits no longer", times(2, "v_add_f32 v4, v4, v4"), cycles{4, 4}, cycles{4, 4}},
		{"packed F32 and F64 run at the full rate", packedAdd + "; v_fma_f64 v[4:5], v[6:7], v[8:9], v[4:5]; " + add, cycles{4, 4, 4}, cycles{4, 4, 4}},
		{"a transcendental holds the VALU", exp + "; " + add, cycles{16, 4}, cycles{8, 4}},
		{"a transcendental holds its wave", exp + "; " + scalarAdd + "; " + add, cycles{16, 4, 4}, cycles{8, 4, 4}},
		{"any scalar instruction waits for a compare's result", compare + "; " + scalarAdd, cycles{20, 4}, cycles{20, 4}},
		{"vector instructions fill that wait", compare + "; " + times(2, add) + scalarAdd, cycles{4, 4, 12, 4}, cycles{4, 4, 12, 4}},
		{"a branch on SCC does not wait for it", "s_cmp_eq_u32 0, 1; " + compare + "; s_cbranch_scc1 done", cycles{4, 4, 4}, cycles{4, 4, 8}},
		{"a branch on VCC does", compare + "; s_cbranch_vccz done", cycles{20, 4}, cycles{20, 8}},
		{"an F64 transcendental", "v_rcp_f64 v[4:5], v[6:7]; " + add, cycles{16, 4}, cycles{16, 4}},
		{"converting to FP8 is slow, and from it fast", "v_cvt_pk_fp8_f32 v4, v5, v6; v_cvt_f32_fp8 v4, v5; " + add, nil, cycles{8, 4, 4}},
		{"a lane swap", "v_permlane32_swap_b32 v4, v5; " + add, nil, cycles{8, 4}},

		{"a 16x16 MFMA", times(2, mfma16), cycles{16, 4}, cycles{16, 4}},
		{"a 32x32 MFMA", times(2, mfma32), cycles{32, 4}, cycles{32, 4}},
		{"an F32 MFMA", times(2, mfmaF32), cycles{32, 4}, cycles{32, 4}},
		{"an F64 MFMA", times(2, mfmaF64), cycles{32, 4}, cycles{64, 4}},
		{"FP4 takes half the time of FP8", mfmaF8 + "; " + times(2, mfmaF4), nil, cycles{32, 16, 4}},
		{"three vector instructions hide under 16 cycles", mfma16 + "; " + times(3, add) + mfma16, cycles{4, 4, 4, 4, 4}, cycles{8, 4, 4, 4, 4}},
		{"an MFMA waits for a transcendental", mfma16 + "; " + exp + "; " + mfma16, cycles{4, 16, 4}, cycles{8, 8, 4}},
		{"a sparse MFMA closes the VALU for 8 cycles", sparse + "; " + add, cycles{8, 4}, cycles{8, 4}},
		{"an F32 MFMA closes the VALU throughout", mfmaF32 + "; " + add, cycles{32, 4}, cycles{40, 4}},
		{"packed F32 never overlaps an MFMA", mfma16 + "; " + times(2, packedAdd), cycles{24, 4, 4}, cycles{28, 4, 4}},

		{"a taken branch", "s_branch 1f; s_nop 0; 1:", cycles{20}, cycles{20}},
		{"a branch to the end of a block waits for the next block", "s_branch 1f; " + times(6, "s_nop 0") + "1: " + times(2, add), cycles{32, 4, 4}, cycles{32, 4, 4}},
		{"falling through into a new block is like a jump", times(7, add) + "s_cbranch_execz done", cycles{4, 4, 4, 4, 4, 4, 4, 20}, cycles{4, 4, 4, 4, 4, 4, 4, 20}},
		{"a branch that falls through", "s_cbranch_execz done", cycles{4}, cycles{8}},
		{"a branch straight after its compare", "s_cmp_eq_u32 0, 1; s_cbranch_scc1 done", cycles{8, 4}, cycles{8, 8}},
		{"s_nop n takes n+1 slots", "s_nop 0; s_nop 3; s_nop 15", cycles{4, 16, 64}, cycles{4, 16, 64}},
		{"s_sleep n takes between 64(n-1) and 64n", "s_sleep 3", cycles{164}, cycles{164}},
		{"a barrier of one wave a SIMD", "s_barrier", cycles{8}, cycles{8}},
		{"s_setvskip turns vector instructions into no-ops", "s_setvskip 1, 0; " + times(2, mfma16), cycles{4, 4, 4}, cycles{4, 4, 4}},
	} {
		for name, want := range map[string]cycles{gfx942: c.cdna3, gfx950: c.cdna4} {
			if want != nil {
				assert.Equal(t, want, benches[name].gaps(snippet{body: c.body}), "%s on %s", c.rule, name)
			}
		}
	}
}

func TestAMemoryInstructionKeepsItsDistanceFromOthers(t *testing.T) {
	for _, name := range bothArchitectures {
		b := aligned(t, name)
		for body, want := range map[string]int64{
			add + "; ds_read_b32 v8, v1": 12, add + "; global_load_dword v8, v1, s[4:5]": 12,
			scalarAdd + "; ds_read_b32 v8, v1": 4, scalarAdd + "; global_load_dword v8, v1, s[4:5]": 8,
			"ds_write_b32 v1, v8; " + add: 8, "ds_write_b64 v2, v[8:9]; " + add: 12,
		} {
			assert.Equal(t, want, b.gaps(snippet{body: body, lds: 4096})[0], "%s on %s", body, name)
		}
	}
}

func TestAnInstructionAcrossA32ByteBoundaryIsLate(t *testing.T) {
	const long = "v_fma_f32 v4, v5, v6, v7"
	for _, name := range bothArchitectures {
		b := tracing(t, changed(t, name, nil))
		assert.Equal(t, []int64{4, 4, 4, 4, 4}, b.gaps(snippet{body: times(5, long)}), name)
		assert.Equal(t, []int64{4, 4, 4, 8, 4}, b.gaps(snippet{body: add + "; " + times(4, long)}), name)
	}
}

// Waves 0 and 4 share a SIMD, and wave 0 is the older.
func TestIssueRulesOfTwoWavesOnASIMD(t *testing.T) {
	type cycles = []int64
	for _, c := range []struct {
		rule, gpu, body string
		older, younger  cycles
	}{
		{"the oldest wave goes first", gfx942, times(2, add), cycles{0, 4, 8}, cycles{8, 12, 16}},
		{"one scalar instruction a slot", gfx942, times(2, scalarAdd), cycles{0, 4, 8}, cycles{8, 12, 16}},
		{"different classes issue together", gfx942, add + "; " + scalarAdd, cycles{0, 4, 8}, cycles{4, 8, 12}},
		{"internal instructions use no unit", gfx942, times(2, "s_nop 0"), cycles{0, 4, 8}, cycles{0, 4, 8}},
		{"a transcendental holds up other waves", gfx942, exp, cycles{0, 16}, cycles{16, 32}},
		{"the matrix unit is shared", gfx950, mfma32, cycles{0, 4}, cycles{32, 36}},
		{"simple instructions pair up", gfx950, times(2, add), cycles{0, 4, 8}, cycles{0, 4, 8}},
		{"a literal leaves them simple", gfx950, "v_add_f32 v4, 1.5, v6", cycles{0, 4}, cycles{0, 4}},
		{"a scalar source takes the whole slot", gfx950, "v_add_f32 v4, s8, v6", cycles{0, 4}, cycles{4, 8}},
		{"DPP takes the whole slot", gfx950, "v_add_f32_dpp v4, v5, v6 row_shr:1", cycles{0, 4}, cycles{4, 8}},
		{"other instructions take the whole slot", gfx950, "v_max_f32 v4, v5, v6", cycles{0, 4}, cycles{4, 8}},
		{"a barrier takes 4 + 4 cycles for each wave of a SIMD", gfx950, "s_barrier", cycles{0, 12}, cycles{4, 12}},
	} {
		b := aligned(t, c.gpu)
		result := b.run(snippet{body: c.body, threads: 512})
		assert.Equal(t, c.older, b.starts(result, 0), c.rule)
		assert.Equal(t, c.younger, b.starts(result, 4), c.rule)
	}
}

func TestOnlyTwoWavesShareASlot(t *testing.T) {
	b := aligned(t, gfx950)
	result := b.run(snippet{body: add, threads: 768})
	assert.Equal(t, []int64{0, 0, 4}, []int64{b.starts(result, 0)[0], b.starts(result, 4)[0], b.starts(result, 8)[0]})
}

func TestWavesFourApartShareASIMD(t *testing.T) {
	simds := map[int]int{}
	for _, issue := range aligned(t, gfx942).run(snippet{threads: 512}).Trace.Issues {
		simds[issue.Wave] = issue.SIMD
	}
	assert.ElementsMatch(t, []int{0, 1, 2, 3}, []int{simds[0], simds[1], simds[2], simds[3]})
	for wave := range 4 {
		assert.Equal(t, simds[wave], simds[wave+4])
	}
}

// halves runs one body on waves 0 to 3 and another on waves 4 to 7, from a barrier on.
// It returns how much later wave 4 ends than wave 0.
func halves(b *bench, olderSetup, older, youngerSetup, younger string) int64 {
	body := secondHalf + olderSetup + "; s_barrier; " + older + "; s_endpgm; 1: " + youngerSetup + "; s_barrier; " + younger
	result := b.run(snippet{body: body, threads: 512})
	first, second := b.starts(result, 0), b.starts(result, 4)
	return second[len(second)-1] - first[len(first)-1]
}

func TestPriorityCountsBeforeAge(t *testing.T) {
	b, work := aligned(t, gfx942), times(10, add)
	assert.EqualValues(t, 40, halves(b, "s_setprio 1", work, "s_setprio 1", work))
	assert.EqualValues(t, -40, halves(b, "s_setprio 1", work, "s_setprio 2", work))
}

func TestVectorWorkHidesUnderAnotherWavesMFMAWhicheverIsOlder(t *testing.T) {
	b, matrix, vector := aligned(t, gfx942), times(10, mfma16), times(30, add)
	// The last MFMA issues at 144 and the last of three vector instructions under it at 156.
	assert.EqualValues(t, 12, halves(b, "s_nop 0", matrix, "s_nop 0", vector))
	assert.InDelta(t, -12, halves(b, "s_nop 0", vector, "s_nop 0", matrix), 4)
}

func TestABarrierWaitsForTheLastLiveWave(t *testing.T) {
	b := aligned(t, gfx950)
	result := b.run(snippet{body: secondHalf + "s_sleep 9; 1: s_barrier", threads: 512})
	late, early := b.starts(result, 0), b.starts(result, 4)
	assert.Equal(t, late[len(late)-2]+8, early[len(early)-1], "it opens 4 cycles after the last arrival's slot")
	assert.Greater(t, result.Stalls[gpu.StallBarrier], int64(4*500))

	result = b.run(snippet{body: secondHalf + "s_sleep 9; s_endpgm; 1: s_barrier", threads: 512})
	late, early = b.starts(result, 0), b.starts(result, 4)
	assert.Equal(t, late[len(late)-1]+8, early[len(early)-1], "a wave that ends no longer counts")
}

func TestABarrierDoesNotWaitForMemoryButTheEndDoes(t *testing.T) {
	b := aligned(t, gfx950)
	gaps := b.gaps(snippet{body: "global_load_dword v4, v1, s[4:5]; s_barrier; s_nop 0"})
	assert.Equal(t, []int64{4, 8}, gaps[:2])
	assert.Greater(t, gaps[2], int64(800))
}

func TestCodeBeyondTheInstructionCacheMissesOnEveryLine(t *testing.T) {
	const laps, lineInstructions = 3, 32
	d := changed(t, gfx950, parameters{"icache.bytes": 4096, "issue.straddle_cycles": 0})
	fetchStalls := func(lines int) int64 {
		body := "1: " + times(lines*lineInstructions, add) + scalarAdd + "; s_cmp_lt_u32 s8, 3; s_cbranch_scc1 1b"
		const branches = (laps-1)*20 + 8
		return tracing(t, d).run(snippet{body: body}).Stalls[gpu.StallFetch] - branches
	}
	assert.Zero(t, fetchStalls(30))
	// The loop spans 65 lines, of which the first 32 are there at the start.
	assert.EqualValues(t, (laps*65-32)*328, fetchStalls(64))
}
