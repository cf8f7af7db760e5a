package gpu_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
)

const (
	release = "buffer_wbl2 sc1" + waitVM
	acquire = "buffer_inv sc1" + waitVM
	// Workgroup 0 shares its die with workgroup 8, on a CU with another scalar cache.
	sameDie, otherDie = 8, 1
)

// storeLines and loadLines go to one dword in each of 64 lines.
func storeLines(bits string) string { return "global_store_dword v3, v5, s[4:5] " + bits + waitVM }

func loadLines(bits string) string { return "global_load_dword v4, v3, s[4:5] " + bits + waitVM }

// pair has workgroup 0 read and another write, which outlives the reads. v3 holds a line for each lane and v5 holds 1. The reader's v4 goes to the second buffer.
func pair(writer int, writes, reads string) snippet {
	return snippet{groups: writer + 1, body: fmt.Sprintf(`v_lshlrev_b32 v3, 7, v0; v_mov_b32 v5, 1
		s_cmp_eq_u32 s2, 0; s_cbranch_scc1 reader; s_cmp_lg_u32 s2, %d; s_cbranch_scc1 done
		s_sleep 60; %s; s_sleep 127; s_sleep 127; s_sleep 127; s_branch done
		reader: %s; global_store_dword v1, v4, s[6:7]`, writer, writes, reads)}
}

// staleLines counts the lines in which the reader of a pair saw no store.
func (b *bench) staleLines(s snippet) int {
	b.t.Helper()
	b.run(s)
	assert.NotContains(b.t, b.words(0, 1), uint32(0), "the host sees every store when the launch has ended")
	return len(slices.DeleteFunc(b.words(1, 64), func(word uint32) bool { return word != 0 }))
}

// The outcomes are those measured on MI355X, which docs/coherence.md cites. The reader loads its lines before and after the writer's stores.
func TestLitmusOutcomes(t *testing.T) {
	const stale, fresh = 64, 0
	for _, c := range []struct {
		writes, reads string
		same, other   int
	}{
		{storeLines(""), loadLines(""), stale, stale},
		{storeLines("sc1"), loadLines(""), stale, stale},
		{storeLines("") + release, loadLines(""), stale, stale},
		{storeLines("") + release, loadLines("sc0"), stale, stale},
		{storeLines("") + release, "buffer_inv sc0" + waitVM + loadLines(""), stale, stale},
		{"global_atomic_add v3, v5, s[4:5]", loadLines(""), stale, stale},
		{storeLines(""), loadLines("sc1"), fresh, stale},
		{storeLines(""), loadLines("sc0 nt"), fresh, stale},
		{storeLines(""), acquire + loadLines(""), fresh, stale},
		{storeLines("") + "buffer_wbl2 sc0" + waitVM, acquire + loadLines(""), fresh, stale},
		// Hardware left 67 to 70% of these stale, with 128 pairs at work.
		{storeLines("sc0 nt"), loadLines("sc1"), fresh, stale},
		{storeLines("sc1"), loadLines("sc0 nt"), fresh, fresh},
		{storeLines("sc1"), acquire + loadLines(""), fresh, fresh},
		{storeLines("") + release, loadLines("sc0 nt"), fresh, fresh},
		{storeLines("") + release, acquire + loadLines(""), fresh, fresh},
		{"global_atomic_add v3, v5, s[4:5]", loadLines("sc1"), fresh, fresh},
	} {
		for _, name := range bothArchitectures {
			d := changed(t, name, parameters{"cus_per_xcd": 4})
			for writer, want := range map[int]int{sameDie: c.same, otherDie: c.other} {
				got := newBench(t, d, gpu.Options{Values: true}).staleLines(pair(writer, c.writes, loadLines("")+"s_sleep 127; "+c.reads))
				assert.Equal(t, want, got, "%s, workgroup %d: %s then %s", name, writer, c.writes, c.reads)
			}
		}
	}
}

func TestADieThatHasFinishedMakesItsStoresVisible(t *testing.T) {
	b := newBench(t, changed(t, gfx950, nil), gpu.Options{})
	assert.Zero(t, b.staleLines(pair(otherDie, storeLines("")+"s_endpgm", loadLines("")+"s_sleep 127; "+loadLines("sc1"))))
}

func TestEvictionHidesAMissingFence(t *testing.T) {
	d := changed(t, gfx950, parameters{"l2.bytes": 128 << 10})
	over := func(kibibytes int, access string) string {
		return fmt.Sprintf(`v_add_u32 v6, 0x100000, v2; s_mov_b32 s8, 0; 1: %s; v_add_u32 v6, 1024, v6
			s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, %d; s_cbranch_scc1 1b`, access, kibibytes) + waitVM
	}
	stale := func(writes, reads string) int {
		return newBench(t, d, gpu.Options{Values: true}).staleLines(pair(otherDie, writes, loadLines("")+times(3, "s_sleep 127")+reads))
	}
	const write, read = "global_store_dwordx4 v6, v[8:11], s[4:5]", "global_load_dwordx4 v[8:11], v6, s[4:5]"
	assert.Equal(t, 64, stale(storeLines("")+over(32, write), loadLines("sc1")), "further writes of a quarter of L2")
	assert.Equal(t, 0, stale(storeLines("")+over(128, write), loadLines("sc1")), "further writes of all of L2")
	assert.Equal(t, 64, stale(storeLines("sc1"), over(8, read)+loadLines("")), "further reads of a quarter of L1")
	assert.Equal(t, 0, stale(storeLines("sc1"), over(64, read)+loadLines("")), "further reads of twice L1")
}

func TestAWorkgroupSeesItsOwnStoresInAStaleLine(t *testing.T) {
	b := newBench(t, changed(t, gfx950, nil), gpu.Options{Values: true})
	// Half lines are stored whole, which leaves the lines in L1.
	const ownHalves = "v_and_b32 v6, 15, v0; v_lshrrev_b32 v7, 4, v0; v_lshlrev_b32 v6, 2, v6; v_lshl_add_u32 v6, v7, 7, v6; "
	reads := loadLines("") + "s_sleep 127; " + ownHalves + "global_store_dword v6, v5, s[4:5] offset:64" + waitVM + "global_load_dword v4, v1, s[4:5]" + waitVM
	b.run(pair(otherDie, storeLines("sc1"), reads))
	seen := b.words(1, 32)
	assert.Equal(t, []uint32{0, 1}, []uint32{seen[0], seen[16]})
}

func TestTheScalarCacheIsNotCoherentWithVectorStores(t *testing.T) {
	for reads, want := range map[string]uint32{scalarLoad: 0, acquire + scalarLoad: 0, scalarLoad + " glc": 1, "s_dcache_inv; " + scalarLoad: 1} {
		b := newBench(t, changed(t, gfx942, nil), gpu.Options{})
		b.run(pair(0, "", scalarLoad+waitLGKM+storeLines("")+reads+waitLGKM+"v_mov_b32 v4, s8"))
		assert.Equal(t, []uint32{want}, b.words(1, 1), reads)
	}
}

func TestDiesThatShareALineEachKeepTheirBytes(t *testing.T) {
	b := newBench(t, changed(t, gfx950, nil), gpu.Options{Values: true})
	b.run(snippet{groups: 8, threads: 1, body: loadOne + waitVM + "v_mov_b32 v3, s2; v_add_u32 v4, 1, v3; global_store_byte v3, v4, s[4:5]"})
	assert.Equal(t, []uint32{0x04030201, 0x08070605}, b.words(0, 2))
	b.run(snippet{groups: 8, threads: 1, body: loadOne + waitVM + "v_lshlrev_b32 v3, 2, s2; global_store_dword v3, v4, s[6:7]"})
	assert.Equal(t, slices.Repeat([]uint32{0x04030201}, 8), b.words(1, 8), "the next launch sees them on every die")
}

// lastArrival has eight workgroups, some apart, each leave a partial sum and take a ticket. The last adds the sums up.
func lastArrival(apart int, bits, fence string) snippet {
	body := fmt.Sprintf(`s_and_b32 s8, s2, %d; s_cbranch_scc1 done; s_mul_i32 s8, s2, %d; v_add_u32 v3, s8, v1; v_mov_b32 v5, 1
		%s %s v_mov_b32 v3, 0; s_mov_b64 exec, 1; global_atomic_add v6, v3, v5, s[6:7] offset:1024 sc0%s s_mov_b64 exec, -1
		s_nop 4; v_readfirstlane_b32 s8, v6; s_cmp_eq_u32 s8, 7; s_cbranch_scc1 1f; s_sleep 127; s_sleep 127; s_branch done; 1: v_mov_b32 v7, 0; `, apart-1, 256/apart, storeLines(bits), fence, waitVM)
	for i := range 8 {
		body += fmt.Sprintf("global_load_dword v4, v1, s[4:5] offset:%d sc0 sc1%s v_add_u32 v7, v7, v4; ", 256*i, waitVM)
	}
	return snippet{groups: 8 * apart, body: body + "global_store_dword v1, v7, s[6:7]"}
}

func TestALastArrivalSumWithoutFencesHoldsOnlyWithinADie(t *testing.T) {
	d := changed(t, gfx950, nil)
	for _, c := range []struct {
		snippet
		want uint32
	}{{lastArrival(8, "", ""), 8}, {lastArrival(1, "", ""), 1}, {lastArrival(1, "", release), 8}, {lastArrival(1, "sc1", ""), 8}} {
		var first *gpu.Result
		for _, options := range []gpu.Options{{Exact: true, Threads: 1}, {Values: true, Threads: 3}} {
			b := newBench(t, d, options)
			result := b.run(c.snippet)
			if first == nil {
				first = result
			}
			assert.Equal(t, first, result)
			assert.Equal(t, slices.Repeat([]uint32{c.want}, 64), b.words(1, 64), c.body)
		}
	}
}

func TestPollingAStaleLineIsADeadlockThatSaysWhy(t *testing.T) {
	d := changed(t, gfx950, parameters{"cus_per_xcd": 4})
	poll := func(bits string) string {
		return "1: s_sleep 9; " + loadLines(bits) + "v_cmp_eq_u32 vcc, 0, v4; s_cbranch_vccnz 1b"
	}
	for _, c := range []struct{ writes, reads, why string }{
		{storeLines("sc1"), poll("sc0"), "L1 keeps giving the old value"},
		{storeLines("") + "2: s_sleep 9; s_branch 2b", poll("sc1"), "from die 0, but the store to it is still in the L2 of die 1"},
		{storeLines("sc1"), "1: s_sleep 9; " + scalarLoad + waitLGKM + "s_cmp_eq_u32 s8, 0; s_cbranch_scc1 1b", "the scalar cache keeps giving"},
	} {
		b := newBench(t, d, gpu.Options{})
		_, err := b.try(pair(otherDie, c.writes, c.reads))
		var fault *gpu.Fault
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, gpu.Deadlock, fault.Kind)
		assert.Contains(t, fault.Detail, c.why)
		assert.Equal(t, []uint32{1}, b.words(0, 1), "a launch that faults leaves its stores in memory")
	}
	for _, lift := range []gpu.Limit{0, gpu.L2Misses} {
		assert.Zero(t, newBench(t, d, gpu.Options{Lift: lift}).staleLines(pair(otherDie, storeLines("")+release, poll("sc1"))))
	}
}

func TestTheWaitForAFenceIsChargedToIt(t *testing.T) {
	fenced := func(dies float64, fence string) float64 {
		d := changed(t, gfx950, parameters{"xcds": dies})
		r := newBench(t, d, gpu.Options{ClockMHz: 2400}).run(snippet{body: fence})
		return float64(r.Stalls[gpu.StallFence]) / 2400
	}
	assert.InDelta(t, 0.29, fenced(8, release), 0.02, "L2's latency and its time for a fence, in microseconds")
	assert.InDelta(t, 0.29, fenced(8, acquire), 0.02)
	assert.Zero(t, fenced(8, "buffer_inv sc0"+waitVM), "a workgroup shares its L1")
	assert.Zero(t, fenced(1, release+acquire), "a device with one L2 leaves it alone")
	assert.InDelta(t, 0.29, fenced(1, "buffer_wbl2 sc0 sc1"+waitVM), 0.02, "unless the scope is the system")
}

func TestAWildAddressDoesNotLandInTheNextBuffer(t *testing.T) {
	b := newBench(t, changed(t, gfx942, nil), gpu.Options{})
	for _, offset := range []int{bufferBytes + bufferBytes/2, 2 * bufferBytes, 1 << 30} {
		_, err := b.try(snippet{body: fmt.Sprintf("v_add_u32 v1, %d, v1; ", offset) + store})
		assert.ErrorContains(t, err, fmt.Sprintf("%d bytes past the end of the %d-byte buffer", offset-bufferBytes, bufferBytes))
	}
}
