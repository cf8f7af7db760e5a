package check

import (
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// pointerTag says which pointer a word was computed from: it indexes checker.pointees.
// An address is held to a buffer only if both its words carry that buffer's tag.
type pointerTag uint16

const (
	noPointer pointerTag = iota
	// manyPointers marks a word made from pointers to different buffers.
	manyPointers
)

// pointee is what a pointer may reach: a buffer, and in the code object perhaps only one variable.
type pointee struct {
	buffer *buffer
	symbol *symbolReference
}

// pointerTags holds the tags of one wave's registers.
type pointerTags struct {
	// lanes has, for each register, the lanes that have a tag. A scalar has all or none.
	lanes  [registerCount]uint64
	vector [firstScalar]*[wave.Lanes]pointerTag
	// uniform marks vector registers whose tags are known to be all the same.
	uniform [firstScalar]bool
	scalar  [registerCount - firstScalar]pointerTag
}

func (p *pointerTags) get(r register, lane int) pointerTag {
	switch {
	case p.lanes[r]>>lane&1 == 0:
		return noPointer
	case r >= firstScalar:
		return p.scalar[r-firstScalar]
	}
	return p.vector[r][lane]
}

func (p *pointerTags) set(r register, lanes uint64, tag pointerTag) {
	if r >= firstScalar {
		p.scalar[r-firstScalar], lanes = tag, allLanes
	}
	if tag == noPointer {
		p.lanes[r] &^= lanes
		return
	}
	p.lanes[r] |= lanes
	if r >= firstScalar {
		return
	} else if p.vector[r] == nil {
		p.vector[r] = new([wave.Lanes]pointerTag)
	}
	// The lanes without a tag may hold any.
	if p.uniform[r] = p.lanes[r] == lanes; p.uniform[r] {
		fill(p.vector[r][:], tag)
		return
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		p.vector[r][firstLane(lanes)] = tag
	}
}

// alike returns those of the lanes in which a register has the same tag as in the first.
func (p *pointerTags) alike(r register, lanes uint64) uint64 {
	lane, tagged := firstLane(lanes), p.lanes[r]
	if tagged>>lane&1 == 0 {
		return lanes &^ tagged
	} else if r >= firstScalar || p.uniform[r] {
		return lanes & tagged
	}
	tags := p.vector[r]
	for other, tag := range tags {
		if tag != tags[lane] {
			tagged &^= 1 << other
		}
	}
	return lanes & tagged
}

func (p *pointerTags) clear(spans []span, lanes uint64) {
	for _, regs := range spans {
		if regs.first >= firstScalar {
			clear(p.lanes[regs.first:regs.end])
			continue
		}
		for r := regs.first; r < regs.end; r++ {
			p.lanes[r] &^= lanes
		}
	}
}

// pointerRule says how an instruction's result derives from a pointer among its sources.
type pointerRule struct {
	how derivation
	// sources has a bit for each source that can be the pointer.
	sources uint8
}

type derivation uint8

const (
	unrelated derivation = iota
	adds
	subtracts
	subtractsReversed
	selects
	readsLane
	writesLane
	readsPC
)

// pointerRules lists what compilers do to pointers. After any other instruction, an address is held only to the buffer that it lands in.
var pointerRules = func() map[string]pointerRule {
	rules := map[string]pointerRule{}
	for rule, names := range map[pointerRule][]string{
		{adds, 0b001}: {"s_mov_b32", "s_mov_b64", "v_mov_b32", "v_mov_b64", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"},
		{adds, 0b011}: {
			"s_add_u32", "s_add_i32", "s_addc_u32", "v_add_u32", "v_add_co_u32", "v_addc_co_u32",
			"s_and_b32", "s_and_b64", "s_or_b32", "s_or_b64", "v_and_b32", "v_or_b32",
		},
		{adds, 0b100}:              {"v_mad_u64_u32", "v_mad_i64_i32"},
		{adds, 0b101}:              {"v_lshl_add_u64"},
		{adds, 0b111}:              {"v_add3_u32"},
		{subtracts, 0b011}:         {"s_sub_u32", "s_sub_i32", "s_subb_u32", "v_sub_u32", "v_sub_co_u32", "v_subb_co_u32"},
		{subtractsReversed, 0b011}: {"v_subrev_u32", "v_subrev_co_u32", "v_subbrev_co_u32"},
		{selects, 0b011}:           {"s_cselect_b32", "s_cselect_b64", "v_cndmask_b32"},
		{readsLane, 0b001}:         {"v_readfirstlane_b32", "v_readlane_b32"},
		{writesLane, 0b001}:        {"v_writelane_b32"},
		{readsPC, 0}:               {"s_getpc_b64"},
	} {
		for _, name := range names {
			rules[name] = rule
		}
	}
	return rules
}()

// followPointers runs before an ALU instruction, and gives its results their tags.
func (w *waveRun) followPointers(st *step, exec uint64) {
	p := &w.pointers
	var tagged uint64
	for i := 0; st.pointer.how != unrelated && i < len(st.sources); i++ {
		if regs := st.sources[i]; st.pointer.sources>>i&1 != 0 && !regs.empty() {
			tagged |= p.lanes[regs.first] | p.lanes[regs.end-1]
		}
	}
	switch how := st.pointer.how; {
	case how == readsPC:
		tag := w.checker.symbolTag(st)
		p.set(st.result.first, allLanes, tag)
		p.set(st.result.end-1, allLanes, tag)
	case how == readsLane:
		p.set(st.result.first, allLanes, w.sourceTag(st, 0, 0, w.chosenLane(st, exec)))
	case how == writesLane:
		p.set(st.result.first, 1<<w.chosenLane(st, exec), w.sourceTag(st, 0, 0, 0))
	case tagged != 0:
		w.derivePointers(st, exec)
	default:
		p.clear(st.writes, st.lanesWritten(exec))
	}
}

func (w *waveRun) chosenLane(st *step, exec uint64) int {
	if st.Src[1].Kind == isa.None {
		return bits.TrailingZeros64(exec) % wave.Lanes
	}
	return int(w.sourceValue(st, 1, 0) % wave.Lanes)
}

// sourceValue returns the first word of a source in one lane.
func (w *waveRun) sourceValue(st *step, source, lane int) uint32 {
	switch regs := st.sources[source]; {
	case regs.empty() || regs.first == scc:
		return uint32(st.Src[source].Value)
	case regs.first >= firstScalar:
		return w.state.SGPR[regs.first-firstScalar]
	default:
		return w.state.VGPR[regs.first][lane]
	}
}

func (w *waveRun) sourceTag(st *step, source int, word register, lane int) pointerTag {
	if regs := st.sources[source]; st.pointer.sources>>source&1 != 0 && regs.has(regs.first+word) {
		return w.pointers.get(regs.first+word, lane)
	}
	return noPointer
}

func (w *waveRun) derivePointers(st *step, exec uint64) {
	p := &w.pointers
	// second has the lanes in which a select takes its second source.
	var second uint64
	if st.result.first >= firstScalar {
		if exec = 1; !w.state.SCC {
			second = 1
		}
	} else if mask := st.sources[2]; st.pointer.how == selects && mask.first >= firstScalar && mask.end-mask.first == 2 {
		second = w.state.Pair(int(mask.first - firstScalar))
	}
	for word := range st.result.end - st.result.first {
		// Lanes whose sources have the same tags are done together, and that is mostly all of them.
		for left := exec; left != 0; {
			lane, lanes := firstLane(left), left
			for i, regs := range st.sources {
				if st.pointer.sources>>i&1 != 0 && regs.has(regs.first+word) {
					lanes = p.alike(regs.first+word, lanes)
				}
			}
			a, b := w.sourceTag(st, 0, word, lane), w.sourceTag(st, 1, word, lane)
			switch st.pointer.how {
			case selects:
				p.set(st.result.first+word, lanes&^second, a)
				if lanes&second != 0 {
					p.set(st.result.first+word, lanes&second, b)
				}
			case subtracts:
				p.set(st.result.first+word, lanes, w.checker.difference(a, b))
			case subtractsReversed:
				p.set(st.result.first+word, lanes, w.checker.difference(b, a))
			default:
				p.set(st.result.first+word, lanes, sum(sum(a, b), w.sourceTag(st, 2, word, lane)))
			}
			left &^= lanes
		}
	}
	for _, regs := range st.writes {
		if regs != st.result {
			p.clear([]span{regs}, exec)
		}
	}
}

func sum(a, b pointerTag) pointerTag {
	if a != noPointer && b != noPointer {
		return manyPointers
	}
	return a | b
}

// difference notes a kernel that takes the distance between two buffers. It may add that to either, so no pointer can be held to its buffer.
func (c *checker) difference(a, b pointerTag) pointerTag {
	if b == noPointer {
		return a
	} else if a == b && a != manyPointers {
		return noPointer
	}
	c.mixesPointers = c.mixesPointers || a > manyPointers && b > manyPointers
	return manyPointers
}

// tagPointers gives tags to registers that have just been loaded: any two words in a row that point into a buffer are a pointer to it.
func (w *waveRun) tagPointers(regs span, lanes uint64) {
	c, p := w.checker, &w.pointers
	if regs.first >= firstScalar {
		lanes = 1
	}
	p.clear([]span{regs}, lanes)
	for r := regs.first; r+1 < regs.end && lanes != 0; r++ {
		low, high := c.prober.value(&w.state, r), c.prober.value(&w.state, r+1)
		// The range of device addresses rules out nearly all data at a glance.
		if !hbm.InRange(uint64(high[firstLane(lanes)]) << 32) {
			continue
		}
		for left := lanes; left != 0; left &= left - 1 {
			lane := firstLane(left)
			addr := uint64(high[lane])<<32 | uint64(low[lane])
			if b := c.bufferAt(addr); b != &noBuffer && addr <= b.End {
				if b.pointer == noPointer {
					b.pointer = c.newPointee(pointee{buffer: b})
				}
				p.set(r, 1<<lane, b.pointer)
				p.set(r+1, 1<<lane, b.pointer)
			}
		}
	}
}

func (c *checker) newPointee(p pointee) pointerTag {
	if len(c.pointees) > math.MaxUint16 {
		return noPointer
	}
	c.pointees = append(c.pointees, p)
	return pointerTag(len(c.pointees) - 1)
}

// pointeeOf returns what the address of the first of some lanes was made from, and the lanes for which that is the same.
// The pointee is empty where it is not known.
func (w *waveRun) pointeeOf(st *step, lanes uint64) (pointee, uint64) {
	p, low := &w.pointers, st.pointerPair.first
	if st.pointerPair.end-low < 2 || w.checker.mixesPointers {
		return pointee{}, lanes
	}
	lane := firstLane(lanes)
	lanes = p.alike(low+1, p.alike(low, lanes))
	if tag := p.get(low, lane); tag == p.get(low+1, lane) {
		return w.checker.pointees[tag], lanes
	}
	return pointee{}, lanes
}
