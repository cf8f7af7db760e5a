package gpu_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
)

// ownDword leaves in v3 the offset of a dword that is the thread's own, in workgroups of one wave.
const ownDword = "s_lshl_b32 s8, s2, 8; v_add_u32 v3, s8, v1; "

// launcher loads a snippet once, and returns a function that launches it.
func (b *bench) launcher(s snippet) func() *gpu.Result {
	object := s.assemble(b.t, b.arch)
	module, err := b.Load(object)
	require.NoError(b.t, err)
	return func() *gpu.Result {
		result, err := b.Dispatch(b.t.Context(), module, object.Kernels[0], b.shape(s))
		require.NoError(b.t, err, s.body)
		return result
	}
}

func (b *bench) setWord(buffer int, value uint32) {
	require.NoError(b.t, b.Write(b.buffers[buffer], binary.LittleEndian.AppendUint32(nil, value)))
}

func TestUntimedValuesAreThoseOfTheSimulation(t *testing.T) {
	const groups, ownBytes = 260, 0x4100
	input := make([]byte, 1<<15)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	d := tiny(t, gfx950)
	g := newGenerator(t, d.Arch)
	for seed := range seeds(8) {
		g.seed(seed)
		// With one wave in a workgroup, and a part of the output for each, nothing races.
		s := g.wellBehaved()
		s.groups, s.threads = groups, 64-int(seed%2)*9
		s.body = fmt.Sprintf("s_mul_i32 s8, s2, %d; s_add_u32 s6, s6, s8; s_addc_u32 s7, s7, 0\n", ownBytes) + s.body
		for reg := 4; reg < 10; reg++ {
			s.body += fmt.Sprintf("s_waitcnt 0; v_and_b32 v40, 0x3ffc, v%d; global_load_dword v41, v40, s[6:7]; s_waitcnt 0; "+
				"v_add_u32 v41, v41, v%[1]d; global_store_dword v1, v41, s[6:7] offset:%d\n", reg, 256*reg)
		}
		object := s.assemble(t, d.Arch)
		var want []uint32
		for _, options := range []gpu.Options{{Values: true}, {ValuesFirst: true, Threads: 1 + int(seed%3)}} {
			b := newBench(t, d, options)
			b.buffers[1], _ = b.Alloc(groups * ownBytes)
			require.NoError(t, b.Write(b.buffers[0], input))
			module, err := b.Load(object)
			require.NoError(t, err)
			if !options.ValuesFirst {
				_, err = b.Dispatch(t.Context(), module, object.Kernels[0], b.shape(s))
				require.NoError(t, err)
				want = b.words(1, groups*ownBytes/4)
				continue
			}
			done, err := b.Compute(t.Context(), module, object.Kernels[0], b.shape(s))
			require.NoError(t, err)
			require.True(t, done && slices.Equal(want, b.words(1, len(want))), "seed %d:\n%s", seed, s.body)
		}
	}
}

func TestRepeatedLaunchesKeepTheirValuesAndTimes(t *testing.T) {
	for name, body := range map[string]string{
		"in place":  "global_load_dword v4, v3, s[6:7]; s_waitcnt 0; v_add_u32 v4, 1, v4; global_store_dword v3, v4, s[6:7]",
		"by atomic": "v_mov_b32 v4, 1; global_atomic_add v3, v4, s[6:7]",
		"unchanged": "global_load_dword v4, v3, s[4:5]; s_waitcnt 0; v_add_u32 v4, 12, v4; global_store_dword v3, v4, s[6:7]",
	} {
		s, d := snippet{body: ownDword + body, groups: 300}, tiny(t, gfx942)
		fast := newBench(t, d, gpu.Options{ValuesFirst: true})
		launch, exact, simulated := fast.launcher(s), newBench(t, d, gpu.Options{Values: true}).launcher(s), 0
		for range 12 {
			r := launch()
			if assert.InEpsilon(t, exact().TimeUS, r.TimeUS, 0.03, name); !r.Reused {
				simulated++
			}
		}
		assert.LessOrEqual(t, simulated, 4, name)
		assert.Equal(t, slices.Repeat([]uint32{12}, 300*64), fast.words(1, 300*64), name)
	}
}

// On gfx942, stores that find their lines in L2 leave them to the end of the launch, which writes them back and drops them.
func TestRepeatsThatAlternateTakeTheirMeanTime(t *testing.T) {
	s, d := snippet{body: ownDword + "global_store_dword v3, v1, s[6:7]", groups: 128}, changed(t, gfx942, parameters{"xcds": 2, "launch.writeback_us_per_mb": 20})
	launch, exact := newBench(t, d, gpu.Options{ValuesFirst: true}).launcher(s), newBench(t, d, gpu.Options{Values: true}).launcher(s)
	var times []float64
	for range 6 {
		launch()
		times = append(times, exact().TimeUS)
	}
	r := launch()
	require.True(t, r.Reused)
	assert.InEpsilon(t, (times[4]+times[5])/2, r.TimeUS, 0.01, times)
}

func TestALaunchIsTimedAgainWhenItsWorkOrTheCachesChange(t *testing.T) {
	b := newBench(t, tiny(t, gfx942), gpu.Options{ValuesFirst: true})
	// The first buffer gives the trips of workgroup 7, and the stride of every workgroup's lanes.
	launch := b.launcher(snippet{groups: 300, body: ownDword + `s_load_dwordx2 s[10:11], s[4:5], 0; s_waitcnt 0
		v_lshlrev_b32 v3, s11, v3; global_load_dword v4, v3, s[6:7]; s_waitcnt 0; s_cmp_eq_u32 s2, 7; s_cbranch_scc0 done
		again: s_sleep 127; s_sub_u32 s10, s10, 1; s_cbranch_scc0 again`})
	settle := func() (r *gpu.Result) {
		for range 5 {
			r = launch()
		}
		require.True(t, r.Reused)
		return r
	}
	usual := settle()
	b.FlushCaches()
	assert.Greater(t, launch().HBM.ReadBytes, usual.HBM.ReadBytes)
	settle()

	b.setWord(0, 5)
	assert.Greater(t, launch().TimeUS, 2*usual.TimeUS, "one wave is longer, with hardly more instructions in all")
	b.setWord(0, 0)
	assert.InEpsilon(t, usual.TimeUS, settle().TimeUS, 0.03)
	require.NoError(t, b.Write(b.buffers[0]+4, []byte{5}))
	assert.False(t, launch().Reused, "the same instructions touch more lines")
}

func TestASmallLaunchOnOtherDataIsTimedAgain(t *testing.T) {
	b := newBench(t, tiny(t, gfx942), gpu.Options{ValuesFirst: true})
	launch := b.launcher(snippet{body: "global_load_dword v4, v1, s[6:7]; s_waitcnt 0"})
	var warm *gpu.Result
	for range 4 {
		warm = launch()
	}
	require.True(t, warm.Reused)
	b.buffers[1] = b.buffers[0]
	assert.Greater(t, launch().Cycles, warm.Cycles)
}

func TestALaunchIsNotComputedAgainFromTheSameMemory(t *testing.T) {
	computed := false
	b := newBench(t, tiny(t, gfx942), gpu.Options{ValuesFirst: true, ValuesProgress: func(float64) { computed = true }})
	shared := make([]byte, 64*256)
	for i := range b.buffers {
		b.buffers[i], _ = b.Alloc(int64(len(shared)))
	}
	b.Share(b.buffers[0], shared)
	launcher := func(body string) func() {
		s := snippet{body: ownDword + body + "; global_store_dword v3, v4, s[6:7]", groups: 64, threads: 320}
		s.body = "v_cmpx_gt_u32 vcc, 64, v0; " + s.body
		object := s.assemble(t, b.arch)
		module, err := b.Load(object)
		require.NoError(t, err)
		return func() {
			done, err := b.Compute(t.Context(), module, object.Kernels[0], b.shape(s))
			require.True(t, done, err)
		}
	}
	restore := launcher("global_load_dword v4, v3, s[4:5]; s_waitcnt 0")
	triple := launcher("global_load_dword v4, v3, s[6:7]; s_waitcnt 0; v_mad_u32_u24 v4, v4, 3, 1")
	for _, start := range []byte{0, 5, 0} {
		shared[4] = start
		for range 5 {
			computed = false
			restore()
			triple()
			triple()
			require.Equal(t, []uint32{4, 9*uint32(start) + 4}, b.words(1, 2))
		}
		assert.False(t, computed)
	}
	b.setWord(1, 100)
	triple()
	assert.Equal(t, []uint32{301, 13}, b.words(1, 2))
}

func TestUntimedWorkgroupsCanWaitForEachOther(t *testing.T) {
	// Each workgroup waits for its number in the first buffer, and then raises that.
	s := snippet{groups: 300, body: `s_mov_b64 exec, 1
		again: global_load_dword v4, v1, s[4:5] sc1; s_waitcnt 0; v_cmp_ne_u32 vcc, s2, v4; s_cbranch_vccnz again
		v_add_u32 v4, 1, v4; global_store_dword v1, v4, s[4:5] sc1`}
	b := newBench(t, tiny(t, gfx942), gpu.Options{ValuesFirst: true})
	object := s.assemble(t, b.arch)
	module, err := b.Load(object)
	require.NoError(t, err)
	done, err := b.Compute(t.Context(), module, object.Kernels[0], b.shape(s))
	require.True(t, done, err)
	assert.Equal(t, []uint32{300}, b.words(0, 1))

	// Now that no number will come, only the simulation can say what is wrong.
	s.groups = 1
	_, err = b.try(s)
	var fault *gpu.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, gpu.Deadlock, fault.Kind)
}

func TestUntimedFaultsNameTheirWorkgroup(t *testing.T) {
	b := newBench(t, tiny(t, gfx942), gpu.Options{ValuesFirst: true})
	_, err := b.try(snippet{groups: 2000, body: "s_cmp_eq_u32 s2, 1500; s_cselect_b32 s8, 0x500000, 0; v_add_u32 v3, s8, v1; global_load_dword v4, v3, s[6:7]"})
	var fault *gpu.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, int64(1500), fault.Workgroup)
}

// BenchmarkValues gives the rate at which one thread computes values untimed.
func BenchmarkValues(b *testing.B) {
	const load, store = "global_load_dword v4, v3, s[6:7]; s_waitcnt 0; ", "v_add_u32 v4, 1, v4; global_store_dword v3, v4, s[6:7]"
	for _, c := range [][2]string{
		{"stream", ""},
		{"arithmetic", times(20, "v_fma_f32 v5, v6, v7, v5; v_mul_lo_u32 v8, s2, v0; v_cmp_lt_u32 vcc, v8, v4; v_cndmask_b32 v9, v8, v4, vcc; s_add_u32 s9, s9, 1")},
		{"division", times(10, "v_cvt_f32_u32 v5, v3; v_div_scale_f32 v6, vcc, v5, v5, 1.0; v_rcp_f32 v7, v6; v_div_fixup_f32 v8, v7, v5, 1.0")},
		{"gather", times(8, "v_mad_u32_u24 v5, v5, v0, v3; v_and_b32 v5, 0x3ffffc, v5; global_load_dword v6, v5, s[6:7]")},
		{"lds", times(20, "ds_write_b32 v1, v4; ds_read_b32 v5, v1 offset:4")},
	} {
		b.Run(c[0], func(b *testing.B) {
			s, g := snippet{body: ownDword + load + c[1] + store, groups: bufferBytes / 256, lds: 512}, newBench(b, changed(b, gfx942, nil), gpu.Options{ValuesFirst: true, Threads: 1})
			object := s.assemble(b, g.arch)
			module, err := g.Load(object)
			require.NoError(b, err)
			instructions := g.run(snippet{body: s.body, lds: s.lds}).Instructions.Total * int64(s.groups)
			for b.Loop() {
				_, err := g.Compute(b.Context(), module, object.Kernels[0], g.shape(s))
				require.NoError(b, err)
			}
			b.ReportMetric(float64(instructions)*float64(b.N)/1e6/b.Elapsed().Seconds(), "Minst/s")
		})
	}
}
