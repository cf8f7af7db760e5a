package hostcpu

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// UseLargePages asks the host to back a table that is read at random with large pages, which spares its TLB.
func UseLargePages[T any](table []T) {
	var element T
	start, page := unsafe.Pointer(unsafe.SliceData(table)), uintptr(os.Getpagesize())
	bytes := unsafe.Slice((*byte)(start), uintptr(len(table))*unsafe.Sizeof(element))
	// A host that refuses is only slower.
	_ = unix.Madvise(bytes[min(-uintptr(start)%page, uintptr(len(bytes))):], unix.MADV_HUGEPAGE)
}
