package hostcall

import (
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/hbm"
)

// heapStateBytes is what the device library keeps its lists in. They start as zeros.
const heapStateBytes = 128 << 10

// Heap backs malloc in kernels. The device library divides the blocks that it is given.
type Heap struct {
	// State is the device address that kernels are given.
	State  uint64
	mem    *hbm.Memory
	blocks map[uint64]bool
}

// NewHeap returns an empty heap.
func NewHeap(mem *hbm.Memory) (*Heap, error) {
	state, err := mem.Alloc(heapStateBytes, nil)
	if err != nil {
		return nil, fmt.Errorf("the heap for malloc: %w", err)
	}
	return &Heap{State: state, mem: mem, blocks: map[uint64]bool{}}, nil
}

// Borrow returns the heap for a trial launch whose stores are thrown away. It frees nothing that was allocated before.
func (h *Heap) Borrow() *Heap {
	if h == nil {
		return nil
	}
	return &Heap{State: h.State, mem: h.mem, blocks: map[uint64]bool{}}
}

// Return frees what a borrowed heap has allocated.
func (h *Heap) Return() {
	if h != nil {
		for addr := range h.blocks {
			h.request(addr, 0)
		}
	}
}

// request frees the block at addr or, if that is 0, allocates one. It returns 0 when memory runs out.
func (h *Heap) request(addr, bytes uint64) uint64 {
	if addr != 0 {
		if h.blocks[addr] && h.mem.Free(addr) == nil {
			delete(h.blocks, addr)
		}
		return 0
	}
	addr, err := h.mem.Alloc(int64(min(bytes, math.MaxInt64/2)), nil)
	if err != nil {
		return 0
	}
	h.blocks[addr] = true
	return addr
}
