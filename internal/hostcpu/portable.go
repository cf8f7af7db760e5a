//go:build !amd64 || purego

package hostcpu

const hasAssembly = false
