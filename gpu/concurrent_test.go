package gpu_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
)

func (b *bench) start(s snippet) *gpu.Pending {
	b.t.Helper()
	object := s.assemble(b.t, b.arch)
	module, err := b.Load(object)
	require.NoError(b.t, err)
	p, err := b.Start(module, object.Kernels[0], b.shape(s))
	require.NoError(b.t, err)
	return p
}

func (b *bench) wait(p *gpu.Pending) *gpu.Result {
	b.t.Helper()
	result, err := p.Wait(b.t.Context())
	require.NoError(b.t, err)
	return result
}

func repeat(trips int, body string) string {
	return fmt.Sprintf("s_mov_b32 s20, %d; 9: %s; s_sub_u32 s20, s20, 1; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 9b; ", trips, body)
}

// Each of these takes a whole CU of an MI355X for a workgroup, one by its registers and one by its LDS.
var (
	computing = snippet{body: repeat(100, times(8, "v_fma_f32 v4, v4, v4, v4")+"s_nop 0"), threads: 1024}
	loading   = snippet{body: repeat(100, load+" sc1; s_waitcnt vmcnt(0)"), threads: 256, lds: 160 << 10}
)

func (s snippet) on(groups int) snippet {
	s.groups = groups
	return s
}

func endUS(r *gpu.Result) float64 { return r.StartUS + r.TimeUS - r.OverheadUS }

func TestTwoKernelsThatEachFillAQuarterOfTheGPURunSideBySide(t *testing.T) {
	d := changed(t, gfx950, nil)
	kernels := []snippet{computing.on(d.CUs() / 4), loading.on(d.CUs() / 4)}
	var first []*gpu.Result
	for _, threads := range []int{1, 3} {
		options := gpu.Options{Threads: threads, ClockMHz: 2000}
		b := newBench(t, d, options)
		pending := []*gpu.Pending{b.start(kernels[0]), b.start(kernels[1])}
		together := []*gpu.Result{b.wait(pending[0]), b.wait(pending[1])}
		for i, got := range together {
			alone := newBench(t, d, options).run(kernels[i])
			assert.InEpsilon(t, endUS(alone), endUS(got), 0.03)
			assert.Equal(t, alone.Instructions, got.Instructions)
			assert.Equal(t, alone.Waves, got.Waves)
			assert.Equal(t, alone.L1, got.L1)
			// Two CUs share a scalar cache, so how many read the arguments from L2 depends on where the workgroups land.
			assert.InDelta(t, alone.L2.Reads, got.L2.Reads, float64(alone.Workgroups))
			assert.Equal(t, alone.L2.Misses, got.L2.Misses)
			assert.Equal(t, alone.LLC, got.LLC)
			assert.Equal(t, alone.HBM, got.HBM)
		}
		if first == nil {
			first = together
		}
		assert.Equal(t, first, together)
	}
}

func TestAKernelWaitsForTheResourcesThatAnotherHolds(t *testing.T) {
	d := changed(t, gfx950, parameters{"xcds": 1, "cus_per_xcd": 1})
	for name, c := range map[string]struct {
		first, second snippet
		waits         bool
	}{
		"registers":                         {computing, loading, true},
		"LDS":                               {loading, snippet{body: computing.body, lds: 4}, true},
		"registers that the first has left": {loading, snippet{body: computing.body, threads: 768}, false},
	} {
		b := newBench(t, d, gpu.Options{})
		first, second := b.start(c.first), b.start(c.second)
		assert.Equal(t, c.waits, b.wait(second).StartUS > endUS(b.wait(first))/2, name)
	}
}

func TestEachLaunchHasItsOwnFault(t *testing.T) {
	for kind, body := range map[gpu.FaultKind]string{
		gpu.MemoryFault: load + "; " + secondHalf + "s_barrier; 1: v_mov_b32 v1, 0x400000; " + load,
		gpu.Trap:        times(40, load) + "s_trap 2",
		gpu.CycleLimit:  "1: " + scalarAdd + "; " + load + "; s_barrier; s_branch 1b",
	} {
		for _, values := range []bool{false, true} {
			b := newBench(t, tiny(t, gfx950), gpu.Options{Values: values, MaxCycles: 60_000})
			bad := b.start(snippet{body: body, threads: 512, groups: 2})
			good := b.start(snippet{body: computing.body + "v_mov_b32 v4, 7; global_store_dword v1, v4, s[6:7]", groups: 9})
			_, err := bad.Wait(t.Context())
			assert.Equal(t, kind, faultOf(t, err).Kind)
			assert.EqualValues(t, 9, b.wait(good).Workgroups)
			assert.Equal(t, []uint32{7}, b.words(1, 1))
		}
	}
}

func TestAFaultyLaunchGivesItsResourcesBack(t *testing.T) {
	d := tiny(t, gfx950)
	b := newBench(t, d, gpu.Options{})
	bad := b.start(snippet{body: times(40, load) + secondHalf + "s_barrier; 1: s_trap 2", threads: 1024, groups: 1000})
	assert.EqualValues(t, 8, b.wait(b.start(computing.on(8))).Workgroups)
	_, err := bad.Wait(t.Context())
	assert.Equal(t, gpu.Trap, faultOf(t, err).Kind)
}

func TestAKernelCanWaitForAFlagThatALaterOneSets(t *testing.T) {
	b := newBench(t, tiny(t, gfx942), gpu.Options{})
	waiter := b.start(snippet{body: "1: s_sleep 9; global_load_dword v4, v1, s[4:5] sc1; s_waitcnt vmcnt(0); v_cmp_eq_u32 vcc, 0, v4; s_cbranch_vccnz 1b"})
	pause := b.wait(b.start(computing))
	setter := b.start(snippet{body: "v_mov_b32 v4, 1; " + store + " sc1"})
	assert.Greater(t, b.wait(waiter).Cycles, pause.Cycles)
	assert.GreaterOrEqual(t, b.wait(setter).StartUS, endUS(pause))
}

func TestTooManyLaunchesInFlightAreRefused(t *testing.T) {
	b := newBench(t, tiny(t, gfx942), gpu.Options{})
	object := snippet{}.assemble(t, b.arch)
	module, err := b.Load(object)
	require.NoError(t, err)
	var pending []*gpu.Pending
	for range 32 {
		pending = append(pending, b.start(snippet{body: load}))
	}
	_, err = b.Start(module, object.Kernels[0], b.shape(snippet{}))
	require.ErrorContains(t, err, "wait for one of them first")
	for _, p := range pending {
		assert.EqualValues(t, 1, b.wait(p).Instructions.VMEM)
	}
}
