package grid

// Formula is the closed form that the row, col, window, chiplet, contiguous and head-first orders share.
// A kernel computes it in two steps: Position, then the walk through windows.
type Formula struct {
	// Window is the height of a band, from 1 to the number of rows.
	Window int
	// Chunk is how many consecutive positions go to one XCD. With 1, position and launch index are equal.
	Chunk int
	// Contiguous gives each XCD a single run instead of chunks.
	Contiguous bool
}

// Formula returns the order's closed form on a grid. Orders without one are loaded from a Table.
func (o Order) Formula(rows, cols int) (Formula, bool) {
	f := Formula{Window: max(min(o.window, rows), 1), Chunk: max(o.chunk, 1), Contiguous: o.kind == contiguous}
	switch o.kind {
	case col:
		f.Window = rows
	case headFirst:
		f.Chunk = f.Window * cols
	case morton, hilbert, user:
		return Formula{}, false
	default:
	}
	return f, true
}

// Position returns how far along the walk launch index i lies.
func (f Formula) Position(i, tiles, xcds int) int {
	xcd, indexInXCD := i%xcds, i/xcds
	if f.Contiguous {
		return xcd*(tiles/xcds) + min(xcd, tiles%xcds) + indexInXCD
	}
	round := xcds * f.Chunk
	if i >= tiles/round*round {
		return i
	}
	return indexInXCD/f.Chunk*round + xcd*f.Chunk + indexInXCD%f.Chunk
}

// Tile returns the tile of launch index i.
func (f Formula) Tile(i, rows, cols, xcds int) (row, col int) {
	position, band := f.Position(i, rows*cols, xcds), f.Window*cols
	top := position / band * f.Window
	height := min(f.Window, rows-top)
	return top + position%band%height, position % band / height
}
