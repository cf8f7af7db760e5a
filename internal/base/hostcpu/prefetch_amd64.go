//go:build !purego

package hostcpu

import "unsafe"

//go:noescape
func prefetch(start unsafe.Pointer, bytes uintptr)

//go:noescape
func prefetchRows(table unsafe.Pointer, rowBytes uintptr, rows []int32)
