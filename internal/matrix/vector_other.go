//go:build !amd64 || purego

package matrix

func vectorKernels() []*kernels { return nil }
