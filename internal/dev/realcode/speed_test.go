package realcode

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/kernels"
)

// BenchmarkGEMMValues simulates a whole BF16 GEMM on one thread, computing every value.
func BenchmarkGEMMValues(b *testing.B) {
	for _, name := range []string{"mi300x", "mi355x"} {
		b.Run(name, func(b *testing.B) {
			dev := loadDevice(b, name)
			l, err := kernels.Build("gemm", dev, map[string]string{"size": "2048", "tile": "256x256x64"})
			require.NoError(b, err)
			for b.Loop() {
				simulateWith(b, dev, l, gpu.Options{Values: true, Threads: 1})
			}
			b.ReportMetric(l.FLOPs*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
