package check

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// taintSink stands in for device memory when an instruction runs on the shadow.
// All that it holds is defined, except what the kernel has not yet written of an undefined buffer.
type taintSink struct {
	checker *checker
	hit     bool
}

func (s *taintSink) Read(addr uint64, dst []byte) error {
	clear(dst)
	for _, p := range s.checker.pieces {
		for unwritten := p.bytes & p.block.unwritten; unwritten != 0; unwritten &= unwritten - 1 {
			if at := p.addr + uint64(firstLane(unwritten)) - addr; at < uint64(len(dst)) {
				dst[at] = 0xff
			}
		}
	}
	return nil
}

// firstUnwritten returns the address of a byte of an undefined buffer that the running instruction reads before any store has.
func (c *checker) firstUnwritten(st *step) (addr uint64, found bool) {
	for i := 0; i < len(c.pieces) && st.Mem.Action != memop.Store; i++ {
		if p := &c.pieces[i]; p.bytes&p.block.unwritten != 0 {
			return p.addr + uint64(firstLane(p.bytes&p.block.unwritten)), true
		}
	}
	return 0, false
}

// checkUnwrittenAtomic reports an atomic that builds on a value that is not there. An exchange does not.
func (w *waveRun) checkUnwrittenAtomic(st *step, addr uint64) {
	c := w.checker
	if (!strings.Contains(st.Op.Name, "_swap") || c.code.usedRegisters(st) > 0) && c.isNew(Uninitialized, st, nil) {
		w.report(Uninitialized, st, nil, fmt.Sprintf("An atomic updates %s, which is marked undefined and has not been written", c.byteName(addr)),
			"clear the buffer before the launch and pass it as zeros, or store its first value before any atomic")
	}
}

func (s *taintSink) Write(addr uint64, src []byte) error {
	s.hit = s.hit || anySet(src) && !s.checker.onlyPadding(addr, src)
	return nil
}

func (*taintSink) Update(memop.Update) error { return nil }

func anySet(taint []byte) bool {
	return slices.ContainsFunc(taint, func(b byte) bool { return b != 0 })
}

func (w *waveRun) checkAddressTaint(st *step) {
	exec := w.state.Exec()
	if st.Mem.Action == memop.Shuffle || exec == 0 && st.Mem.Space != memop.Scalar {
		return
	}
	if r, tainted := w.firstTainted(st, st.address, exec); tainted {
		w.reportTaint(st, r, exec, "is used as an address")
		w.badAddress = true
	}
}

// moveTaint does to the taint what the instruction is about to do to the data. It reports whether LDS bytes that it touches are tainted.
func (w *waveRun) moveTaint(st *step, a *memop.Access, f *footprint) (inLDSBytes bool) {
	exec := w.state.Exec()
	f.undefined = f.undefined[:0]
	for _, index := range f.chunks {
		undefined := w.group.chunks[index].tainted & f.masks[index]
		f.undefined, inLDSBytes = append(f.undefined, undefined), inLDSBytes || undefined != 0
	}
	data, inData := w.firstTainted(st, st.data, exec)
	addr, unwritten := w.checker.firstUnwritten(st)
	if unwritten && st.Mem.Action == memop.Atomic {
		w.checkUnwrittenAtomic(st, addr)
		unwritten = false
	} else if unwritten {
		st.unwrittenAt = addr
	}
	switch {
	case st.Mem.Space == memop.Scalar && unwritten:
		w.taintUnwrittenScalars(st, a)
	case st.Mem.Space == memop.Scalar:
		if inData {
			w.reportTaint(st, data, exec, "is stored to device memory")
		}
		w.taintScalarLoad(st)
	case st.Mem.Action == memop.Shuffle:
		w.taintShuffle(st, a, exec)
	case !inData && !inLDSBytes && !unwritten && a.Scratch == 0:
		w.taint.define(st.dst, exec)
	case st.Mem.Action == memop.Atomic:
		w.taintAtomic(st, a, data, inData)
	default:
		from := origin{step: st, place: inScratch}
		if unwritten {
			from.place = inOutput
		} else if inLDSBytes {
			from.place = inLDS
		}
		if w.runOnShadow(st, a) {
			w.reportTaint(st, data, a.Global, "is stored to device memory")
		}
		w.taint.summarize(st.dst, exec, from)
	}
	if (inData || inLDSBytes || unwritten) && st.writesLDS() {
		for _, index := range f.chunks {
			w.group.chunks[index].tainted = differingBytes(chunkOf(w.group.ldsTaint, index), zeroChunk[:])
		}
	}
	return inLDSBytes && (st.Mem.Action == memop.Atomic || !st.writesLDS())
}

// runOnShadow reports whether taint reached device memory.
func (w *waveRun) runOnShadow(st *step, a *memop.Access) bool {
	// A formatted load would convert the taint as if it were data.
	if strings.Contains(st.Op.Name, "_load_format") {
		w.taint.define(st.dst, w.state.Exec())
		return false
	}
	sink := &w.checker.sink
	sink.hit, w.taint.shadow.SGPR = false, w.state.SGPR
	// The real execution, which comes next, meets the same error and reports it.
	_ = st.Mem.Execute(&w.taint.shadow, a, sink)
	return sink.hit
}

func (w *waveRun) taintScalarLoad(st *step) {
	w.taint.define(st.dst, allLanes)
	if w.bytesPastEnd == 0 {
		return
	}
	for at := st.Mem.Bytes - w.bytesPastEnd; at < st.Mem.Bytes; at++ {
		w.taint.bits(st.dst.first + register(at/4))[0] |= 0xff << (8 * (at % 4))
	}
	w.taint.summarize(st.dst, allLanes, origin{step: st, place: pastBuffer})
}

func (w *waveRun) taintUnwrittenScalars(st *step, a *memop.Access) {
	var undefined [chunkBytes]byte
	_ = w.checker.sink.Read(a.Addr[0], undefined[:st.Mem.Bytes]) // It cannot fail.
	for r := st.dst.first; r < st.dst.end; r++ {
		w.taint.bits(r)[0] = binary.LittleEndian.Uint32(undefined[4*(r-st.dst.first):])
	}
	w.taint.summarize(st.dst, allLanes, origin{step: st, place: inOutput})
}

// taintShuffle also taints the lanes whose choice of source is undefined.
func (w *waveRun) taintShuffle(st *step, a *memop.Access, exec uint64) {
	r, tainted := w.firstTainted(st, st.reads, exec)
	if !tainted {
		w.taint.define(st.dst, exec)
		return
	}
	const laneBits = 0xfc
	var lost uint64
	if len(st.data) > 0 && len(st.address) > 0 {
		for lane, word := range w.taint.bits(st.address[0].first) {
			if word&laneBits != 0 {
				lost |= 1 << lane
			}
		}
	}
	from := w.taint.originOf(r, st)
	w.runOnShadow(st, a)
	for lost &= exec; lost != 0; lost &= lost - 1 {
		w.taint.bits(st.dst.first)[firstLane(lost)] = ^uint32(0)
	}
	w.taint.summarize(st.dst, exec, from)
}

// taintAtomic taints a whole location if its old value or the operand has any undefined bit.
func (w *waveRun) taintAtomic(st *step, a *memop.Access, data register, inData bool) {
	var operand uint64
	for _, regs := range st.data {
		for r := regs.first; r < regs.end; r++ {
			operand |= w.taint.lanes[r]
		}
	}
	if inData && operand&a.Global != 0 {
		w.reportTaint(st, data, a.Global, "goes into an atomic on device memory")
	}
	exec, exchanges := w.state.Exec(), strings.Contains(st.Op.Name, "xchg") || strings.Contains(st.Op.Name, "_swap")
	w.taint.define(st.dst, exec)
	for lanes := a.LDS; lanes != 0; lanes &= lanes - 1 {
		lane := firstLane(lanes)
		at := int(uint32(a.Addr[lane]))
		if at+st.Mem.Bytes > len(w.group.ldsTaint) {
			continue
		}
		location := w.group.ldsTaint[at:][:st.Mem.Bytes]
		old := anySet(location)
		for r := st.dst.first; old && r < st.dst.end; r++ {
			w.taint.bits(r)[lane] = ^uint32(0)
		}
		if clear(location); old && !exchanges || operand>>lane&1 != 0 {
			fill(location, 0xff)
		}
	}
	w.taint.summarize(st.dst, exec, origin{step: st, place: inLDS})
}
