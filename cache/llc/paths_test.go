package llc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/cache/llc"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
)

// The rates are those of jamesbowley/gfx950-gluon-tutorials@f24b780, experiments/hbm_bandwidth_xcd.
func TestDiesOfMI355XSharePathsOfTheFabric(t *testing.T) {
	d, err := device.Load("mi355x")
	require.NoError(t, err)
	d.LLC.Bytes = 1 << 20
	for _, c := range []struct {
		rule string
		kind fabric.Kind
		dies []int
		gbps float64
	}{
		{"a half shares its reads", fabric.Read, []int{0, 1, 2, 3}, 4000},
		{"the halves add up", fabric.Read, []int{0, 1, 2, 3, 4, 5, 6, 7}, 7530},
		{"a pair shares its writes", fabric.Write, []int{0, 1}, 1850},
		{"pairs add up", fabric.Write, []int{0, 1, 2, 3}, 3700},
		{"but not all four", fabric.Write, []int{0, 1, 2, 3, 4, 5, 6, 7}, 5500},
	} {
		const lines = 50000
		slice, last := llc.New(d, true), int64(0)
		for i := range lines {
			requests := []fabric.Request{{Line: 1, Kind: c.kind, Halves: 2}}
			slice.Serve(c.dies[i%len(c.dies)], requests)
			last = max(last, requests[0].Time)
		}
		assert.InEpsilon(t, c.gbps, float64(d.HBM.Stacks*lines*128*1000)/float64(last), 0.1, c.rule)
	}
	link, _ := d.LinkGBps()
	assert.InEpsilon(t, 1330, link, 0.02, "one die alone")
}
