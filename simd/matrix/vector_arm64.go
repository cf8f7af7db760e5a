//go:build !purego

package matrix

import "github.com/cdnasim/cdnasim/internal/base/hostcpu"

//go:noescape
func product16NEON(d, c *uint32, a, b *float32, k, stride int)

//go:noescape
func product32NEON(d, c *uint32, a, b *float32, k, stride int)

func vectorKernels() []*kernels {
	if !hostcpu.NEON {
		return nil
	}
	return []*kernels{neon}
}

var neon = &kernels{
	name: "neon", tile: 1, product16: product16NEON, product32: product32NEON,
	addIntegers: addIntegers, bf16: unpackBF16, f16: unpackF16, i8: unpackI8,
}
