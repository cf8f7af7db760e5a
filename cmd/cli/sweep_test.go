package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/report"
	"github.com/cdnasim/cdnasim/sweep"
)

const smallSweep = "sweep gemm --size 64..192+64 --tile 32x32,100x100,64x64 --schedule simple "

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestSweepRowsAreThoseOfRun(t *testing.T) {
	table := succeedJSON[sweep.Table](t, strings.Fields("sweep gemm --vary s=64,128 --m {s} --n {2*s} --k 64 --gpu mi355x --set l2.latency_cycles=213,900")...)
	require.Len(t, table.Rows, 4)
	assert.Equal(t, []string{"s", "l2.latency_cycles"}, table.Varied)
	assert.Greater(t, table.Rows[3].Cycles, table.Rows[2].Cycles)
	row := succeedJSON[sweep.Table](t, strings.Fields("sweep gemm --m 128 --n 256 --k 64 --launches 2")...).Rows[0]
	run := succeedJSON[report.Run](t, strings.Fields("run gemm --m 128 --n 256 --k 64 --launches 2")...)
	assert.Equal(t, run.TimeUS, row.TimeUS)
}

func TestShardsMergeToThePlainRows(t *testing.T) {
	t.Chdir(t.TempDir())
	line := func(more string) []string { return strings.Fields(smallSweep + more) }
	plain := succeed(t, line("-o plain.csv")...)
	assert.Equal(t, 3, strings.Count(plain, "invalid: "))
	succeed(t, line("-o split.csv --shard 2/3")...)
	early := invoke(t, line("-o split.csv --merge")...)
	assert.Equal(t, statusBadInput, early.status)
	assert.Contains(t, early.stderr, "shards: 1,3 of 3")
	succeed(t, line("-o split.csv --shard 3/3")...)
	succeed(t, line("-o split.csv --shard 1/3")...)
	assert.Equal(t, plain, succeed(t, line("-o split.csv --merge")...))
	assert.Equal(t, contents(t, "plain.csv"), contents(t, "split.csv"))
	assert.Equal(t, contents(t, "plain.csv.jsonl"), contents(t, "split.csv.jsonl"))

	for kind, shows := range map[string]string{"line": "tile 64x64", "bar": "size 192, tile 32x32", "heat": "tile 100x100", "roofline": "TB/s"} {
		succeed(t, line("-o plain.csv --plot p.svg --plot-size 9x6cm --plot-kind "+kind)...)
		assert.Contains(t, contents(t, "p.svg"), shows, kind)
	}
}

func TestSweepRanksALaunchFile(t *testing.T) {
	path := testtool.File(t, "configs.jsonl", []byte(`{"name": "=slow()", "target": "gemm", "options": {"size": 256, "tile": "256x256"}}
{"name": "absent", "target": "absent.hsaco"}
{"name": "quick", "target": "gemm", "options": {"size": 256, "tile": "32x32"}}`))
	lines := strings.Split(succeed(t, "sweep", path, "--format", "csv"), "\n")
	for i, start := range []string{"target,", "quick,", "'=slow(),", "absent,"} {
		assert.True(t, strings.HasPrefix(lines[i], start), lines[i])
	}
	assert.Contains(t, lines[3], "absent.hsaco")
	assert.Equal(t, statusKernelFault, invoke(t, "sweep", path, "--kernel", "quick", "--max-cycles", "10").status)
}

// A stand-in for sbatch records what it is given.
func TestSlurmGetsOnlyUnfinishedShards(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.WriteFile("sbatch", []byte("#!/bin/sh\necho \"$@\" > args; cat > script; echo '42;cluster'\n"), 0o700))
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	words := []string{"sweep", "stream", "--bytes", "4k..16kx2", "-o", "it's $HOME.jsonl"}
	succeed(t, append(words, "--shard", "2/3")...)
	assert.Equal(t, "42\n", succeed(t, append(words, "--slurm", "3", "--sbatch=--time=5")...))
	assert.Regexp(t, `--array=1,3 .* --time=5`, contents(t, "args"))
	assert.Contains(t, contents(t, "script"), ` sweep '--output=it'\''s $HOME.jsonl' --bytes=4k..16kx2 stream --shard "$SLURM_ARRAY_TASK_ID/3"`)
}

func TestRealSlurmGivesThePlainRows(t *testing.T) {
	if os.Getenv("CDNASIM_SLURM") == "" {
		t.Skip("needs root and Slurm: set CDNASIM_SLURM=1")
	}
	script, err := filepath.Abs("../../scripts/with-slurm")
	require.NoError(t, err)
	program := filepath.Join(t.TempDir(), "cdnasim")
	testtool.Run(t, "go", "build", "-o", program, "../cdnasim")
	t.Chdir(t.TempDir())
	succeed(t, strings.Fields(smallSweep+"-o plain.csv")...)
	testtool.Run(t, script, append([]string{program}, strings.Fields(smallSweep+"-o slurm.csv --slurm 3 --wait")...)...)
	assert.FileExists(t, "slurm.csv.shard-3-of-3.log")
	assert.Equal(t, contents(t, "plain.csv"), contents(t, "slurm.csv"))
}
