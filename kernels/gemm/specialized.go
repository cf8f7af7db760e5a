package gemm

import "github.com/cdnasim/cdnasim/kernels/tile"

// specialized gives the loads to producer waves and the MFMAs to consumer waves, which swap two LDS
// stages at one barrier a step. The hardware gives every wave the same number of registers, so the
// producers hold accumulators that they never use.
func specialized(k *kernel) {
	t := k.Tile
	a, b := k.panel(k.a, 0, t.M, 2), k.panel(k.b, 0, t.N, 2)
	rows, cols := t.M/k.waveRows, t.N/k.waveCols
	c := k.accumulator(rows, cols)
	band := rows
	if k.sliceDepth() > k.elements(lineBytes/2) {
		band = edge // The operands of 8-bit MFMAs are too large to hold all at once.
	}
	idle := func(tile.Value) {}
	produce := func(s tile.Step, ahead int) func(tile.Value) {
		return func(tile.Value) {
			k.fetch(s, ahead, a, b)
			k.commit(s, ahead, a, b)
		}
	}

	k.Roles(k.Producers, produce(k.start(), 0), idle)
	k.Zero(c)
	k.Barrier()
	k.steps(2, 1, func(s tile.Step) {
		k.Roles(k.Producers, produce(s, 1), func(consumer tile.Value) {
			row, col := k.waveOrigin(consumer, rows, cols)
			k.Priority(1)
			k.multiplyStep(c, a, b, s, row, col, band)
			k.Priority(0)
		})
		k.Barrier()
	})
	k.Roles(k.Producers, idle, func(consumer tile.Value) {
		row, col := k.waveOrigin(consumer, rows, cols)
		k.finish(piece{row, col, c})
	})
}
