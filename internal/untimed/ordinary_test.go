package untimed_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/dev/testkernel"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/untimed/values"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// A workload is a launch, with the device that it is for.
type workload struct {
	name string
	*launch.Launch
	device *device.Device
}

// ordinaryWorkloads compiles ordinary.hip. The shortest kernels get some workgroups, and the longer ones fewer, but at least 512.
func ordinaryWorkloads(t testing.TB, d *device.Device, mostGroups int) (all []workload) {
	source, err := os.ReadFile("testdata/ordinary.hip")
	require.NoError(t, err)
	object, err := hsaco.Parse(testtool.CompileHIP(t, d.Arch, string(source)))
	require.NoError(t, err)
	for _, c := range []struct {
		name   string
		length int
	}{{"copy", 1}, {"stencil", 1}, {"mandelbrot", 16}, {"lookup", 8}, {"forces", 16}, {"reduction", 2}, {"tiled", 16}} {
		k, err := object.Kernel(c.name)
		require.NoError(t, err)
		groups := max(mostGroups/c.length, 512)
		threads := int64(256 * groups)
		all = append(all, workload{c.name, &launch.Launch{Code: object, Kernel: k, Grid: [3]int{groups, 1, 1}, Block: [3]int{256, 1, 1}, Args: []launch.Arg{
			{Buffer: &launch.Buffer{Type: launch.F32, Count: threads, Fill: launch.Random}},
			{Buffer: &launch.Buffer{Type: launch.F32, Count: threads}},
			launch.Int("n", launch.I32, threads),
		}}, d})
	}
	return all
}

// load puts the workload in a memory of its own. Every page is written, as it is when a program uploads its input.
func (w workload) load(t testing.TB) (k *kernel.Kernel, memory *hbm.Memory, buffers []uint64) {
	memory = hbm.NewMemory(w.device.HBM.Bytes)
	module, err := abi.LoadModule(memory, w.Code)
	require.NoError(t, err)
	args, buffers, err := abi.Bind(memory, w.Launch)
	require.NoError(t, err)
	for _, addr := range buffers {
		for r, _ := memory.Find(addr); addr < r.Mapped; addr += hbm.PageBytes {
			memory.Page(addr)
		}
	}
	dispatch, err := abi.NewDispatch(memory, module, w.Kernel, abi.Config{Grid: w.Grid, Block: w.Block, LDS: w.LDS, Args: args})
	require.NoError(t, err)
	occupancy, err := w.device.Occupancy(device.ResourcesOf(w.Kernel, w.Block[0]*w.Block[1]*w.Block[2], w.LDS))
	require.NoError(t, err)
	k, err = dispatch.TimingKernel(module, w.device, occupancy)
	require.NoError(t, err)
	return k, memory, buffers
}

func withAllValues(k *kernel.Kernel) values.Launch {
	return values.Launch{Kernel: kernel.New(k.Device, k.Program, k.Program.Everything(), k.Occupancy, k.Shape), Release: func() {}}
}

// These launches are long enough for their blocks to be joined. Their accesses have second forms only with AVX-512.
func TestQuickFormsChangeNeitherValuesNorWork(t *testing.T) {
	for _, w := range ordinaryWorkloads(t, testkernel.Device(t, 1, 2), 512) {
		g, err := gpu.New(w.device, gpu.Options{Values: true, Threads: 1})
		require.NoError(t, err)
		bound, err := g.Bind(w.Launch)
		require.NoError(t, err)
		_, err = bound.Run(t.Context())
		require.NoError(t, err)
		want, err := bound.Read(1)
		require.NoError(t, err)

		compute := func(avx512 bool) *values.Outcome {
			defer func(had bool) { hostcpu.AVX512 = had }(hostcpu.AVX512)
			hostcpu.AVX512 = avx512
			k, memory, buffers := w.load(t)
			computer, got := values.New(memory), make([]byte, len(want))
			computer.Threads = 1
			out, err := computer.Run(t.Context(), values.Key{}, func() (values.Launch, error) { return withAllValues(k), nil })
			require.NoError(t, err)
			require.NoError(t, memory.Read(buffers[1], got))
			assert.True(t, slices.Equal(want, got), w.name)
			return out
		}
		assert.Equal(t, compute(false), compute(hostcpu.AVX512), w.name)
	}
}
