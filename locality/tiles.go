package locality

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/kernels/grid"
)

// tiling says which workgroup computes each tile.
type tiling struct {
	rows, cols int
	// ids holds the workgroups of the tiles in row-major order.
	ids []int32
	// buffer is the one whose addresses have shown this.
	buffer int
}

// findTiles works out the tiles from where the workgroups write. rows and cols are what the user gave, or 0.
// It tries the buffers that take most bytes first, and its error says what is wrong with the first.
func (r *recording) findTiles(launchGrid [3]int, rows, cols int) (*tiling, error) {
	written, candidates := make([]uint64, len(r.buffers)), []int{}
	for buffer := range r.buffers {
		for _, t := range r.touched {
			written[buffer] += t.written[buffer].bytes
		}
		if written[buffer] > 0 {
			candidates = append(candidates, buffer)
		}
	}
	if len(candidates) == 0 {
		return nil, errors.New("the kernel writes none of its buffers")
	}
	slices.SortStableFunc(candidates, func(a, b int) int { return cmp.Compare(written[b], written[a]) })
	var first error
	for _, buffer := range candidates {
		t, err := r.tilesOf(buffer)
		if err == nil {
			err = t.reshape(launchGrid, rows, cols)
		}
		if err == nil {
			return t, nil
		}
		first = cmp.Or(first, fmt.Errorf("in %s, %w", r.buffers[buffer].name, err))
	}
	return nil, first
}

// tilesOf sorts the workgroups by the first address that they write in a buffer. If the pieces that they write follow each
// other, the result has one column. Otherwise they must be the rectangles of a matrix, whose shape then shows.
func (r *recording) tilesOf(buffer int) (*tiling, error) {
	at := func(id int32) extent { return r.touched[id].written[buffer] }
	sorted := make([]int32, len(r.touched))
	for id := range sorted {
		if sorted[id] = int32(id); at(sorted[id]).bytes == 0 {
			return nil, fmt.Errorf("workgroup %d writes nothing", id)
		}
	}
	// Workgroups that add to the same tile, as those of a split K do, are told apart by what they read.
	slices.SortStableFunc(sorted, func(a, b int32) int {
		return cmp.Or(cmp.Compare(at(a).start, at(b).start), cmp.Compare(r.touched[a].reads, r.touched[b].reads))
	})
	var tiles []extent
	for _, id := range sorted {
		if len(tiles) == 0 || tiles[len(tiles)-1].start != at(id).start {
			tiles = append(tiles, at(id))
		}
	}
	parts := len(sorted) / len(tiles)
	t := &tiling{cols: columnsOf(tiles), ids: make([]int32, len(sorted)), buffer: buffer}
	for i, id := range sorted {
		if i/parts >= len(tiles) || tiles[i/parts].start != at(id).start || len(tiles) == 1 && parts > 1 {
			return nil, errors.New("several workgroups write the same place")
		}
		t.ids[i%parts*len(tiles)+i/parts] = id
	}
	if t.cols == 0 {
		return nil, errors.New("what the workgroups write does not form a grid with one tile for each")
	}
	t.rows = len(sorted) / t.cols
	return t, nil
}

// columnsOf returns how many of some tiles, which are sorted by their start, lie side by side in each band of a matrix.
// It returns 0 if they form no grid, as when a workgroup computes several tiles.
func columnsOf(tiles []extent) int {
	cols := 1
	for cols < len(tiles) && tiles[cols].start < tiles[0].end {
		cols++
	}
	if len(tiles)%cols != 0 {
		return 0
	}
	for i, tile := range tiles {
		band, below := i/cols*cols, (i/cols+1)*cols
		if tile.start-tiles[band].start != tiles[i%cols].start-tiles[0].start || below < len(tiles) && tile.end > tiles[below].start {
			return 0
		}
		if col := i % cols; col > 1 && tile.start-tiles[i-1].start != tiles[1].start-tiles[0].start {
			return 0
		}
	}
	return cols
}

// reshape gives the tiling the shape that the user asked for or, where the addresses show none, that of the launch's grid.
func (t *tiling) reshape(launchGrid [3]int, rows, cols int) error {
	switch {
	case rows == 0 && t.cols == 1 && len(t.ids) > max(launchGrid[0], launchGrid[1], launchGrid[2]):
		// The columns are the dimension of the grid along which the addresses grow first.
		for axis, stride := 0, 1; axis < len(launchGrid); axis, stride = axis+1, stride*launchGrid[axis] {
			if step := int(t.ids[1] - t.ids[0]); launchGrid[axis] > 1 && max(step, -step) == stride {
				t.rows, t.cols = len(t.ids)/launchGrid[axis], launchGrid[axis]
			}
		}
	case rows == 0, rows == t.rows:
	case t.cols == 1:
		t.rows, t.cols = rows, cols
	case rows == t.cols:
		// The matrix is stored by columns.
		byColumn := slices.Clone(t.ids)
		for i := range t.ids {
			t.ids[i] = byColumn[i%cols*rows+i/cols]
		}
		t.rows, t.cols = rows, cols
	default:
		return fmt.Errorf("the workgroups write %dx%d tiles, not %dx%d", t.rows, t.cols, rows, cols)
	}
	return nil
}

// ownName names the order in which a kernel takes its tiles as it stands.
const ownName = "own"

// order returns the order in which the kernel computes the tiles.
func (t *tiling) order() grid.Order {
	tileOf := make([]int, len(t.ids))
	for tile, id := range t.ids {
		tileOf[id] = tile
	}
	return grid.Func(ownName, func(i, _, _, _ int) (row, col int) { return tileOf[i] / t.cols, tileOf[i] % t.cols })
}

// recognize returns the plainest order with a name that takes the tiles as the kernel does.
func (t *tiling) recognize(xcds int) (grid.Order, bool) {
	candidates := []grid.Order{grid.Row(), grid.Col(), grid.Morton(), grid.Hilbert()}
	const tallest, longest = 64, 1024
	for _, family := range []func(int) grid.Order{grid.Window, grid.Contiguous, grid.HeadFirst} {
		for window := 1; window <= min(t.rows, tallest); window++ {
			candidates = append(candidates, family(window))
		}
	}
	candidates = append(candidates, grid.Contiguous(t.rows))
	for window := 1; window <= min(t.rows, tallest); window++ {
		for chunk := 2; chunk <= min(len(t.ids)/xcds, longest); chunk++ {
			candidates = append(candidates, grid.Chiplet(window, chunk))
		}
	}
	i := slices.IndexFunc(candidates, func(o grid.Order) bool {
		for id := range t.ids {
			if row, col := o.Tile(id, t.rows, t.cols, xcds); int(t.ids[row*t.cols+col]) != id {
				return false
			}
		}
		return true
	})
	return candidates[max(i, 0)], i >= 0
}
