package main

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

func direct(dev *device.Device, size int) (*launch.Launch, error) {
	tiles := size / 64
	return tile.Build(dev, tile.Spec{Name: "direct", Grid: tiles * tiles, Waves: 1}, func(k *tile.Kernel) {
		a := k.Input("a", tile.BF16, size, size)
		b := k.Input("b", tile.BF16, size, size)
		c := k.Output("c", tile.BF16, size, size)
		row, col := k.Place(grid.Row(), tiles, tiles)

		operands := tile.Operands(tile.BF16, 16)
		x := k.Reg("x", tile.BF16, 64, 32, operands)
		y := k.Reg("y", tile.BF16, 64, 32, operands)
		sum := k.Reg("sum", tile.F32, 64, 64, tile.Accumulator(16))
		k.Zero(sum)
		k.Loop(size/32, func(i tile.Value) {
			k.Load(x, a.At(row.Mul(64), i.Mul(32)))
			k.Load(y, b.At(col.Mul(64), i.Mul(32)))
			k.MMA(sum, x, y.T())
		})
		k.Store(c.At(row.Mul(64), col.Mul(64)), sum)
	})
}
