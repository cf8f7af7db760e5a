package xcd_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/testkernel"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/xcd"
)

// place runs kernels that touch no memory on one die, and returns the workgroups of each in launch order.
func place(t *testing.T, d *device.Device, kernels ...*kernel.Kernel) (spans [][]stats.Span) {
	t.Helper()
	clock := new(fabric.Clock)
	clock.SetMHz(0, 1000)
	die := xcd.New(&cu.Die{Device: d, L2: l2.New(d, clock, false), Clock: clock})
	var traces []*cu.Trace
	for i, k := range kernels {
		l, trace, next := die.NewLaunch(k, stats.Owner(i), nil), &cu.Trace{CU: -1}, int64(0)
		trace.Spans.Limit, traces = 1000, append(traces, trace)
		l.Observe(false, trace)
		die.Begin(l, func() (int64, bool) {
			next++
			return next - 1, next < k.Workgroups
		}, 0)
	}
	for now := int64(0); die.Next() != cu.Never; now += 200 {
		require.Less(t, now, int64(1e6))
		die.Run(now, now+200, new([fabric.MaxStacks]int64))
	}
	for _, trace := range traces {
		spans = append(spans, trace.Spans.Entries)
	}
	return spans
}

const sleep = "s_sleep 100"

func TestWorkgroupsGoRoundTheEnginesAndThenTheirUnits(t *testing.T) {
	d := testkernel.Device(t, 1, 8)
	d.Dispatch.GroupCycles, d.Dispatch.WaveCycles = 6, 1
	for i, span := range place(t, d, testkernel.New(t, d, sleep, device.Resources{Threads: 128}, 20, 0))[0] {
		assert.Equal(t, i%8, span.CU)
		assert.EqualValues(t, 8*i, span.Start, "the dispatcher takes a time for the workgroup and for each wave")
	}
}

func TestAFullEngineHoldsItsQueueUpButNotAnothers(t *testing.T) {
	d := testkernel.Device(t, 1, 4)
	firstIsSlow := testkernel.New(t, d, "s_cmp_eq_u32 s0, 0; s_cbranch_scc0 1f; "+sleep+"; 1:", device.Resources{Threads: 64, LDS: d.LDS.Bytes}, 6, 0)
	spans := place(t, d, firstIsSlow)[0]
	assert.Equal(t, spans[0].End+int64(d.Dispatch.TurnoverCycles), spans[4].Start)
	assert.GreaterOrEqual(t, spans[5].Start, spans[4].Start, "although its own engine has long been empty")

	both := place(t, d, firstIsSlow, testkernel.New(t, d, "s_nop 0", device.Resources{Threads: 64}, 40, 0))
	assert.Less(t, both[1][39].End, both[0][0].End)
}

func TestAUnitHoldsAsManyWorkgroupsAsOccupancySays(t *testing.T) {
	d, random := testkernel.Device(t, 1, 1), rand.New(rand.NewPCG(1, 2))
	for range 200 {
		r := device.Resources{
			Threads: 64 * (1 + random.IntN(8)), VGPRs: 1 + random.IntN(1<<random.IntN(9)), SGPRs: random.IntN(112),
			LDS: random.IntN(2) * random.IntN(1<<random.IntN(18)),
		}
		k := testkernel.New(t, d, sleep, r, 40, 0)
		spans := place(t, d, k)[0]
		waited := slices.IndexFunc(spans, func(s stats.Span) bool { return s.Start > 6000 })
		assert.Equal(t, k.Occupancy.GroupsPerCU, waited, "%+v", r)
	}
}

func TestKernelsShareAUnitAsFarAsTheirResourcesAddUp(t *testing.T) {
	d := testkernel.Device(t, 1, 1)
	half := d.LDS.Bytes / 2
	for _, c := range []struct {
		first, second device.Resources
		together      bool
	}{
		{device.Resources{Threads: 512, VGPRs: 200}, device.Resources{Threads: 256, VGPRs: 112}, true},
		{device.Resources{Threads: 512, VGPRs: 200}, device.Resources{Threads: 256, VGPRs: 113}, false},
		{device.Resources{Threads: 64, LDS: half}, device.Resources{Threads: 64, LDS: half}, true},
		{device.Resources{Threads: 64, LDS: half}, device.Resources{Threads: 64, LDS: half + 1}, false},
		{device.Resources{Threads: 1024, SGPRs: 96}, device.Resources{Threads: 1024, SGPRs: 96}, true},
		{device.Resources{Threads: 1024, SGPRs: 96}, device.Resources{Threads: 1024, SGPRs: 102}, false},
	} {
		spans := place(t, d, testkernel.New(t, d, sleep, c.first, 1, 0), testkernel.New(t, d, sleep, c.second, 1, 0))
		assert.Equal(t, c.together, spans[1][0].Start < spans[0][0].End/2, "%+v", c)
	}
}
