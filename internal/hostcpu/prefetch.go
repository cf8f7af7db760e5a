package hostcpu

import "unsafe"

// Prefetch asks the host to bring a slice into its cache. The simulator's state is far larger
// than that cache, and asking early lets the misses overlap. It changes no result.
func Prefetch[T any](s []T) {
	var element T
	prefetch(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(element))
}

// PrefetchValue is Prefetch for one value.
func PrefetchValue[T any](p *T) { prefetch(unsafe.Pointer(p), unsafe.Sizeof(*p)) }
