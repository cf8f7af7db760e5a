package gpu_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

func sequenceOf(t *testing.T, name string, options map[string]string) (*device.Device, *launch.Launch) {
	t.Helper()
	dev, err := device.Load("mi300x")
	require.NoError(t, err)
	l, err := kernels.Build(name, dev, options)
	require.NoError(t, err)
	return dev, l
}

var smallLayer = map[string]string{"tokens": "20", "experts": "4", "hidden": "128", "intermediate": "64"}

func TestSequenceAddsUpAndKeepsTheCachesWarm(t *testing.T) {
	dev, l := sequenceOf(t, "moe", smallLayer)
	whole, err := gpu.Run(t.Context(), dev, l, gpu.Options{})
	require.NoError(t, err)
	require.Len(t, whole.Sequence, 5)
	var time float64
	var instructions, stalls int64
	for _, part := range whole.Sequence {
		time, instructions = time+part.TimeUS, instructions+part.Instructions.Total
	}
	for _, cycles := range whole.Stalls {
		stalls += cycles
	}
	assert.InDelta(t, time, whole.TimeUS, 1e-9)
	assert.Equal(t, instructions, whole.Instructions.Total)
	assert.Equal(t, whole.WaveCycles, whole.IssueCycles+stalls)
	assert.InDelta(t, l.FLOPs, whole.FLOPs, 0)

	// Alone, a launch has the indices that it needs, and so the same work. It finds its inputs in HBM.
	steps, err := gpu.Separate(t.Context(), dev, l)
	require.NoError(t, err)
	for i, step := range steps {
		alone, err := gpu.Run(t.Context(), dev, step, gpu.Options{})
		require.NoError(t, err)
		assert.Equal(t, whole.Sequence[i].Instructions, alone.Instructions, step.Name)
		if step.Name == "moe_sum" {
			assert.Less(t, whole.Sequence[i].HBM.ReadBytes, alone.HBM.ReadBytes)
		}
	}
}

func TestSequenceHasOneTimeAndItsValuesEitherWay(t *testing.T) {
	for name, options := range map[string]map[string]string{
		"moe": smallLayer, "attention": {"batch": "1", "heads": "1", "seq": "64", "backward": "true"},
	} {
		dev, l := sequenceOf(t, name, options)
		var results []string
		for _, values := range []bool{false, true} {
			g, err := gpu.New(dev, gpu.Options{Values: values})
			require.NoError(t, err)
			bound, err := g.Bind(l)
			require.NoError(t, err)
			_, err = bound.Start()
			require.ErrorContains(t, err, "use Run")
			var result *gpu.Result
			for range 2 {
				result, err = bound.Run(t.Context())
				require.NoError(t, err)
			}
			require.NoError(t, l.Verify(bound.Read), name)
			text, err := json.Marshal(result)
			require.NoError(t, err)
			results = append(results, string(text))
		}
		assert.JSONEq(t, results[0], results[1], name)
	}
}

func TestSequenceRefusesBuffersOfOneNameAndTwoSizes(t *testing.T) {
	dev, l := sequenceOf(t, "moe", smallLayer)
	l.After[1].Args[0].Buffer.Count++
	_, err := gpu.Run(t.Context(), dev, l, gpu.Options{})
	assert.ErrorContains(t, err, `share the buffer "expert_outputs"`)
}
