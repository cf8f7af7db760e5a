package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels/decode"
	"github.com/cdnasim/cdnasim/report"
)

func TestEveryCommandTakesASequence(t *testing.T) {
	t.Chdir(t.TempDir())
	layer := func(command string, more ...string) []string {
		return append(strings.Fields(command+" moe --tokens 9 --experts 3 --hidden 64 --intermediate 32"), more...)
	}
	run := succeedJSON[report.Run](t, layer("run", "--verify")...)
	require.Len(t, run.Steps, 5)
	assert.True(t, *run.Verified)
	assert.Contains(t, invoke(t, layer("run", "--profile", "--what-if", "--html", "page.html")...).stdout, "Launch 5 of 5: moe_sum")
	assert.Equal(t, run.Steps[3].Instructions, succeedJSON[report.Run](t, layer("run", "--kernel", "moe_down")...).Instructions)
	assert.Contains(t, invoke(t, layer("run", "--kernel", "moe_dwon")...).stderr, "moe_down")

	for _, file := range []string{"layer.hsaco", "layer.s"} {
		succeed(t, layer("gen", "-o", file)...)
		again := succeedJSON[report.Run](t, "run", "layer.jsonl")
		assert.InDelta(t, run.TimeUS, again.TimeUS, 1e-9, file)
		assert.Len(t, again.Steps, 5)
	}
	assert.Len(t, succeedJSON[checkResult](t, layer("check")...).Launches, 5)
	assert.Contains(t, invoke(t, layer("disasm")...).stdout, "code object 5 of 5")
	assert.Contains(t, invoke(t, layer("disasm", "--asm")...).stderr, "moe_sort")
	assert.Contains(t, invoke(t, layer("occupancy")...).stderr, "this is moe_up")
	assert.Contains(t, invoke(t, layer("locality")...).stderr, "--kernel moe_up")
	succeed(t, layer("locality", "--kernel", "moe_up", "--order", "row,col")...)
	succeed(t, layer("sweep", "--tile", "16x32,32x32", "--verify")...)
	succeed(t, strings.Fields("locality gemm --m 32 --n 128 --k 1024 --split-k 2 --reduce launch --order row,col --time")...)
}

func TestACommandKeepsTablesAndCodeKeepsLines(t *testing.T) {
	t.Chdir(t.TempDir())
	dev, err := device.Load("mi300x")
	require.NoError(t, err)
	// The second block table is too long to spell out.
	for _, seq := range []int{500, 40_000} {
		l, err := decode.New(dev, decode.Config{Heads: 1, HeadDim: 64, Lengths: []int{seq, 30}, SplitKV: 1})
		require.NoError(t, err)
		require.NoError(t, os.WriteFile("decode.hsaco", l.Code.ELF, 0o644))
		words := strings.Fields(l.Command("decode.hsaco"))[1:]
		if seq > 500 {
			assert.Contains(t, invoke(t, words...).stderr, "decode.arg3.npy")
			_, _, err = l.SaveTables("decode.hsaco")
			require.NoError(t, err)
		}
		want, err := report.Simulate(t.Context(), dev, l, report.Settings{})
		require.NoError(t, err)
		assert.Equal(t, want.Cycles, succeedJSON[report.Run](t, words...).Cycles)

		object, err := hsaco.Parse(l.Code.ELF)
		require.NoError(t, err)
		for address, source := range l.Sources {
			position, ok := object.Position(address)
			if source.Line != 0 && address < l.Kernel.Entry+uint64(len(l.Kernel.Code)) {
				require.True(t, ok && position.Line == source.Line && strings.HasSuffix(source.File, position.File), "%v became %v", source, position)
			}
		}
	}
}
