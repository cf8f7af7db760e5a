package gpu_test

import (
	"cmp"
	"fmt"
	"math"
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
		assert.InDelta(t, 100*map[string]float64{gfx942: 8, gfx950: 2 + 4*1.1}[name], groups[100].Start, 4, "gfx942 has a floor: %s", name)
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

func TestAtomicsCostByTheRequest(t *testing.T) {
	const count = 100
	d := changed(t, gfx950, nil)
	request, repeat := 64/d.LLC.AtomicGBps, d.LLC.AtomicRepeatNS
	for _, c := range []struct {
		rule, setup string
		nanos       float64
	}{
		{"lanes at one address wait for each other", "v_mov_b32 v3, 0", 4 * 64 * repeat},
		{"so do waves", "v_mov_b32 v3, 0; s_mov_b64 exec, 1", 4 * repeat},
		{"each wave sends four requests to a channel of its own", "v_lshlrev_b32 v3, 2, v0", 4 * request},
		{"a request takes as long with one dword", "v_lshlrev_b32 v3, 2, v0; s_mov_b32 exec_lo, 0x10001; s_mov_b32 exec_hi, 0x10001", 4 * request},
	} {
		run := func(count int) *gpu.Result {
			return newBench(t, d, gpu.Options{}).run(snippet{body: c.setup + "; " + times(count, "global_atomic_add v3, v4, s[4:5]"), threads: 256})
		}
		short, long := run(count), run(4*count)
		assert.InEpsilon(t, c.nanos, 1000*(long.TimeUS-short.TimeUS)/(3*count), 0.02, c.rule)
		assert.Greater(t, long.Utilization.Atomics, 0.9, c.rule)
	}
}

func TestHBMLowersTheClockLessInALaunchFromIdle(t *testing.T) {
	d := changed(t, gfx942, parameters{"xcds": 1, "cus_per_xcd": 1, "power.idle_w": 0, "power.limit_w": 4, "power.hbm_burst_share": 0, "power.hbm_pj_per_byte": 500})
	stream := snippet{body: times(200, "global_load_dword v4, v1, s[4:5]; s_add_u32 s4, s4, 1024"), threads: 256}
	idle, sustained := newBench(t, d, gpu.Options{}).run(stream), newBench(t, d, gpu.Options{Sustained: true}).run(stream)
	assert.Greater(t, idle.ClockMHz, 2*sustained.ClockMHz)
}

func TestLinesInFlightAreLimitedInEachL1Set(t *testing.T) {
	d := changed(t, gfx942, parameters{"l1.requests_in_flight": 256, "l1.lines_in_flight": 256})
	cycles := func(stride int) float64 {
		body := fmt.Sprintf("v_mul_u32_u24 v3, %d, v0; ", stride) + times(16, fmt.Sprintf("global_load_dword v4, v3, s[4:5]; s_add_u32 s4, s4, %d", 64*stride))
		return float64(newBench(t, d, gpu.Options{}).run(snippet{body: body}).Cycles)
	}
	assert.InDelta(t, 3.3, cycles(512)/cycles(640), 0.7, "a stride of 512 bytes uses one set of the four")
}

func TestDwordStoresMergeOnlyWithinSixteenLanes(t *testing.T) {
	b := newBench(t, changed(t, gfx942, nil), gpu.Options{})
	// Lanes 32 apart write neighbours, as in a transpose by blocks of 32 by 2 threads.
	const apart = "v_and_b32 v3, 31, v0; v_lshrrev_b32 v4, 5, v0; v_lshlrev_b32 v3, 7, v3; "
	for body, requests := range map[string]int64{
		apart + "v_lshl_add_u32 v3, v4, 2, v3; global_store_dword v3, v4, s[4:5]":                                     64,
		apart + "v_lshl_add_u32 v3, v4, 4, v3; global_store_dwordx4 v3, v[4:7], s[4:5]":                               32,
		"v_lshrrev_b32 v3, 1, v0; v_mul_u32_u24 v3, 120, v3; v_add_u32 v3, v3, v1; global_store_dword v3, v4, s[4:5]": 32,
	} {
		assert.Equal(t, requests, b.run(snippet{body: body}).L2.Writes, body)
	}
}

func TestAVectorInstructionUsesEnergyForAsLongAsItHoldsTheALU(t *testing.T) {
	d := changed(t, gfx942, parameters{"xcds": 1, "cus_per_xcd": 1, "power.idle_w": 0, "power.limit_w": 1, "issue.straddle_cycles": 0})
	mhz := func(inst string) float64 {
		return newBench(t, d, gpu.Options{Sustained: true}).run(snippet{body: times(6000, inst), threads: 512}).ClockMHz
	}
	fma := mhz("v_fmac_f32 v4, v5, v6")
	assert.Less(t, fma, 0.8*d.BoostMHz)
	assert.InEpsilon(t, fma, mhz("v_xor_b32 v4, v5, v6"), 0.01)
	assert.InEpsilon(t, fma, mhz(exp), 0.1)
	assert.InEpsilon(t, fma/math.Sqrt2, mhz("v_pk_fma_f32 v[4:5], v[6:7], v[8:9], v[4:5]"), 0.05, "a packed FMA does twice the work")
}
