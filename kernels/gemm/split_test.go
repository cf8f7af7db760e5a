package gemm_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/kernels/gemm"
)

// Each launch runs twice, since the second must find the counters of a split K at zero. CDNASIM_SEEDS=50 tries more shapes.
func TestSplitsAndEpiloguesVerifyTwice(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("CDNASIM_SEEDS"))
	schedules := []gemm.Schedule{gemm.Simple, gemm.PingPong, gemm.Interleave, gemm.Specialized}
	for name, types := range map[string][]gemm.Type{
		"mi300x": {gemm.BF16, gemm.INT8, gemm.FP16, gemm.FP8}, "mi355x": {gemm.MXFP4, gemm.INT8, gemm.MXFP8, gemm.BF16, gemm.FP8},
	} {
		dev, err := device.Load(name)
		require.NoError(t, err)
		for seed := range max(seeds, 10) {
			r := rand.New(rand.NewPCG(uint64(seed), uint64(len(types))))
			c := gemm.Config{
				M: 1 + r.IntN(150), N: 2 + 2*r.IntN(100), K: 1 + r.IntN(2500), Type: types[seed%len(types)], Schedule: schedules[r.IntN(4)], SplitK: 1 + r.IntN(6),
				Reduction: []gemm.Reduction{gemm.LastWave, gemm.SecondLaunch}[r.IntN(2)], Epilogue: []gemm.Epilogue{gemm.None, gemm.SwiGLU}[r.IntN(2)],
			}
			t.Run(fmt.Sprint(name, c), func(t *testing.T) {
				t.Parallel()
				l, err := gemm.New(dev, c)
				require.NoError(t, err)
				g, err := gpu.New(dev, gpu.Options{Values: true, Threads: 1})
				require.NoError(t, err)
				bound, err := g.Bind(l)
				require.NoError(t, err)
				for range 2 {
					_, err = bound.Run(t.Context())
					require.NoError(t, err)
					require.NoError(t, l.Verify(bound.Read))
					if counters := l.ArgIndex("arrivals"); counters >= 0 {
						data, err := bound.Read(counters)
						require.NoError(t, err)
						assert.Equal(t, make([]byte, len(data)), data)
					}
				}
			})
		}
	}
}

func TestKIsSplitOnlyWhereThatGains(t *testing.T) {
	dev, err := device.Load("mi300x")
	require.NoError(t, err)
	time := func(c gemm.Config) float64 {
		l, err := gemm.New(dev, c)
		require.NoError(t, err)
		result, err := gpu.Run(t.Context(), dev, l, gpu.Options{})
		require.NoError(t, err)
		return result.TimeUS
	}
	assert.Less(t, time(gemm.Config{M: 16, N: 256, K: 8192}), 0.6*time(gemm.Config{M: 16, N: 256, K: 8192, SplitK: 1}))
	for _, c := range []gemm.Config{{M: 4096, N: 4096, K: 4096}, {M: 16, N: 256, K: 8192, Tile: gemm.Tile{M: 16, N: 32}}} {
		l, err := gemm.New(dev, c)
		require.NoError(t, err)
		assert.Equal(t, "1", l.Choices["split-k"])
	}
	// With 16x128 tiles, 90 of 1,002 workgroups would be left to run alone, which takes a third longer.
	head, err := gemm.New(dev, gemm.Config{M: 1, N: 128256, K: 8192})
	require.NoError(t, err)
	assert.NotContains(t, head.Choices["tile"], "x128x")
	for parts := 2; parts <= 9; parts++ {
		l, err := gemm.New(dev, gemm.Config{M: 7, N: 1000, K: 4104, SplitK: parts})
		require.NoError(t, err)
		assert.Equal(t, strconv.Itoa(parts), l.Choices["split-k"])
	}
	_, err = gemm.New(dev, gemm.Config{M: 7, N: 1000, K: 4104, SplitK: 2, Consumers: 7})
	assert.ErrorContains(t, err, "7 consumers cannot divide")
}
