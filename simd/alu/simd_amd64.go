//go:build !purego

package alu

import "github.com/cdnasim/cdnasim/internal/base/hostcpu"

var scalarSet = scalarRoutines()

// vectorSets holds the sets of routines that this processor can run, the best last.
var vectorSets = []routines{vectorRoutinesAVX2(), vectorRoutinesAVX512()}[:bit(hostcpu.AVX2)+bit(hostcpu.AVX512)]

func fill(d *vec, x uint32) {
	switch {
	case hostcpu.AVX512:
		fillAVX512(d, x)
	case hostcpu.AVX2:
		fillAVX2(d, x)
	default:
		fillGo(d, x)
	}
}
