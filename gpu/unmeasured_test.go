package gpu_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/gpu"
)

func TestAResultNamesWhatNoMeasurementCovers(t *testing.T) {
	const reciprocal = "v_rcp_f64 v[4:5], v[6:7]"
	d := changed(t, gfx942, parameters{"xcds": 1})
	for body, want := range map[string][]string{
		times(100, mfma16):                               nil,
		times(100, sparse):                               {"sparse MFMAs"},
		sparse + "; s_sleep 100":                         nil,
		times(100, reciprocal):                           {"F64 transcendentals"},
		times(100, "ds_add_u32 v1, v4"):                  {"LDS atomics"},
		times(20, "buffer_wbl2 sc1; s_waitcnt vmcnt(0)"): {"fences on gfx942"},
	} {
		assert.Equal(t, want, newBench(t, d, gpu.Options{}).run(snippet{body: body, threads: 256, lds: 4096}).Unmeasured, body[:20])
	}
	weak := changed(t, gfx942, parameters{"xcds": 1, "power.idle_w": 0, "power.limit_w": 1, "power.mfma16_pj_per_flop": 4})
	hot := snippet{body: times(2000, mfma16), threads: 1024}
	assert.Equal(t, []string{"a clock below any that is published (914 MHz)"}, newBench(t, weak, gpu.Options{Sustained: true}).run(hot).Unmeasured[:1])
	assert.Empty(t, newBench(t, weak, gpu.Options{ClockMHz: 500}).run(hot).Unmeasured, "the user chose that clock")
}
