package matrix

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/minifloat"
	"github.com/cdnasim/cdnasim/internal/wave"
)

// unpacker writes one plane for each item in the registers.
type unpacker func(dst []float32, src []wave.Vec)

// kernels are the inner loops for one kind of host.
type kernels struct {
	name string
	// tile is how many registers of D one call of a product fills, or 0 if there are no such functions.
	tile                 int
	product16, product32 func(d, c *uint32, a, b *float32, k, stride int)
	addIntegers          func(d, c, sums []wave.Vec)
	bf16, f16, i8        unpacker
	// small may be nil. It reports an infinity or a NaN, which makes its output wrong.
	small func(dst *float32, src *uint32, registers, items int, constants *[7]uint32, scales *[wave.Lanes]float32) bool
}

var portable = &kernels{
	name:        "go",
	addIntegers: addIntegers,
	bf16:        unpackWith(16, func(item uint32) float32 { return minifloat.FromBF16(uint16(item)) }),
	f16:         unpackWith(16, func(item uint32) float32 { return minifloat.FromF16(uint16(item)) }),
	i8:          unpackWith(8, func(item uint32) float32 { return float32(int8(item)) }),
}

// hostKernels returns the fastest kernels that the host can run.
func hostKernels() *kernels {
	if vector := vectorKernels(); len(vector) > 0 {
		return vector[0]
	}
	return portable
}

// unpackWith unpacks items of some bits. decode gets each in the low bits of its argument.
func unpackWith(bits int, decode func(item uint32) float32) unpacker {
	return func(dst []float32, src []wave.Vec) {
		for r := range src {
			for shift := 0; shift < 32; shift += bits {
				plane := (*[wave.Lanes]float32)(dst)
				for lane, word := range &src[r] {
					plane[lane] = decode(word >> (shift & 31))
				}
				dst = dst[wave.Lanes:]
			}
		}
	}
}

const (
	signBit      = 1 << 31
	exponentBits = 0xff << 23
)

var (
	unpackF32        = unpackWith(32, math.Float32frombits)
	unpackFlushedF32 = unpackWith(32, func(x uint32) float32 {
		if x&exponentBits == 0 {
			x &= signBit
		}
		return math.Float32frombits(x)
	})
	// unpackXF32 keeps ten bits of the fraction.
	unpackXF32 = unpackWith(32, func(x uint32) float32 {
		if x&exponentBits != exponentBits {
			x &^= 1<<13 - 1
		}
		return math.Float32frombits(x)
	})
)
