package matrix

import (
	"math"

	"github.com/cdnasim/cdnasim/simd/wave"
)

const quietNaN64 = 0x7ff8 << 48

// readDoubles joins a pair of registers and flips the sign bits in negate.
func readDoubles(dst *[wave.Lanes]float64, pair []wave.Vec, negate uint64) {
	low, high := &pair[0], &pair[1]
	for lane := range dst {
		dst[lane] = math.Float64frombits((uint64(high[lane])<<32 | uint64(low[lane])) ^ negate)
	}
}

// double compiles the two f64 shapes. Both take four steps of 16 lanes, and BLGP negates A, B and C.
func (c *compiler) double() wave.Func {
	a, b := c.registers(c.inst.Src[0], 2), c.registers(c.inst.Src[1], 2)
	d := c.registers(c.inst.Dst, 2*c.results())
	addend, negate := c.addend(d, 2), uint64(c.inst.BLGP)
	blockBits := 15 &^ (c.n - 1)
	return func(s *wave.State) {
		var x, y, sums [wave.Lanes]float64
		readDoubles(&x, a.in(s), negate<<63)
		readDoubles(&y, b.in(s), negate>>1<<63)
		in, out := addend.read(s), d.in(s)
		for r := 0; r < len(out); r += 2 {
			readDoubles(&sums, in[r:], negate>>2<<63)
			for lane, sum := range &sums {
				i, j := (2*r+lane>>4+lane&blockBits)&15, lane&15
				sum = math.FMA(x[i+16], y[j+16], math.FMA(x[i], y[j], sum))
				sum = math.FMA(x[i+48], y[j+48], math.FMA(x[i+32], y[j+32], sum))
				bits := math.Float64bits(sum)
				if math.IsNaN(sum) {
					bits = quietNaN64
				}
				out[r][lane], out[r+1][lane] = uint32(bits), uint32(bits>>32)
			}
		}
	}
}
