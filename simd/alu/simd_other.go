//go:build !amd64 || purego

package alu

func hostKernels() []map[string]kernel { return nil }

func fill(d *vec, x uint32) { fillGo(d, x) }
