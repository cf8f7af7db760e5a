package grid

import "math/bits"

// A quadrant is numbered 2*lower + right. A Hilbert square is in one of four orientations: bit 0 says
// that it is mirrored in the main diagonal, and bit 1 that it is turned by half a circle.
var (
	hilbertQuadrants = [4]int{0, 1, 3, 2}
	hilbertTurns     = [4]int{1, 0, 0, 3}
)

// curveTile finds the i-th tile of the grid along a curve through the enclosing square.
// It descends the quadrants and counts only the tiles inside the grid, so it needs no table.
func curveTile(i, rows, cols int, hilbert bool) (row, col int) {
	orientation := 0
	for side := 1 << bits.Len(uint(max(rows, cols)-1)) / 2; side > 0; side /= 2 {
		for step := range 4 {
			quadrant := step
			if hilbert {
				quadrant = orient(hilbertQuadrants[step], orientation)
			}
			top, left := row+quadrant/2*side, col+quadrant%2*side
			inside := min(max(rows-top, 0), side) * min(max(cols-left, 0), side)
			if i < inside {
				row, col = top, left
				orientation ^= hilbertTurns[step]
				break
			}
			i -= inside
		}
	}
	return row, col
}

func orient(quadrant, orientation int) int {
	if orientation&1 != 0 {
		quadrant = quadrant>>1 | quadrant&1<<1
	}
	if orientation&2 != 0 {
		quadrant ^= 3
	}
	return quadrant
}
