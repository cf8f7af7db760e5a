package locality

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot/vg"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
)

func reportOf(l *launch.Launch, orders ...*Result) *Report {
	return &Report{Rows: 2, Cols: 2, Resident: 4, Orders: orders, study: &Study{dev: &device.Device{XCDs: 2}, launch: l}}
}

func TestTheBestOrderIsComparedWithTheKernelsOwn(t *testing.T) {
	timed := func(order string, us float64) *Result { return &Result{Order: order, TimeUS: us} }
	file, library := &launch.Launch{}, &launch.Launch{Footprint: &launch.Footprint{Choices: map[string]string{"order": "window:4"}}}
	for want, r := range map[string]*Report{
		"col is fastest, and the kernel's own order takes 10.0% longer.":            reportOf(file, timed("row", 20), timed("col", 10), timed("own", 11)),
		"col is fastest, and the kernel's own order, window:4, takes 10.0% longer.": reportOf(library, timed("row", 20), timed("col", 10), timed("window:4", 11)),
		"own is fastest, and the worst, row, takes 100.0% longer.":                  reportOf(file, timed("row", 20), timed("own", 10)),
		"col is fastest, and the worst, row, takes 100.0% longer.":                  reportOf(file, timed("row", 20), timed("col", 10)),
	} {
		assert.Equal(t, want, r.verdict())
	}
}

func TestAnOrderIsShownOnceWithBothItsHitRates(t *testing.T) {
	row := Result{
		Order: "row", order: grid.Row(), L2HitRate: 0.9, LLCHitRate: 0.3,
		L2: gpu.Traffic{ReadBytes: 1000}, LLC: gpu.Traffic{ReadBytes: 100}, HBM: gpu.Traffic{ReadBytes: 20},
	}
	own := row
	own.Order, own.SameAs = ownName, "row"
	r := reportOf(&launch.Launch{}, &row, &own)
	var text strings.Builder
	require.NoError(t, r.WriteText(&text))
	assert.Contains(t, text.String(), "\nown = row ")
	assert.NotContains(t, text.String(), "\nrow ")
	assert.Contains(t, text.String(), "Hit rates count writes too")

	path := filepath.Join(t.TempDir(), "p.svg")
	require.NoError(t, r.Plot(path, []Panel{XCDPanel}, vg.Point{}))
	plot, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(plot), "reads alone: L2 90%, LLC 80%"))
	assert.Len(t, r.Orders, 2, "JSON keeps both names")
}
