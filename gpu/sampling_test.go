package gpu_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// miniature returns a GPU so small that a launch of a few million instructions is a long one.
func miniature(t *testing.T) *device.Device {
	t.Helper()
	d, err := device.Load("mi355x")
	require.NoError(t, err)
	for _, p := range []struct {
		key   string
		value float64
	}{
		{"xcds", 2}, {"cus_per_xcd", 2}, {"l2.bytes", 256 << 10}, {"llc.bytes", 4 << 20}, {"hbm.stacks", 1},
		{"hbm.channels_per_stack", 2}, {"hbm.peak_gbps", 125}, {"power.idle_w", 4}, {"power.limit_w", 22},
	} {
		d, err = d.With(p.key, p.value, device.Inferred, "a miniature")
		require.NoError(t, err)
	}
	return d
}

// longLaunch wraps a body that finds two buffers of 64 MiB in s[4:5] and s[6:7], its workgroup in s2,
// and its lane's byte offset in v1. The macro work loops as often as a register says.
func longLaunch(t *testing.T, groups int, body string) *launch.Launch {
	t.Helper()
	object, _, err := asm.Assemble("long.s", []byte(`
.macro work trips
	s_mov_b32 s20, \trips
1:	.rept 60
	v_add_f32 v2, v2, v2
	.endr
	s_sub_u32 s20, s20, 1
	s_cmp_lg_u32 s20, 0
	s_cbranch_scc1 1b
.endm
.text
.p2align 8
long:
	s_load_dwordx4 s[4:7], s[0:1], 0
	v_lshlrev_b32 v1, 2, v0
	s_waitcnt lgkmcnt(0)
`+strings.ReplaceAll(body, "; ", "\n")+`
done:
	s_endpgm
.rodata
.amdhsa_kernel long
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_kernarg_size 16
	.amdhsa_group_segment_fixed_size 40000
	.amdhsa_private_segment_fixed_size 16
	.amdhsa_next_free_vgpr 32
	.amdhsa_next_free_sgpr 24
	.amdhsa_accum_offset 32
.end_amdhsa_kernel`), isa.GFX950)
	require.NoError(t, err)
	args, err := launch.ParseArgs([]string{"buf:u32:16777216:zeros", "buf:u32:16777216:zeros"}, "", isa.GFX950)
	require.NoError(t, err)
	return &launch.Launch{Name: "long", Code: object, Kernel: object.Kernels[0], Grid: [3]int{groups, 1, 1}, Block: [3]int{64, 1, 1}, Args: args}
}

func libraryLaunch(t *testing.T, name string, options map[string]string) *launch.Launch {
	t.Helper()
	if name == "gemm" {
		options["split-k"] = "1"
	}
	l, err := kernels.Build(name, miniature(t), options)
	require.NoError(t, err)
	return l
}

func runMiniature(t *testing.T, l *launch.Launch, options gpu.Options) *gpu.Result {
	t.Helper()
	result, err := gpu.Run(t.Context(), miniature(t), l, options)
	require.NoError(t, err)
	return result
}

// inPhase runs some instructions if a register lies between two values.
func inPhase(register string, from, to int, body string) string {
	return fmt.Sprintf("s_cmp_lt_u32 %[1]s, %[2]d; s_cbranch_scc1 7f; s_cmp_ge_u32 %[1]s, %[3]d; s_cbranch_scc1 7f; %[4]s; 7: ", register, from, to, body)
}

// loopWithPhase is a loop of 30,000 trips whose address in v3 is shifted further from trip 9,000 to trip 12,000.
// Every trip runs the same instructions.
func loopWithPhase(shift int, access string) string {
	return fmt.Sprintf(`s_mov_b32 s8, 0
		2: s_sub_u32 s9, s8, 9000; s_cmp_lt_u32 s9, 3000; s_cselect_b32 s9, %d, 0; v_lshlrev_b32 v3, s9, v1; %s
		s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, 30000; s_cbranch_scc1 2b`, shift, access)
}

func TestExtrapolatedLaunchesAgreeWithExactOnes(t *testing.T) {
	const loadAndWait = "global_load_dword v4, v3, s[4:5]; s_waitcnt vmcnt(0)"
	for _, c := range []struct {
		name   string
		launch *launch.Launch
		// simulated bounds the share of the instructions that may be timed.
		simulated float64
	}{
		{"rounds with a partial last one", libraryLaunch(t, "gemm", map[string]string{"m": "4352", "n": "3840", "k": "1024"}), 0.7},
		{"trips with barriers", libraryLaunch(t, "gemm", map[string]string{"m": "512", "n": "512", "k": "49152"}), 0.4},
		{"a cache that fills with dirty lines", libraryLaunch(t, "stream", map[string]string{"op": "write", "bytes": "352MiB"}), 0.4},
		{"work that grows along the grid", longLaunch(t, 4000, "s_lshr_b32 s8, s2, 7; s_add_u32 s8, s8, 4; work s8"), 0.6},
		{"a die with twice the work", longLaunch(t, 4000, "s_and_b32 s8, s2, 1; s_lshl_b32 s8, 12, s8; work s8"), 0.4},
		{"a half that exits at once", longLaunch(t, 8000, "s_cmp_lt_u32 s2, 4000; s_cbranch_scc1 done; work 20"), 0.4},
		{"a branch on data in LDS", longLaunch(t, 4000, `global_load_dword v3, v1, s[4:5]; s_waitcnt vmcnt(0); ds_write_b32 v1, v3; s_barrier
			ds_read_b32 v4, v1; s_waitcnt lgkmcnt(0); v_cmp_ne_u32 vcc, 0, v4; s_cbranch_vccnz done; work 20`), 0.4},
		{"one slow workgroup", longLaunch(t, 4000, "work 20; "+inPhase("s2", 2001, 2002, "work 20000")), 0.7},
		{"a few workgroups that sleep", longLaunch(t, 6000, "work 20; "+inPhase("s2", 3000, 3300, "s_sleep 127; s_sleep 127")), 0.5},
		{"workgroups whose loads miss", longLaunch(t, 8000, "v_mov_b32 v3, v1; "+inPhase("s2", 4000, 5000, "s_lshl_b32 s9, s2, 13; v_add_u32 v3, s9, v3")+
			times(16, "v_add_u32 v3, 256, v3; "+loadAndWait)+"work 10"), 0.5},
		{"atomics on one address, which leave a backlog", longLaunch(t, 12000, "work 12; s_and_b32 s9, s2, 1023; s_lshl_b32 s9, s9, 8; v_add_u32 v3, s9, v1; "+
			inPhase("s2", 5000, 5400, "v_mov_b32 v3, 0")+"global_atomic_add v3, v2, s[6:7]"), 0.6},
		{"streaming loads beside a table in the Infinity Cache", longLaunch(t, 16000, `s_lshl_b32 s9, s2, 12; v_lshlrev_b32 v3, 2, v1; v_add_u32 v5, s9, v3
			s_and_b32 s9, s9, 0x1fffff; v_add_u32 v6, s9, v3; `+times(4, `global_load_dwordx4 v[8:11], v5, s[4:5] nt; global_load_dwordx4 v[12:15], v6, s[6:7]
			v_add_u32 v5, 1024, v5; v_add_u32 v6, 1024, v6`)+"s_waitcnt vmcnt(0); work 5"), 0.6},
		{"stores that later loads push out to HBM", longLaunch(t, 16000, "s_lshl_b32 s9, s2, 12; v_lshlrev_b32 v3, 2, v1; v_add_u32 v3, s9, v3; "+
			times(4, "global_load_dwordx4 v[8:11], v3, s[4:5]; s_waitcnt vmcnt(0); "+inPhase("s2", 9000, 10000, "global_store_dwordx4 v3, v[8:11], s[4:5]")+
				"v_add_u32 v3, 1024, v3")+"work 4"), 0.7},
		{"trips with bank conflicts", longLaunch(t, 16, loopWithPhase(6, "ds_read_b32 v4, v3; s_waitcnt lgkmcnt(0)")), 0.4},
		{"trips with another stride", longLaunch(t, 16, loopWithPhase(5, loadAndWait)), 0.4},
		{"trips whose only loads are scalar", longLaunch(t, 16, `s_mov_b32 s8, 0; 2: s_load_dword s9, s[4:5], s8; s_waitcnt lgkmcnt(0)
			`+times(12, "v_add_f32 v2, v2, v2")+"s_add_u32 s8, s8, 8; s_cmp_lt_u32 s8, 200000; s_cbranch_scc1 2b"), 0.4},
		{"a nest of loops", longLaunch(t, 16, "s_mov_b32 s8, 0; 2: work 3; s_sleep 5; s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, 2000; s_cbranch_scc1 2b"), 0.4},
		{"an address that is spilled beside an accumulator", longLaunch(t, 4000, `scratch_store_dword off, v1, off
			v_mfma_f32_16x16x4_f32 v[8:11], v2, v2, v[8:11]; work 20; scratch_store_dword off, v8, off offset:4
			scratch_load_dword v3, off, off; s_waitcnt vmcnt(0); `+loadAndWait), 0.4},
	} {
		t.Run(c.name, func(t *testing.T) {
			exact, got := runMiniature(t, c.launch, gpu.Options{Exact: true, Threads: 1}), runMiniature(t, c.launch, gpu.Options{Threads: 1})
			require.False(t, exact.Sampled)
			require.True(t, got.Sampled)
			assert.Less(t, got.Sampling.Simulated, c.simulated)
			assert.InEpsilon(t, exact.TimeUS, got.TimeUS, min(0.03, max(0.01, 2*got.Sampling.ExpectedError)))
			assert.InEpsilon(t, exact.MeanWaveCycles, got.MeanWaveCycles, 0.05)
			assert.InDelta(t, exact.L1.HitRate, got.L1.HitRate, 0.03)
			assert.InDelta(t, exact.L2.HitRate, got.L2.HitRate, 0.03)
			assert.InDelta(t, exact.LLC.HitRate, got.LLC.HitRate, 0.03)
			assert.InDelta(t, exact.LDS.ConflictCycles, got.LDS.ConflictCycles, 0.03*float64(exact.LDS.ConflictCycles))
			assert.Equal(t, exact.Instructions, got.Instructions)
			require.Equal(t, exact.Stragglers == nil, got.Stragglers == nil)
		})
	}
}

func TestAFewLongWorkgroupsAreNamed(t *testing.T) {
	l := longLaunch(t, 4000, "work 20; "+inPhase("s2", 2001, 2003, "work 20000"))
	for _, exact := range []bool{false, true} {
		got := runMiniature(t, l, gpu.Options{Exact: exact})
		require.NotNil(t, got.Stragglers)
		assert.ElementsMatch(t, []int64{2001, 2002}, got.Stragglers.Workgroups)
		// The others take about 1.3 million cycles, and these run for 5 million from the middle of that.
		assert.InDelta(t, 0.77, got.Stragglers.Share, 0.06)
	}
	assert.Nil(t, runMiniature(t, longLaunch(t, 17, "work 20"), gpu.Options{}).Stragglers, "a last round of one workgroup is no longer than the others")
}

func TestExtrapolationWritesEachResultBackOnce(t *testing.T) {
	// The larger L2 keeps a round's results for many trips of the next.
	for _, l2Bytes := range []float64{256 << 10, 2 << 20} {
		d, err := miniature(t).With("l2.bytes", l2Bytes, device.Inferred, "a test")
		require.NoError(t, err)
		got, err := gpu.Run(t.Context(), d, libraryLaunch(t, "gemm", map[string]string{"m": "512", "n": "8192", "k": "8192"}), gpu.Options{})
		require.NoError(t, err)
		require.True(t, got.Sampled)
		assert.InEpsilon(t, 512*8192*2/64, got.Fabric.Writes, 0.01, "an L2 of %v bytes", l2Bytes)
	}
}

func TestStoresThatFillBuffersAreNotExtrapolatedPastTheBandwidth(t *testing.T) {
	for _, limit := range []parameters{{"hbm.peak_gbps": 60}, {"fabric.write_gbps": 25}} {
		d := miniature(t)
		limit["l2.bytes"], limit["l2.early_write_back"] = 4<<20, 1
		for key, value := range limit {
			var err error
			d, err = d.With(key, value, device.Inferred, "deep buffers before a narrow way out")
			require.NoError(t, err)
		}
		const bytes = 352 << 20
		got, err := gpu.Run(t.Context(), d, libraryLaunch(t, "stream", map[string]string{"op": "write", "bytes": "352MiB"}), gpu.Options{ClockMHz: 2000})
		require.NoError(t, err)
		require.True(t, got.Sampled)
		gbps := min(d.HBM.PeakGBps*d.HBM.WriteEfficiency, float64(d.XCDs)*d.Fabric.WriteGBps)
		assert.InEpsilon(t, bytes/gbps/1000, got.TimeUS, 0.05, "%v", limit)
	}
}

func TestExtrapolationIgnoresThreadsAndObserversAndKeepsTheProfile(t *testing.T) {
	l := libraryLaunch(t, "gemm", map[string]string{"m": "2048", "n": "1024", "k": "8192"})
	plain := runMiniature(t, l, gpu.Options{Threads: 1})
	observed := runMiniature(t, l, gpu.Options{Threads: 2, Profile: true, Trace: &gpu.TraceOptions{}})
	exact := runMiniature(t, l, gpu.Options{Exact: true, Profile: true})
	require.True(t, plain.Sampled)
	require.Len(t, observed.Profile, len(exact.Profile))
	var misplaced float64
	for i, want := range exact.Profile {
		got := observed.Profile[i]
		assert.Equal(t, want.Executions, got.Executions, "pc %#x", want.PC)
		for cause := range exact.Stalls {
			misplaced += math.Abs(float64(want.Stalls[cause] - got.Stalls[cause]))
		}
	}
	assert.Less(t, misplaced, 0.08*float64(exact.WaveCycles))
	spans := observed.Trace.Workgroups
	assert.InEpsilon(t, observed.Cycles, spans[len(spans)-1].End, 0.02)
	observed.Profile, observed.Trace = nil, nil
	assert.Equal(t, plain, observed)
}

func TestLaunchesThatStayExact(t *testing.T) {
	for name, l := range map[string]*launch.Launch{
		"a short one": longLaunch(t, 1000, "work 20"),
		"workgroups that draw tickets": longLaunch(t, 3500, `
			v_mov_b32 v3, 1
			global_atomic_add v4, v1, v3, s[4:5] sc0
			s_waitcnt vmcnt(0)
			v_cmp_eq_u32 vcc, -1, v4
			s_cbranch_vccnz done
			work 20`),
		"no steady state": longLaunch(t, 1, `
			s_mov_b32 s8, 0
		again:
			s_add_u32 s8, s8, 1
			work s8
			s_sleep 100
			s_cmp_lt_u32 s8, 60
			s_cbranch_scc1 again`),
	} {
		assert.False(t, runMiniature(t, l, gpu.Options{Threads: 1}).Sampled, name)
	}
}

// The later workgroups miss the TLB on every load, which no signature shows. Their extrapolated time is 13% too long.
func TestAnUncertainExtrapolationIsReplacedByAnExactRun(t *testing.T) {
	d, err := miniature(t).With("tlb.reach_bytes", 1<<20, device.Inferred, "a miniature")
	require.NoError(t, err)
	d, err = d.With("tlb.miss_ns", 500, device.Inferred, "a miniature")
	require.NoError(t, err)
	run := func(firstSlow int, options gpu.Options) *gpu.Result {
		l := longLaunch(t, 3000, fmt.Sprintf(`s_mul_i32 s8, s2, 24; s_add_u32 s11, s8, 24
			s_cmp_lt_u32 s2, %d; s_cselect_b32 s9, 0, 0x8000; s_add_u32 s9, s9, 128
			2: s_mul_i32 s10, s8, s9; s_and_b32 s10, s10, 0x3ffff80; v_mov_b32 v3, s10; global_load_dword v4, v3, s[4:5]; s_waitcnt 0
			work 1; s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, s11; s_cbranch_scc1 2b`, firstSlow))
		options.Threads = 1
		b := newBench(t, d, options)
		module, err := b.Load(l.Code)
		require.NoError(t, err)
		buffer, err := b.Alloc(64 << 20)
		require.NoError(t, err)
		r, err := b.Dispatch(t.Context(), module, l.Kernel, gpu.Dispatch{Grid: l.Grid, Block: l.Block, Args: binary.LittleEndian.AppendUint64(nil, buffer)})
		require.NoError(t, err)
		return r
	}
	require.True(t, run(3000, gpu.Options{}).Sampled, "the launch is long enough to extrapolate")
	exact := run(2200, gpu.Options{Exact: true})
	assert.Equal(t, exact, run(2200, gpu.Options{}))
	assert.InEpsilon(t, exact.TimeUS, run(2200, gpu.Options{ValuesFirst: true}).TimeUS, 0.005)
}

func TestExtrapolationFindsTheFaultOfAnyOneWorkgroup(t *testing.T) {
	for _, id := range []int64{0, 31_337, 99_999} {
		l := longLaunch(t, 100_000, fmt.Sprintf("work 20\ns_cmp_eq_u32 s2, %d\ns_cbranch_scc0 done\ns_trap 2", id))
		_, err := gpu.Run(t.Context(), miniature(t), l, gpu.Options{Threads: 1})
		var fault *gpu.Fault
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, id, fault.Workgroup)
	}
}

func TestAFaultHalfwayIsReportedWithoutSimulatingUpToIt(t *testing.T) {
	l := longLaunch(t, 400_000, "work 20\ns_cmp_lt_u32 s2, 200000\ns_cbranch_scc1 done\nglobal_store_dword v1, v2, s[6:7] offset:-4096")
	_, err := gpu.Run(t.Context(), miniature(t), l, gpu.Options{Threads: 1, Progress: func(done float64) { require.Less(t, done, 0.2) }})
	var fault *gpu.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, gpu.MemoryFault, fault.Kind)
	assert.EqualValues(t, 200_000, fault.Workgroup)
}

func TestSkippedTripsCountTowardsTheCycleLimit(t *testing.T) {
	_, err := gpu.Run(t.Context(), miniature(t), longLaunch(t, 16, "s_mov_b32 s8, 0; 2: ds_read_b32 v4, v1; v_lshlrev_b32 v3, 6, v1; ds_read_b32 v4, v3; s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, 30000; s_cbranch_scc1 2b"),
		gpu.Options{MaxCycles: 5_000_000})
	var fault *gpu.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, gpu.CycleLimit, fault.Kind)
}

func TestWhatOnlyASkippedWorkgroupWritesIsStillRead(t *testing.T) {
	// Every workgroup stores, but only one has a lane on.
	l := longLaunch(t, 3500, "work 20; s_cmp_eq_u32 s2, 1500; s_cselect_b64 exec, 1, 0; v_mov_b32 v3, 7; global_store_dword v1, v3, s[6:7]")
	g, err := gpu.New(miniature(t), gpu.Options{Threads: 1})
	require.NoError(t, err)
	bound, err := g.Bind(l)
	require.NoError(t, err)
	result, err := bound.Run(t.Context())
	require.NoError(t, err)
	require.True(t, result.Sampled)
	require.Zero(t, result.L1.Writes, "the workgroup that stores should have been skipped")
	data, err := bound.Read(1)
	require.NoError(t, err)
	assert.Equal(t, uint32(7), binary.LittleEndian.Uint32(data))
}
