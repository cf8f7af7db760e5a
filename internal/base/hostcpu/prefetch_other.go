//go:build !amd64 || purego

package hostcpu

import "unsafe"

func prefetch(unsafe.Pointer, uintptr) {}

func prefetchRows(unsafe.Pointer, uintptr, []int32) {}
