package memop

import (
	"unsafe"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Backed is a Memory whose pages can often be read in place, which is much faster than a call of Read for each lane.
type Backed interface {
	Memory
	// Backing returns where a range of addresses can be read as Read would give it, or nil.
	Backing(start, end uint64) *hbm.Memory
}

// fetchScattered reads some of the lanes to their places in data, which lie bytes apart, and returns the others.
func fetchScattered(a *Access, mem Backed, lanes uint64, data []byte, bytes int) (left uint64) {
	lowest, highest := a.Span(lanes)
	memory := mem.Backing(lowest, highest+uint64(bytes))
	if memory == nil {
		for rest := lanes; rest != 0; rest &= rest - 1 {
			if backing := mem.Backing(a.Addr[first(rest)], a.Addr[first(rest)]+uint64(bytes)); backing != nil {
				memory = backing
			} else {
				left |= rest & -rest
			}
		}
	}
	return left | readPages(memory, &a.Addr, lanes&^left, data, bytes)
}

// readPages is fetchScattered for the memory itself. It leaves the lanes that straddle two pages or lines, or lie in no buffer.
func readPages(memory *hbm.Memory, addr *[wave.Lanes]uint64, lanes uint64, data []byte, bytes int) (left uint64) {
	// Pages that were never written have to be generated, which costs the same for a line as for a lane.
	const lineBytes = 128
	line, held := make([]byte, lineBytes), ^uint64(0)
	for lanes = readWritten(memory, addr, lanes, data, bytes); lanes != 0; lanes &= lanes - 1 {
		at := addr[first(lanes)]
		if at%lineBytes+uint64(bytes) > lineBytes || at/lineBytes != held && memory.Read(at-at%lineBytes, line) != nil {
			left |= lanes & -lanes
			continue
		}
		held = at / lineBytes
		copy(data[first(lanes)*bytes:][:bytes], line[at%lineBytes:])
	}
	return left
}

func readWritten(memory *hbm.Memory, addr *[wave.Lanes]uint64, lanes uint64, data []byte, bytes int) (left uint64) {
	switch data = data[:wave.Lanes*bytes]; bytes {
	case 1:
		return copyLanes[[1]byte](memory, addr, lanes, data)
	case 2:
		return copyLanes[[2]byte](memory, addr, lanes, data)
	case 4:
		return copyLanes[[4]byte](memory, addr, lanes, data)
	case 8:
		return copyLanes[[8]byte](memory, addr, lanes, data)
	case 12:
		return copyLanes[[12]byte](memory, addr, lanes, data)
	case widest:
		return copyLanes[[widest]byte](memory, addr, lanes, data)
	}
	return lanes
}

// copyLanes finds all pages before it copies, so that the host's cache misses overlap.
func copyLanes[E any](memory *hbm.Memory, addr *[wave.Lanes]uint64, lanes uint64, data []byte) (left uint64) {
	var page *[hbm.PageBytes]byte
	var from [wave.Lanes]*E
	for rest, number := lanes, ^uint64(0); rest != 0; rest &= rest - 1 {
		lane := first(rest)
		if at := addr[lane]; at/hbm.PageBytes != number {
			page, number = memory.WrittenPage(at), at/hbm.PageBytes
		}
		if at := addr[lane] % hbm.PageBytes; page != nil && at+uint64(unsafe.Sizeof(*from[0])) <= hbm.PageBytes {
			from[lane] = (*E)(unsafe.Pointer(&page[at]))
		} else {
			left |= rest & -rest
		}
	}
	to := (*[wave.Lanes]E)(unsafe.Pointer(&data[0]))
	for rest := lanes &^ left; rest != 0; rest &= rest - 1 {
		to[first(rest)] = *from[first(rest)]
	}
	return left
}
