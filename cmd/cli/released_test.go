package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

// enterStored moves to a copy of the files that 0.1.0 wrote.
func enterStored(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/released/stored")))
	t.Chdir(dir)
}

// leaves returns each number, text and truth value in JSON, by its path.
func leaves(t *testing.T, text string) map[string]any {
	t.Helper()
	found := map[string]any{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
		case []any:
			for i, item := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		case nil:
		default:
			found[path] = value
		}
	}
	var root any
	require.NoError(t, json.Unmarshal([]byte(text), &root))
	walk("", root)
	return found
}

// assertKept checks that JSON which was read and written again still has every stored value. It may have gained keys.
func assertKept(t *testing.T, stored, again string) {
	t.Helper()
	want, got := leaves(t, stored), leaves(t, again)
	require.NotEmpty(t, want)
	for path, value := range want {
		if !strings.HasSuffix(path, ".schema") {
			assert.Equal(t, value, got[path], path)
		}
	}
}

func marshal(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestReleasedDeviceFileOpensWhole(t *testing.T) {
	enterStored(t)
	succeed(t, "gpus", "device.json", "-o", "again.json")
	assertKept(t, contents(t, "device.json"), contents(t, "again.json"))
	succeed(t, "run", "gemm", "--size", "64", "--verify", "--gpu", "device.json")
}

func TestReleasedLaunchFileOpensWhole(t *testing.T) {
	enterStored(t)
	entries, err := launch.ReadEntries("launches.jsonl")
	require.NoError(t, err)
	var again bytes.Buffer
	require.NoError(t, launch.WriteEntries(&again, entries...))
	assertKept(t, contents(t, "launches.jsonl"), again.String())
	run := succeedJSON[report.Run](t, "run", "launches.jsonl")
	assert.Equal(t, "chase 1 KiB", run.Name)
	assert.Positive(t, run.LatencyCycles)
}

func TestReleasedRunResultsOpenWhole(t *testing.T) {
	enterStored(t)
	runs, err := report.ReadRuns("run.json")
	require.NoError(t, err)
	assertKept(t, contents(t, "run.json"), marshal(t, runs[0]))
	runs, err = report.ReadRuns("runs.json")
	require.NoError(t, err)
	assertKept(t, contents(t, "runs.json"), marshal(t, map[string]any{"version": runs[0].Version, "gpu": runs[0].GPU, "runs": runs}))
	succeed(t, "diff", "runs.json", "runs.json")
}

func TestReleasedSweepRowsOpenWhole(t *testing.T) {
	enterStored(t)
	stored := strings.Split(strings.TrimSpace(contents(t, "rows.jsonl")), "\n")
	require.Len(t, stored, 3)
	succeed(t, "sweep", "stream", "--bytes", "4k", "-o", "rows.jsonl")
	again := strings.Split(strings.TrimSpace(contents(t, "rows.jsonl")), "\n")
	require.Len(t, again, 4)
	for i, row := range stored {
		assertKept(t, row, again[1+i])
	}
}

func TestReleasedBaselineOpensWhole(t *testing.T) {
	enterStored(t)
	words := strings.Fields("check faulty.s --grid 1 --block 64 --arg buf:f32:64")
	assert.Equal(t, statusKernelFault, invoke(t, words...).status)
	succeed(t, append(words, "--baseline", "baseline.json")...)
	baseline, err := check.ReadBaseline("baseline.json")
	require.NoError(t, err)
	var stored struct{ Findings []check.Finding }
	require.NoError(t, json.Unmarshal([]byte(contents(t, "baseline.json")), &stored))
	require.Len(t, stored.Findings, 2)
	for _, finding := range stored.Findings {
		assert.True(t, baseline.Accepts(finding), finding.Kind)
	}
}

// The tutorial's program exits with an error unless each kernel's product is right.
func TestReleasedGoProgramsRunUnchanged(t *testing.T) {
	for _, gpu := range []string{"mi300x", "mi355x"} {
		output := testtool.Run(t, "go", "run", "./testdata/released/tutorial", "-gpu", gpu, "-size", "256")
		assert.Regexp(t, `direct .* busy\nshared .* busy\npingpong .* busy\n`, string(output))
	}
	output := testtool.Run(t, "go", "run", "./testdata/released/names")
	assert.Regexp(t, `copied: true\nconflicts: 0\nfindings: 0\nELF cdnasim run copy.hsaco --grid 2 .*\nv_add_f32_e32 v0, v1, v2\n`, string(output))
}
