package locality_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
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
			got := compare(t, study, order, false)[0]
			assert.InDelta(t, want[0], 100*got.L2HitRate, 5, "L2 of %s at %s", order, size)
			if want[1] != 0 {
				assert.InDelta(t, want[1], 100*got.LLCHitRate, 8, "Infinity Cache of %s at %s", order, size)
			}
		}
	}
}

func TestOnlyTheFirstLaunchReadsHBM(t *testing.T) {
	study := newStudy(t, "mi300x gemm size=1024 tile=256x256")
	assert.EqualValues(t, 2*1024*1024*2, compare(t, study, "row", false)[0].HBM.ReadBytes)
	study.Settings.Launches = 2
	assert.Zero(t, compare(t, study, "row", false)[0].HBM.ReadBytes)
}

func TestLaunchTimesArePlottedOnlyIfTheyDiffer(t *testing.T) {
	for size, want := range map[string][]locality.Panel{
		"1024": {locality.XCDPanel, locality.HitsPanel}, "8192": {locality.XCDPanel, locality.TimePanel, locality.HitsPanel},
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

// Reordering the ids of a row-major kernel must do what generating the kernel with the order does.
func TestReorderedIDsMatchARemapInTheKernel(t *testing.T) {
	dev, err := device.Load("mi300x")
	require.NoError(t, err)
	l, err := kernels.Build("gemm", dev, map[string]string{"m": "768", "n": "512", "k": "128", "tile": "64x64", "order": "row"})
	require.NoError(t, err)
	l.Footprint = nil
	_, err = locality.New(dev, l, 0, 0)
	require.ErrorContains(t, err, "--tiles")
	_, err = locality.New(dev, l, 12, 9)
	require.ErrorContains(t, err, "96 workgroups")
	foreign, err := locality.New(dev, l, 12, 8)
	require.NoError(t, err)

	const names = "row contiguous:4"
	got, want := compare(t, foreign, names, false), compare(t, newStudy(t, "mi300x gemm m=768 n=512 k=128 tile=64x64"), names, true)
	for i := range got {
		assert.InEpsilon(t, want[i].LLC.ReadBytes, got[i].LLC.ReadBytes, 0.01, got[i].Order)
		assert.Positive(t, got[i].TimeUS)
	}
	assert.Less(t, float64(got[1].LLC.ReadBytes), 0.7*float64(got[0].LLC.ReadBytes))
}
