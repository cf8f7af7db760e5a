package sweep

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func smallPlan(t *testing.T, more ...Axis) *Plan {
	t.Helper()
	plan, err := NewPlan([]string{"stream"}, append([]Axis{{Option, "bytes", []string{"4k", "none", "16k"}}}, more...))
	require.NoError(t, err)
	return plan
}

// complete runs what a journal lacks, and returns the file and the number of runs.
func complete(t *testing.T, plan *Plan, path string) (text string, runs int) {
	t.Helper()
	j, err := OpenJournal(path)
	require.NoError(t, err)
	require.NoError(t, plan.Run(t.Context(), j, Shard{}, 2, func(*Row) { runs++ }))
	require.NoError(t, j.Close(plan.Table(j, Shard{})))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data), runs
}

func TestAFileCutAnywhereResumesToTheSameRows(t *testing.T) {
	plan, path := smallPlan(t), filepath.Join(t.TempDir(), "rows.jsonl")
	whole, _ := complete(t, plan, path)
	second := strings.Index(whole, "\n") + 1
	for cut, want := range map[int]int{5: 3, second - 1: 2, second: 2, second + 40: 2, len(whole) - 2: 1, len(whole): 0} {
		require.NoError(t, os.WriteFile(path, []byte(whole[:cut]), 0o600))
		resumed, runs := complete(t, plan, path)
		assert.Equal(t, whole, resumed, cut)
		assert.Equal(t, want, runs, cut)
	}
}

func TestAnInterruptedRunIsNoRow(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	plan, j := smallPlan(t), new(Journal)
	require.ErrorIs(t, plan.Run(ctx, j, Shard{}, 1, func(*Row) { cancel() }), context.Canceled)
	assert.Equal(t, 2, plan.Pending(j, Shard{}))
}

func TestAChangedFileRunsAgain(t *testing.T) {
	dir := t.TempDir()
	gpu, path := filepath.Join(dir, "gpu.json"), filepath.Join(dir, "rows.jsonl")
	var texts []string
	for _, mhz := range []string{"1000", "2000"} {
		require.NoError(t, os.WriteFile(gpu, []byte(`{"schema": 1, "extends": "mi300x", "parameters": {"boost_mhz": `+mhz+`}}`), 0o600))
		text, runs := complete(t, smallPlan(t, Axis{Flag, "gpu", []string{gpu}}), path)
		assert.Equal(t, 3, runs)
		assert.Equal(t, 3, strings.Count(text, "\n"))
		assert.Equal(t, 2, strings.Count(text, "time_us"), text)
		texts = append(texts, text)
	}
	assert.NotEqual(t, texts[0], texts[1])
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.jsonl")
	for _, text := range []string{`{"schema":1,"target":"gemm"}`, "notes", `{"schema":2,"key":"a","error":"b"}`} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := OpenJournal(path)
		require.ErrorContains(t, err, "mine.jsonl:1")
		kept, _ := os.ReadFile(path)
		assert.Equal(t, text, string(kept))
	}
}

func TestSchema1Opens(t *testing.T) {
	rows, err := readRows("testdata/schema1.jsonl")
	require.NoError(t, err)
	require.Len(t, rows, 3)
	assert.Equal(t, "128x128", rows[1].Params["tile"])
	assert.EqualValues(t, 10824, rows[1].Cycles)
	assert.Contains(t, rows[2].Error, "multiple of 16x16")
}
