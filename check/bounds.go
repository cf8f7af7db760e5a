package check

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/model/memop"
)

func verb(st *step) string {
	return [...]string{memop.Load: "reads", memop.Store: "writes", memop.Atomic: "updates"}[st.Mem.Action]
}

// isNewOutOfBounds says whether to report an access that is out of bounds. One whose address is already a finding is left out.
func (w *waveRun) isNewOutOfBounds(st *step) bool {
	return !w.badAddress && w.checker.isNew(OutOfBounds, st, nil)
}

// extent is the bytes that an address may reach.
type extent struct {
	name       string
	start, end uint64
}

func (e extent) holds(addr, bytes uint64) bool {
	return e.start <= addr && addr < e.end && bytes <= e.end-addr
}

func (b *buffer) extent() extent { return extent{b.name, b.Start, b.End} }

// checkGlobal holds each lane to the exact bytes of the buffer or variable that its pointer came from or, if that is not known,
// of the buffer that it lands in. It returns the lanes whose accesses are to be recorded.
func (w *waveRun) checkGlobal(st *step, a *memop.Access) (recorded uint64) {
	c := w.checker
	var invalid uint64
	var firstBounds extent
	for left := a.Global; left != 0; {
		target, lanes := w.pointeeOf(st, left)
		b, addr := target.buffer, a.Addr[firstLane(left)]
		if b == nil {
			b = c.bufferAt(addr)
			lanes = lanesIn(a, lanes, b) | left&-left
		}
		bounds := b.extent()
		if target.symbol != nil {
			if v := c.variableFor(target.symbol, a.Addr[:], lanes); v != nil {
				bounds = *v
			}
		}
		outside := lanesOutside(st, a, lanes, bounds)
		if outside != 0 && w.mayBeWidened(st, addr, bounds) {
			outside = 0
		}
		if invalid == 0 {
			firstBounds = bounds
		}
		if outside != lanes {
			if c.noteUse(b, st); b.recorded {
				recorded |= lanes &^ outside
			}
		}
		invalid, left = invalid|outside, left&^lanes
	}
	if invalid != 0 {
		w.reportOutOfBounds(st, a, invalid, firstBounds)
	}
	return recorded
}

func lanesIn(a *memop.Access, lanes uint64, b *buffer) uint64 {
	if lowest, highest := a.Span(lanes); b.Start <= lowest && highest < b.Mapped {
		return lanes
	}
	for left := lanes; left != 0; left &= left - 1 {
		if addr := a.Addr[firstLane(left)]; addr < b.Start || addr >= b.Mapped {
			lanes &^= left & -left
		}
	}
	return lanes
}

func lanesOutside(st *step, a *memop.Access, lanes uint64, bounds extent) (outside uint64) {
	if lowest, highest := a.Span(lanes); bounds.start <= lowest && bounds.holds(highest, uint64(st.Mem.Bytes)) && lanes&a.Dropped == 0 {
		return 0
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		if lane := firstLane(lanes); !bounds.holds(a.Addr[lane], laneBytes(st, a, lane)) {
			outside |= 1 << lane
		}
	}
	return outside
}

// reportOutOfBounds reports lanes that are out of bounds; bounds are those of the first. Their stores are dropped, so that they cause no further findings.
func (w *waveRun) reportOutOfBounds(st *step, a *memop.Access, invalid uint64, bounds extent) {
	if st.Mem.Action == memop.Store {
		a.Global &^= invalid
	}
	if !w.isNewOutOfBounds(st) {
		return
	}
	lane := firstLane(invalid)
	who, fix := fmt.Sprintf("Lane %d", lane), "correct the index, pass a larger buffer, or guard the access, with an if in HIP or with mask= in Triton"
	if st.Mem.Space == memop.Scalar {
		who = "A scalar access"
	} else if others := bits.OnesCount64(invalid) - 1; others > 0 {
		who += fmt.Sprintf(" (and %d more)", others)
	}
	if st.Mem.Space == memop.Buffer {
		fix += ". If you build the buffer descriptor yourself, you can also set its num_records to the buffer's size"
	}
	addr, size := a.Addr[lane], laneBytes(st, a, lane)
	problem := fmt.Sprintf("%s %s %s %s", who, verb(st), plain.Plural(int(size), "byte"), w.checker.describe(addr, bounds))
	if addr < bounds.start && bounds.end-bounds.start > wrapBytes/2 && bounds.start-addr > pageBytes {
		problem, fix = problem+". A signed 32-bit offset turns negative like this once it passes 2^31", widenOffset
	}
	w.report(OutOfBounds, st, nil, problem, fix)
}

func laneBytes(st *step, a *memop.Access, lane int) uint64 {
	if a.Dropped>>lane&1 != 0 {
		return uint64(a.Bytes[lane])
	}
	return uint64(st.Mem.Bytes)
}

// mayBeWidened accepts a scalar load that only ends outside its buffer, since compilers round such loads up.
// The extra bytes are tainted instead, and reported if they are used.
func (w *waveRun) mayBeWidened(st *step, addr uint64, bounds extent) bool {
	starts := addr >= bounds.start && (addr < bounds.end || bounds.start == w.checker.dispatch.Kernarg && addr < bounds.end+pageBytes)
	if st.Mem.Space != memop.Scalar || st.Mem.Action != memop.Load || !starts {
		return false
	}
	w.bytesPastEnd = st.Mem.Bytes - int(bounds.end-min(addr, bounds.end))
	return true
}

// describe places an address relative to its bounds or, if it has none, to the nearest buffer.
func (c *checker) describe(addr uint64, bounds extent) string {
	if bounds.name == "" {
		region, ok := c.memory.base.Nearest(addr)
		if !ok && addr < 1<<24 {
			return fmt.Sprintf("at address 0x%x, through a null pointer", addr)
		} else if !ok {
			return fmt.Sprintf("at address 0x%x, which is near no buffer", addr)
		}
		bounds = c.bufferAt(region.Start).extent()
	}
	place := fmt.Sprintf("at offset %d of %s, which holds %s", int64(addr-bounds.start), bounds.name, plain.Plural(int64(bounds.end-bounds.start), "byte"))
	b := c.bufferAt(addr)
	if !bounds.holds(addr, 1) && (c.variableAt(addr) != nil || addr < b.End && b.Start != c.module.Base) {
		place += ", and lands on " + c.byteName(addr)
	}
	return place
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
		if w.isNewOutOfBounds(st) {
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
	if !w.isNewOutOfBounds(st) {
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
