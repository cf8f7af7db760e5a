package gemm

import (
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// interleave runs one wave on each SIMD, with all of its registers. No other wave can cover for its
// loads, so they go between its MFMAs. A step is four blocks. Each multiplies one quadrant, reads the
// half of A or B that a later block needs, and refills a half that every wave has read.
func interleave(k *kernel) {
	t, stages := k.Tile, k.stages(2)
	a0, a1 := k.halves(k.a, t.M, stages)
	b0, b1 := k.halves(k.b, t.N, stages)
	rows, cols := t.M/4, t.N/4
	row, col := k.waveOrigin(k.Wave(), rows, cols)
	var c [4]tile.Reg
	for i := range c {
		c[i] = k.accumulator(rows, cols).In(isa.AGPR)
	}
	upper, lower := a0.fragment(rows, t.K), a1.fragment(rows, t.K)
	left, right := b0.fragment(cols, t.K), b1.fragment(cols, t.K)

	k.fetch(k.start(), 0, a0, b0, b1, a1)
	k.Zero(c[:]...)
	k.commit(k.start(), 0, a0, b0, b1, a1)
	k.fetch(k.start(), 1, a0, b0, b1, a1)
	k.Barrier()
	a0.read(upper, k.start(), 0, row, 0)
	b0.read(left, k.start(), 0, col, 0)
	k.steps(stages, 2, func(s tile.Step) {
		block := func(c tile.Reg, a, b fragment, read func(), free *panel) {
			k.Interleave(
				func() { k.mma(c, a, b) },
				func() { read(); free.commit(s, 1); free.fetch(s, 2) },
			)
		}
		k.Barrier()
		block(c[0], upper, left, func() { b1.read(right, s, 0, col, 0) }, a0)
		block(c[1], upper, right, func() { a1.read(lower, s, 0, row, 0) }, b0)
		k.Barrier()
		block(c[2], lower, left, func() { a0.read(upper, s, 1, row, 0) }, b1)
		block(c[3], lower, right, func() { b0.read(left, s, 1, col, 0) }, a1)
	})
	k.storeQuadrants(row, col, c[:]...)
}
