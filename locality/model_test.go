package locality

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/kernels/grid"
)

// Small caches make a small problem overflow both levels.
func TestSamplingFollowsAllSets(t *testing.T) {
	dev, err := device.Load("mi355x")
	require.NoError(t, err)
	for key, bytes := range map[string]float64{"l2.bytes": 1 << 20, "llc.bytes": 16 << 20} {
		dev, err = dev.With(key, bytes, device.Inferred, "test")
		require.NoError(t, err)
	}
	l, err := gemm.New(dev, gemm.Config{M: 7000, N: 6000, K: 1000, Tile: gemm.Tile{M: 256, N: 256}})
	require.NoError(t, err)
	replay := func(period int, order grid.Order) *Result {
		m, err := newQuickModel(dev, l, func(*device.Device, float64) int { return period })
		require.NoError(t, err)
		r, err := m.replay(t.Context(), order, 1, 0)
		require.NoError(t, err)
		return r
	}
	for _, order := range []grid.Order{grid.Row(), grid.Contiguous(4)} {
		all, few := replay(1, order), replay(l2Sets(dev)/fewSets, order)
		assert.InDelta(t, all.L2HitRate, few.L2HitRate, 0.01, order)
		assert.InDelta(t, all.LLCHitRate, few.LLCHitRate, 0.02, order)
		assert.InEpsilon(t, total(all.HBM), total(few.HBM), 0.05, order)
		assert.Greater(t, all.HBM.WriteBytes, int64(0))
	}
}
