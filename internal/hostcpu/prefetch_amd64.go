//go:build !purego

package hostcpu

import "unsafe"

//go:noescape
func prefetch(start unsafe.Pointer, bytes uintptr)
