package gpu_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cdnasim/cdnasim/gpu"
)

const (
	load       = "global_load_dword v4, v1, s[4:5]"
	store      = "global_store_dword v1, v4, s[4:5]"
	loadOne    = "global_load_dword v4, v3, s[4:5]"
	scalarLoad = "s_load_dword s8, s[4:5], 0"
	waitVM     = "; s_waitcnt vmcnt(0); "
	waitLGKM   = "; s_waitcnt lgkmcnt(0); "
	// slots is how far a latency may lie from its published figure, as both the wait and the use round to slots.
	slots = 6
)

// sweep loads a range of the first buffer, 1 KiB an instruction.
func sweep(kibibytes int) string {
	return fmt.Sprintf(`v_mov_b32 v3, v2; s_mov_b32 s8, 0; 1: global_load_dwordx4 v[4:7], v3, s[4:5]; v_add_u32 v3, 1024, v3
		s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, %d; s_cbranch_scc1 1b`, kibibytes) + waitVM
}

func TestLoadLatencyOfEachLevel(t *testing.T) {
	for _, name := range bothArchitectures {
		d := changed(t, name, parameters{"hbm.refresh_ns": 0})
		cycles := func(ns float64) float64 { return ns * d.BoostMHz / 1000 }
		llc := float64(d.L2.LatencyCycles) + cycles(d.LLC.LatencyNS)
		b := tracing(t, d)
		assert.InDelta(t, llc+cycles(d.HBM.LatencyNS+d.TLB.MissNS), b.lastLatency(loadOne+waitVM), slots, "HBM with a TLB miss")
		assert.InDelta(t, llc+cycles(d.HBM.LatencyNS), b.lastLatency(loadOne+" offset:512"+waitVM), slots, "HBM")
		assert.InDelta(t, 213, b.lastLatency(loadOne+waitVM), slots, "L2 keeps its lines between launches, and L1 does not")
		assert.InDelta(t, 116, b.lastLatency(times(2, loadOne+waitVM)), slots, "L1")
		for _, bits := range []string{" sc1", " nt"} {
			assert.InDelta(t, 213, b.lastLatency(loadOne+waitVM+loadOne+bits+waitVM), slots, "%s passes L1 by", bits)
		}
		assert.InDelta(t, 213, b.lastLatency(loadOne+waitVM+"buffer_inv sc1"+waitVM+loadOne+waitVM), slots, "buffer_inv empties L1")
		b.FlushL2()
		assert.InDelta(t, llc, b.lastLatency(loadOne+waitVM), slots, "the Infinity Cache outlasts a flush of L2")
		b.FlushCaches()
		assert.Greater(t, float64(b.lastLatency(loadOne+waitVM)), llc+cycles(d.HBM.LatencyNS)-slots)
	}
}

func TestScalarCache(t *testing.T) {
	b := aligned(t, gfx942)
	b.run(snippet{body: scalarLoad})
	assert.InDelta(t, 172, b.lastLatency(scalarLoad+waitLGKM), slots, "a launch starts with an empty scalar cache")
	first := scalarLoad + waitLGKM
	assert.InDelta(t, 48, b.lastLatency(first+"s_load_dword s8, s[4:5], 60"+waitLGKM), slots, "a hit")
	assert.InDelta(t, 172, b.lastLatency(first+"s_load_dword s8, s[4:5], 64"+waitLGKM), slots, "a line has 64 bytes")
	assert.InDelta(t, 172, b.lastLatency(first+scalarLoad+" glc"+waitLGKM), slots, "glc passes it by")
	assert.InDelta(t, 172, b.lastLatency(first+"s_dcache_inv"+waitLGKM+first), slots, "s_dcache_inv empties it")
}

func TestAScalarMissInTheFirstCycleStillGoesToL2(t *testing.T) {
	d := changed(t, gfx942, nil)
	issues := newBench(t, d, gpu.Options{Trace: &gpu.TraceOptions{}, Lift: gpu.L2Misses}).run(snippet{}).Trace.Issues
	assert.InDelta(t, 172, issues[6].Start, slots, "the barrier follows the wait for the arguments")
}

func TestWaitCounters(t *testing.T) {
	b := aligned(t, gfx950)
	const hit = loadOne + "; "
	miss := func(page int) string {
		return fmt.Sprintf("v_mov_b32 v5, %d; global_load_dword v4, v5, s[6:7]; ", page<<12)
	}
	wait := func(body string) int64 {
		gaps := b.gaps(snippet{body: hit + scalarLoad + waitVM + waitLGKM + body + "; s_nop 0", lds: 256})
		return gaps[len(gaps)-3]
	}
	assert.Less(t, wait(hit+miss(1)+"s_waitcnt vmcnt(1)"), int64(116), "vmcnt(1) leaves the last load outstanding")
	assert.Greater(t, wait(miss(2)+hit+"s_waitcnt vmcnt(1)"), int64(800), "a hit cannot overtake a miss")
	assert.InDelta(t, 295-8, wait(store+"; "+hit+"s_waitcnt vmcnt(1)"), 2*slots, "nor a store's acknowledgement")
	assert.EqualValues(t, 4, wait(miss(3)+"s_waitcnt lgkmcnt(0)"), "the counters are apart")
	assert.Less(t, wait("s_load_dword s9, s[6:7], 0x8000; "+scalarLoad+"; s_waitcnt lgkmcnt(1)"), int64(48), "scalar loads return in any order")
	assert.Greater(t, wait("s_mov_b32 m0, 0; global_load_lds_dword v1, s[6:7]; s_waitcnt vmcnt(0)"), int64(800), "a load to LDS counts in vmcnt")
}

func TestLDSLatency(t *testing.T) {
	b := aligned(t, gfx942)
	assert.InDelta(t, 52, b.lastLatency("ds_read_b32 v4, v1"+waitLGKM), 2)
	assert.InDelta(t, 64, b.lastLatency("ds_read_b128 v[4:7], v2"+waitLGKM), 2)
	assert.InDelta(t, 56, aligned(t, gfx950).lastLatency("ds_read_b32 v4, v1"+waitLGKM), 4)
}

func TestSustainedLDSRates(t *testing.T) {
	const read128, oneBank = "ds_read_b128 v[4:7], v2", "ds_read_b32 v4, v3"
	for _, c := range []struct {
		rule, gpu, instruction string
		threads                int
		cycles                 float64
	}{
		{"a port returns 64 bytes a cycle", gfx942, read128, 64, 16},
		{"two SIMDs share a port", gfx942, read128, 256, 32},
		{"a port returns 128 bytes a cycle", gfx950, read128, 64, 8},
		{"two SIMDs share a port", gfx950, read128, 256, 16},
		{"addresses and data share the inbound port", gfx942, "ds_write_b32 v1, v4", 64, 8},
		{"addresses and data share the inbound port", gfx942, "ds_write_b128 v2, v[4:7]", 64, 20},
		{"64 lanes in one bank take turns", gfx942, oneBank, 64, 64},
		{"64 lanes in one bank take turns", gfx950, oneBank, 64, 64},
		{"equal addresses are broadcast", gfx942, "ds_read_b32 v4, v8", 64, 4},
	} {
		b := aligned(t, c.gpu)
		starts := b.starts(b.run(snippet{body: "v_lshlrev_b32 v3, 8, v0; " + times(64, c.instruction), threads: c.threads, lds: 16384}), 0)
		assert.InDelta(t, c.cycles, float64(starts[60]-starts[28])/32, 0.5, "%s on %s", c.rule, c.gpu)
	}
}

func TestAWaveIssuesFreelyUntilTheLDSQueueIsFull(t *testing.T) {
	gaps := aligned(t, gfx950).gaps(snippet{body: "v_lshlrev_b32 v3, 8, v0; " + times(12, "ds_read_b32 v4, v3"), lds: 16384})
	assert.Equal(t, []int64{4, 4, 4, 4, 4, 4, 4, 4, 36, 64, 64}, gaps[1:12])
}

func TestSustainedRatesOfTheVectorPath(t *testing.T) {
	const strided = "global_load_dword v4, v3, s[4:5]"
	for _, c := range []struct {
		rule, gpu, instruction string
		stride                 int
		cycles                 float64
	}{
		{"a dense dword", gfx942, strided, 4, 4},
		{"a dense dwordx2", gfx942, "global_load_dwordx2 v[4:5], v3, s[4:5]", 8, 16},
		{"a dense dwordx4", gfx950, "global_load_dwordx4 v[4:7], v3, s[4:5]", 16, 16},
		{"four lines in four sets are looked up together", gfx942, strided, 128, 16},
		{"a stride of 512 bytes piles onto one tag RAM", gfx942, strided, 512, 64},
		{"a scratch dword", gfx950, "scratch_load_dword v4, off, off", 0, 4},
		{"a scratch dwordx2", gfx950, "scratch_load_dwordx2 v[4:5], off, off", 0, 32},
		{"a scratch dwordx4", gfx950, "scratch_load_dwordx4 v[4:7], off, off", 0, 64},
	} {
		b := aligned(t, c.gpu)
		body := fmt.Sprintf("v_mul_u32_u24 v3, %d, v0; ", c.stride) + c.instruction + waitVM + times(120, c.instruction)
		starts := b.starts(b.run(snippet{body: body, scratch: 16}), 0)
		assert.InDelta(t, c.cycles, float64(starts[116]-starts[84])/32, 0.5, c.rule)
	}
}

func TestIssuingAWideAccessHoldsTheWave(t *testing.T) {
	gaps := aligned(t, gfx950).gaps(snippet{body: "global_load_dwordx4 v[4:7], v2, s[4:5]; global_store_dwordx4 v2, v[8:11], s[6:7]; s_nop 0"})
	assert.Equal(t, []int64{12, 20}, gaps[:2])
}

func TestLaneOrderWithinTheSameLinesDoesNotMatter(t *testing.T) {
	b := aligned(t, gfx942)
	reversed := b.run(snippet{body: "v_sub_u32 v1, 252, v1; " + load})
	assert.Equal(t, b.run(snippet{body: load}).L1, reversed.L1)
	assert.EqualValues(t, 2, reversed.L1.Misses)
}

func TestL1Capacity(t *testing.T) {
	for _, c := range []struct {
		gpu       string
		kibibytes int
		fits      bool
	}{{gfx942, 32, true}, {gfx942, 33, false}, {gfx950, 27, true}, {gfx950, 30, false}} {
		l1 := aligned(t, c.gpu).run(snippet{body: times(2, sweep(c.kibibytes))}).L1
		assert.Equal(t, c.fits, l1.Hits == l1.Misses, "%+v: %+v", c, l1)
	}
}

func TestStoresPassThroughL1(t *testing.T) {
	b := aligned(t, gfx950)
	hits := func(body string) int64 { return b.run(snippet{body: body + waitVM + load}).L1.Hits }
	assert.EqualValues(t, 0, hits(store), "a store allocates nothing")
	assert.EqualValues(t, 2, hits(load+waitVM+store), "a store of whole lines leaves them valid")
	assert.EqualValues(t, 1, hits(load+waitVM+"global_store_dword v3, v4, s[4:5]"), "a smaller one invalidates its line")
}

func TestRequestsInFlightBoundBandwidth(t *testing.T) {
	for _, key := range []string{"l1.requests_in_flight", "l1.lines_in_flight"} {
		const places, kibibytes = 8, 64
		d := changed(t, gfx950, parameters{key: places, "l1.hashed_sets": 0})
		b := tracing(t, d)
		b.run(snippet{body: sweep(kibibytes)})
		starts := b.starts(b.run(snippet{body: sweep(kibibytes)}), 0)
		trip := d.L2.LatencyCycles - d.L1.LatencyCycles
		assert.InEpsilon(t, kibibytes*8/places*trip, starts[len(starts)-1], 0.06, key)
	}
}

func TestAHitOnALineInFlightWaitsForIt(t *testing.T) {
	b := tracing(t, changed(t, gfx942, parameters{"xcds": 1}))
	result := b.run(snippet{body: "s_cmp_eq_u32 s2, 1; s_cbranch_scc1 1f; s_sleep 3; 1: " + loadOne + waitVM, groups: 2})
	assert.EqualValues(t, 2, result.L2.Misses, "the arguments and the line")
	late, early := result.Trace.Workgroups[0], result.Trace.Workgroups[1]
	assert.Equal(t, early.End, late.End)
}

func TestEachDieHasItsOwnL2(t *testing.T) {
	b := aligned(t, gfx950)
	const arguments = 8
	fetched := func(body string) int64 { return b.run(snippet{body: body, groups: 8}).Fabric.Reads - arguments }
	assert.EqualValues(t, 16, fetched(load))
	assert.EqualValues(t, 0, fetched(load))
	fetched("s_cmp_lg_u32 s2, 0; s_cbranch_scc1 done; " + store)
	assert.EqualValues(t, 14, fetched(load), "the writer keeps its lines, and the others lose theirs")
}

func TestL2MergesWrites(t *testing.T) {
	result := aligned(t, gfx942).run(snippet{body: "s_mov_b64 exec, 1; " + times(5, "global_store_dword v3, v4, s[4:5]")})
	assert.EqualValues(t, 5, result.L2.Writes)
	assert.EqualValues(t, 64, result.Fabric.WriteBytes)
	assert.Zero(t, result.HBM.WriteBytes, "the Infinity Cache holds the line")
}
