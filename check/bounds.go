package check

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

func verb(st *step) string {
	return [...]string{memop.Load: "reads", memop.Store: "writes", memop.Atomic: "updates"}[st.Mem.Action]
}

// newStray says whether to report an access that is out of bounds. It is no news if its address is already a finding.
func (w *waveRun) newStray(st *step) bool {
	return !w.badAddress && w.checker.isNew(OutOfBounds, st, nil)
}

// checkGlobal holds each lane to the exact bytes of a buffer.
func (w *waveRun) checkGlobal(st *step, a *memop.Access) {
	var stray uint64
	region := w.checker.memory.recent
	for lanes := a.Global; lanes != 0; lanes &= lanes - 1 {
		lane := firstLane(lanes)
		addr := a.Addr[lane]
		if addr < region.Start || addr >= region.Mapped {
			region, _ = w.checker.memory.find(addr)
		}
		if addr >= region.End || region.End-addr < laneBytes(st, a, lane) {
			stray |= 1 << lane
		}
	}
	if stray == 0 || w.mayBeWidened(st, a.Addr[0], region) || !w.newStray(st) {
		return
	}
	lane := firstLane(stray)
	who, fix := fmt.Sprintf("Lane %d", lane), "guard the access, correct its index, or pass a larger buffer"
	if st.Mem.Space == memop.Scalar {
		who = "A scalar access"
	} else if others := bits.OnesCount64(stray) - 1; others > 0 {
		who += fmt.Sprintf(" (and %d more)", others)
	}
	if st.Mem.Space == memop.Buffer {
		fix = "the buffer descriptor's range lets this through, so set its num_records to the buffer's size, or " + fix
	}
	size := laneBytes(st, a, lane)
	w.report(OutOfBounds, st, nil, fmt.Sprintf("%s %s %s %s", who, verb(st), plain.Plural(int(size), "byte"), w.checker.describe(a.Addr[lane])), fix)
}

func laneBytes(st *step, a *memop.Access, lane int) uint64 {
	if a.Dropped>>lane&1 != 0 {
		return uint64(a.Bytes[lane])
	}
	return uint64(st.Mem.Bytes)
}

// mayBeWidened accepts a scalar load that only ends outside its buffer, since compilers round such loads up.
// The extra bytes are tainted instead, and reported if they are used.
func (w *waveRun) mayBeWidened(st *step, addr uint64, region hbm.Region) bool {
	starts := addr < region.End || region.Start == w.checker.dispatch.Kernarg
	if st.Mem.Space != memop.Scalar || st.Mem.Action != memop.Load || !starts {
		return false
	}
	w.overhang = st.Mem.Bytes - int(region.End-min(addr, region.End))
	return true
}

// describe places an address relative to the nearest buffer.
func (c *checker) describe(addr uint64) string {
	region, ok := c.memory.base.Nearest(addr)
	if !ok {
		if addr < 1<<24 {
			return fmt.Sprintf("at address 0x%x, through a null pointer", addr)
		}
		return fmt.Sprintf("at address 0x%x, which is far outside every buffer", addr)
	}
	name := cmp.Or(c.bufferNames[region.Start], fmt.Sprintf("the buffer at 0x%x", region.Start))
	return fmt.Sprintf("at offset %d of %s, which holds %s", int64(addr-region.Start), name, plain.Plural(int64(region.End-region.Start), "byte"))
}

// checkScratch removes the lanes that leave their scratch.
func (w *waveRun) checkScratch(st *step, a *memop.Access) {
	size, stackAdvice := w.checker.dispatch.ScratchBytes, w.checker.dispatch.StackAdvice()
	for lanes := a.Scratch; lanes != 0; lanes &= lanes - 1 {
		lane := firstLane(lanes)
		if a.Addr[lane]+uint64(st.Mem.Bytes) <= uint64(size) {
			continue
		}
		a.Scratch &^= 1 << lane
		if w.newStray(st) {
			w.report(OutOfBounds, st, nil,
				fmt.Sprintf("Lane %d %s %s at offset %d of its scratch, which holds %s", lane, verb(st), plain.Plural(st.Mem.Bytes, "byte"), int32(a.Addr[lane]), plain.Plural(size, "byte")),
				cmp.Or(stackAdvice, "correct the index into the local array, or raise the private segment size"))
		}
		// Saved registers and return addresses are lost with the stack, so what follows would be false findings.
		if stackAdvice != "" {
			w.checker.stopped, w.yields = true, true
		}
	}
}

func (w *waveRun) reportLDSBounds(st *step, lane int, at uint64) {
	if !w.newStray(st) {
		return
	}
	action, fix := verb(st), "correct the index, or give the kernel more LDS (--lds for dynamic LDS)"
	if st.Mem.ToLDS {
		action, fix = "loads", "correct M0 or the offset, or give the kernel more LDS (--lds for dynamic LDS)"
	}
	w.report(OutOfBounds, st, nil, fmt.Sprintf("Lane %d %s %s at LDS offset %d, but the workgroup has %s of LDS",
		lane, action, plain.Plural(st.Mem.Bytes, "byte"), int32(at), plain.Plural(len(w.group.lds), "byte")), fix)
}

func (w *waveRun) countDropped(st *step, lanes uint64) {
	c := w.checker
	if c.dropped[st] == nil {
		c.dropped[st] = &Dropped{Site: *c.site(st, w.index)}
	}
	c.dropped[st].Lanes += int64(bits.OnesCount64(lanes))
}
