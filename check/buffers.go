package check

import (
	"encoding/binary"
	"fmt"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// buffer is one allocation, and what the check has learned about how the kernel uses it.
//
// Most of a kernel's accesses are reads of buffers that it never writes, and recording those would cost most of
// a check's time and memory. So a buffer is recorded only once it is known to be written, and the past of
// its atomics only once it is known to hold flags. If that turns out too late, the check starts again.
type buffer struct {
	hbm.Region
	name string
	// undefined marks an output, whose bytes have no value until the kernel writes them.
	undefined bool
	// runtime marks memory that the kernel shares with the host or with malloc, which follows their own rules.
	runtime bool

	recorded, holdsFlags bool
	// missedReads and missedAtomics say that accesses have gone by without those records.
	missedReads, missedAtomics bool
	// pointer is its entry in checker.pointees, once a pointer to it has been loaded.
	pointer pointerTag
}

// maxRestarts is how often a check starts again before it records everything.
const maxRestarts = 6

// noBuffer stands for addresses that are not mapped.
var noBuffer buffer

// bufferAt returns the buffer whose pages hold addr, or noBuffer.
func (c *checker) bufferAt(addr uint64) *buffer {
	region, mapped := c.memory.find(addr)
	if !mapped {
		return &noBuffer
	} else if region == c.recentBuffer.Region {
		return c.recentBuffer
	}
	b := c.buffers[region]
	if b == nil {
		b = &buffer{Region: region, name: fmt.Sprintf("the buffer at 0x%x", region.Start), runtime: c.belongsToRuntime(region)}
		c.buffers[region] = b
		if region.End-region.Start > wrapBytes && !c.mayWrap {
			c.mayWrap, c.mustRestart = true, true
		}
	}
	c.recentBuffer = b
	return b
}

func (c *checker) belongsToRuntime(region hbm.Region) bool {
	if c.dispatch.IsHostBuffer(region.Start) {
		return true
	}
	if heap := c.module.Heap; heap != nil && region.Start == heap.State {
		return true
	}
	// In a kernel that has called malloc or free, whatever the arguments do not point to may be the heap's.
	if !c.usesHeap {
		return false
	}
	for args := c.dispatch.Config.Args; len(args) >= 8; args = args[8:] {
		if addr := binary.LittleEndian.Uint64(args); region.Start <= addr && addr < region.End {
			return false
		}
	}
	return true
}

// noteUse decides whether the buffer's accesses are recorded from this instruction on.
func (c *checker) noteUse(b *buffer, st *step) {
	if b.runtime {
		c.usesHeap = c.usesHeap || c.module.Heap != nil && b.Start == c.module.Heap.State
		return
	}
	flag := st.mayBeAtomic() && c.code.readsFlag(st, true)
	if !b.recorded && (st.Mem.Action != memop.Load || flag || c.restarts >= maxRestarts) {
		b.recorded, c.mustRestart = true, c.mustRestart || b.missedReads
	}
	if b.recorded && !b.holdsFlags && (c.code.readsFlag(st, true) || c.restarts >= maxRestarts) {
		b.holdsFlags, c.mustRestart = true, c.mustRestart || b.missedAtomics
	}
	b.missedReads = b.missedReads || !b.recorded
	b.missedAtomics = b.missedAtomics || !b.holdsFlags && st.Mem.Action == memop.Atomic
}
