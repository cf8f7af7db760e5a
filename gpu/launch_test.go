package gpu_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/gpu"
)

// spans runs a snippet and returns its workgroups by id.
func spans(b *bench, s snippet) []gpu.WorkgroupSpan {
	return slices.SortedFunc(slices.Values(b.run(s).Trace.Workgroups), func(a, b gpu.WorkgroupSpan) int { return cmp.Compare(a.ID, b.ID) })
}

func TestWorkgroupsGoRoundTheDiesAndTheirEngines(t *testing.T) {
	groups := spans(aligned(t, gfx950), snippet{groups: 512})
	units := map[[2]int]bool{}
	for i, g := range groups[:256] {
		assert.Equal(t, i%8, g.XCD)
		assert.Equal(t, i/8%4, g.CU%4, "the engine of workgroup %d", i)
		assert.Equal(t, g.CU, groups[i+256].CU, "workgroups 256 apart share a CU")
		units[[2]int{g.XCD, g.CU}] = true
	}
	assert.Len(t, units, 256)
}

func TestUnevenEnginesStillFillEveryUnitOnce(t *testing.T) {
	units := map[[2]int]bool{}
	for _, g := range spans(aligned(t, gfx942), snippet{groups: 304}) {
		units[[2]int{g.XCD, g.CU}] = true
	}
	assert.Len(t, units, 304)
}

func TestAFullEngineHoldsUpItsDie(t *testing.T) {
	d := changed(t, gfx950, parameters{"xcds": 1, "cus_per_xcd": 2, "engines_per_xcd": 2})
	groups := spans(tracing(t, d), snippet{body: "s_cmp_lg_u32 s2, 0; s_cbranch_scc1 done; s_sleep 100", groups: 4, lds: d.LDS.Bytes})
	assert.EqualValues(t, d.Dispatch.TurnoverCycles, groups[2].Start-groups[0].End, "a place takes time to turn over")
	assert.GreaterOrEqual(t, groups[3].Start, groups[2].Start, "although its unit was long free")
}

func TestRateOfWaveLaunches(t *testing.T) {
	for _, name := range bothArchitectures {
		d := changed(t, name, parameters{"xcds": 1})
		groups := spans(tracing(t, d), snippet{groups: 101, threads: 256})
		assert.InDelta(t, 100*(d.Dispatch.GroupCycles+4*d.Dispatch.WaveCycles), groups[100].Start, 4, name)
	}
}

func TestTheDispatcherHoldsWhatOccupancySays(t *testing.T) {
	d := changed(t, gfx942, parameters{"xcds": 1, "cus_per_xcd": 1})
	for _, c := range []struct{ threads, lds, resident int }{{64, 0, 16}, {192, 0, 5}, {320, 0, 3}, {1024, 0, 1}, {64, 20000, 3}} {
		groups := spans(tracing(t, d), snippet{body: "s_sleep 50", groups: 20, threads: c.threads, lds: c.lds})
		assert.Equal(t, c.resident, slices.IndexFunc(groups, func(g gpu.WorkgroupSpan) bool { return g.Start > 2000 }), "%+v", c)
	}
}

func TestLaunchOverhead(t *testing.T) {
	d := changed(t, gfx950, nil)
	overhead := func(options gpu.Options, s snippet) float64 { return newBench(t, d, options).run(s).OverheadUS }
	fixed := d.Launch.StartUS + d.Launch.TailUS
	assert.InDelta(t, fixed, overhead(gpu.Options{}, snippet{}), 1e-9)
	assert.InDelta(t, fixed+7*d.Launch.XCDSkewUS, overhead(gpu.Options{}, snippet{groups: 8}), 1e-9, "from idle, the dies wake in turn")
	assert.InDelta(t, fixed, overhead(gpu.Options{Sustained: true}, snippet{groups: 8}), 1e-9)
	assert.Zero(t, overhead(gpu.Options{Lift: gpu.LaunchOverhead}, snippet{}))
	dirty := snippet{body: "v_lshlrev_b32 v3, 7, v0; global_store_dword v3, v4, s[4:5]", threads: 1024}
	assert.InDelta(t, fixed+1024*128e-6*d.Launch.WritebackUSPerMB, overhead(gpu.Options{}, dirty), 1e-9, "dirty lines are written back")
}

func TestTheClockFollowsThePowerLimit(t *testing.T) {
	// One compute unit whose matrix work needs four times the budget at 2100 MHz: 2048 FLOP a cycle at 1 pJ is 4.3 W.
	d := changed(t, gfx942, parameters{
		"xcds": 1, "cus_per_xcd": 1, "power.idle_w": 0, "power.limit_w": 4.3008 / 4, "power.mfma16_pj_per_flop": 1,
		"power.reference_mhz": 2100, "power.zero_data_factor": 0.5, "power.mfma_32x32_factor": 1,
	})
	loop := "1: " + times(100, "v_mfma_f32_32x32x8_bf16 a[0:15], v[8:9], v[10:11], a[0:15]") + scalarAdd + "; s_cmp_lt_u32 s8, 100; s_cbranch_scc1 1b"
	clock := func(options gpu.Options, body string) float64 {
		return newBench(t, d, options).run(snippet{body: body, threads: 256}).ClockMHz
	}
	assert.InEpsilon(t, 2100/2, clock(gpu.Options{}, loop), 0.02)
	assert.InEpsilon(t, 2100/1.414, clock(gpu.Options{ZeroData: true}, loop), 0.02)
	assert.InEpsilon(t, 2100, clock(gpu.Options{}, times(9, "s_sleep 100")), 1e-4)
	assert.EqualValues(t, 2100, clock(gpu.Options{Lift: gpu.Power}, loop))
	assert.EqualValues(t, 900, clock(gpu.Options{ClockMHz: 900}, loop))
}

func TestMemoryDoesNotSlowWithTheShaderClock(t *testing.T) {
	d := changed(t, gfx942, parameters{"hbm.refresh_ns": 0})
	beyondL2 := func(mhz float64) float64 {
		b := newBench(t, d, gpu.Options{Trace: &gpu.TraceOptions{}, ClockMHz: mhz})
		return float64(b.lastLatency(loadOne+waitVM)-int64(d.L2.LatencyCycles)) / mhz
	}
	assert.InEpsilon(t, beyondL2(2000), beyondL2(1000), 0.02)
}

func TestAChannelAppliesAtomicsOneDwordAfterAnother(t *testing.T) {
	const count = 400
	d := changed(t, gfx950, nil)
	nanos := func(address string) float64 {
		t.Helper()
		body := address + "; " + times(count, "global_atomic_add v3, v4, s[4:5]")
		r := newBench(t, d, gpu.Options{}).run(snippet{body: body, threads: 256})
		assert.Greater(t, r.Utilization.Atomics, 0.9, "the busiest channel")
		return 1000 * (r.TimeUS - r.OverheadUS)
	}
	oneWave := count * 64 * 4 / d.LLC.AtomicGBps
	assert.InEpsilon(t, 4*oneWave, nanos("v_mov_b32 v3, 0"), 0.02, "every lane at one address")
	assert.InEpsilon(t, oneWave, nanos("v_lshlrev_b32 v3, 2, v0"), 0.1, "each wave in a channel of its own")
}
