package hipsim

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/exec/summary"
)

func TestTorchHasAGPU(t *testing.T) {
	got := runWith(t, Config{}, "mi300x", hiptest.TorchPython(t), "testdata/torch_cuda.py")
	assert.Equal(t, "passed\n", got.output)
	assert.Empty(t, got.log)
}

func TestTritonScriptTunesAndTimesItself(t *testing.T) {
	got := runWith(t, Config{}, "mi355x", hiptest.TorchPython(t), "../../../examples/triton/rmsnorm.py", "--rows", "64")
	require.Len(t, got.Kernels, 3)
	printed := regexp.MustCompile(`(\d+) warps: ([\d.]+) us`).FindStringSubmatch(got.output)
	require.NotNil(t, printed, got.output)
	us, _ := strconv.ParseFloat(printed[2], 64)
	for _, k := range got.Kernels {
		// The last launch of each configuration is one that do_bench timed.
		if assert.Less(t, us, k.TimeUS+0.01); strconv.Itoa(k.Setup.Block[0]/64) == printed[1] {
			assert.InDelta(t, k.TimeUS, us, 0.01)
		}
	}
	var text strings.Builder
	require.NoError(t, got.WriteText(&text, summary.Detail{}))
	assert.Contains(t, text.String(), "ran on the host and cost no GPU time")
}
