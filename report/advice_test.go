package report

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/launch"
)

func profiled(t *testing.T, l *launch.Launch) *Run {
	t.Helper()
	run, err := Simulate(t.Context(), smallGPU(t), l, Settings{Options: gpu.Options{Profile: true, Exact: true}})
	require.NoError(t, err)
	return run
}

func adviceOf(run *Run, kind string) *Advice {
	if i := slices.IndexFunc(run.Advice, func(a Advice) bool { return a.Kind == kind }); i >= 0 {
		return &run.Advice[i]
	}
	return nil
}

// swapLoop has each lane add 1 to the word at the offset in v1, with an instruction that takes the new value in v2 and the expected one in v3.
func swapLoop(swap string) string {
	return "v_mov_b32 v3, 0; again:; v_add_u32 v2, 1, v3; " + swap + "; s_waitcnt vmcnt(0) lgkmcnt(0); " +
		"v_cmp_ne_u32 vcc, v4, v3; v_mov_b32 v3, v4; s_and_b64 exec, exec, vcc; s_cbranch_execnz again"
}

func TestAdviceNamesAFaultAndNotItsFix(t *testing.T) {
	const (
		fma          = "v_fma_f32 v2, v2, 0.5, 1.0"
		globalSwap   = "global_atomic_cmpswap v4, v1, v[2:3], s[4:5] sc0"
		ldsSwap      = "ds_cmpst_rtn_b32 v4, v1, v3, v2"
		oneAddress   = "v_mov_b32 v1, 0; "
		fencedStores = "global_store_dword v1, v0, s[4:5]; buffer_wbl2 sc1; s_waitcnt vmcnt(0)"
	)
	run := func(body string) *launch.Launch { return snippet(t, 1, 64, body) }
	repeated := func(before, times string) string {
		return loop("top", 4, ".p2align 5; "+before+".rept "+times+"; "+fma+"; .endr")
	}
	for name, c := range map[string]struct {
		kind        string
		slow, fixed *launch.Launch
	}{
		"fence":            {"fence", run(loop("top", 8, fencedStores)), run(loop("top", 8, "global_store_dword v1, v0, s[4:5]; buffer_wbl2 sc0; s_waitcnt vmcnt(0)"))},
		"swap":             {"cas-loop", run(oneAddress + swapLoop(globalSwap)), run(swapLoop(globalSwap))},
		"swap in LDS":      {"cas-loop", run(oneAddress + swapLoop(ldsSwap)), run(swapLoop(ldsSwap))},
		"long loop":        {"instruction-cache", run(repeated("", "9000")), run(repeated("", "8000"))},
		"shifted":          {"fetch-alignment", run(repeated("s_nop 0; ", "64")), run(repeated("", "64"))},
		"hidden by others": {"fetch-alignment", run(repeated("s_nop 0; ", "512")), snippet(t, 1, 1024, repeated("s_nop 0; ", "512"))},
		"short runs":       {"fetch-alignment", run(repeated("s_nop 0; ", "64")), run(loop("top", 4, ".rept 64; s_nop 0; "+fma+"; "+fma+"; .endr"))},
	} {
		assert.NotNil(t, adviceOf(profiled(t, c.slow), c.kind), name)
		assert.Nil(t, adviceOf(profiled(t, c.fixed), c.kind), name)
	}
}

func TestFailedSwapsAreCountedByLane(t *testing.T) {
	for _, swap := range []string{"global_atomic_cmpswap v4, v1, v[2:3], s[4:5] sc0", "ds_cmpst_rtn_b32 v4, v1, v3, v2"} {
		rows := profiled(t, snippet(t, 1, 64, "v_mov_b32 v1, 0; "+swapLoop(swap))).Listing.Regions[0].Instructions
		// One lane succeeds in each trip.
		assert.InDelta(t, 1-64.0/(64*65/2), rows[1].FailedSwaps, 1e-9, swap)
	}
}

func TestAFenceIsBlamedForTheWavesThatWaitForItAtABarrier(t *testing.T) {
	kernel := func(fence string) *Run {
		return profiled(t, snippet(t, 1, 1024, "v_readfirstlane_b32 s9, v0; "+
			loop("top", 8, ".rept 16; v_add_f32 v2, v2, v2; .endr; s_cmp_lg_u32 s9, 0; s_cbranch_scc1 meet; "+fence+"; s_waitcnt vmcnt(0); meet:; s_barrier")))
	}
	fenced, plain := kernel("buffer_wbl2 sc1"), kernel("s_nop 0")
	advice := adviceOf(fenced, "fence")
	require.NotNil(t, advice)
	require.Less(t, fenced.stalled(gpu.StallFence), material, "the one wave's own wait would not be named")
	assert.InDelta(t, 1-ratio(plain.WaveCycles, fenced.WaveCycles), advice.Share, 0.05)
	lines := 0.0
	for _, line := range fenced.Listing.Lines {
		lines += line.Share
	}
	assert.InDelta(t, 1, lines, 0.005, "the wait is counted once")
}
