package matrix

import (
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/simd/wave"
)

// sparse expands A, which stores two of every four elements along K, and multiplies as if it were dense.
func (c *compiler) sparse() wave.Func {
	width, unpackA := c.format(c.matrix.A)
	_, unpackB := c.format(c.matrix.B)
	items := c.items()
	count := items * width / 32
	a, b := c.registers(c.inst.Src[0], count/2), &factor{span: c.registers(c.inst.Src[1], count)}
	if count == 8 {
		b.halves = c.n
	}
	// A lane's set of indices takes one bit for each dense item. ABID picks among the sets in the register.
	indices, set := c.registers(c.inst.Src[2], 1).start, 0
	if c.inst.CBSZ&3 == 0 {
		set = int(c.inst.ABID) * items % 32
	}
	acc := c.accumulator()
	return func(s *wave.State) {
		w := work(s)
		unpackA(w.stored[:], a.in(s))
		unpackB(w.b[:], b.read(s))
		present := expand(w, &s.VGPR[indices], set, items)
		if acc.integer || distinct(&present, items/2) && finite(w.b[:items*wave.Lanes]) {
			acc.run(s)
			return
		}
		// An element that A leaves out must not turn an infinity in B into a NaN.
		acc.eachTerm(acc.d.in(s), acc.c.read(s), func(i, j int) (float64, bool) {
			return float64(w.a[i]) * float64(w.b[j]), present[i%wave.Lanes]>>(i/wave.Lanes)&1 != 0
		})
		acc.clampFloats(s)
	}
}

// expand spreads the stored items of A over its planes, and returns which items each lane has.
func expand(w *workspace, indices *wave.Vec, set, items int) (present wave.Vec) {
	clear(w.a[:items*wave.Lanes])
	for stored := range items / 2 {
		for lane, word := range indices {
			item := stored/2*4 + int(word>>((set+2*stored)&31)&3)
			w.a[item*wave.Lanes+lane] += w.stored[stored*wave.Lanes+lane]
			present[lane] |= 1 << (item & 31)
		}
	}
	return present
}

func finite(values []float32) bool {
	for _, x := range values {
		if math.Float32bits(x)&exponentBits == exponentBits {
			return false
		}
	}
	return true
}

// distinct reports whether no lane names a position twice. That would add two elements of A,
// and make products too long for the fast paths to agree.
func distinct(present *wave.Vec, stored int) bool {
	for _, items := range present {
		if bits.OnesCount32(items) != stored {
			return false
		}
	}
	return true
}
