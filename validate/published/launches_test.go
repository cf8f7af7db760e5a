package published

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
)

// countDown sleeps for about 10 us for each unit of its buffer's first word, and then clears that word.
const countDown = `
	s_load_dwordx2 s[4:5], s[0:1], 0
	s_waitcnt lgkmcnt(0)
	s_load_dword s6, s[4:5], 0
	s_waitcnt lgkmcnt(0)
1:	s_cmp_eq_u32 s6, 0
	s_cbranch_scc1 2f
	.rept 3
	s_sleep 110
	.endr
	s_sub_u32 s6, s6, 1
	s_branch 1b
2:	v_mov_b32 v0, 0
	global_store_dword v0, v0, s[4:5]
`

func TestTheTimeOfARowCoversItsLaunches(t *testing.T) {
	d, err := device.Load("mi300x")
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "k.s"), fmt.Appendf(nil, wrapper, countDown, 8), 0o600))
	five := timedLaunch{Kernel: "kernel", Args: []string{"buf:u32:4:5"}, Buffers: []string{"a"}}
	other, thrice, table := five, five, five
	other.Buffers, thrice.Count = []string{"b"}, 3
	table.Args, table.Tables = []string{"0=buf:i32:4"}, map[int][]uint32{0: {7}}
	for _, c := range []struct {
		rule string
		code timedCode
		us   float64
	}{
		{"time outside the launch is added", timedCode{AddedUS: 20, Launches: []timedLaunch{five}}, 72},
		{"a repeated launch counts each time", timedCode{Launches: []timedLaunch{thrice}}, 156},
		{"a table fills its buffer", timedCode{Launches: []timedLaunch{table}}, 72},
		{"a warm launch is the second", timedCode{Warm: true, Launches: []timedLaunch{five}}, 2},
		{"launches apart have their own buffers", timedCode{Launches: []timedLaunch{five, five}}, 104},
		{"together they share by name, after a new upload", timedCode{Together: true, Launches: []timedLaunch{five, five, other}}, 106},
	} {
		c.code.File = "k.s"
		found, err := timedLaunches(t.Context(), &bench{device: d, folder: folder, code: &c.code})
		require.NoError(t, err, c.rule)
		assert.InDelta(t, c.us, found["time"], 2, c.rule)
	}
}

func TestALaunchWithoutItsCodeIsSkippedAndNamesTheFile(t *testing.T) {
	c, err := Compare(t.Context(), Options{Rows: []string{"hip-test.npb_ep.65536"}, Code: t.TempDir()})
	require.NoError(t, err)
	require.Len(t, c.Skipped, 1)
	assert.Regexp(t, `npb_ep\.hsaco is missing.*sarchlab/gpu_benchmarks@`, c.Skipped[0].Reason)
}

func TestUnseenRowsAreSummedApartFromTheCalibrationSet(t *testing.T) {
	c := Comparison{Rows: []Row{
		newRow(row{id: "hip-fit.a", unit: "us", value: 100}, 101), newRow(row{id: "ai-test.b", unit: "us", value: 100}, 130),
	}}
	c.summarize()
	assert.InDelta(t, 0.01, c.Overall.Worst, 1e-9)
	assert.InDelta(t, 0.30, c.Unseen.Median, 1e-9)
	var text strings.Builder
	require.NoError(t, c.WriteText(&text))
	assert.Regexp(t, `(?s)calibration set.*1\.0% hip-fit\.a\n\n.*not fitted to.*30\.0% ai-test\.b\n$`, text.String())
}
