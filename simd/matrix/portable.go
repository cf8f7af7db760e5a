package matrix

import (
	"math"

	"github.com/cdnasim/cdnasim/simd/wave"
)

const quietNaN = 0x7fc00000

// resultBits hides which NaN the host chose.
func resultBits(x float32) uint32 {
	if math.IsNaN(float64(x)) {
		return quietNaN
	}
	return math.Float32bits(x)
}

// addRounded returns product + sum, rounded once. The product of two float32 values is exact as a float64.
func addRounded(product float64, sum float32) float32 {
	s := product + float64(sum)
	bits := math.Float64bits(s)
	if bits&(1<<28-1) != 0 || math.IsInf(s, 0) {
		return float32(s)
	}
	// s may be a tie that only the first rounding made. Step towards what that rounding lost.
	share := s - product
	if lost := (product - (s - share)) + (float64(sum) - share); lost > 0 || lost < 0 {
		s = math.Nextafter(s, math.Inf(int(math.Copysign(1, lost))))
	}
	return float32(s)
}

// portableProduct works on four neighbouring lanes, which share their row of A.
// Rounding twice is harmless when a product is no longer than the sum that it joins.
func (acc *accumulator) portableProduct(d, c []wave.Vec, w *workspace) {
	if !acc.short {
		acc.eachTerm(d, c, func(a, b int) (float64, bool) { return float64(w.a[a]) * float64(w.b[b]), true })
		return
	}
	stride := acc.stride()
	for r := range d {
		for lane := 0; lane < wave.Lanes; lane += 4 {
			a, b := acc.source(r, lane)
			in := c[r][lane:][:4]
			s0, s1 := math.Float32frombits(in[0]), math.Float32frombits(in[1])
			s2, s3 := math.Float32frombits(in[2]), math.Float32frombits(in[3])
			for at := 0; at < acc.k*stride; at += stride {
				x, y := float64(w.a[a+at]), w.b[b+at:][:4]
				s0, s1 = float32(x*float64(y[0])+float64(s0)), float32(x*float64(y[1])+float64(s1))
				s2, s3 = float32(x*float64(y[2])+float64(s2)), float32(x*float64(y[3])+float64(s3))
			}
			*(*[4]uint32)(d[r][lane:]) = [4]uint32{resultBits(s0), resultBits(s1), resultBits(s2), resultBits(s3)}
		}
	}
}

// eachTerm is the slow, general product. term gives the exact product of two places in the planes, if it counts.
func (sh shape) eachTerm(d, c []wave.Vec, term func(a, b int) (float64, bool)) {
	for r := range d {
		for lane := range wave.Lanes {
			a, b := sh.source(r, lane)
			sum := math.Float32frombits(c[r][lane])
			for step := range sh.k {
				if product, counts := term(a+step*sh.stride(), b+step*sh.stride()); counts {
					sum = addRounded(product, sum)
				}
			}
			d[r][lane] = resultBits(sum)
		}
	}
}

func addIntegers(d, c, sums []wave.Vec) {
	for r := range d {
		for lane, sum := range &sums[r] {
			d[r][lane] = c[r][lane] + uint32(int32(math.Float32frombits(sum)))
		}
	}
}
