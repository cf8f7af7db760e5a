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
	// Rescale is the factor by which the last UpdateMax shrank all earlier weights.
	Rescale tile.Vec

	k        *tile.Kernel
	scale    float64
	minusMax tile.Vec
}

// New starts the softmax of tiles like scores, which are products of vectors of headDim values.
func New(k *tile.Kernel, scores tile.Reg, headDim int) *Online {
	vector := func(name string) tile.Vec { return k.RowVec(name, tile.F32, scores) }
	s := &Online{
		Max: vector("row maximum"), Sum: vector("row sum"), Rescale: vector("rescale factor"),
		k: k, scale: math.Log2E / math.Sqrt(float64(headDim)), minusMax: vector("negated row maximum"),
	}
	// A finite start keeps a row whose scores are all masked from becoming NaN.
	k.Set(s.Max, -1e30)
	k.Set(s.Sum, 0.0)
	return s
}

// UpdateMax brings the maximum and the sum up to date with a new tile. The caller multiplies its output by Rescale.
func (s *Online) UpdateMax(scores tile.Reg) {
	k, newMax := s.k, s.k.RowVec("new row maximum", tile.F32, scores)
	k.Reduce(newMax, tile.Maximum, scores)
	k.Mul(newMax, newMax, s.scale)
	k.Max(newMax, newMax, s.Max)
	k.Subtract(s.Rescale, s.Max, newMax)
	k.Exp2(s.Rescale, s.Rescale)
	k.Set(s.Max, newMax)
	k.Mul(s.minusMax, newMax, -1.0)
	k.Mul(s.Sum, s.Sum, s.Rescale)
}

// Exponentiate overwrites scores with their weights, adds those to the sum, and rounds them into dst.
func (s *Online) Exponentiate(dst, scores tile.Reg) {
	s.k.FMA(scores, scores, s.scale, s.minusMax)
	s.k.Exp2(scores, scores)
	s.k.Accumulate(s.Sum, tile.Sum, scores)
	s.k.Convert(dst, scores)
}
