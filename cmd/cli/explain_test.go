package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/report"
)

const plantedLaunch = "--grid 1,2 --block 256 --arg buf:f32:32768 --arg buf:f32:32768 --arg buf:f32:65536 --arg i32:256 --arg i32:128"

func TestPlantedFaultsAreNamedWithTheirLines(t *testing.T) {
	code := compileSample(t, "planted.hip")
	run := succeedJSON[report.Run](t, withFlags(plantedLaunch+" --profile", "run", code)...)
	text := succeed(t, withFlags(plantedLaunch+" --profile", "run", code)...)
	_, advice, _ := strings.Cut(text, " the bottleneck: ")
	assert.NotContains(t, advice, "executions", "the advice comes after the listing")
	source, err := os.ReadFile("testdata/run/planted.hip")
	require.NoError(t, err)
	planted := 0
	for i, line := range strings.Split(string(source), "\n") {
		statement, kinds, _ := strings.Cut(line, "// planted:")
		for _, kind := range strings.Fields(kinds) {
			planted++
			at := slices.IndexFunc(run.Advice, func(a report.Advice) bool { return a.Kind == kind })
			require.GreaterOrEqual(t, at, 0, "no advice on %s in\n%s", kind, advice)
			place := fmt.Sprint("planted.hip:", i+1)
			assert.True(t, slices.ContainsFunc(run.Advice[at].Sites, func(s *report.Site) bool { return s.Source == place }), "%s at %s", kind, place)
			assert.Contains(t, advice, place+"  "+strings.TrimSpace(statement))
		}
	}
	assert.Equal(t, 4, planted)
	assert.True(t, run.Listing.Regions[0].Loop)
	assert.Contains(t, succeed(t, withFlags(plantedLaunch, "run", code)...), "--profile names the source lines behind")

	fixed := succeedJSON[report.Run](t, withFlags(plantedLaunch+" --profile", "run", compileSample(t, "planted.hip", "-DFIXED"))...)
	assert.Empty(t, fixed.Advice)
	assert.Less(t, fixed.Cycles, run.Cycles)
}

func TestIdleAndCollidingLanesAreNamed(t *testing.T) {
	code := compileSample(t, "lanes.hip")
	for kernel, kind := range map[string]string{"diverge": "divergence", "count": "atomic-conflict"} {
		advice := func(spread string) []report.Advice {
			return succeedJSON[report.Run](t, withFlags("--profile --grid 1 --block 1024 --arg buf:f32:1024 --arg i32:"+spread, "run", code, "--kernel", kernel)...).Advice
		}
		narrow := advice("2")
		require.Len(t, narrow, 1, kernel)
		assert.Equal(t, kind, narrow[0].Kind)
		assert.Empty(t, advice("64"), kernel)
	}
}

func TestWhatIfFindsThePlantedCost(t *testing.T) {
	gemm := "run gemm --size 512 --gpu mi355x --what-if --swizzle "
	gain := func(swizzle string) float64 {
		run := succeedJSON[report.Run](t, withFlags(gemm+swizzle)...)
		assert.True(t, slices.IsSortedFunc(run.WhatIf, func(a, b report.WhatIf) int { return cmp.Compare(b.Speedup, a.Speedup) }))
		if i := slices.IndexFunc(run.WhatIf, func(w report.WhatIf) bool { return w.Limit == "lds_conflicts" }); i >= 0 {
			return run.WhatIf[i].Speedup
		}
		return 1
	}
	assert.Greater(t, gain("none"), 1.02)
	assert.InDelta(t, 1, gain("auto"), 0.005)
}

func TestDiffGatesASlowdown(t *testing.T) {
	save := func(flags string) string {
		return testtool.File(t, "run.json", []byte(succeed(t, withFlags("run gemm --size 256 --json "+flags)...)))
	}
	fast, slow, other := save("--clock-mhz 2000"), save("--clock-mhz 1000"), save("--gpu mi355x")
	assert.Contains(t, succeed(t, "diff", fast, fast, "--max-slowdown", "0%"), "no change")
	assert.Contains(t, succeed(t, "diff", slow, fast, "--max-slowdown", "2%"), "less time than A")
	assert.Regexp(t, `--clock-mhz +2000 +1000`, succeed(t, "diff", fast, slow, "--max-slowdown", "101%"))

	gated := invoke(t, "diff", fast, slow, "--max-slowdown", "2%")
	assert.Equal(t, statusKernelFault, gated.status)
	assert.Contains(t, gated.stderr, "past the limit of 2%")

	refused := invoke(t, "diff", fast, other)
	assert.Equal(t, statusBadInput, refused.status)
	assert.Contains(t, refused.stderr, "different devices (MI300X and MI355X)")
	succeed(t, "diff", fast, other, "--force")
}

func TestTraceSizeIsBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	succeed(t, withFlags("run gemm --m 256 --n 256 --k 4096 --split-k 1 --trace-events 500 --trace "+path)...)
	trace, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(trace), `"truncated":true`)
	assert.Less(t, len(trace), 500*400)
}
