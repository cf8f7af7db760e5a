package check

import (
	"encoding/binary"
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/memop"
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
	f.chunks, badLane = f.chunks[:0], -1
	direct, second, size := a.LDS, uint64(0), uint64(shape.Bytes)
	if shape.ToLDS {
		second, size = a.Global|a.Dropped|a.Scratch, max(size, 4)
	} else if shape.TwoAddresses {
		second = a.LDS
	}
	add := func(lane int, at uint64) {
		if at+size <= uint64(ldsBytes) {
			f.add(uint32(at), size)
		} else if badLane < 0 {
			badLane, badOffset = lane, at
		}
	}
	for ; direct != 0; direct &= direct - 1 {
		add(firstLane(direct), uint64(uint32(a.Addr[firstLane(direct)])))
	}
	for ; second != 0; second &= second - 1 {
		add(firstLane(second), uint64(a.Second[firstLane(second)]))
	}
	return badLane, badOffset
}

func (f *footprint) add(at uint32, size uint64) {
	chunk, shift, bytes := at/chunkBytes, uint64(at%chunkBytes), uint64(1)<<size-1
	if f.masks[chunk] == 0 {
		f.chunks = append(f.chunks, chunk)
	}
	f.masks[chunk] |= bytes << shift
	if shift+size > chunkBytes {
		f.add((chunk+1)*chunkBytes, shift+size-chunkBytes)
	}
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
