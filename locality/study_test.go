package locality_test

import (
	"context"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/locality"
)

// The figures are Table 4 of HipKittens (arXiv 2511.08083), measured on MI355X. A 0 is a cell that is not held to.
func TestPublishedHitRates(t *testing.T) {
	for size, rows := range map[string]map[string][2]float64{
		"14592": {"row": {36, 76}, "contiguous:8": {79, 7}, "chiplet:8:64": {78, 55}},
		"9216":  {"chiplet:7:216": {79, 24}, "chiplet:5:25": {75, 0}},
	} {
		study := newStudy(t, "mi355x gemm tile=192x256x64 size="+size)
		for order, want := range rows {
			results := compare(t, study, order, false)
			require.NoError(t, study.Confirm(t.Context(), results, false))
			got := results[0]
			assert.False(t, got.MayDrift, "%s at %s", order, size)
			assert.InDelta(t, want[0], 100*got.L2HitRate, 5, "L2 of %s at %s", order, size)
			if want[1] != 0 {
				assert.InDelta(t, want[1], 100*got.LLCHitRate, 8, "Infinity Cache of %s at %s", order, size)
			}
		}
	}
}

// The sixth row of that table is 18 points below the quick model's.
func TestAnOrderThatMayDriftIsSeen(t *testing.T) {
	study := newStudy(t, "mi355x gemm tile=192x256x64 size=9216")
	results := compare(t, study, "row", false)
	require.NoError(t, study.Confirm(t.Context(), results, false))
	assert.True(t, results[0].MayDrift)
	assert.False(t, results[0].Simulated)
}

// Small caches give a small problem many rounds, and little room to drift.
func TestAnOrderThatMayDriftIsSimulated(t *testing.T) {
	dev := mi300x(t)
	dev.XCDs, dev.CUsPerXCD, dev.L2.Bytes, dev.LLC.Bytes = 1, 4, 128<<10, 16<<20
	l, err := kernels.Build("gemm", dev, map[string]string{"m": "2048", "n": "4096", "k": "1024", "tile": "256x256x64", "order": "row"})
	require.NoError(t, err)
	study, err := locality.New(dev, l, 0, 0)
	require.NoError(t, err)
	results := compare(t, study, "row", false)
	require.NoError(t, study.Confirm(t.Context(), results, true))
	require.True(t, results[0].MayDrift && results[0].Simulated)
	assert.Equal(t, compare(t, study, "row", true)[0].LLC, results[0].LLC)
	assert.Zero(t, results[0].TimeUS, "it is ranked by miss time, as the others are")
}

func TestOnlyTheFirstLaunchReadsHBM(t *testing.T) {
	study := newStudy(t, "mi300x gemm size=1024 tile=256x256")
	assert.EqualValues(t, 2*1024*1024*2, compare(t, study, "row", false)[0].HBM.ReadBytes)
	study.Settings.Launches = 2
	assert.Zero(t, compare(t, study, "row", false)[0].HBM.ReadBytes)
}

func TestLaunchTimesArePlottedOnlyIfTheyDiffer(t *testing.T) {
	for size, want := range map[string][]locality.Panel{
		"1024": {locality.XCDPanel, locality.MissesPanel, locality.HitsPanel},
		"8192": {locality.XCDPanel, locality.TimePanel, locality.MissesPanel, locality.HitsPanel},
	} {
		panels, err := newStudy(t, "mi300x gemm k=128 tile=256x256 size="+size).Panels(nil, 1, false)
		require.NoError(t, err)
		assert.Equal(t, want, panels)
	}
}

func TestSearchFindsItsBestAgain(t *testing.T) {
	study := newStudy(t, "mi355x gemm m=8192 n=8192 k=1024 tile=256x256")
	search, err := study.Search(t.Context(), []int{1, 8}, []int{1, 32, 1000, locality.WholeRun})
	require.NoError(t, err)
	var names []string
	for _, r := range search.Results {
		names = append(names, r.Order)
	}
	assert.Equal(t, []string{"row", "chiplet:1:32", "row", "contiguous:1", "window:8", "chiplet:8:32", "window:8", "contiguous:8"}, names)
	best := compare(t, study, search.Best(1)[0].String(), false)[0]
	for _, r := range search.Results {
		assert.LessOrEqual(t, best.MissUS, r.MissUS, r.Order)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = study.Search(cancelled, nil, nil)
	assert.ErrorIs(t, err, context.Canceled)
}

// The last step of a GEMM only stores.
func TestHitRatesOverTimeEndWithoutAPlunge(t *testing.T) {
	study := newStudy(t, "mi300x gemm m=4096 n=4096 k=1024 tile=256x256")
	var data strings.Builder
	require.NoError(t, study.Report(compare(t, study, "contiguous:4", false), nil).WritePlotData(&data, []locality.Panel{locality.HitsPanel}))
	rows, err := csv.NewReader(strings.NewReader(data.String())).ReadAll()
	require.NoError(t, err)
	require.Greater(t, len(rows), 10)
	for column, want := range map[string]float64{"l2_hit_rate": 1 - 12.0/64, "llc_hit_rate": 1 - 32.0/96} {
		last, err := strconv.ParseFloat(rows[len(rows)-1][slices.Index(rows[0], column)], 64)
		require.NoError(t, err)
		assert.InDelta(t, want, last, 0.03, column)
	}
}
