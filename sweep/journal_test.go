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

const includingKernel = `.text
.globl k
.p2align 8
.type k,@function
k:
.include "body.inc"
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_kernarg_size 8
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 4
.end_amdhsa_kernel
`

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// writeInputs writes launches that depend on a file of each kind, and returns a function that plans a sweep of them.
func writeInputs(t *testing.T) func() *Plan {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"in/k.s": includingKernel, "in/body.inc": `.include "inner.inc"`, "in/inner.inc": "s_nop 0", "in/k.json": `{"num_warps": 1}`,
		"in/x.raw": "1234", "in/order.csv": "0,0,0\n1,0,1\n", "gpu.json": `{"extends": "mi300x"}`,
		"in/l.jsonl": `{"target": "k.s", "grid": 1, "args": ["0=buf:@x.raw"]}
			{"target": "gemm", "gpu": "gpu.json", "options": {"m": 32, "n": 64, "k": 64, "tile": "32x32", "order": "FILE:order.csv"}}`,
	} {
		writeFile(t, path, text)
	}
	return func() *Plan {
		plan, err := NewPlan([]string{"in/l.jsonl"}, nil)
		require.NoError(t, err)
		return plan
	}
}

func TestARowRunsAgainWhenAnythingThatItLoadsChanges(t *testing.T) {
	plan := writeInputs(t)
	text, _ := complete(t, plan(), "rows.jsonl")
	require.NotContains(t, text, `"error"`)
	for _, change := range []struct{ path, text string }{
		{"in/inner.inc", "s_nop 15\ns_nop 15"}, {"in/k.json", `{"num_warps": 4}`}, {"in/k.ttir", "module"}, {"in/x.raw", "4321"},
		{"in/order.csv", "1,0,0\n0,0,1\n"}, {"gpu.json", `{"extends": "mi325x"}`}, {"in/inner.inc", "s_typo"}, {"in/inner.inc", "s_nop 1"},
	} {
		writeFile(t, change.path, change.text)
		resumed, runs := complete(t, plan(), "rows.jsonl")
		assert.Equal(t, 1, runs, change)
		fresh, _ := complete(t, plan(), filepath.Join(t.TempDir(), "fresh.jsonl"))
		assert.Equal(t, fresh, resumed, change)
	}
}

func TestAChangeDuringASweepIsNotKeptUnderTheOldKey(t *testing.T) {
	for _, path := range []string{"in/inner.inc", "in/x.raw"} {
		plan, j := writeInputs(t)(), new(Journal)
		writeFile(t, path, "s_nop 15")
		require.ErrorContains(t, plan.Run(t.Context(), j, Shard{}, 1, nil), "changed while it ran")
		assert.Equal(t, 2, plan.Pending(j, Shard{}))
	}
}

func TestASecondSweepOfAFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "rows.jsonl")
	first, err := OpenJournal(path)
	require.NoError(t, err)
	_, err = OpenJournal(path)
	require.ErrorContains(t, err, "another sweep is writing")
	if link := filepath.Join(t.TempDir(), "link.jsonl"); os.Symlink(path, link) == nil {
		_, err = OpenJournal(link)
		require.ErrorContains(t, err, "another sweep is writing")
	}
	require.NoError(t, first.Close(nil))
	complete(t, smallPlan(t), path)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestZerosAfterAPowerCutAreDropped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	whole, _ := complete(t, smallPlan(t), path)
	writeFile(t, path, whole[:len(whole)-20]+strings.Repeat("\x00", 20))
	resumed, runs := complete(t, smallPlan(t), path)
	assert.Equal(t, whole, resumed)
	assert.Equal(t, 1, runs)
}

func TestADamagedRowIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	writeFile(t, path, `{"schema":1,"key":"a","cycles":"many"}`+"\n")
	_, err := OpenJournal(path)
	require.ErrorContains(t, err, `rows.jsonl:1 is not a row of a sweep ("cycles" must be a whole number`)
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
