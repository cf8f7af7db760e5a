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

// PrefetchRing is Prefetch for some elements of a ring, from the first on.
func PrefetchRing[T any](ring []T, first, count int) {
	end := first + min(max(count, 0), len(ring))
	if Prefetch(ring[first:min(end, len(ring))]); end > len(ring) {
		Prefetch(ring[:end-len(ring)])
	}
}

// PrefetchRows is Prefetch for some rows of a table whose rows have so many elements. It takes the first and the last byte of each.
func PrefetchRows[T any](table []T, width int, rows []int32) {
	var element T
	prefetchRows(unsafe.Pointer(unsafe.SliceData(table)), uintptr(width)*unsafe.Sizeof(element), rows)
}

// PrefetchValue is Prefetch for one value.
func PrefetchValue[T any](p *T) { prefetch(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// PrefetchPart is Prefetch for some bytes of a value, from an offset on. Taking the address of a field would not do:
// Go checks the pointer by reading through it, and the host would wait for that.
func PrefetchPart[T any](p *T, offset, bytes uintptr) {
	prefetch(unsafe.Add(unsafe.Pointer(p), offset), bytes)
}
