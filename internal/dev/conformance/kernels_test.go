package conformance

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/launch"
)

var kernelChecks = map[string]func(*testing.T, module, *rand.Rand){
	"copy": checkCopy, "transpose": checkTranspose, "reduce": checkReduce, "histogram": checkHistogram,
	"fraction": checkFraction, "softmax": checkSoftmax, "mfma_f16": checkMFMA, "gather": checkGather,
}

func TestEverydayKernels(t *testing.T) {
	var source string
	for name := range kernelChecks {
		source += readSource(t, name+".hip")
	}
	forEachTarget(t, source, []string{"-Itestdata"}, func(t *testing.T, m module) {
		for name, check := range kernelChecks {
			t.Run(name, func(t *testing.T) { check(t, m, rand.New(rand.NewPCG(1, 1))) })
		}
	})
}

func generate[T any](n int, next func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = next()
	}
	return values
}

func zeros[T any](n int) launch.Arg { return buffer(make([]T, n)) }
func number(n int) launch.Arg       { return launch.Int("", launch.I32, int64(n)) }

func checkCopy(t *testing.T, m module, random *rand.Rand) {
	in := generate(1024, random.NormFloat64)
	got := m.run(t, "copy", along(4), along(256), 1, buffer(in), zeros[float64](1024), number(1000))
	clear(in[1000:])
	require.Equal(t, in, decode[float64](t, got))
}

func checkTranspose(t *testing.T, m module, random *rand.Rand) {
	const rows, cols = 70, 100
	in, want := generate(rows*cols, random.Float32), make([]float32, rows*cols)
	for i, x := range in {
		want[i%cols*rows+i/cols] = x
	}
	got := m.run(t, "transpose", [3]int{4, 3, 1}, [3]int{32, 8, 1}, 1, buffer(in), zeros[float32](len(in)), number(rows), number(cols))
	require.Equal(t, want, decode[float32](t, got))
}

func checkReduce(t *testing.T, m module, random *rand.Rand) {
	var sum int32
	in := generate(12*256, func() int32 { return random.Int32N(200_000) - 100_000 })
	for _, x := range in {
		sum += x
	}
	got := m.run(t, "reduce", along(12), along(256), 1, buffer(in), buffer([]int32{0, math.MinInt32}))
	require.Equal(t, []int32{sum, slices.Max(in)}, decode[int32](t, got))
}

func checkHistogram(t *testing.T, m module, random *rand.Rand) {
	in, want := generate(20_001, func() byte { return byte(256 * random.Float64() * random.Float64()) }), make([]uint32, 256)
	for _, b := range in {
		want[b]++
	}
	got := m.run(t, "histogram", along(10), along(256), 1, buffer(in), zeros[uint32](256), number(len(in)))
	require.Equal(t, want, decode[uint32](t, got))
}

func checkFraction(t *testing.T, m module, random *rand.Rand) {
	var tops, bottoms, want []int64
	for range 256 {
		factor := 1 + random.Int64N(1<<18)
		top, bottom := factor*(1+random.Int64N(1<<random.IntN(45))), factor*(1+random.Int64N(1<<random.IntN(45)))
		reduced := big.NewRat(top, bottom)
		tops, bottoms, want = append(tops, top), append(bottoms, bottom), append(want, reduced.Num().Int64(), reduced.Denom().Int64())
	}
	got := m.run(t, "fraction", along(2), along(128), 2, buffer(tops), buffer(bottoms), zeros[int64](512))
	require.Equal(t, want, decode[int64](t, got))
}

func checkSoftmax(t *testing.T, m module, random *rand.Rand) {
	const rows, cols = 12, 200
	in := generate(rows*cols, func() float32 { return 16*random.Float32() - 8 })
	var want []float32
	for row := range slices.Chunk(in, cols) {
		total := 0.0
		for _, x := range row {
			total += math.Exp(float64(x))
		}
		for _, x := range row {
			want = append(want, float32(math.Exp(float64(x))/total))
		}
	}
	got := m.run(t, "softmax", along(3), along(256), 1, buffer(in), zeros[float32](len(in)), number(cols))
	require.InEpsilonSlice(t, want, decode[float32](t, got), 1e-5)
}

func checkMFMA(t *testing.T, m module, random *rand.Rand) {
	const rows, cols, depth = 32, 48, 64
	half := func() uint16 { return minifloat.ToF16(2*random.Float32() - 1) }
	a, b, want := generate(rows*depth, half), generate(depth*cols, half), make([]float64, rows*cols)
	for i := range want {
		for k := range depth {
			want[i] += float64(minifloat.FromF16(a[i/cols*depth+k]) * minifloat.FromF16(b[k*cols+i%cols]))
		}
	}
	got := m.run(t, "mfma_f16", [3]int{3, 2, 1}, along(64), 2, buffer(a), buffer(b), zeros[float32](len(want)), number(cols), number(depth))
	require.InDeltaSlice(t, want, decode[float32](t, got), 1e-4)
}

func checkGather(t *testing.T, m module, random *rand.Rand) {
	table := generate(4*3000, random.Float32)
	slots := generate(5000, func() int32 { return random.Int32N(3500) - 500 })
	keys := generate(640, func() int32 { return random.Int32N(5000) })
	want := make([]float32, 4*len(keys))
	for i, key := range keys {
		if slot := slots[key]; slot >= 0 {
			copy(want[4*i:], table[4*slot:][:4])
		}
	}
	got := m.run(t, "gather", along(5), along(128), 3, buffer(keys), buffer(slots), buffer(table), zeros[float32](len(want)))
	require.Equal(t, want, decode[float32](t, got))
}
