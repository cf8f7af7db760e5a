package locality_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/locality"
)

// newStudy takes a GPU, a library kernel and its options as name=value.
func newStudy(t testing.TB, words string) *locality.Study {
	t.Helper()
	fields := strings.Fields(words)
	dev, err := device.Load(fields[0])
	require.NoError(t, err)
	build := func(order string) (*launch.Launch, error) {
		options := map[string]string{"order": order}
		for _, field := range fields[2:] {
			name, value, _ := strings.Cut(field, "=")
			options[name] = value
		}
		return kernels.Build(fields[1], dev, options)
	}
	l, err := build("auto")
	require.NoError(t, err)
	study, err := locality.New(dev, l, 0, 0)
	require.NoError(t, err)
	study.Settings.Options.Exact = true
	study.Rebuild = func(order grid.Order) (*launch.Launch, error) { return build(order.String()) }
	return study
}

func orders(t testing.TB, names string) (parsed []grid.Order) {
	t.Helper()
	for name := range strings.FieldsSeq(names) {
		order, err := grid.Parse(name)
		require.NoError(t, err)
		parsed = append(parsed, order)
	}
	return parsed
}

func compare(t testing.TB, study *locality.Study, names string, timed bool) []*locality.Result {
	t.Helper()
	results, err := study.Compare(t.Context(), orders(t, names), timed)
	require.NoError(t, err)
	return results
}

func agree(t *testing.T, words, names string) { agreeWithin(t, 0.04, words, names) }

func agreeWithin(t *testing.T, points float64, words, names string) {
	t.Run(words, func(t *testing.T) {
		study := newStudy(t, words)
		quick := compare(t, study, names, false)
		for i, exact := range compare(t, study, names, true) {
			q := quick[i]
			t.Logf("| %s | %s | %.1f | %.1f | %.1f | %.1f |", words, q.Order, 100*q.L2HitRate, 100*exact.L2HitRate, 100*q.LLCHitRate, 100*exact.LLCHitRate)
			assert.InDelta(t, exact.L2HitRate, q.L2HitRate, points, "L2, %s", q.Order)
			assert.InDelta(t, exact.LLCHitRate, q.LLCHitRate, points, "Infinity Cache, %s", q.Order)
			assert.InEpsilon(t, exact.HBM.ReadBytes, q.HBM.ReadBytes, 0.1, "HBM reads, %s", q.Order)
		}
	})
}

// Small launches check that each footprint is the kernel's.
func TestQuickModelAgreesWithTheSimulator(t *testing.T) {
	agree(t, "mi355x gemm m=1000 n=1500 k=512 tile=128x128", "row contiguous:4")
	agree(t, "mi300x gemm size=1024 dtype=fp8 tile=128x128 stores=wide", "col")
	agree(t, "mi355x gemm m=256 n=512 k=4096 tile=128x128 split-k=4 reduce=launch", "row")
	agree(t, "mi355x gemm size=1024 dtype=mxfp4 tile=128x128", "hilbert")
	agree(t, "mi300x attention batch=2 heads=8 kv-heads=4 seq=500 causal=true", "row head-first")
	agree(t, "mi355x attention batch=1 heads=8 kv-heads=4 seq=512 head-dim=64 backward=true causal=true", "row")
}

func TestQuickModelAgreesOnAFullGPU(t *testing.T) {
	if os.Getenv("CDNASIM_LONG") == "" {
		t.Skip("takes minutes: set CDNASIM_LONG=1")
	}
	agree(t, "mi355x gemm size=4096 tile=256x256x64", "row chiplet:4:32")
	agree(t, "mi300x gemm size=4096 tile=256x256x64", "row contiguous:4")
	agree(t, "mi355x gemm m=14592 n=14592 k=512 tile=192x256x64", "row contiguous:8 chiplet:8:64")
	agree(t, "mi355x gemm m=6144 n=6144 k=4096 dtype=fp8", "col hilbert")
	agree(t, "mi355x attention batch=4 heads=16 kv-heads=4 seq=2048", "row head-first")
	agree(t, "mi300x attention batch=2 heads=32 seq=2048 causal=true", "row head-first")
	agree(t, "mi355x attention batch=2 heads=16 seq=2048 backward=true", "row head-first")
	// Two workgroups share each CU here, and do not keep in step as the quick model has them.
	agreeWithin(t, 0.1, "mi300x gemm m=4096 n=4096 k=2048 tile=128x128x64", "row chiplet:8:64")
}
