// Mygemm is cdnasim with one more kernel, as the last step of docs/tutorial.md builds it.
package main

import (
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/cmd/cli"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

func main() {
	cli.Main(kernels.Kernel{
		Name:    "mygemm",
		Summary: "C = A times the transpose of B, through the LDS",
		Options: []kernels.Option{
			{Name: "size", Usage: "edge of the matrices: a multiple of 256", Default: "1024"},
			{Name: "edge", Usage: "edge of a workgroup's tile", Default: "128", Choices: []string{"64", "128", "256"}},
			{Name: "depth", Usage: "K of a step", Default: "32", Choices: []string{"32", "64", "128"}},
			{Name: "order", Usage: "order of the tiles", Default: "row", Choices: []string{"row", "contiguous:4"}},
		},
		Build: build,
	})
}

func build(dev *device.Device, v *kernels.Values) (*launch.Launch, error) {
	size, edge, depth, order := v.Number("size"), v.Number("edge"), v.Number("depth"), v.Order("order")
	if size%edge != 0 || size%depth != 0 {
		return nil, fmt.Errorf("--edge and --depth must divide the size of %d", size)
	}
	tiles, operands := size/edge, tile.Operands(tile.BF16, 16)
	l, err := tile.Build(dev, tile.Spec{Name: "mygemm", Grid: tiles * tiles, Waves: 8}, func(k *tile.Kernel) {
		a, b, c := k.Input("a", tile.BF16, size, size), k.Input("b", tile.BF16, size, size), k.Output("c", tile.BF16, size, size)
		row, col := k.Place(*order, tiles, tiles)
		top, left := k.Wave().Div(4).Mul(edge/2), k.Wave().Mod(4).Mul(edge/4)
		sharedA, sharedB := k.Shared("a", tile.BF16, edge, depth, operands), k.Shared("b", tile.BF16, edge, depth, operands)
		x, y := k.Reg("x", tile.BF16, edge/2, depth, operands), k.Reg("y", tile.BF16, edge/4, depth, operands)
		sum := k.Reg("sum", tile.F32, edge/2, edge/4, tile.Accumulator(16).T())
		k.Zero(sum)
		k.Loop(size/depth, func(i tile.Value) {
			k.Load(sharedA, a.At(row.Mul(edge), i.Mul(depth)))
			k.Load(sharedB, b.At(col.Mul(edge), i.Mul(depth)))
			k.Barrier()
			k.Load(x, sharedA.At(top, 0))
			k.Load(y, sharedB.At(left, 0))
			k.MMA(sum, x, y.T())
			k.Barrier()
		})
		k.Store(c.At(row.Mul(edge).Add(top), col.Mul(edge).Add(left)), sum)
	})
	if err != nil {
		return nil, err
	}
	l.FLOPs = 2 * math.Pow(float64(size), 3)
	l.Verify = func(read func(arg int) ([]byte, error)) error {
		data, err := read(l.ArgIndex("c"))
		if err != nil {
			return err
		}
		a, b := l.Args[0].Buffer.Values(0, size*size), l.Args[1].Buffer.Values(0, size*size)
		for i, got := range launch.BF16.Values(data) {
			want := 0.0
			for k, x := range a[i/size*size:][:size] {
				want += x * b[i%size*size+k]
			}
			if !(math.Abs(got-want) <= math.Abs(want)/256+0.001) {
				return fmt.Errorf("element C[%d][%d] is %g and should be %g", i/size, i%size, got, want)
			}
		}
		return nil
	}
	return l, nil
}
