package gemm

import "github.com/cdnasim/cdnasim/kernels/tile"

// piece is some of a wave's sums, and where they start in the workgroup's tile.
type piece struct {
	row, col tile.Value
	sums     tile.Reg
}

// finish takes all of a wave's sums to memory.
func (k *kernel) finish(pieces ...piece) {
	k.Helper()
	if k.Reduction == LastWave {
		k.meet(pieces)
		return
	}
	for _, p := range pieces {
		k.store(p)
	}
}

// store applies the scales and the epilogue to a piece, and writes it.
func (k *kernel) store(p piece) {
	k.Helper()
	gated := k.Epilogue == SwiGLU && k.Reduction != SecondLaunch
	if k.Type != INT8 && k.scale == nil && !gated {
		k.Store(k.c.At(p.row, p.col), p.sums)
		return
	}
	var colScales tile.Vec
	if k.Type == INT8 {
		colScales = k.ColVec("scales of B", tile.F32, p.sums)
		k.LoadVec(colScales, k.colScales.At(0, p.col))
	}
	// A strip at a time needs few registers beside the sums.
	rows, cols := p.sums.Shape()
	for top := 0; top < rows; top += edge {
		strip := p.sums.Sub(top, 0, edge, cols)
		if k.Type == INT8 {
			sums, rowScales := strip, k.RowVec("scales of A", tile.F32, strip)
			k.LoadVec(rowScales, k.rowScales.At(0, p.row.Add(top)))
			strip = k.Reg("scaled sums", tile.F32, edge, cols, sums.Layout())
			k.Convert(strip, sums)
			k.Mul(strip, strip, colScales)
			k.Mul(strip, strip, rowScales)
		}
		if sums := strip; k.scale != nil {
			strip = k.Reg("scaled sums", tile.F32, edge, cols, sums.Layout())
			k.Mul(strip, sums, k.scale)
		}
		if gated {
			k.Store(k.c.At(p.row.Add(top), p.col.Div(2)), k.SwiGLU(strip))
		} else {
			k.Store(k.c.At(p.row.Add(top), p.col), strip)
		}
	}
}
