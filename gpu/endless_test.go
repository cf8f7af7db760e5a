package gpu_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/gpu"
)

// countTo steps a counter by 2 until it equals a number, which an odd one never does.
func countTo(target int) string {
	return fmt.Sprintf("s_mov_b32 s8, 0; 1: s_sleep 8; s_add_u32 s8, s8, 2; s_cmp_lg_u32 s8, %d; s_cbranch_scc1 1b; ", target)
}

// Simulating up to the default cycle limit would take this test hours.
func TestALoopThatNeverExitsIsNamedLongBeforeTheCycleLimit(t *testing.T) {
	for _, options := range []gpu.Options{{}, {Exact: true}, {Values: true}} {
		b := newBench(t, tiny(t, gfx942), options)
		_, err := b.try(snippet{body: countTo(7), groups: 16, threads: 256})
		f := faultOf(t, err)
		assert.Equal(t, gpu.CycleLimit, f.Kind)
		assert.Contains(t, f.Instruction, "s_cbranch_scc1")
		assert.Contains(t, f.Detail, fmt.Sprintf("in the loop from pc %#x", b.body+4))
		assert.Contains(t, f.Detail, "exit condition")
	}
}

func TestOneEndlessWaveAmongLongOnesIsFound(t *testing.T) {
	body := "s_cmp_eq_u32 s2, 3; s_cbranch_scc1 2f; " + countTo(10_000) + "s_endpgm; 2: " + countTo(7)
	_, err := newBench(t, tiny(t, gfx942), gpu.Options{Exact: true, MaxCycles: 1e9}).try(snippet{body: body, groups: 4})
	assert.EqualValues(t, 3, faultOf(t, err).Workgroup)
}

func TestALongLoopThatEndsWithinTheLimitIsLeftAlone(t *testing.T) {
	for _, exact := range []bool{false, true} {
		// A trip takes a little over 500 cycles.
		result := newBench(t, tiny(t, gfx942), gpu.Options{Exact: exact, MaxCycles: 11e6}).run(snippet{body: countTo(40_000)})
		assert.Greater(t, result.Cycles, int64(10e6))
	}
}

func TestAWaveThatCountsWhileItPollsIsNotTakenForEndless(t *testing.T) {
	newBench(t, tiny(t, gfx950), gpu.Options{MaxCycles: 1e8}).run(snippet{groups: 2, body: "s_cmp_eq_u32 s2, 0; s_cbranch_scc1 2f; " +
		countTo(20_000) + "v_mov_b32 v4, 1; " + store + ` sc1; s_endpgm
		2: s_sleep 20; s_add_u32 s9, s9, 1; s_load_dword s8, s[4:5], 0 glc` + waitLGKM + "s_cmp_eq_u32 s8, 0; s_cbranch_scc1 2b"})
}

func TestAGridThatCouldNeverBeSimulatedIsRefused(t *testing.T) {
	for grid, want := range map[[3]int]string{
		{4_000_000, 65535, 4}: "1073741824 waves", {1 << 26, 1, 1}: "limit of 2^32-1 threads", {1 << 25, 33, 1}: "1073741824 waves",
	} {
		l := longLaunch(t, 1, "")
		l.Grid = grid
		_, err := gpu.Run(t.Context(), miniature(t), l, gpu.Options{})
		assert.ErrorContains(t, err, want)
	}
}
