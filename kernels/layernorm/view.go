package layernorm

import "github.com/cdnasim/cdnasim/kernels/tile"

// view moves sections of rows between memory and registers. A strided one sees a row in memory
// as a matrix with a line for each lane. Its registers hold the row in another order, the same for every tensor.
type view struct {
	k *tile.Kernel
	// A row is so many lines of so many columns.
	lines, cols int
}

var laneLayout = tile.Layout{Lanes: 64, Run: run}

func (c Config) view(k *tile.Kernel) view {
	if c.Strided {
		return view{k, c.Hidden / perLane, perLane}
	}
	return view{k, 1, c.Hidden}
}

// row declares a tensor of some rows, and returns one of them.
func (v view) row(declare func(string, tile.Type, int, int) tile.Global, name string, row tile.Value, rows int) tile.Global {
	return declare(name, tile.BF16, rows*v.lines, v.cols).Window(row.Mul(v.lines), 0, v.lines, v.cols)
}

func (v view) load(name string, from tile.Global, col, width int) tile.Reg {
	if v.lines == 1 {
		r := v.k.Reg(name, tile.BF16, 1, width, rowLayout)
		v.k.Load(r, from.At(0, col))
		return r
	}
	r := v.k.Reg(name, tile.BF16, 64, perLane, laneLayout)
	v.k.Load(r, from.At(col/perLane, 0))
	return r.Flat(run)
}

func (v view) store(to tile.Global, col int, values tile.Reg) {
	if v.lines == 1 {
		v.k.Store(to.At(0, col), values)
		return
	}
	r := v.k.Reg("result", tile.BF16, 64, perLane, laneLayout)
	v.k.Convert(r.Flat(run), values)
	v.k.Store(to.At(col/perLane, 0), r)
}
