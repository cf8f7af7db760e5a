package tune

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/sweep"
)

// The times fall along a diagonal, so changing one choice at a time from the first candidate finds nothing better.
func TestModelFindsChoicesThatOnlyGainTogether(t *testing.T) {
	var candidates []*candidate
	var times []float64
	for i := range 100 {
		a, b := i/10, i%10
		candidates = append(candidates, &candidate{choices: choices{"a": strconv.Itoa(1 << a), "b": strconv.Itoa(1 << b)}, estimateUS: 1})
		times = append(times, 20+3*math.Abs(float64(a-b))+math.Abs(float64(a+b-14))/2)
	}
	m, best, tried := newModel([]string{"a", "b"}, candidates, 0.5), math.Inf(1), map[int]bool{}
	for next := 0; len(tried) < 35; {
		m.pick(next)(math.Log(times[next]))
		best, tried[next] = min(best, times[next]), true
		for i := range candidates {
			if !tried[i] && (tried[next] || m.hope(i) < m.hope(next)) {
				next = i
			}
		}
	}
	assert.InDelta(t, 20, best, 0)
}

// shapes are compared with an exhaustive sweep of every candidate, in the kernel's own order.
var shapes = []string{
	"mi300x m=96 n=160 k=384",
	"mi355x m=4 n=384 k=768 dtype=fp8",
	"mi300x m=16 n=1280 k=1024 schedule=simple reduce=last-wave stores=wide",
	"mi355x m=32 n=192 k=4096 schedule=simple reduce=last-wave stores=wide",
	"mi300x m=7 n=500 k=2056 dtype=fp8 reduce=last-wave stores=wide schedule=specialized",
	"mi355x m=48 n=768 k=1280 dtype=int8 reduce=launch stores=wide schedule=simple",
	"mi300x m=512 n=640 k=256 reduce=launch",
	"mi355x m=600 n=500 k=384 reduce=launch stores=wide",
	"mi300x m=64 n=2048 k=256 epilogue=swiglu reduce=launch",
	"mi355x m=1000 n=256 k=512 dtype=fp8 reduce=launch",
}

// CDNASIM_TUNE_ROWS names a folder that keeps the sweeps' rows, which take minutes.
func TestTuneIsCloseToAnExhaustiveSweep(t *testing.T) {
	dir := os.Getenv("CDNASIM_TUNE_ROWS")
	if dir == "" {
		t.Skip("takes minutes: set CDNASIM_TUNE_ROWS to a folder")
	}
	kernel, err := kernels.Find("gemm")
	require.NoError(t, err)
	for i, shape := range shapes {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			words := strings.Fields(shape)
			p := Problem{Kernel: kernel, Options: map[string]string{}, Trials: DefaultTrials, Finalists: 3, Flags: []sweep.Axis{{Kind: sweep.Flag, Name: "gpu", Values: words[:1]}}}
			for _, word := range words[1:] {
				name, value, _ := strings.Cut(word, "=")
				p.Options[name] = value
			}
			p.Settings.Options.Threads = 1
			p.Device, err = device.Load(words[0])
			require.NoError(t, err)
			p.Journal, err = sweep.OpenJournal(filepath.Join(dir, strconv.Itoa(i)+".jsonl"))
			require.NoError(t, err)
			defer func() { assert.NoError(t, p.Journal.Close(nil)) }()
			all, err := newTuner(p)
			require.NoError(t, err)
			require.NoError(t, all.enumerate(t.Context()))
			require.NoError(t, all.simulate(t.Context(), all.candidates))
			for _, c := range all.ranked() {
				assert.Less(t, c.boundUS, c.row.TimeUS, c.choices)
			}
			got, err := Run(t.Context(), p)
			require.NoError(t, err)
			t.Logf("%s: %d of %d simulations; the default %.2f us, tuned %.2f, the sweep's best %.2f (%s)", shape, len(got.Finalists), len(all.ranked()),
				all.candidates[0].row.TimeUS, got.Finalists[0].TimeUS, all.best().row.TimeUS, all.label(all.best().choices))
			assert.Less(t, got.Finalists[0].TimeUS, 1.03*all.best().row.TimeUS)
		})
	}
}
