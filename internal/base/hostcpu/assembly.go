//go:build !purego

package hostcpu

const hasAssembly = true
