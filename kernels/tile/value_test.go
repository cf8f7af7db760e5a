package tile_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// expression is a Value beside the host arithmetic that it should equal.
type expression struct {
	value tile.Value
	host  func(lane, group, trip int) int
}

// randomExpression keeps every intermediate result within 32 bits.
func randomExpression(k *tile.Kernel, random *rand.Rand, trip tile.Value, depth int) expression {
	n := 1 + random.IntN(1<<random.IntN(9))
	if depth == 0 {
		return []expression{
			{k.Lane(), func(l, _, _ int) int { return l }},
			{k.Workgroup(), func(_, g, _ int) int { return g }},
			{trip, func(_, _, i int) int { return i }},
			{k.Int(n), func(_, _, _ int) int { return n }},
		}[random.IntN(4)]
	}
	a, b := randomExpression(k, random, trip, depth-1), randomExpression(k, random, trip, random.IntN(depth))
	with := func(v tile.Value, f func(x, y int) int) expression {
		return expression{v, func(l, g, i int) int { return f(a.host(l, g, i), b.host(l, g, i)) }}
	}
	x, y := a.value, b.value
	choose := func(c bool, x, y int) int { return map[bool]int{true: x, false: y}[c] }
	return []expression{
		with(x.Add(y), func(x, y int) int { return x + y }),
		with(x.Sub(y).Max(0), func(x, y int) int { return max(x-y, 0) }),
		with(x.Mod(1<<16).Mul(n), func(x, _ int) int { return x % (1 << 16) * n }),
		with(x.Mod(1000).Mul(y.And(1023)), func(x, y int) int { return x % 1000 * (y & 1023) }),
		with(x.Div(n), func(x, _ int) int { return x / n }),
		with(x.Mod(n), func(x, _ int) int { return x % n }),
		with(x.Xor(y), func(x, y int) int { return x ^ y }),
		with(x.Min(y), func(x, y int) int { return min(x, y) }),
		with(k.Select(x.Less(y), 1000+n, 2000), func(x, y int) int { return choose(x < y, 1000+n, 2000) }),
		with(k.Select(x.Equal(y).Not(), x, n), func(x, y int) int { return choose(x != y, x, n) }),
	}[random.IntN(10)]
}

func TestValuesAgreeWithHostArithmetic(t *testing.T) {
	const groups, trips, count = 5, 3, 12
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var expressions []expression
		out := buffersAfter(t, bothGPUs[seed%2], groups, 1, func(k *tile.Kernel) {
			out := k.Output("out", tile.I32, groups*trips*count, 64)
			k.Loop(trips, func(trip tile.Value) {
				for i := range count {
					expressions = append(expressions, randomExpression(k, random, trip, 4))
					storeLanes(k, out.At(k.Workgroup().Mul(trips).Add(trip).Mul(count).Add(i), 0), expressions[i].value)
				}
			})
		})[0]
		for at := range len(out) / 4 {
			lane, i, trip, group := at%64, at/64%count, at/64/count%trips, at/64/count/trips
			require.Equal(t, expressions[i].host(lane, group, trip), int32At(out, at), "seed %d, expression %d", seed, i)
		}
	}
}

func TestConditionsLoopsAndVariables(t *testing.T) {
	out := buffersAfter(t, "mi300x", 4, 1, func(k *tile.Kernel) {
		out, total, calls := k.Output("out", tile.I32, 4, 64), k.Var(k.Lane()), k.Var(0)
		k.Loop(k.Workgroup(), func(i tile.Value) {
			k.IfElse(k.Lane().Less(10),
				func() { total.Set(total.Get().Add(k.Lane().Mul(3))) },
				func() { total.Set(total.Get().Sub(k.Lane().Mul(3)).Add(i)) })
			k.IfElse(i.Equal(1), func() { calls.Set(calls.Get().Add(1000)) }, func() { calls.Set(calls.Get().Add(5000)) })
		})
		storeLanes(k, out.At(k.Workgroup(), 0), total.Get().Add(calls.Get()))
	})[0]
	for group := range 4 {
		for lane := range 64 {
			want := lane + []int{0, 5000, 6000, 11000}[group] + 3*lane*group
			if lane >= 10 {
				want += group*(group-1)/2 - 6*lane*group
			}
			require.Equal(t, want, int32At(out, 64*group+lane), "group %d, lane %d", group, lane)
		}
	}
}

func TestPlaceFollowsTheOrder(t *testing.T) {
	for _, size := range [][2]int{{11, 7}, {1, 19}, {16, 3}} {
		testPlace(t, size[0], size[1])
	}
}

func testPlace(t *testing.T, rows, cols int) {
	const xcds = 8
	backwards := grid.Func("backwards", func(i, rows, cols, _ int) (int, int) { return rows - 1 - i/cols, cols - 1 - i%cols })
	for _, order := range []grid.Order{
		grid.Row(), grid.Col(), grid.Window(4), grid.Chiplet(3, 4), grid.Chiplet(5, 100), grid.Contiguous(4),
		grid.HeadFirst(1), grid.HeadFirst(2), grid.Morton(), grid.Hilbert(), backwards,
	} {
		out := buffersAfter(t, "mi300x", rows*cols, 1, func(k *tile.Kernel) {
			out := k.Output("out", tile.I32, rows*cols, 64)
			row, col := k.Place(order, rows, cols)
			storeLanes(k, out.At(k.Workgroup(), 0), row.Mul(100).Add(col))
		})[0]
		for i := range rows * cols {
			row, col := order.Tile(i, rows, cols, xcds)
			require.Equal(t, 100*row+col, int32At(out, 64*i), "%s, workgroup %d", order, i)
		}
	}
}

// A 20x24 corner of a matrix goes through the LDS and AGPRs into a matrix of 30x28.
func TestEdgesReadZerosAndDropStores(t *testing.T) {
	for _, gpuName := range bothGPUs {
		for _, layout := range []tile.Layout{tile.Accumulator(32), tile.Accumulator(16).T()} {
			buffers := buffersAfter(t, gpuName, 1, 1, func(k *tile.Kernel) {
				in, out := k.Input("in", tile.I32, 50, 40), k.Input("out", tile.I32, 32, 32)
				staged, turned := k.Shared("staged", tile.I32, 32, 32, tile.Operands(tile.I32, 16)), k.Shared("turned", tile.I32, 32, 32)
				rows, r := k.Reg("rows", tile.I32, 32, 32, tile.Operands(tile.I32, 16)), k.Reg("r", tile.I32, 32, 32, layout).In(isa.AGPR)
				k.Load(staged, in.Window(30, 4, 32, 24))
				k.Load(rows, staged)
				k.Store(turned, rows)
				k.Load(r, turned)
				k.Store(out.Window(0, 0, 30, 28), r)
			})
			for i := range 32 * 32 {
				row, col, got := i/32, i%32, int32At(buffers[1], i)
				switch {
				case row < 20 && col < 24:
					require.Equal(t, int32At(buffers[0], (30+row)*40+4+col), got)
				case row < 30 && col < 28:
					require.Zero(t, got)
				default:
					assert.NotZero(t, got)
				}
			}
		}
	}
}
