package tile

import (
	"encoding/binary"

	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
)

// Place returns the workgroup's tile in a grid of rows by cols tiles that is walked in an order.
// An order with no closed form adds a table as the kernel's next argument.
func (k *Kernel) Place(order grid.Order, rows, cols int) (row, col Value) {
	require(rows >= 1 && cols >= 1 && rows*cols == k.spec.Grid, "%dx%d tiles need as many workgroups, and the grid has %d", rows, cols, k.spec.Grid)
	err := order.Check(rows, cols, k.dev.XCDs)
	require(err == nil, "%v", err)
	if warning := order.Warning(rows, cols, k.dev.XCDs); warning != "" {
		k.warnings = append(k.warnings, warning)
	}
	k.tiles = [2]int{rows, cols}
	if f, ok := order.Formula(rows, cols); ok {
		row, col = k.walkWindows(k.position(f, rows*cols), f.Window, rows, cols)
	} else {
		row, col = k.lookUp(order, rows, cols)
	}
	return row.Within(0, rows-1), col.Within(0, cols-1)
}

// position is grid.Formula.Position for this workgroup.
func (k *Kernel) position(f grid.Formula, tiles int) Value {
	i, xcds := k.workgroup, k.dev.XCDs
	xcd, indexInXCD := i.Mod(xcds), i.Div(xcds)
	round := xcds * f.Chunk
	switch {
	case f.Contiguous:
		i = xcd.Mul(tiles / xcds).Add(xcd.Min(tiles % xcds)).Add(indexInXCD)
	case f.Chunk > 1 && round <= tiles:
		chunked := indexInXCD.Div(f.Chunk).Mul(round).Add(xcd.Mul(f.Chunk)).Add(indexInXCD.Mod(f.Chunk))
		i = k.Select(i.Less(tiles/round*round), chunked, i)
	}
	return i.Within(0, tiles-1)
}

// walkWindows goes down the columns of bands of rows. Only the last band can be lower than the window.
func (k *Kernel) walkWindows(position Value, window, rows, cols int) (row, col Value) {
	top, inBand := position.Div(window*cols).Mul(window), position.Mod(window*cols)
	row, col = inBand.Mod(window), inBand.Div(window)
	if last := rows % window; last != 0 {
		full := top.Less(rows - last)
		row, col = k.Select(full, row, inBand.Mod(last)), k.Select(full, col, inBand.Div(last))
	}
	return top.Add(row), col
}

func (k *Kernel) lookUp(order grid.Order, rows, cols int) (row, col Value) {
	places, err := order.Table(rows, cols, k.dev.XCDs)
	require(err == nil, "%v", err)
	var data []byte
	for _, place := range places {
		data = binary.LittleEndian.AppendUint32(data, place)
	}
	table := k.Input(k.spec.Name+"_order", I32, rows*cols, 2)
	k.args[len(k.args)-1].Buffer = launch.FromBytes(launch.I32, data)
	return k.LoadScalar(table.At(k.workgroup, 0)), k.LoadScalar(table.At(k.workgroup, 1))
}
