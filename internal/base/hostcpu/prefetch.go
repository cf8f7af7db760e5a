package hostcpu

import "unsafe"

// LineBytes is the size of a line of the host's cache.
const LineBytes = 64

// Prefetch asks the host to bring a slice into its cache. The simulator's state is far larger
// than that cache, and asking early lets the misses overlap. It changes no result.
func Prefetch[T any](s []T) {
	var element T
	prefetch(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(element))
}

// PrefetchRows is Prefetch for some rows of a table whose rows have so many elements. It takes the first and the last byte of each.
func PrefetchRows[T any](table []T, width int, rows []int32) {
	var element T
	prefetchRows(unsafe.Pointer(unsafe.SliceData(table)), uintptr(width)*unsafe.Sizeof(element), rows)
}

// PrefetchValue is Prefetch for one value.
func PrefetchValue[T any](p *T) { prefetch(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// PrefetchPair is Prefetch for the first bytes of two values.
func PrefetchPair[A, B any](a *A, b *B) { prefetchPair(unsafe.Pointer(a), unsafe.Pointer(b)) }

// PrefetchStart is Prefetch for the first bytes of a large value.
func PrefetchStart[T any](p *T) { prefetch(unsafe.Pointer(p), 1) }

// PrefetchBetween is Prefetch for the fields of a struct from one to another.
func PrefetchBetween[A, B any](first *A, last *B) {
	prefetch(unsafe.Pointer(first), uintptr(unsafe.Pointer(last))-uintptr(unsafe.Pointer(first))+unsafe.Sizeof(*last))
}
