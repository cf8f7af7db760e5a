package main

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

// workgroup holds the parts of the matrices that eight waves need for 256x256 of C.
type workgroup struct {
	a, b, c tile.Global
	// row and col are where this wave's 128x64 starts.
	row, col  tile.Value
	x, y, sum tile.Reg
}

func newWorkgroup(k *tile.Kernel, size int) workgroup {
	a := k.Input("a", tile.BF16, size, size)
	b := k.Input("b", tile.BF16, size, size)
	c := k.Output("c", tile.BF16, size, size)
	row, col := k.Place(grid.Contiguous(4), size/256, size/256)
	operands := tile.Operands(tile.BF16, 16)
	return workgroup{
		a:   a.Window(row.Mul(256), 0, 256, size),
		b:   b.Window(col.Mul(256), 0, 256, size),
		c:   c.Window(row.Mul(256), col.Mul(256), 256, 256),
		row: k.Wave().Div(4).Mul(128),
		col: k.Wave().Mod(4).Mul(64),
		x:   k.Reg("x", tile.BF16, 128, 32, operands),
		y:   k.Reg("y", tile.BF16, 64, 32, operands),
		sum: k.Reg("sum", tile.F32, 128, 64, tile.Accumulator(16).T()),
	}
}

func shared(dev *device.Device, size int) (*launch.Launch, error) {
	tiles := size / 256
	return tile.Build(dev, tile.Spec{Name: "shared", Grid: tiles * tiles, Waves: 8}, func(k *tile.Kernel) {
		w := newWorkgroup(k, size)
		a := k.Shared("a", tile.BF16, 256, 32, w.x.Layout())
		b := k.Shared("b", tile.BF16, 256, 32, w.y.Layout())
		k.Zero(w.sum)
		k.Loop(size/32, func(i tile.Value) {
			k.Load(a, w.a.At(0, i.Mul(32)))
			k.Load(b, w.b.At(0, i.Mul(32)))
			k.Barrier()
			k.Load(w.x, a.At(w.row, 0))
			k.Load(w.y, b.At(w.col, 0))
			k.MMA(w.sum, w.x, w.y.T())
			k.Barrier()
		})
		k.Store(w.c.At(w.row, w.col), w.sum)
	})
}
