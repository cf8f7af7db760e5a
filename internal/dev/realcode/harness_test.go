package realcode

import (
	"encoding/binary"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/launch"
)

// maxCycles turns a kernel that makes no progress into a failure.
const maxCycles = 20_000_000

// eachGPU runs a test on one GPU of each architecture.
func eachGPU(t *testing.T, test func(t *testing.T, dev *device.Device)) {
	for _, name := range []string{"mi300x", "mi355x"} {
		t.Run(name, func(t *testing.T) { test(t, loadDevice(t, name)) })
	}
}

func loadDevice(t testing.TB, name string) *device.Device {
	dev, err := device.Load(name)
	require.NoError(t, err)
	return dev
}

func needEnv(t testing.TB, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Skip(name + " is not set")
	}
	return value
}

func simulateWith(t testing.TB, dev *device.Device, l *launch.Launch, options gpu.Options) (*gpu.Bound, *gpu.Result) {
	t.Helper()
	options.MaxCycles = maxCycles
	g, err := gpu.New(dev, options)
	require.NoError(t, err)
	bound, err := g.Bind(l)
	require.NoError(t, err, l.Name)
	result, err := bound.Run(t.Context())
	require.NoError(t, err, l.Name)
	return bound, result
}

// simulate computes every value. It also checks that computing only what timing needs gives the same result.
func simulate(t *testing.T, dev *device.Device, l *launch.Launch) *gpu.Bound {
	t.Helper()
	bound, whole := simulateWith(t, dev, l, gpu.Options{Values: true, Threads: 2})
	_, timing := simulateWith(t, dev, l, gpu.Options{Exact: true, Threads: 1})
	require.Equal(t, whole, timing, l.Name)
	return bound
}

func decode[T any](t *testing.T, data []byte) []T {
	values := make([]T, len(data)/binary.Size(*new(T)))
	_, err := binary.Decode(data, binary.LittleEndian, values)
	require.NoError(t, err)
	return values
}

// read returns a buffer after the launch.
func read[T any](t *testing.T, bound *gpu.Bound, arg int) []T {
	data, err := bound.Read(arg)
	require.NoError(t, err)
	return decode[T](t, data)
}

func convert[T, U any](values []T, f func(T) U) []U {
	converted := make([]U, len(values))
	for i, value := range values {
		converted[i] = f(value)
	}
	return converted
}

// numbers returns a buffer of floats after the launch.
func numbers(t *testing.T, bound *gpu.Bound, l *launch.Launch, arg int) []float64 {
	format := map[launch.Type]*minifloat.Format{launch.F16: minifloat.F16, launch.BF16: minifloat.BF16}[l.Args[arg].Buffer.Type]
	if format == nil {
		return convert(read[float32](t, bound, arg), func(x float32) float64 { return float64(x) })
	}
	return convert(read[uint16](t, bound, arg), func(x uint16) float64 { return float64(format.Decode(uint32(x))) })
}

// product multiplies row-major matrices whose shared dimension is k.
func product(a, b []float64, k int) []float64 {
	m, n := len(a)/k, len(b)/k
	c := make([]float64, m*n)
	for i, x := range a {
		for j, y := range b[i%k*n:][:n] {
			c[i/k*n+j] += x * y
		}
	}
	return c
}

func requireClose(t *testing.T, want, got []float64, relative, absolute float64, name string) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		if math.IsNaN(got[i]) || math.Abs(got[i]-want[i]) > relative*math.Abs(want[i])+absolute {
			t.Fatalf("%s: element %d is %g, want %g", name, i, got[i], want[i])
		}
	}
}
