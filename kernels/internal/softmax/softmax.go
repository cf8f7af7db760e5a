// Package softmax keeps the running maximum and sum with which attention normalises its scores a tile at a time.
package softmax

import (
	"math"

	"github.com/cdnasim/cdnasim/kernels/tile"
)

// Online is the state of each row. Scores are scaled so that their exponential is a power of two.
type Online struct {
	// Max is the largest scaled score so far, and Sum each lane's share of the weights relative to it.
	Max, Sum tile.Vec
	// Decay is the factor by which the last Raise shrank all earlier weights.
	Decay tile.Vec

	k        *tile.Kernel
	scale    float64
	minusMax tile.Vec
}

// New starts the softmax of tiles like scores, which are products of vectors of headDim values.
func New(k *tile.Kernel, scores tile.Reg, headDim int) *Online {
	vector := func(name string) tile.Vec { return k.RowVec(name, tile.F32, scores) }
	s := &Online{
		Max: vector("row maximum"), Sum: vector("row sum"), Decay: vector("decay"),
		k: k, scale: math.Log2E / math.Sqrt(float64(headDim)), minusMax: vector("negated row maximum"),
	}
	// A finite start keeps a row whose scores are all masked from becoming NaN.
	k.Set(s.Max, -1e30)
	k.Set(s.Sum, 0.0)
	return s
}

// Raise brings the maximum and the sum up to date with a new tile. The caller multiplies its output by Decay.
func (s *Online) Raise(scores tile.Reg) {
	k, raised := s.k, s.k.RowVec("new row maximum", tile.F32, scores)
	k.Reduce(raised, tile.Maximum, scores)
	k.Mul(raised, raised, s.scale)
	k.Max(raised, raised, s.Max)
	k.Subtract(s.Decay, s.Max, raised)
	k.Exp2(s.Decay, s.Decay)
	k.Set(s.Max, raised)
	k.Mul(s.minusMax, raised, -1.0)
	k.Mul(s.Sum, s.Sum, s.Decay)
}

// Weigh overwrites scores with their weights, adds those to the sum, and rounds them into dst.
func (s *Online) Weigh(dst, scores tile.Reg) {
	s.k.FMA(scores, scores, s.scale, s.minusMax)
	s.k.Exp2(scores, scores)
	s.k.Accumulate(s.Sum, tile.Sum, scores)
	s.k.Convert(dst, scores)
}
