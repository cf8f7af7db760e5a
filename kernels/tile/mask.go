package tile

import (
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// Mask replaces with fill the elements of an F32 tile for which keep does not hold.
// keep is given an element's row and column within the tile.
func (k *Kernel) Mask(r Reg, fill float64, keep func(row, col Value) Cond) {
	require(r.typ == F32 && keep != nil, "Mask needs an f32 tile and a condition")
	type test struct {
		element isa.Operand
		Cond
		difference Value
	}
	var tests []test
	for _, run := range k.runs(r) {
		for i := range r.layout.Run {
			down, right := orient(r.layout, 0, i)
			c := keep(run.row.Add(down), run.col.Add(right))
			if kept, known := c.known(); !known || !kept {
				tests = append(tests, test{part(run.registers, i, 1), c, c.left.Sub(c.right)})
			}
		}
	}
	if len(tests) == 0 {
		return
	}
	// The elements' conditions mostly differ by a constant. Counting those from the largest leaves
	// one register to compute and small, inline constants to compare it with.
	largest := slices.MaxFunc(tests, func(a, b test) int { return a.difference.constant - b.difference.constant }).difference.constant
	filler := k.inVGPRs(k.Operand(fill))
	// Several comparisons in a row cover the wait states before their masks can be used.
	for batch := range slices.Chunk(tests, 4) {
		masks := make([]isa.Operand, len(batch))
		for i, t := range batch {
			bound := largest - t.difference.constant
			masks[i] = k.compareLanes(relation(t.equal, t.negated), k.inVGPR(t.difference.Add(bound)), k.Operand(bound))
		}
		for i, t := range batch {
			k.Emit("v_cndmask_b32", t.element, filler, t.element, masks[i])
		}
	}
}
