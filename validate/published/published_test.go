package published

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
)

// The bounds lie a little above today's errors, so a change that makes the model worse fails here.
func TestQuickSubsetGetsNoWorse(t *testing.T) {
	bounds := map[string]float64{
		"issue": 0.01, "coissue.[124]*.same": 0.01, "coissue.4add.other": 0.03, "coissue.1pk_mul.other": 0.2,
		"coissue.3add.same": 1, // This allows 0.028 cycles either way.
		"lds":               0.01, "mfma.*.w1": 0.01, "mfma.*.bf16": 0.01, "align.*.cycles": 0.01,
		"chase.mi300x.2k": 0.02, "chase.mi300x.208k": 0.02, "chase.mi300x.4914k": 0.02, "chase.mi325x.1064985k": 0.03,
		"veccopy.SQ_WAVES": 0, "veccopy.SQ_INSTS*": 0, "veccopy.TCP_TCC*": 0, "veccopy.TCC_*[^L]_sum": 0.05, "veccopy.SQ_BUSY_CYCLES": 0.12, "veccopy.time": 0.11,
		"reread.mi300x.16k": 0.03, "occupancy.ilp8.occ12": 0.10, "occupancy.ilp1.occ12": 0.21, "clock.mi300x.mfma_bf16": 0.06, "hk.fp8.mi355x.4096": 0.06,
		"hk.rotary.1024": 0.09, "hk.rotary.4096": 0.12,
		"stream.mi300x.read.w16": 0.025, "hk.attn_fwd.1024": 0.07,
	}
	if os.Getenv("CDNASIM_LONG") != "" {
		bounds["hk.t4.14592.w8_c542.llc"] = 0.03
	}
	for pattern, bound := range bounds {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			c, err := Compare(t.Context(), Options{Rows: []string{pattern}})
			require.NoError(t, err)
			require.NotEmpty(t, c.Rows)
			for _, r := range c.Rows {
				assert.LessOrEqual(t, math.Abs(r.Error), bound, "%s: simulated %g, published %g", r.Name, r.Simulated, r.Measured)
			}
		})
	}
}

func TestEveryRowHasARebuildAndASource(t *testing.T) {
	rows, err := readRows()
	require.NoError(t, err)
	require.Len(t, rows, 340+46+10+37+22+21)
	for _, r := range rows {
		assert.Contains(t, experiments, r.workload, r.id)
		assert.NotEmpty(t, r.source, r.id)
	}
}

func TestRowsThatCannotRunAreListedWithTheReason(t *testing.T) {
	c, err := Compare(t.Context(), Options{Rows: []string{"aiter", "issue.add"}})
	require.NoError(t, err)
	assert.Len(t, c.Rows, 1)
	assert.Len(t, c.Skipped, 56)
	var text strings.Builder
	require.NoError(t, c.WriteText(&text))
	assert.Contains(t, text.String(), "pass --aiter")
	assert.Contains(t, text.String(), "calibration set")

	_, err = Compare(t.Context(), Options{Rows: []string{"chaise"}})
	assert.ErrorContains(t, err, `"chaise"`)
}

func TestTheBackwardRebuildHasThePublishedInstructions(t *testing.T) {
	d, err := device.Load("mi355x")
	require.NoError(t, err)
	const seq, waves = 256, 4
	r, err := (&bench{device: d}).runAssembly(t.Context(), backwardMain(1, 2, 1, seq), cold)
	require.NoError(t, err)
	slices := int64(2 * waves * seq / sliceRows)
	assert.Equal(t, 64*slices, r.Instructions.MFMA)
	assert.Equal(t, (24+64+4+2)*slices, r.Instructions.LDS)
	assert.InEpsilon(t, 2.5*4*2*seq*seq*128, r.FLOPs, 0.01)
	assert.Zero(t, r.LDS.ConflictCycles)
}
