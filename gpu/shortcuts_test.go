package gpu_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
)

// scheduleParts are the kinds of run that a random schedule is made of. v3 is an offset within a buffer, and s10 is the wave's index.
var scheduleParts = [][]string{
	{"v_add_u32 v4, v4, v5", "v_max_f32 v4, v4, v5", "v_fma_f32 v4, v4, v5, v6", exp, "v_pk_mul_f32 v[4:5], v[4:5], v[6:7]"},
	{"v_add_u32 v4, v4, v5", "v_fma_f32 v4, v4, v5, v6", "v_readfirstlane_b32 s11, v4", "s_nop 1", "s_add_u32 s12, s12, 1"},
	{"ds_read_b128 v[12:15], v2", "ds_write_b32 v1, v4", "ds_read_b32 v12, v2", "s_waitcnt lgkmcnt(2)", scalarLoad},
	{
		"global_load_dwordx4 v[12:15], v3, s[4:5]", "global_load_dword v12, v3, s[4:5] nt", "global_store_dword v3, v4, s[6:7]",
		"global_store_dwordx4 v3, v[4:7], s[6:7] sc1", "global_atomic_add v3, v0, s[6:7]", "s_waitcnt vmcnt(1)",
		"v_mad_u32_u24 v3, v3, 9, v2; v_and_b32 v3, 0x7fff0, v3", "v_add_u32 v3, 0x3000, v3; v_and_b32 v3, 0x7fff0, v3", "buffer_inv sc1",
	},
	{"s_barrier"},
	{mfma16, mfma16, "v_mfma_f32_32x32x8_f16 a[0:15], v[8:9], v[10:11], a[0:15]", "s_waitcnt lgkmcnt(1)", "v_add_u32 v4, v4, v5"},
	{mfma16, "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]", exp, "v_pk_mul_f32 v[4:5], v[4:5], v[6:7]", "s_nop 0"},
	{"s_setprio 0", "s_setprio 1", "s_setprio 2"},
}

// randomSchedule returns a kernel in which waves contend for every unit. Half of them have no MFMA, and half no loop.
func randomSchedule(r *rand.Rand) snippet {
	parts := scheduleParts[:len(scheduleParts)-3*r.IntN(2)]
	var body []string
	for label := range 4 + r.IntN(12) {
		part := parts[r.IntN(len(parts))]
		part = part[r.IntN(len(part))*r.IntN(2):]
		var run []string
		for range 1 + r.IntN(min(4*len(part)*len(part), 24)) {
			run = append(run, part[r.IntN(len(part))])
		}
		text := strings.Join(run, "; ")
		if r.IntN(4) == 0 {
			text = fmt.Sprintf("s_bitcmp1_b32 s10, %d; s_cbranch_scc1 skip%d; %s; skip%[2]d: s_nop 0", r.IntN(3), label, text)
		}
		body = append(body, text)
	}
	text := strings.Join(body, "; ")
	if r.IntN(2) == 0 {
		text = repeat(1+r.IntN(4), text)
	}
	const start = "v_readfirstlane_b32 s10, v0; s_lshr_b32 s10, s10, 6; s_lshl_b32 s8, s2, 12; v_add_u32 v3, s8, v2; "
	return snippet{body: start + text, groups: 1 + r.IntN(24), threads: 64 << r.IntN(4), lds: 8192}
}

func randomParameters(r *rand.Rand) parameters {
	among := func(values ...float64) float64 { return values[r.IntN(len(values))] }
	return parameters{
		"xcds": 2, "cus_per_xcd": 2, "l2.bytes": 64 << 10, "llc.bytes": 256 << 10, "hbm.stacks": 2, "cu.vector_registers": among(512, 1024),
		"issue.simple_cycles": among(2, 3, 4), "issue.mfma_first": among(0, 1), "issue.barrier_cycles": among(0, 4, 20),
		"issue.straddle_cycles": among(0, 4), "l1.requests_in_flight": among(3, 20, 160), "l1.lines_in_flight": among(8, 256),
		"l2.store_cycles": among(60, 295), "l2.latency_cycles": among(120, 213), "hbm.peak_gbps": among(30, 2000),
		"icache.bytes": among(1024, 65536, 65536),
	}
}

// A profiled launch issues every instruction in its turn and keeps every wave's registers. Any other
// lets waves and SIMDs run ahead, skips through blocks and follows scripts, which must all come to the same.
func TestShortcutsChangeNoResult(t *testing.T) {
	for seed := range seeds(120) {
		r := rand.New(rand.NewPCG(seed, 22))
		d := changed(t, bothArchitectures[seed%2], randomParameters(r))
		first, second := randomSchedule(r), randomSchedule(r)
		run := func(profile bool) (results []*gpu.Result) {
			b := newBench(t, d, gpu.Options{Exact: true, Threads: 1, Profile: profile})
			pending := []*gpu.Pending{b.start(first)}
			if seed%3 == 0 {
				pending = append(pending, b.start(second))
			}
			for _, p := range pending {
				result := b.wait(p)
				result.Profile = nil
				results = append(results, result)
			}
			return results
		}
		require.Equal(t, run(true), run(false), "seed %d:\n%s", seed, first.body)
	}
}

// Arithmetic is put off, but in code that outgrows the instruction cache the last instruction of each line is issued in its turn.
func TestNoInstructionLosesTheArithmeticBeforeIt(t *testing.T) {
	d := changed(t, gfx942, parameters{"icache.bytes": 1024})
	for _, between := range []string{"s_setprio 1", "s_nop 0", "s_waitcnt lgkmcnt(0)", "s_barrier"} {
		b := newBench(t, d, gpu.Options{Values: true})
		count := strings.Repeat("s_add_u32 s8, s8, 1; v_mov_b32 v4, s8; "+between+"; ", 200)
		b.run(snippet{body: "s_mov_b32 s8, 0; " + count + "global_store_dword v1, v4, s[6:7]"})
		require.EqualValues(t, 200, b.words(1, 1)[0], between)
	}
}
