package gpu_test

import (
	"encoding/binary"
	"fmt"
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

// longLaunch wraps a body that finds two buffers of 64 KiB in s[4:5] and s[6:7], its workgroup in s2,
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
`+body+`
done:
	s_endpgm
.rodata
.amdhsa_kernel long
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_kernarg_size 16
	.amdhsa_group_segment_fixed_size 40000
	.amdhsa_next_free_vgpr 8
	.amdhsa_next_free_sgpr 24
	.amdhsa_accum_offset 8
.end_amdhsa_kernel`), isa.GFX950)
	require.NoError(t, err)
	args, err := launch.ParseArgs([]string{"buf:u32:16384:zeros", "buf:u32:16384:zeros"}, "", isa.GFX950)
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

func TestSampledLaunchesAgreeWithExactOnes(t *testing.T) {
	for _, c := range []struct {
		name   string
		launch *launch.Launch
		even   bool
	}{
		{"rounds with a partial last one", libraryLaunch(t, "gemm", map[string]string{"m": "4352", "n": "3840", "k": "1024"}), true},
		{"trips with barriers", libraryLaunch(t, "gemm", map[string]string{"m": "512", "n": "512", "k": "49152"}), true},
		{"a cache that fills with dirty lines", libraryLaunch(t, "stream", map[string]string{"op": "write", "bytes": "352MiB"}), true},
		{"work that grows along the grid", longLaunch(t, 4000, "s_lshr_b32 s8, s2, 7\ns_add_u32 s8, s8, 4\nwork s8"), false},
		{"a die with twice the work", longLaunch(t, 4000, "s_and_b32 s8, s2, 1\ns_lshl_b32 s8, 12, s8\nwork s8"), false},
		{"a half that exits at once", longLaunch(t, 8000, "s_cmp_lt_u32 s2, 4000\ns_cbranch_scc1 done\nwork 20"), false},
		{"a branch on data in LDS", longLaunch(t, 4000, `
			global_load_dword v3, v1, s[4:5]
			s_waitcnt vmcnt(0)
			ds_write_b32 v1, v3
			s_barrier
			ds_read_b32 v4, v1
			s_waitcnt lgkmcnt(0)
			v_cmp_ne_u32 vcc, 0, v4
			s_cbranch_vccnz done
			work 20`), true},
	} {
		t.Run(c.name, func(t *testing.T) {
			exact, got := runMiniature(t, c.launch, gpu.Options{Exact: true, Threads: 1}), runMiniature(t, c.launch, gpu.Options{Threads: 1})
			require.False(t, exact.Sampled)
			require.True(t, got.Sampled)
			assert.Less(t, got.Sampling.Simulated, 0.4)
			assert.InEpsilon(t, exact.TimeUS, got.TimeUS, 0.05)
			// With two CUs to a die, one of them falling out of step moves the hit rates by several points.
			assert.InDelta(t, exact.L2.HitRate, got.L2.HitRate, 0.05)
			assert.InDelta(t, exact.LLC.HitRate, got.LLC.HitRate, 0.05)
			assert.Equal(t, exact.Waves, got.Waves)
			assert.InEpsilon(t, exact.Instructions.Total, got.Instructions.Total, 0.01)
			if c.even {
				assert.Equal(t, exact.Instructions, got.Instructions)
			}
		})
	}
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

func TestSamplingIgnoresThreadsAndObserversAndAddsUp(t *testing.T) {
	l := libraryLaunch(t, "gemm", map[string]string{"m": "2048", "n": "1024", "k": "8192"})
	plain := runMiniature(t, l, gpu.Options{Threads: 1})
	observed := runMiniature(t, l, gpu.Options{Threads: 2, Profile: true, Trace: &gpu.TraceOptions{}})
	require.True(t, plain.Sampled)
	executions, cycles := int64(0), observed.IssueCycles
	stalls := map[gpu.Stall]int64{}
	for _, p := range observed.Profile {
		executions += p.Executions
		for cause, n := range p.Stalls {
			stalls[cause] += n
		}
	}
	for cause, n := range observed.Stalls {
		assert.Equal(t, n, stalls[cause], cause)
		cycles += n
	}
	assert.Equal(t, observed.WaveCycles, cycles)
	assert.Equal(t, observed.Instructions.Total, executions)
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

func TestSamplingFindsFaultsInTheFirstAndLastWorkgroups(t *testing.T) {
	for _, id := range []int64{0, 99_999} {
		l := longLaunch(t, 100_000, fmt.Sprintf("work 20\ns_cmp_eq_u32 s2, %d\ns_cbranch_scc0 done\ns_trap 2", id))
		_, err := gpu.Run(t.Context(), miniature(t), l, gpu.Options{Threads: 1})
		var fault *gpu.Fault
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, id, fault.Workgroup)
	}
}

func TestAFaultHalfwayIsReportedWithoutSimulatingUpToIt(t *testing.T) {
	l := longLaunch(t, 20_000_000, "work 20\ns_cmp_lt_u32 s2, 10000000\ns_cbranch_scc1 done\nglobal_store_dword v1, v2, s[6:7] offset:-4096")
	_, err := gpu.Run(t.Context(), miniature(t), l, gpu.Options{Threads: 1, MaxCycles: 1_000_000})
	var fault *gpu.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, gpu.MemoryFault, fault.Kind)
	assert.GreaterOrEqual(t, fault.Workgroup, int64(10_000_000))
}

func TestSkippedTripsCountTowardsTheCycleLimit(t *testing.T) {
	_, err := gpu.Run(t.Context(), miniature(t), longLaunch(t, 1, "work 1000000"), gpu.Options{MaxCycles: 100_000_000})
	var fault *gpu.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, gpu.CycleLimit, fault.Kind)
}

func TestWhatOnlyASkippedWorkgroupWritesIsStillRead(t *testing.T) {
	l := longLaunch(t, 3500, "work 20\ns_cmp_eq_u32 s2, 1500\ns_cbranch_scc0 done\nv_mov_b32 v3, 7\nglobal_store_dword v1, v3, s[6:7]")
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
