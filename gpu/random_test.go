package gpu_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func requireAddsUp(t *testing.T, r *gpu.Result) {
	t.Helper()
	total := r.IssueCycles
	for cause, cycles := range r.Stalls {
		require.GreaterOrEqual(t, cycles, int64(0), cause)
		total += cycles
	}
	require.Equal(t, r.WaveCycles, total, "issue and stalls make up the waves' lives")
	require.Positive(t, r.TimeUS)
	_, err := json.Marshal(r)
	require.NoError(t, err, "every figure is finite")
	if r.Profile != nil {
		total = 0
		for _, p := range r.Profile {
			total += 4 * p.Executions
			for _, cycles := range p.Stalls {
				total += cycles
			}
		}
		require.Equal(t, r.WaveCycles, total, "and so does the profile")
	}
}

func TestOptionsThatOnlyObserveChangeNoResult(t *testing.T) {
	input := make([]byte, 1<<15)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	for _, name := range bothArchitectures {
		d := tiny(t, name)
		g := newGenerator(t, d.Arch)
		for seed := range seeds(60) {
			g.seed(seed)
			s := g.wellBehaved()
			object := s.assemble(t, d.Arch)
			var want []any
			for _, options := range []gpu.Options{{Values: true, Threads: 1}, {Threads: 3, Profile: true, Trace: &gpu.TraceOptions{MaxEvents: 300}}} {
				b := newBench(t, d, options)
				require.NoError(t, b.Write(b.buffers[0], input))
				result, err := b.dispatch(t.Context(), object, s)
				require.NoError(t, err, "%s seed %d:\n%s", name, seed, s.body)
				requireAddsUp(t, result)
				result.Profile, result.Trace = nil, nil
				if want == nil {
					want = []any{result, b.words(1, 4096)}
				} else if assert.Equal(t, want[0], result, "%s seed %d:\n%s", name, seed, s.body) && seed%4 == 0 {
					assert.Equal(t, want[1], b.words(1, 4096), "%s seed %d", name, seed)
				}
			}
		}
	}
}

// mixed uses every unit, and makes the dies share lines.
const mixed = `s_lshl_b32 s8, s2, 12; v_add_u32 v3, s8, v2; v_and_b32 v3, 0xfffff, v3; s_mov_b32 s9, 0
	1: global_load_dwordx4 v[12:15], v3, s[4:5]; ds_write_b32 v1, v4; ` + mfma16 + "; " + scalarLoad + "; " + exp + `
	scratch_store_dword off, v4, off; s_waitcnt vmcnt(0) lgkmcnt(0); s_barrier; global_store_dwordx4 v3, v[12:15], s[6:7]
	v_add_u32 v3, 0x11000, v3; s_add_u32 s9, s9, 1; s_cmp_lt_u32 s9, 3; s_cbranch_scc1 1b; global_atomic_add v1, v0, s[6:7]`

func TestThreadsChangeNoResultOfAFullGPU(t *testing.T) {
	d := changed(t, gfx950, nil)
	run := func(options gpu.Options) []any {
		b := newBench(t, d, options)
		result := b.run(snippet{body: mixed, groups: 600, threads: 128, lds: 1024, scratch: 4})
		requireAddsUp(t, result)
		return []any{result, b.words(1, 256)}
	}
	want := run(gpu.Options{Threads: 1, Values: true})
	assert.Equal(t, want, run(gpu.Options{Threads: 3}))
	assert.Equal(t, want, run(gpu.Options{Threads: 8, Values: true}))
}

func TestAnyInstructionsEndInAResultOrAnError(t *testing.T) {
	ended := 0
	for _, name := range bothArchitectures {
		d := tiny(t, name)
		g := newGenerator(t, d.Arch)
		for seed := range seeds(150) {
			g.seed(seed)
			s := g.wild()
			b := newBench(t, d, gpu.Options{Values: seed%2 == 0, Profile: true, MaxCycles: 20_000, Lift: gpu.Limit(g.IntN(256) & g.IntN(256))})
			require.NotPanics(t, func() {
				if result, err := b.try(s); err == nil {
					requireAddsUp(t, result)
					ended++
				}
				b.run(snippet{body: load})
			}, "%s seed %d:\n%s", name, seed, s.body)
		}
	}
	assert.Positive(t, ended)
}

func TestDamagedCodeObjectsEndInAResultOrAnError(t *testing.T) {
	d := tiny(t, gfx942)
	s := snippet{body: mixed, groups: 3, threads: 128, lds: 1024, scratch: 4}
	whole, ended := s.assemble(t, d.Arch), 0
	kernel := whole.Kernels[0]
	code, descriptor := bytes.Index(whole.ELF, kernel.Code), int(kernel.DescriptorAddress)
	for seed := range seeds(450) {
		r, data := rand.New(rand.NewPCG(seed, 0)), bytes.Clone(whole.ELF)
		part := [][]byte{data, data[code:][:len(kernel.Code)], data[descriptor:][:64]}[seed%3]
		for range 1 + r.IntN(3) {
			part[r.IntN(len(part))] ^= 1 << r.IntN(8)
		}
		object, err := hsaco.Parse(data)
		if err != nil || len(object.Kernels) == 0 {
			continue
		}
		require.NotPanics(t, func() {
			if result, err := newBench(t, d, gpu.Options{Values: seed%2 == 0, MaxCycles: 30_000}).dispatch(t.Context(), object, s); err == nil {
				requireAddsUp(t, result)
				ended++
			}
		}, "seed %d", seed)
	}
	assert.Greater(t, ended, 100)
}

func runOnExtreme(t *testing.T, d *device.Device, what string) {
	t.Helper()
	g, err := gpu.New(d, gpu.Options{Exact: true})
	require.NoError(t, err, what)
	b := &bench{GPU: g, t: t, arch: d.Arch}
	if b.buffers[0], err = g.Alloc(2 << 20); err != nil {
		require.ErrorContains(t, err, "out of device memory", what)
		return
	}
	b.buffers[1] = b.buffers[0]
	result, err := b.try(snippet{body: mixed, groups: 12, threads: 128, lds: 1024, scratch: 4})
	if err != nil {
		require.ErrorContains(t, err, "not fit", what)
		return
	}
	requireAddsUp(t, result)
	require.EqualValues(t, 24, result.Waves, what)
	require.LessOrEqual(t, result.ClockMHz, d.BoostMHz, what)
}

func TestDevicesAtTheirLimitsRun(t *testing.T) {
	usual := tiny(t, gfx950)
	all := usual.Parameters()
	for _, p := range all {
		for _, value := range []float64{p.Min, p.Max} {
			if d, err := usual.With(p.Key, value, device.User, ""); err == nil {
				runOnExtreme(t, d, fmt.Sprint(p.Key, " at ", value))
			}
		}
	}
	for seed := range seeds(12) {
		r, d := rand.New(rand.NewPCG(seed, 0)), usual
		for _, i := range r.Perm(len(all)) {
			// Large memories only cost the test time, and small ones refuse the kernel.
			p := all[i]
			if changed, err := d.With(p.Key, []float64{p.Min, p.Max}[r.IntN(2)], device.User, ""); err == nil && p.Max < 1<<27 && p.Key != "cu.vector_registers" && p.Key != "lds.granule_bytes" {
				d = changed
			}
		}
		runOnExtreme(t, d, fmt.Sprint("seed ", seed))
	}
}

func TestScratchThatTheHostCannotHoldIsRefused(t *testing.T) {
	s := snippet{body: "scratch_store_dword off, v4, off", groups: 4000, scratch: 128_000}
	d := changed(t, gfx942, nil)
	newBench(t, d, gpu.Options{}).run(s)
	_, err := newBench(t, d, gpu.Options{Values: true}).try(s)
	assert.ErrorContains(t, err, "scratch")
}

func TestAHugeGridStopsAtTheCycleLimit(t *testing.T) {
	b := newBench(t, tiny(t, gfx942), gpu.Options{MaxCycles: 100_000})
	object := snippet{}.assemble(t, b.arch)
	module, err := b.Load(object)
	require.NoError(t, err)
	_, err = b.Dispatch(t.Context(), module, object.Kernels[0], gpu.Dispatch{Grid: [3]int{1 << 15, 1 << 15, 1}, Block: [3]int{64, 1, 1}})
	assert.Equal(t, gpu.CycleLimit, faultOf(t, err).Kind)
}
