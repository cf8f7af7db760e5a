//go:build !amd64 || purego

package alu

// This host has no routines, so no steps are ever planned or taken.
var (
	scalarSet  routines
	vectorSets []routines
)

func runSteps(_ *byte, _ uint64, _, _, _, _, _, _ *byte) int { return 0 }

func fill(d *vec, x uint32) { fillGo(d, x) }
