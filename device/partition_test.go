package device_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
)

// The pairs are those of AMD SMI's guide to partitioning.
func TestEachGPUHasItsDocumentedPairs(t *testing.T) {
	for name, want := range map[string]string{
		"mi300x": "[spx,nps1 dpx,nps1 dpx,nps2 qpx,nps1 qpx,nps4 cpx,nps1 cpx,nps4]",
		"mi355x": "[spx,nps1 dpx,nps1 dpx,nps2 qpx,nps1 qpx,nps2 cpx,nps1 cpx,nps2]",
		"mi300a": "[spx,nps1 dpx,nps1 tpx,nps1 cpx,nps1]",
	} {
		assert.Equal(t, want, fmt.Sprint(load(t, name).Partitions()))
	}
}

func TestEveryPartitionSurvivesAFile(t *testing.T) {
	for _, d := range device.Builtin() {
		for _, p := range d.Partitions() {
			part, err := d.Partitioned(p.String())
			require.NoError(t, err)
			text, err := part.MarshalFile()
			require.NoError(t, err)
			saved := load(t, fileOf(t, string(text)))
			assert.Equal(t, part, saved)
			again, err := saved.Partitioned(p.String())
			require.NoError(t, err)
			assert.Equal(t, part, again, "a partition is not cut a second time")
		}
	}
}

func TestModesAreReadHoweverTheyAreTyped(t *testing.T) {
	for modes, want := range map[string]string{
		"": "MI300X 304 8", "SPX": "MI300X 304 8", "cpx": "MI300X (CPX, NPS1) 38 8", "nps4": "MI300X (QPX, NPS4) 76 2",
		"cpx,nps4": "MI300X (CPX, NPS4) 38 2", "NPS4 / Cpx": "MI300X (CPX, NPS4) 38 2", "nps2": "MI300X (DPX, NPS2) 152 4",
	} {
		d, err := load(t, "mi300x").Partitioned(modes)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(d.Name, " ", d.CUs(), d.HBM.Stacks))
	}
	for modes, want := range map[string]string{
		"spx,nps4": "valid pairs are: spx,nps1  dpx,nps1", "tpx": "cannot be partitioned as tpx", "nps8": "cpx,nps4", "cpx,dpx": "both CPX and DPX", "cxp": "cpx",
	} {
		_, err := load(t, "mi300x").Partitioned(modes)
		assert.ErrorContains(t, err, want)
	}
	part := load(t, fileOf(t, `{"extends": "mi300x", "partition": "cpx,nps4", "parameters": {"llc.latency_ns": 60}}`))
	assert.Equal(t, []float64{38, 60}, []float64{float64(part.CUs()), part.LLC.LatencyNS})
	_, err := part.Partitioned("qpx")
	assert.ErrorContains(t, err, "in cpx,nps4 already")
}

// The rates are those measured for one, two and four dies of a whole MI355X.
func TestAPartitionKeepsTheRatesOfItsDies(t *testing.T) {
	for mode, want := range map[string][]float64{"cpx": {1350, 1300}, "qpx": {2700, 1850}, "dpx": {4080, 3700}} {
		d, err := load(t, "mi355x").Partitioned(mode)
		require.NoError(t, err)
		assert.InEpsilonSlice(t, want, []float64{d.Fabric.ReadGBps * float64(d.XCDs), d.Fabric.WriteGBps * float64(d.XCDs)}, 0.1, mode)
	}
}

func FuzzPartitioned(f *testing.F) {
	f.Add("cpx,nps4")
	whole := device.Builtin()[0]
	f.Fuzz(func(t *testing.T, modes string) {
		if d, err := whole.Partitioned(modes); err == nil {
			assert.NoError(t, d.Validate())
		}
	})
}
