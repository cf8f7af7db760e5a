package check

import (
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// taint marks the bits of a wave that hold no defined value. Moving such bits is harmless, and compiled
// code does it all the time; they are reported when they reach device memory, an address or a branch.
type taint struct {
	// shadow mirrors the wave's VGPRs, LDS and scratch, so that a memory instruction run on it moves the taint.
	shadow  wave.State
	scalars [registerCount - firstScalar]uint32
	// lanes has, for each register, the lanes with any tainted bit. A scalar has all or none.
	lanes   [registerCount]uint64
	origins [registerCount]origin
}

// origin is where an undefined value came from.
type origin struct {
	// step first read it. It is nil while the value is still in the register that was never written.
	step  *step
	place place
	reg   register
}

type place uint8

const (
	inRegister place = iota
	inLDS
	inScratch
	inOutput
	pastBuffer
)

var undefinedRegister = wave.Vec(slices.Repeat([]uint32{^uint32(0)}, wave.Lanes))

func (t *taint) reset(initialSGPRs int) {
	fill(t.shadow.VGPR, undefinedRegister)
	fill(t.shadow.Scratch, 0xff)
	resetRegisters(&t.lanes, len(t.shadow.VGPR), allLanes)
	fill(t.scalars[:], ^uint32(0))
	t.scalars[scc-firstScalar] = 1
	resetRegisters(&t.origins, len(t.shadow.VGPR), origin{})
	const xnackEnd, firstTrapTemporary = isa.FlatScratch + 4, isa.VCC + 2
	for _, defined := range []span{{0, 1}, scalars(0, initialSGPRs), scalars(isa.FlatScratch, xnackEnd), scalars(firstTrapTemporary, isa.M0), execPair} {
		t.define(defined, allLanes)
	}
}

// bits returns a register's taint: a word for each lane, or one word.
func (t *taint) bits(r register) []uint32 {
	if r < firstScalar {
		return t.shadow.VGPR[r][:]
	}
	return t.scalars[r-firstScalar:][:1]
}

// define clears the taint of vector registers in some lanes, or of scalar ones.
func (t *taint) define(regs span, lanes uint64) {
	for r := regs.first; r < regs.end; r++ {
		switch tainted := t.lanes[r] & lanes; {
		case r >= firstScalar:
			t.scalars[r-firstScalar], t.lanes[r] = 0, 0
		case tainted == 0:
		case tainted == t.lanes[r]:
			t.shadow.VGPR[r], t.lanes[r] = wave.Vec{}, 0
		default:
			for t.lanes[r] &^= lanes; tainted != 0; tainted &= tainted - 1 {
				t.shadow.VGPR[r][firstLane(tainted)] = 0
			}
		}
	}
}

// summarize recomputes which lanes are tainted after their bits changed, and records the origin of any taint in the written lanes.
func (t *taint) summarize(regs span, written uint64, from origin) {
	for r := regs.first; r < regs.end; r++ {
		t.lanes[r] = 0
		for lane, word := range t.bits(r) {
			if word != 0 {
				t.lanes[r] |= 1 << lane
			}
		}
		if r >= firstScalar && t.lanes[r] != 0 {
			t.lanes[r], t.origins[r] = allLanes, from
		} else if t.lanes[r]&written != 0 {
			t.origins[r] = from
		}
	}
}

// firstTainted finds a register that an instruction reads with undefined bits.
func (w *waveRun) firstTainted(st *step, spans []span, exec uint64) (register, bool) {
	for _, regs := range spans {
		for r := regs.first; r < regs.end; r++ {
			if tainted := w.taint.lanes[r]; tainted != 0 && tainted&st.lanesOf(r, exec) != 0 {
				return r, true
			}
		}
	}
	return 0, false
}

func (t *taint) originOf(r register, reader *step) origin {
	if from := t.origins[r]; from.step != nil {
		return from
	}
	return origin{reader, inRegister, r}
}

// reportTaint reports that a register's undefined bits are put to a use, such as "is stored to device memory".
func (w *waveRun) reportTaint(st *step, r register, lanes uint64, use string) {
	c, from := w.checker, w.taint.originOf(r, st)
	kind := Uninitialized
	if from.place == pastBuffer {
		kind = OutOfBounds
	}
	if !c.isNew(kind, from.step, nil) {
		return
	}
	what := c.code.name(r)
	if r < firstScalar {
		what += fmt.Sprintf(" in lane %d", firstLane(w.taint.lanes[r]&lanes))
	}
	source, fix := "LDS bytes that were never given a value", "write those bytes first, or correct the index that reads them; LDS starts with whatever was left there"
	switch from.place {
	case inRegister:
		source, fix = c.code.name(from.reg)+", which was never written", "set the register first, in every lane that uses it"
	case inScratch:
		source, fix = "scratch bytes that were never given a value", "initialize the local variable or array"
	case inOutput:
		source, fix = c.byteName(from.step.unwrittenAt)+", which is marked undefined and had not been written", "store to those bytes first, or give the buffer a value if it is an input too"
	case pastBuffer:
		source, fix = "bytes that a scalar load read past the end of its buffer", "load fewer dwords, correct the offset, or pass a larger buffer"
	case inLDS:
		c.unwrittenLDS = append(c.unwrittenLDS, len(c.findings))
	}
	if r < firstScalar && w.storesPartly(st, r, firstLane(w.taint.lanes[r]&lanes)) {
		fix += ". If they are only a struct's padding, this is harmless: compile with -g, which gives the types that the arguments point to, or clear the struct first"
	}
	if from.step == st && from.place == inRegister {
		w.report(kind, st, nil, fmt.Sprintf("%s %s, but it was never written", what, use), fix)
		return
	}
	w.report(kind, st, c.site(from.step, w.index), fmt.Sprintf("%s %s, but it depends on %s", what, use, source), fix)
}

// storesPartly reports whether an instruction stores a register, and some of a lane's bytes do have a value.
func (w *waveRun) storesPartly(st *step, r register, lane int) bool {
	if st.Mem == nil || st.Mem.Action != memop.Store || len(st.data) == 0 || !st.data[0].has(r) {
		return false
	}
	for at := range min(st.Mem.Bytes, 4*int(st.data[0].end-st.data[0].first)) {
		if w.taint.bits(st.data[0].first + register(at/4))[lane]>>(8*(at%4))&0xff == 0 {
			return true
		}
	}
	return false
}

// checkBranchTaint runs before a branch or a jump.
func (w *waveRun) checkBranchTaint(st *step) {
	r, tainted := w.firstTainted(st, st.reads, allLanes)
	if !tainted {
		return
	}
	// One defined bit that is set decides a test of VCC, whatever the others hold.
	undefined := uint64(w.taint.scalars[isa.VCC]) | uint64(w.taint.scalars[isa.VCC+1])<<32
	if st.Op.Encoding != isa.SOPP || r == scc || w.state.Pair(isa.VCC)&^undefined == 0 {
		w.reportTaint(st, r, allLanes, "decides a branch")
	}
}

// checkExecTaint runs after an instruction with undefined inputs. EXEC is how lanes branch.
func (w *waveRun) checkExecTaint(st *step) {
	if r, tainted := w.firstTainted(st, []span{execPair}, allLanes); tainted {
		w.reportTaint(st, r, allLanes, "decides which lanes run")
		w.taint.define(execPair, allLanes)
	}
}
