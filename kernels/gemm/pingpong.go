package gemm

import "github.com/cdnasim/cdnasim/kernels/tile"

// pingPong runs two groups of four waves one barrier apart. Clusters of loads and of MFMAs alternate,
// so on every SIMD one wave multiplies while the other loads.
func pingPong(k *kernel) {
	if k.DirectLoads() {
		pingPongDirect(k)
	} else {
		pingPongStaged(k)
	}
}

// mfmaCluster ends a cluster of loads and runs a cluster of MFMAs.
func (k *kernel) mfmaCluster(multiply func()) {
	k.Helper()
	k.Barrier()
	k.Priority(1)
	multiply()
	k.Priority(0)
	k.Barrier()
}

// drain is the manual wait of Config.FullWaits. Without it every wait is the library's.
func (k *kernel) drain(wait func(int)) {
	k.Helper()
	if k.FullWaits {
		wait(0)
	}
}

// pingPongDirect keeps two steps in the LDS, each as halves of A and of B. A half is refilled as
// soon as both groups have read it. A wave owns one piece of each quadrant of the tile.
func pingPongDirect(k *kernel) {
	t := k.Tile
	a0, a1 := k.halves(k.a, t.M, 2)
	b0, b1 := k.halves(k.b, t.N, 2)
	rows, cols := t.M/4, t.N/8
	row, col := k.waveOrigin(k.Wave(), rows, cols)
	c00, c01, c10, c11 := k.accumulator(rows, cols), k.accumulator(rows, cols), k.accumulator(rows, cols), k.accumulator(rows, cols)

	k.fetch(k.start(), 0, b0, a0, b1, a1)
	k.Zero(c00, c01, c10, c11)
	k.Stagger(k.Wave().Less(4).Not())
	k.Barrier()
	k.fetch(k.start(), 1, b0, a0, b1)
	k.Barrier()
	k.steps(2, 2, func(s tile.Step) {
		left, upper := b0.load(s, col, 0, cols, t.K), a0.load(s, row, 0, rows, t.K)
		a1.fetch(s, 1)
		k.drain(k.WaitShared)
		k.mfmaCluster(func() { k.mma(c00, upper, left) })

		right := b1.load(s, col, 0, cols, t.K)
		b0.fetch(s, 2)
		k.mfmaCluster(func() { k.mma(c01, upper, right) })

		lower := a1.load(s, row, 0, rows, t.K)
		a0.fetch(s, 2)
		k.mfmaCluster(func() { k.mma(c10, lower, left) })

		b1.fetch(s, 2)
		k.drain(k.WaitGlobal)
		k.mfmaCluster(func() { k.mma(c11, lower, right) })
	})
	k.Unstagger()
	k.storeQuadrants(row, col, c00, c01, c10, c11)
}

// pingPongStaged keeps one step in the LDS and the next in registers. A step is read and multiplied
// in four slices along K. A wave owns one piece of the upper half of the tile and one of the lower.
func pingPongStaged(k *kernel) {
	k.operands.Run /= 2 // A slice of a 128-byte step gives each lane 8 bytes.
	t := k.Tile
	a, b := k.panel(k.a, 0, t.M, 1), k.panel(k.b, 0, t.N, 1)
	rows, cols, depth := t.M/4, t.N/4, t.K/4
	row, col := k.waveOrigin(k.Wave(), rows, cols)
	c0, c1 := k.accumulator(rows, cols), k.accumulator(rows, cols)

	k.fetch(k.start(), 0, a, b)
	k.Zero(c0, c1)
	k.commit(k.start(), 0, a, b)
	k.Barrier()
	k.Stagger(k.Wave().Less(4).Not())
	k.steps(1, 1, func(s tile.Step) {
		var upper, lower, right [4]fragment
		readB := func(i int) { right[i] = b.load(s, col, i*depth, cols, depth) }
		readUpper := func(i int) { upper[i] = a.load(s, row, i*depth, rows, depth) }
		readLower := func(i int) { lower[i] = a.load(s, row.Add(t.M/2), i*depth, rows, depth) }
		read := func(i int) { readB(i); readUpper(i); readLower(i) }
		multiply := func(i int) {
			k.mfmaCluster(func() { k.mma(c0, upper[i], right[i]); k.mma(c1, lower[i], right[i]) })
		}

		a.fetch(s, 1)
		read(0)
		multiply(0)

		read(1)
		readB(2)
		readUpper(2)
		multiply(1)

		b.fetch(s, 1)
		readLower(2)
		read(3)
		multiply(2)

		k.drain(k.WaitGlobal)
		k.commit(s, 1, a, b)
		multiply(3)
	})
	k.Unstagger()
	k.finish(piece{row, col, c0}, piece{row.Add(t.M / 2), col, c1})
}
