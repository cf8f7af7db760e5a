//go:build !amd64 || purego

package hostcpu

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}
