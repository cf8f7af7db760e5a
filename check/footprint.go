package check

import (
	"encoding/binary"
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// LDS is tracked in chunks whose bytes fit the bits of a mask.
const chunkBytes = 64

// footprint is the set of LDS bytes that the running instruction touches.
type footprint struct {
	chunks []uint32
	// masks is by chunk, and zero outside chunks.
	masks []uint64
	// before holds the chunks' old contents during a write, and changed the bytes that it altered; both follow chunks.
	before  []byte
	changed []uint64
	// undefined follows chunks too, with the touched bytes that held no value before the instruction.
	undefined []uint64
}

func newFootprint(ldsBytes int) footprint {
	return footprint{masks: make([]uint64, ldsBytes/chunkBytes+2)}
}

// gather returns the first lane that leaves the workgroup's LDS and where, or -1. Such lanes are left out.
func (f *footprint) gather(shape *memop.Shape, a *memop.Access, ldsBytes int) (badLane int, badOffset uint64) {
	for _, chunk := range f.chunks {
		f.masks[chunk] = 0
	}
	f.chunks = f.chunks[:0]
	direct, second, size := a.LDS, uint64(0), uint64(shape.Bytes)
	if shape.ToLDS {
		second, size = a.Global|a.Dropped|a.Scratch, max(size, 4)
	} else if shape.TwoAddresses {
		second = a.LDS
	}
	switch badDirect, badSecond := addLanes(f, &a.Addr, direct, size, ldsBytes), addLanes(f, &a.Second, second, size, ldsBytes); {
	case badDirect >= 0:
		return badDirect, uint64(uint32(a.Addr[badDirect]))
	case badSecond >= 0:
		return badSecond, uint64(a.Second[badSecond])
	}
	return -1, 0
}

// addLanes adds some bytes at each of the lanes' offsets, and returns the first lane that leaves LDS, or -1.
func addLanes[T uint32 | uint64](f *footprint, offsets *[wave.Lanes]T, lanes, size uint64, ldsBytes int) (badLane int) {
	// Neighbouring lanes mostly repeat or extend one run of bytes.
	var start, end uint64
	for badLane = -1; lanes != 0; lanes &= lanes - 1 {
		switch at := uint64(uint32(offsets[firstLane(lanes)])); {
		case at+size > uint64(ldsBytes):
			if badLane < 0 {
				badLane = firstLane(lanes)
			}
		case start <= at && at <= end:
			end = max(end, at+size)
		default:
			f.add(start, end)
			start, end = at, at+size
		}
	}
	f.add(start, end)
	return badLane
}

func (f *footprint) add(start, end uint64) {
	for start < end {
		chunk := start / chunkBytes
		if f.masks[chunk] == 0 {
			f.chunks = append(f.chunks, uint32(chunk))
		}
		f.masks[chunk] |= bytesFrom(start, end)
		start = (chunk + 1) * chunkBytes
	}
}

// bytesFrom returns the bits of the bytes from start up to end that lie in start's chunk.
func bytesFrom(start, end uint64) uint64 {
	return allLanes >> (chunkBytes - min(end-start, chunkBytes)) << (start % chunkBytes)
}

// single reports whether all lanes touch one location of this size.
func (f *footprint) single(size int) bool {
	return len(f.chunks) == 1 && f.bytes() == size
}

func (f *footprint) bytes() (count int) {
	for _, chunk := range f.chunks {
		count += bits.OnesCount64(f.masks[chunk])
	}
	return count
}

// chunkOf relies on LDS having the capacity of whole chunks.
func chunkOf(lds []byte, chunk uint32) []byte {
	return lds[chunk*chunkBytes : (chunk+1)*chunkBytes]
}

func (f *footprint) remember(lds []byte) {
	f.before = f.before[:0]
	for _, chunk := range f.chunks {
		f.before = append(f.before, chunkOf(lds, chunk)...)
	}
}

// compare works out which bytes changed since remember, and reports whether any did.
func (f *footprint) compare(lds []byte) bool {
	var all uint64
	f.changed = f.changed[:0]
	for i, chunk := range f.chunks {
		changed := differingBytes(chunkOf(f.before, uint32(i)), chunkOf(lds, chunk))
		f.changed, all = append(f.changed, changed), all|changed
	}
	return all != 0
}

var zeroChunk [chunkBytes]byte

// differingBytes compares two chunks and gives one bit for each byte.
func differingBytes(a, b []byte) (mask uint64) {
	const lowBits, gatherTopBits = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	for at := 0; at < chunkBytes; at += 8 {
		x := binary.LittleEndian.Uint64(a[at:]) ^ binary.LittleEndian.Uint64(b[at:])
		nonzero := (x&lowBits + lowBits | x) &^ lowBits
		mask |= nonzero * gatherTopBits >> 56 << at
	}
	return mask
}
