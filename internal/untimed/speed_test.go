//go:build unix

package untimed_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/untimed"
	"github.com/cdnasim/cdnasim/internal/untimed/values"
	"github.com/cdnasim/cdnasim/kernels"
)

// forEachWorkload measures the kernels of ordinary.hip, and two of the library's that use MFMAs. prepare returns
// a function that runs the launch once, and says how many wave instructions that took.
func forEachWorkload(b *testing.B, prepare func(b *testing.B, w workload) func() int64) {
	d, err := device.Load("mi355x")
	require.NoError(b, err)
	gemm, err := kernels.Build("gemm", d, map[string]string{"size": "1024", "tile": "256x256x64"})
	require.NoError(b, err)
	attention, err := kernels.Build("attention", d, map[string]string{"batch": "1", "heads": "8", "seq": "1024"})
	require.NoError(b, err)
	for _, w := range append(ordinaryWorkloads(b, d, 16384), workload{"gemm", gemm, d}, workload{"attention", attention, d}) {
		b.Run(w.name, func(b *testing.B) {
			run := prepare(b, w)
			// The first run decodes blocks and gives buffers their pages.
			run()
			start, instructions := cpuSeconds(b), int64(0)
			for b.Loop() {
				instructions += run()
			}
			b.ReportMetric(float64(instructions)/1e6/(cpuSeconds(b)-start), "Minst/CPU-s")
		})
	}
}

func cpuSeconds(b *testing.B) float64 {
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return float64(used.Utime.Nano()+used.Stime.Nano()) / 1e9
}

// BenchmarkValues computes every value, as exec does before it times a launch.
func BenchmarkValues(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, w workload) func() int64 {
		k, memory, _ := w.load(b)
		l := withAllValues(k)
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
		k, memory, _ := w.load(b)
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
