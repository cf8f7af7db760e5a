package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/tool/tune"
	"github.com/cdnasim/cdnasim/locality"
	"github.com/cdnasim/cdnasim/report"
)

const smallGrid = "locality gemm --m 768 --n 512 --k 128 --tile 64x64 "

func TestLocalityWritesItsFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	got := succeedJSON[locality.Report](t, strings.Fields(smallGrid+
		"--order row,hilbert --windows 1..4x2 --chunks 4,all --plot p.svg --panel xcd,time,misses,hits,search --plot-data p.csv --save-order best.csv")...)
	assert.Len(t, got.Search.Results, 6)
	for _, shown := range []string{"XCD 7", "launch time (loop steps)", "A loop step is", "reads that miss L2", "hit rate of reads (%)", "Best (framed)", "(simulated)"} {
		assert.Contains(t, contents(t, "p.svg"), shown)
	}
	assert.Equal(t, 96*len(got.Orders), strings.Count(contents(t, "p.csv"), "\ntime,"))

	// The saved order is the best one, also after a spreadsheet has saved it.
	saved := "\ufeff" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(contents(t, "best.csv"))
	require.NoError(t, os.WriteFile("best.csv", []byte(saved), 0o600))
	again := succeedJSON[locality.Report](t, strings.Fields(smallGrid+"--order file:best.csv --plot p.pdf --panel xcd")...)
	assert.Equal(t, locality.Rank(got.Orders)[0].LLC, again.Orders[0].LLC)
	assert.True(t, strings.HasPrefix(contents(t, "p.pdf"), "%PDF"))
}

func TestLocalityTimesAreThoseOfRun(t *testing.T) {
	got := succeedJSON[locality.Report](t, strings.Fields(smallGrid+"--order chiplet:4:6 --time")...)
	run := succeedJSON[report.Run](t, strings.Fields("run gemm --m 768 --n 512 --k 128 --tile 64x64 --order chiplet:4:6")...)
	assert.Equal(t, run.TimeUS, got.Orders[0].TimeUS)
	assert.Contains(t, invoke(t, strings.Fields(smallGrid+"--order chiplet:4:64")...).stderr, "nothing is chunked")
}

func TestLocalityOfAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, strings.Fields("gen gemm --m 768 --n 512 --k 128 --tile 64x64 --order window:4 -o g.jsonl")...)
	got := succeed(t, strings.Fields("locality g.jsonl --order row --windows 4,6 --chunks all --plot p.png")...)
	assert.Regexp(t, `(?s)12 x 8 tiles of c,.*the quick model.*Searched.*\n  b +\d.*\nown = window:4 `, got)
	assert.True(t, strings.HasPrefix(contents(t, "p.png"), "\x89PNG"))

	// The addresses contradict these tiles, so nothing may be drawn as a tile.
	byID := invoke(t, strings.Fields("locality g.jsonl --tiles 4x24 --order col --plot p.svg")...)
	require.Zero(t, byID.status, byID.stderr)
	assert.Contains(t, byID.stderr, "write 12x8 tiles, not 4x24")
	assert.NotContains(t, byID.stdout, "own =")
	assert.Contains(t, contents(t, "p.svg"), "workgroup id mod 24")
	assert.NotContains(t, contents(t, "p.svg"), "tile row")
}

func TestLocalityOfASequenceInAFileIsThatOfItsMainLaunch(t *testing.T) {
	t.Chdir(t.TempDir())
	const options = "gemm --m 256 --n 512 --k 1024 --tile 64x64 --split-k 2 --reduce launch"
	succeed(t, strings.Fields("gen "+options+" -o g.jsonl")...)
	file := succeedJSON[locality.Report](t, strings.Fields("locality g.jsonl --order window:4")...)
	library := succeedJSON[locality.Report](t, strings.Fields("locality "+options+" --order window:4")...)
	assert.Equal(t, [2]int{2 * 4, 8}, [2]int{file.Rows, file.Cols})
	assert.Equal(t, library.Orders[0].LLC.ReadBytes, file.Orders[0].LLC.ReadBytes)
}

func TestAnOrderFileLiesBesideItsLaunchFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "l.jsonl")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "o.csv"), []byte("index,row,col\n0,1,0\n1,0,0\n"), 0o600))
	require.NoError(t, os.WriteFile(path, []byte(`{"target": "gemm", "options": {"size": 64, "tile": "32x64", "order": "file:o.csv"}}`), 0o600))
	succeed(t, "run", path, "--verify")
	succeed(t, "sweep", path)
}

func TestTunePrintsACommandForItsWinner(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, line := range []string{"tune gemm --size 256 --tile 64x64 --finalists 1", "tune attention --batch 1 --heads 2 --seq 256 --causal --finalists 1"} {
		got := succeedJSON[tune.Ranking](t, strings.Fields(line)...)
		assert.Greater(t, len(got.Finalists), 2)
		for _, f := range got.Finalists {
			assert.LessOrEqual(t, got.Finalists[0].TimeUS, f.TimeUS)
		}
		assert.Contains(t, got.Reason, "faster than")
		succeed(t, append(strings.Fields(got.Command)[1:], "--launch-file", "won.jsonl")...)
		assert.Equal(t, got.Finalists[0].TimeUS, succeedJSON[report.Batch](t, "run", "won.jsonl").Runs[0].TimeUS, got.Command)
	}
}
