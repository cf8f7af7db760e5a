package gpu_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/tool/target"
)

const goldenLaunches, goldenResults = "testdata/golden/launches.jsonl", "testdata/golden/results.jsonl"

// goldenResult is a launch on cold caches, and the time of a second one that finds the caches as the first left them.
type goldenResult struct {
	*gpu.Result
	WarmCycles int64 `json:"warm_cycles"`
}

func runGolden(t *testing.T, entry target.Spec, threads int) []byte {
	set, err := target.Resolve(target.Spec{Target: goldenLaunches, Kernel: entry.Name})
	require.NoError(t, err)
	g, err := gpu.New(set.Device, gpu.Options{Exact: true, Threads: threads})
	require.NoError(t, err)
	bound, err := g.Bind(set.Launches[0])
	require.NoError(t, err)
	cold, err := bound.Run(t.Context())
	require.NoError(t, err)
	result := goldenResult{Result: cold}
	// The launch that draws tickets would go on from its last one, past the end of its buffer.
	if entry.Kernel != "tickets" {
		warm, err := bound.Run(t.Context())
		require.NoError(t, err)
		result.WarmCycles = warm.Cycles
	}
	line, err := json.Marshal(result)
	require.NoError(t, err)
	return line
}

// TestGolden pins every cycle count and counter of some small exact launches, so that a change to the model is never
// an accident. `make golden` writes the results again.
func TestGolden(t *testing.T) {
	entries, err := target.ReadLaunchFile(goldenLaunches)
	require.NoError(t, err)
	if os.Getenv("CDNASIM_UPDATE") != "" {
		var results bytes.Buffer
		for _, entry := range entries {
			results.Write(append(runGolden(t, entry, 1), '\n'))
		}
		require.NoError(t, os.WriteFile(goldenResults, results.Bytes(), 0o644))
		return
	}
	text, err := os.ReadFile(goldenResults)
	require.NoError(t, err)
	want := strings.Split(strings.TrimSpace(string(text)), "\n")
	require.Len(t, want, len(entries))
	for i, entry := range entries {
		t.Run(entry.Name, func(t *testing.T) {
			for _, threads := range []int{1, 2 + i%7} {
				assert.JSONEq(t, want[i], string(runGolden(t, entry, threads)), "on %d threads", threads)
			}
		})
	}
}
