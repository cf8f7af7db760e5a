package tile_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/kernels/internal/reference"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// oneWave runs a kernel whose first argument is its input on both architectures, and hands over that input and the named outputs.
func oneWave(t *testing.T, body func(k *tile.Kernel), inspect func(in []float64, out []reference.Output, r *gpu.Result), outputs ...string) {
	t.Helper()
	for _, name := range []string{"mi300x", "mi355x"} {
		dev, err := device.Load(name)
		require.NoError(t, err)
		l, err := tile.Build(dev, tile.Spec{Name: "test", Grid: 1, Waves: 1}, body)
		require.NoError(t, err, name)
		g, err := gpu.New(dev, gpu.Options{Values: true, Threads: 1})
		require.NoError(t, err)
		bound, err := g.Bind(l)
		require.NoError(t, err)
		result, err := bound.Run(t.Context())
		require.NoError(t, err)
		out, err := reference.Outputs(l, bound.Read, outputs...)
		require.NoError(t, err)
		inspect(reference.Input(l.Args[0].Buffer, 0, int(l.Args[0].Buffer.Count)), out, result)
	}
}

func TestMaskedReductionsInEveryLayout(t *testing.T) {
	const n = 64
	for _, l := range []tile.Layout{
		{Lanes: 2, Run: 2}, {Lanes: 4, Run: 4}, {Lanes: 8, Run: 1}, {Lanes: 16, Run: 4}, {Lanes: 64, Run: 2}, tile.Accumulator(16), tile.Accumulator(32),
	} {
		oneWave(t, func(k *tile.Kernel) {
			x := k.Reg("x", tile.F32, n, n, l)
			k.Load(x, k.Input("x", tile.F32, n, n))
			k.Mask(x, -2, func(row, col tile.Value) tile.Cond { return col.Less(row.Add(5)) })
			sums, maxima := k.RowVec("sums", tile.F32, x), k.ColVec("maxima", tile.F32, x)
			k.Reduce(sums, tile.Sum, x)
			k.Reduce(maxima, tile.Maximum, x)
			k.StoreVec(k.Output("sums", tile.F32, 1, n), sums)
			k.StoreVec(k.Output("maxima", tile.F32, 1, n), maxima)
			k.FMS(x, x, sums, maxima)
			k.Store(k.Output("y", tile.F32, n, n), x)
		}, func(in []float64, out []reference.Output, _ *gpu.Result) {
			var sums, maxima [n]float64
			for i := range in {
				if i%n >= i/n+5 {
					in[i] = -2
				}
				sums[i/n] += in[i]
				if i < n || in[i] > maxima[i%n] {
					maxima[i%n] = in[i]
				}
			}
			for i, x := range in {
				require.NoError(t, out[0].Check(int64(i/n), sums[i/n], 1e-4), l)
				require.NoError(t, out[1].Check(int64(i%n), maxima[i%n], 0), l)
				require.NoError(t, out[2].Check(int64(i), x*sums[i/n]-maxima[i%n], 3e-4), l)
			}
		}, "sums", "maxima", "y")
	}
}

func TestMapsAgainstHostArithmetic(t *testing.T) {
	oneWave(t, func(k *tile.Kernel) {
		layout := tile.Layout{Lanes: 1, Run: 8}
		x, y := k.Reg("x", tile.BF16, 1, 512, layout), k.Reg("y", tile.F32, 1, 512, layout)
		k.Load(x, k.Input("x", tile.BF16, 1, 512))
		k.Subtract(y, x, -1.25)
		k.InverseRoot(y, y)
		k.Log2(y, y)
		k.Min(y, y, 0.3)
		k.Exp2(y, y)
		k.Reciprocal(y, y)
		k.Subtract(y, 7.0, y)
		k.Mul(x, y, x)
		k.Store(k.Output("y", tile.BF16, 1, 512), x)
	}, func(in []float64, out []reference.Output, _ *gpu.Result) {
		for i, x := range in {
			want := (7 - 1/min(1/math.Sqrt(x+1.25), math.Exp2(0.3))) * x
			require.NoError(t, out[0].Check(int64(i), want, reference.BF16Error*math.Abs(want)))
		}
	}, "y")
}

func TestColumnLoadsTransposeWithoutConflicts(t *testing.T) {
	const rows, cols = 32, 64
	for _, typ := range []tile.Type{tile.BF16, tile.F32} {
		for _, l := range []tile.Layout{tile.Accumulator(16), tile.Accumulator(32), tile.Operands(typ, 16).T(), {Major: tile.ColMajor, Lanes: 8, Run: 2}} {
			oneWave(t, func(k *tile.Kernel) {
				s, x := k.Shared("x", typ, rows, cols, l), k.Reg("x", typ, rows, cols, l)
				k.Load(s, k.Input("x", typ, rows, cols))
				k.Barrier()
				k.Load(x, s)
				k.Store(k.Output("y", typ, cols, rows), x.T())
			}, func(in []float64, out []reference.Output, r *gpu.Result) {
				for i, x := range in {
					require.NoError(t, out[0].Check(int64(i%cols*rows+i/cols), x, 0), "%s %s", typ, l)
				}
				assert.Zero(t, r.LDS.ConflictCycles, "%s %s %s", r.GPU, typ, l)
			}, "y")
		}
	}
}

func TestAtomicAddStaysInsideTheMatrix(t *testing.T) {
	const rows, cols = 10, 22
	for _, typ := range []tile.Type{tile.BF16, tile.F32} {
		oneWave(t, func(k *tile.Kernel) {
			x := k.Reg("x", typ, 16, 32, tile.Layout{Lanes: 16, Run: 4})
			k.Load(x, k.Input("x", typ, 16, 32))
			sum := k.Output("sum", typ, rows, cols)
			k.AtomicAdd(sum, x)
			k.AtomicAdd(sum, x)
		}, func(in []float64, out []reference.Output, _ *gpu.Result) {
			for i := range rows * cols {
				require.NoError(t, out[0].Check(int64(i), 2*in[i/cols*32+i%cols], 0), typ)
			}
		}, "sum")
	}
}

func TestMapsRefuseWhatDoesNotLineUp(t *testing.T) {
	for want, misuse := range map[string]func(k *tile.Kernel, x tile.Reg){
		"does not line up":  func(k *tile.Kernel, x tile.Reg) { k.Add(x, x, x.T()) },
		"a float such as":   func(k *tile.Kernel, x tile.Reg) { k.Add(x, x, 1) },
		"before it is made": func(k *tile.Kernel, x tile.Reg) { k.Add(x, x, tile.Vec{}) },
		"cannot reduce":     func(k *tile.Kernel, x tile.Reg) { k.Reduce(k.RowVec("v", tile.F32, x), tile.Sum, x.T()) },
		"is filled by Store": func(k *tile.Kernel, x tile.Reg) {
			k.Load(k.Exchange("s", tile.F32, 16, 16, x.Layout().T()), k.Input("g", tile.F32, 16, 16))
		},
	} {
		_, err := tile.Build(device.Builtin()[0], tile.Spec{Name: "test", Grid: 1, Waves: 1}, func(k *tile.Kernel) {
			misuse(k, k.Reg("x", tile.F32, 16, 16, tile.Accumulator(16)))
		})
		assert.ErrorContains(t, err, want)
	}
}
