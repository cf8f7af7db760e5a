//go:build (!amd64 && !arm64) || purego

package matrix

func vectorKernels() []*kernels { return nil }
