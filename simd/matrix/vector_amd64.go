//go:build !purego

package matrix

import (
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/simd/wave"
)

var avx2 = &kernels{
	name: "avx2", tile: 1, product16: product16AVX2, product32: product32AVX2, small: unpackSmallAVX2,
	addIntegers: func(d, c, sums []wave.Vec) { addIntegersAVX2(&d[0][0], &c[0][0], &sums[0][0], len(d)) },
	bf16:        func(dst []float32, src []wave.Vec) { unpackBF16AVX2(&dst[0], &src[0][0], len(src)) },
	f16:         func(dst []float32, src []wave.Vec) { unpackF16AVX2(&dst[0], &src[0][0], len(src)) },
	i8:          func(dst []float32, src []wave.Vec) { unpackI8AVX2(&dst[0], &src[0][0], len(src)) },
}

var avx512 = &kernels{
	name: "avx512", tile: 4, product16: product16AVX512, product32: product32AVX512, small: unpackSmallAVX512,
	addIntegers: func(d, c, sums []wave.Vec) { addIntegersAVX512(&d[0][0], &c[0][0], &sums[0][0], len(d)) },
	bf16:        func(dst []float32, src []wave.Vec) { unpackBF16AVX512(&dst[0], &src[0][0], len(src)) },
	f16:         func(dst []float32, src []wave.Vec) { unpackF16AVX512(&dst[0], &src[0][0], len(src)) },
	i8:          func(dst []float32, src []wave.Vec) { unpackI8AVX512(&dst[0], &src[0][0], len(src)) },
}

// vectorKernels lists the vector kernels that the host can run, fastest first.
func vectorKernels() []*kernels {
	switch {
	case hostcpu.AVX512:
		return []*kernels{avx512, avx2}
	case hostcpu.AVX2:
		return []*kernels{avx2}
	}
	return nil
}
