package gemm

import (
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/tile"
)

// simple is the textbook loop: start loading a later step, multiply this one, and meet at a barrier.
func simple(k *kernel) {
	t, stages := k.Tile, k.stages(3)
	ahead := max(stages-1, 1)
	a, b := k.panel(k.a, 0, t.M, stages), k.panel(k.b, 0, t.N, stages)
	rows, cols := t.M/k.waveRows, t.N/k.waveCols
	row, col := k.waveOrigin(k.Wave(), rows, cols)
	c := k.accumulator(rows, cols)
	if rows*cols > 64*64 {
		c = c.In(isa.AGPR)
	}

	for i := range ahead {
		k.fetch(k.start(), i, a, b)
	}
	k.Zero(c)
	k.commit(k.start(), 0, a, b)
	k.Barrier()
	k.steps(stages, ahead, func(s tile.Step) {
		k.fetch(s, ahead, a, b)
		k.multiplyStep(c, a, b, s, row, col, rows)
		if stages == 1 {
			k.Barrier()
		}
		k.commit(s, 1, a, b)
		k.Barrier()
	})
	k.finish(piece{row, col, c})
}

// stages returns how many steps to keep in the LDS: one if copies wait in registers, and otherwise
// as many as fit, from two up to most.
func (k *kernel) stages(most int) int {
	if !k.DirectLoads() {
		return 1
	}
	bits := k.element.Bits()
	if k.scaled {
		bits++ // Room for the scales.
	}
	return min(max(k.dev.LDS.Bytes/((k.Tile.M+k.Tile.N)*k.Tile.K*bits/8), 2), most)
}

// multiplyStep adds one step to the piece c at (row, col). It reads a slice of B, then A a band of rows at a time.
func (k *kernel) multiplyStep(c tile.Reg, a, b *panel, s tile.Step, row, col tile.Value, band int) {
	rows, cols := c.Shape()
	depth := k.sliceDepth()
	for at := 0; at < k.Tile.K; at += depth {
		right := b.load(s, col, at, cols, depth)
		for top := 0; top < rows; top += band {
			k.mma(c.Sub(top, 0, band, cols), a.load(s, row.Add(top), at, band, depth), right)
		}
	}
}
