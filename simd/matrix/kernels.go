package matrix

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/simd/wave"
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
	bf16:        unpackBF16,
	f16:         unpackF16,
	i8:          unpackI8,
}

// hostKernels returns the fastest kernels that the host can run.
func hostKernels() *kernels {
	if vector := vectorKernels(); len(vector) > 0 {
		return vector[0]
	}
	return portable
}

func unpackBF16(dst []float32, src []wave.Vec) {
	for r := range src {
		planes := (*[2 * wave.Lanes]float32)(dst[2*wave.Lanes*r:])
		for lane, word := range &src[r] {
			planes[lane], planes[wave.Lanes+lane] = minifloat.FromBF16(uint16(word)), minifloat.FromBF16(uint16(word>>16))
		}
	}
}

func unpackF16(dst []float32, src []wave.Vec) {
	for r := range src {
		planes := (*[2 * wave.Lanes]float32)(dst[2*wave.Lanes*r:])
		for lane, word := range &src[r] {
			planes[lane], planes[wave.Lanes+lane] = minifloat.FromF16(uint16(word)), minifloat.FromF16(uint16(word>>16))
		}
	}
}

func unpackI8(dst []float32, src []wave.Vec) {
	for item := range 4 * len(src) {
		plane := (*[wave.Lanes]float32)(dst[wave.Lanes*item:])
		for lane, word := range &src[item/4] {
			plane[lane] = float32(int8(word >> (item & 3 * 8)))
		}
	}
}

const (
	signBit      = 1 << 31
	exponentBits = 0xff << 23
)

// unpackWords copies 32-bit items, keeping only some bits of those that are normal and of those that are not.
func unpackWords(normal, denormal uint32) unpacker {
	return func(dst []float32, src []wave.Vec) {
		for r := range src {
			plane := (*[wave.Lanes]float32)(dst[wave.Lanes*r:])
			for lane, word := range &src[r] {
				if exponent := word & exponentBits; exponent == 0 {
					word &= denormal
				} else if exponent != exponentBits {
					word &= normal
				}
				plane[lane] = math.Float32frombits(word)
			}
		}
	}
}

// xf32Bits keeps ten bits of the fraction.
const xf32Bits = math.MaxUint32 &^ (1<<13 - 1)

var (
	unpackF32        = unpackWords(math.MaxUint32, math.MaxUint32)
	unpackFlushedF32 = unpackWords(math.MaxUint32, signBit)
	unpackXF32       = unpackWords(xf32Bits, xf32Bits)
)
