package matrix

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// smallFloat is a format of 8 bits or fewer.
type smallFloat struct {
	bits   int
	values []float32
	// constants describe the format to the vector kernel, which works on an item at the top of a dword.
	constants [7]uint32
}

// newSmallFloat describes a format whose infinities and NaNs are the codes that equal special under mask.
func newSmallFloat(f *minifloat.Format, exponent int, mask, special uint32) *smallFloat {
	bits, values := f.Bits(), f.Values()
	top := 32 - bits
	smallestNormal := math.Float32bits(values[1<<(bits-1-exponent)])
	return &smallFloat{bits, values, [7]uint32{
		uint32(bits), (1<<(bits-1) - 1) << top, uint32(8 - exponent),
		smallestNormal - 1<<23, smallestNormal, mask << top, special << top,
	}}
}

var (
	fp8     = newSmallFloat(minifloat.FP8, 4, 0x7f, 0x7f)
	bf8     = newSmallFloat(minifloat.BF8, 5, 0x7c, 0x7c)
	fp8FNUZ = newSmallFloat(minifloat.FP8FNUZ, 4, 0xff, 0x80)
	bf8FNUZ = newSmallFloat(minifloat.BF8FNUZ, 5, 0xff, 0x80)
	fp6     = newSmallFloat(minifloat.FP6, 2, 0, 1)
	bf6     = newSmallFloat(minifloat.BF6, 3, 0, 1)
	fp4     = newSmallFloat(minifloat.FP4, 2, 0, 1)
)

var ones = func() (scales [wave.Lanes]float32) {
	for lane := range scales {
		scales[lane] = 1
	}
	return scales
}()

// unpack writes the planes of src, each lane's items multiplied by its scale.
func (f *smallFloat) unpack(k *kernels, dst []float32, src []wave.Vec, scales *[wave.Lanes]float32) {
	if k.small != nil && f.bits != 6 && !k.small(&dst[0], &src[0][0], len(src), 32/f.bits, &f.constants, scales) {
		return
	}
	mask := uint64(len(f.values) - 1)
	for bit := 0; bit < 32*len(src); bit += f.bits {
		low, high := &src[bit/32], &src[(bit+f.bits-1)/32]
		plane := (*[wave.Lanes]float32)(dst)
		for lane := range plane {
			plane[lane] = f.values[(uint64(high[lane])<<32|uint64(low[lane]))>>(bit&31)&mask] * scales[lane]
		}
		dst = dst[wave.Lanes:]
	}
}

func (f *smallFloat) unscaled(k *kernels) unpacker {
	return func(dst []float32, src []wave.Vec) { f.unpack(k, dst, src, &ones) }
}
