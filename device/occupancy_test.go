package device_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
)

func TestOccupancy(t *testing.T) {
	for _, c := range []struct {
		gpu     string
		needs   device.Resources
		waves   int
		limiter device.Limiter
	}{
		{"mi300x", device.Resources{VGPRs: 128, SGPRs: 50, LDS: 32 << 10, Threads: 256}, 2, device.LDS},
		{"mi355x", device.Resources{VGPRs: 128, SGPRs: 50, LDS: 32 << 10, Threads: 256}, 4, device.VGPRs},
		{"mi355x", device.Resources{VGPRs: 5, AGPRs: 128, Threads: 256}, 3, device.VGPRs},
		{"mi300x", device.Resources{SGPRs: 102, Threads: 256}, 7, device.SGPRs},
		{"mi300x", device.Resources{Threads: 64}, 8, device.WaveSlots},
	} {
		o, err := load(t, c.gpu).Occupancy(c.needs)
		require.NoError(t, err)
		assert.Equal(t, c.waves, o.WavesPerSIMD, "%+v", c)
		assert.Equal(t, c.limiter, o.Limiter, "%+v", c)
	}
	_, err := load(t, "mi300x").Occupancy(device.Resources{LDS: 65537, Threads: 64})
	assert.ErrorContains(t, err, "allows 0 to 65536")
}

// pack places workgroups one after another, each wave on the emptiest SIMD, until one does not fit.
func pack(d *device.Device, r device.Resources) (groups int) {
	up := func(n, unit int) int { return (n + unit - 1) / unit * unit }
	waves := make([]int, device.SIMDs)
	for ; ; groups++ {
		for thread := 0; thread < r.Threads; thread += 64 {
			waves[slices.Index(waves, slices.Min(waves))]++
		}
		most := slices.Max(waves)
		if most > 8 || most*up(up(r.VGPRs, 4)+r.AGPRs, 8) > 512 || most*up(r.SGPRs, 16) > 800 ||
			(groups+1)*up(r.LDS, d.LDS.GranuleBytes) > d.LDS.Bytes || r.Threads > 64 && groups == 16 {
			return groups
		}
	}
}

func TestOccupancyAgreesWithPlacingWorkgroups(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, d := range device.Builtin() {
		for range 1000 {
			upTo := func(most int) int { return r.IntN(most>>r.IntN(4) + 1) }
			needs := device.Resources{VGPRs: upTo(256), AGPRs: upTo(256) * r.IntN(2), SGPRs: upTo(112), LDS: upTo(d.LDS.Bytes) >> r.IntN(6), Threads: 1 + upTo(1023)}
			o, err := d.Occupancy(needs)
			require.Equal(t, pack(d, needs), o.GroupsPerCU, "%s %+v", d.Name, needs)
			require.Equal(t, o.GroupsPerCU == 0, err != nil)
		}
	}
}
