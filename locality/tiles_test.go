package locality

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writing returns a recording in which each workgroup writes one extent of one buffer.
func writing(extents ...extent) *recording {
	r := &recording{buffers: buffers{{name: "c"}}}
	for id, e := range extents {
		r.touched = append(r.touched, touched{written: []extent{e}, reads: uint64(len(extents) - id)})
	}
	return r
}

// rectangles cuts a matrix of bytes into tiles, in row-major order. Those at its edges are smaller.
func rectangles(m, n, pitch, height, width int) (tiles []extent) {
	for top := 0; top < m; top += height {
		for left := 0; left < n; left += width {
			tiles = append(tiles, extent{uint64(top*pitch + left), uint64((min(top+height, m)-1)*pitch + min(left+width, n)), 1})
		}
	}
	return tiles
}

func TestTilesAreFoundInAnyOrderAndShape(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		m, n, height, width := 2+random.IntN(200), 1+random.IntN(200), 2+random.IntN(40), 1+random.IntN(40)
		tiles := rectangles(m, n, n+random.IntN(2)*random.IntN(64), height, width)
		tileOf, extents := random.Perm(len(tiles)), make([]extent, len(tiles))
		for id, tile := range tileOf {
			extents[id] = tiles[tile]
		}
		found, err := writing(extents...).findTiles([3]int{len(tiles), 1, 1}, 0, 0)
		require.NoError(t, err, "%dx%d in %dx%d", m, n, height, width)
		require.Equal(t, [2]int{(m + height - 1) / height, (n + width - 1) / width}, [2]int{found.rows, found.cols})
		for tile, id := range found.ids {
			require.Equal(t, tile, tileOf[id])
		}
	}
}

func TestTheShapeOfTiles(t *testing.T) {
	matrix, pieces := rectangles(8, 12, 12, 4, 4), rectangles(6, 4, 4, 1, 4)
	for name, c := range map[string]struct {
		extents    []extent
		grid       [3]int
		rows, cols int
		want       tiling
	}{
		"stored by columns":   {matrix, [3]int{6, 1, 1}, 3, 2, tiling{rows: 3, cols: 2, ids: []int32{0, 3, 1, 4, 2, 5}}},
		"split along K":       {slices.Concat(matrix[:3], matrix[:3]), [3]int{6, 1, 1}, 0, 0, tiling{rows: 2, cols: 3, ids: []int32{3, 4, 5, 0, 1, 2}}},
		"a list":              {pieces, [3]int{6, 1, 1}, 0, 0, tiling{rows: 6, cols: 1, ids: []int32{0, 1, 2, 3, 4, 5}}},
		"a list with --tiles": {pieces, [3]int{6, 1, 1}, 2, 3, tiling{rows: 2, cols: 3, ids: []int32{0, 1, 2, 3, 4, 5}}},
		"a list along x":      {pieces, [3]int{3, 2, 1}, 0, 0, tiling{rows: 2, cols: 3, ids: []int32{0, 1, 2, 3, 4, 5}}},
		"a list along y": {
			[]extent{pieces[0], pieces[3], pieces[1], pieces[4], pieces[2], pieces[5]}, [3]int{2, 3, 1}, 0, 0,
			tiling{rows: 2, cols: 3, ids: []int32{0, 2, 4, 1, 3, 5}},
		},
	} {
		r := writing(c.extents...)
		found, err := r.findTiles(c.grid, c.rows, c.cols)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, *found, name)
	}
}

func TestTilesAreNotGuessed(t *testing.T) {
	matrix := rectangles(16, 12, 12, 4, 4)
	// Each of six persistent workgroups goes on to the tile six places further.
	persistent := slices.Clone(matrix[:6])
	for i := range persistent {
		persistent[i].end = matrix[i+6].end
	}
	for want, r := range map[string]*recording{
		"does not form a grid":     writing(persistent...),
		"write the same place":     writing(matrix[0], matrix[0], matrix[1]),
		"workgroup 1 writes":       writing(matrix[0], extent{}),
		"none of its buffers":      writing(extent{}, extent{}),
		"write 4x3 tiles, not 2x6": writing(matrix...),
	} {
		_, err := r.findTiles([3]int{len(r.touched), 1, 1}, len(r.touched)/12*2, len(r.touched)/12*6)
		assert.ErrorContains(t, err, want)
	}
}
