//go:build unix

package untimed_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/untimed"
	"github.com/cdnasim/cdnasim/internal/untimed/values"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// A workload is a launch, with the device that it is for.
type workload struct {
	*launch.Launch
	device *device.Device
}

// forEachWorkload measures the kernels of ordinary.hip, and two of the library's that use MFMAs. prepare returns
// a function that runs the launch once, and says how many wave instructions that took.
func forEachWorkload(b *testing.B, prepare func(b *testing.B, w workload) func() int64) {
	d, err := device.Load("mi355x")
	require.NoError(b, err)
	source, err := os.ReadFile("testdata/ordinary.hip")
	require.NoError(b, err)
	object, err := hsaco.Parse(testtool.CompileHIP(b, d.Arch, string(source)))
	require.NoError(b, err)
	measure := func(name string, l *launch.Launch, err error) {
		require.NoError(b, err)
		b.Run(name, func(b *testing.B) {
			run := prepare(b, workload{l, d})
			// The first run decodes blocks and gives buffers their pages.
			run()
			start, instructions := cpuSeconds(b), int64(0)
			for b.Loop() {
				instructions += run()
			}
			b.ReportMetric(float64(instructions)/1e6/(cpuSeconds(b)-start), "Minst/CPU-s")
		})
	}
	for _, c := range []struct {
		name   string
		groups int
	}{{"copy", 16384}, {"stencil", 16384}, {"mandelbrot", 1024}, {"lookup", 2048}, {"forces", 1024}, {"reduction", 8192}, {"tiled", 1024}} {
		k, err := object.Kernel(c.name)
		threads := int64(256 * c.groups)
		measure(c.name, &launch.Launch{Code: object, Kernel: k, Grid: [3]int{c.groups, 1, 1}, Block: [3]int{256, 1, 1}, Args: []launch.Arg{
			{Buffer: &launch.Buffer{Type: launch.F32, Count: threads, Fill: launch.Random}},
			{Buffer: &launch.Buffer{Type: launch.F32, Count: threads}},
			launch.Int("n", launch.I32, threads),
		}}, err)
	}
	l, err := kernels.Build("gemm", d, map[string]string{"size": "1024", "tile": "256x256x64"})
	measure("gemm", l, err)
	l, err = kernels.Build("attention", d, map[string]string{"batch": "1", "heads": "8", "seq": "1024"})
	measure("attention", l, err)
}

func cpuSeconds(b *testing.B) float64 {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return float64(used.Utime.Nano()+used.Stime.Nano()) / 1e9
}

// load puts the workload in a memory of its own. Every page is written, as it is when a program uploads its input.
func (w workload) load(b *testing.B) (*kernel.Kernel, *hbm.Memory) {
	memory := hbm.NewMemory(w.device.HBM.Bytes)
	module, err := abi.LoadModule(memory, w.Code)
	require.NoError(b, err)
	args, buffers, err := abi.Bind(memory, w.Launch)
	require.NoError(b, err)
	for _, addr := range buffers {
		for r, _ := memory.Find(addr); addr < r.Mapped; addr += hbm.PageBytes {
			memory.Page(addr)
		}
	}
	dispatch, err := abi.NewDispatch(memory, module, w.Kernel, abi.Config{Grid: w.Grid, Block: w.Block, LDS: w.LDS, Args: args})
	require.NoError(b, err)
	occupancy, err := w.device.Occupancy(device.ResourcesOf(w.Kernel, w.Block[0]*w.Block[1]*w.Block[2], w.LDS))
	require.NoError(b, err)
	k, err := dispatch.TimingKernel(module, w.device, occupancy)
	require.NoError(b, err)
	return k, memory
}

// BenchmarkValues computes every value, as exec does before it times a launch.
func BenchmarkValues(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, w workload) func() int64 {
		k, memory := w.load(b)
		l := values.Launch{Kernel: kernel.New(k.Device, k.Program, k.Program.Everything(), k.Occupancy, k.Shape), Release: func() {}}
		computer, runs := values.New(memory), 0
		computer.Threads = 1
		return func() int64 {
			// With a new key and its output undone, the launch has all its work to do again.
			runs++
			out, err := computer.Run(b.Context(), values.Key{Shape: runs}, func() (values.Launch, error) { return l, nil })
			require.NoError(b, err)
			computer.Undo()
			return int64(out.Work[untimed.Instructions])
		}
	})
}

// BenchmarkAddresses follows every wave and prices its accesses, as extrapolation, locality and the first pass of check do.
func BenchmarkAddresses(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, w workload) func() int64 {
		k, memory := w.load(b)
		e := untimed.NewExecutor(k, 0, memory)
		return func() int64 {
			for id := range k.Workgroups {
				e.Run(id, untimed.Addresses)
			}
			require.Nil(b, e.Fault)
			work, _ := e.TakeWork(nil)
			return int64(work[untimed.Instructions])
		}
	})
}

// BenchmarkCheck applies all of check's rules to a 16th of the grid.
func BenchmarkCheck(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, w workload) func() int64 {
		return func() int64 {
			report, err := check.Run(b.Context(), w.device, w.Launch, check.Options{Workgroups: int64(w.Grid[0]*w.Grid[1]*w.Grid[2]+15) / 16})
			require.NoError(b, err)
			require.Empty(b, report.Findings)
			return report.Instructions
		}
	})
}

// BenchmarkTimedValues computes every value while it simulates the launch, as --verify does.
func BenchmarkTimedValues(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, w workload) func() int64 {
		return func() int64 {
			result, err := gpu.Run(b.Context(), w.device, w.Launch, gpu.Options{Values: true, Threads: 1})
			require.NoError(b, err)
			return result.Instructions.Total
		}
	})
}
