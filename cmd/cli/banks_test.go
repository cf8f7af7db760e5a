package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/tool/bankstudy"
	"github.com/cdnasim/cdnasim/report"
)

// HipKittens reports these conflicts for its unswizzled tiles, and none under its own swizzles.
func TestBanksReproducesHipKittens(t *testing.T) {
	for _, c := range []struct {
		args, swizzle string
		ways          int
	}{
		{"banks --gpu mi355x --tile 16x32 --pattern mfma16", "xor:9:5:1", 2},
		{"banks --gpu mi355x --tile 32x32 --pattern mfma32", "xor:9:5:1+xor:10:4:1", 4},
		{"banks --tile 64x64 --instruction ds_read_b64", "xor:7:3:4", 16},
	} {
		args := strings.Fields(c.args)
		plain := succeedJSON[bankstudy.Study](t, args...)
		assert.Equal(t, c.ways, plain.Accesses[0].Phases[0].Turns, c.args)
		for _, layout := range []string{c.swizzle, plain.Swizzle.Layout, plain.Padding.Layout} {
			assert.Zero(t, succeedJSON[bankstudy.Study](t, append(args, "--layout", layout)...).ConflictCycles, "%s --layout %s", c.args, layout)
		}
	}
}

func TestBanksNamesTheLanes(t *testing.T) {
	file := testtool.File(t, "lanes.csv", []byte("\ufeffaddress\r\n0\r\n0x80\r\n-\r\n128\r\n"))
	text := succeed(t, "banks", "--instruction", "DS_READ_B32", "--addresses", "@"+file)
	assert.Contains(t, text, "3 cycles, 1 of them lost")
	assert.Regexp(t, `bank 0: +lanes 0 \| 1,3`, text)
	assert.Contains(t, succeed(t, "banks", "--stride", "24"), "not aligned to 16 bytes")
}

func TestBanksPlots(t *testing.T) {
	path := filepath.Join(t.TempDir(), "banks.svg")
	succeed(t, "banks", "--tile", "64x64", "--instruction", "ds_write_b128,ds_read_b128", "--plot", path)
	picture, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(picture), "layout xor:")
}

func TestBanksRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"":                            "--tile",
		"--tile 8x8":                  "covers 16 rows",
		"--tile 4096x4096":            "holds 64 KiB",
		"--tile 64":                   "ROWSxCOLUMNS",
		"--tile 64x64 --stride 4":     "only one",
		"--tile 64x64 --pattern mfma": "mfma16",
		"--addresses 0,x":             "lane 1",
		"--stride 4000000000":         "past the",
		"--stride 4 --plot a.txt":     ".png",
		"--stride 8 --instruction ds_read_b64_tr_b16": "gfx950",
		"--stride 4 --instruction ds_bpermute_b32":    "uses no banks",
	} {
		got := invoke(t, strings.Fields("banks "+args)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want)
	}
}

func TestTheCommandInAdviceShowsTheSameConflict(t *testing.T) {
	run := succeedJSON[report.Run](t, strings.Fields("run gemm --gpu mi355x --size 256 --swizzle none --profile")...)
	i := slices.IndexFunc(run.Advice, func(a report.Advice) bool { return a.Kind == "bank-conflict" })
	require.GreaterOrEqual(t, i, 0)
	assert.Equal(t, "4 times its conflict-free cycles", run.Advice[i].Sites[0].Detail)
	shown := succeed(t, strings.Fields(run.Advice[i].Command)[1:]...)
	assert.Contains(t, shown, "16 cycles, 12 of them lost")
	assert.Contains(t, shown, "no conflicts")
}
