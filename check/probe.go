package check

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// prober finds which result bits depend on undefined input bits, by running the instruction again with
// other values in those bits. That needs no rule for each opcode, and never taints a bit that cannot vary.
type prober struct {
	// regs lists the instruction's registers once each, the written ones first. The rest follow it.
	regs                   []register
	written                int
	before, after, differs []wave.Vec
	scc                    [1]uint32
}

// probeValues are the extremes of every integer and float type, a NaN, an infinity, and an irregular value.
var probeValues = [...]uint32{0, 0xffffffff, 0x7b7b7b7b, 0xfbfbfbfb, 0x80808080, 0x7f800000, 0x3d1e35a6}

// compute executes an ALU or matrix instruction.
func (w *waveRun) compute(st *step, exec uint64) {
	r, tainted := w.firstTainted(st, st.reads, exec)
	if !tainted {
		st.Run(&w.state)
		for _, regs := range st.writes {
			w.taint.define(regs, st.lanesWritten(exec))
		}
		return
	}
	from := w.taint.originOf(r, st)
	w.checker.prober.run(w, st)
	for _, regs := range st.writes {
		w.taint.summarize(regs, st.lanesOf(regs.first, exec), from)
	}
	w.checkExecTaint(st)
	w.checker.work += int64(len(probeValues)) * st.work
}

func (p *prober) value(s *wave.State, r register) []uint32 {
	switch {
	case r < firstScalar:
		return s.VGPR[r][:]
	case r == scc:
		return p.scc[:]
	}
	return s.SGPR[r-firstScalar:][:1]
}

func (p *prober) list(spans []span) {
	for _, regs := range spans {
		for r := regs.first; r < regs.end; r++ {
			if !slices.Contains(p.regs, r) {
				p.regs = append(p.regs, r)
			}
		}
	}
}

func (p *prober) execute(s *wave.State, st *step) {
	s.SCC = p.scc[0] != 0
	st.Run(s)
	p.noteSCC(s)
}

func (p *prober) noteSCC(s *wave.State) {
	if p.scc[0] = 0; s.SCC {
		p.scc[0] = 1
	}
}

// run leaves the wave as one ordinary execution would, with the taint bits of the written registers updated.
func (p *prober) run(w *waveRun, st *step) {
	s := &w.state
	p.regs = p.regs[:0]
	p.list(st.writes)
	p.written = len(p.regs)
	p.list(st.reads)
	if n := len(p.regs); n > len(p.before) {
		p.before, p.after, p.differs = make([]wave.Vec, n), make([]wave.Vec, n), make([]wave.Vec, n)
	}
	p.noteSCC(s)
	modeBefore := s.Mode
	for i, r := range p.regs {
		copy(p.before[i][:], p.value(s, r))
	}
	p.execute(s, st)
	modeAfter := s.Mode
	for i, r := range p.regs {
		copy(p.after[i][:], p.value(s, r))
	}
	clear(p.differs[:p.written])
	for _, garbage := range probeValues {
		p.substitute(w, garbage)
		s.Mode = modeBefore
		p.observe(s, st)
	}
	if st.compares {
		p.substitute(w, 0)
		p.makeEqual(w, &st.Inst.Inst)
		p.observe(s, st)
	}
	for i, r := range p.regs {
		copy(p.value(s, r), p.after[i][:])
		if i < p.written {
			if st.carries {
				fillCarries(&p.differs[i])
			}
			copy(w.taint.bits(r), p.differs[i][:])
		}
	}
	s.SCC, s.Mode = p.scc[0] != 0, modeAfter
}

// fillCarries taints the few bits of an undefined sum or product that came out the same in every probe by chance.
func fillCarries(differs *wave.Vec) {
	const mostOfAWord = 24
	for lane, word := range differs {
		if bits.OnesCount32(word) > mostOfAWord {
			differs[lane] = word | -word
		}
	}
}

// substitute restores the inputs with garbage in their undefined bits. The irregular value differs between
// registers, so that two undefined values do not cancel.
func (p *prober) substitute(w *waveRun, garbage uint32) {
	for i, r := range p.regs {
		value := p.value(&w.state, r)
		if copy(value, p.before[i][:]); w.taint.lanes[r] == 0 {
			continue
		}
		own := garbage
		if garbage == probeValues[len(probeValues)-1] {
			own ^= uint32(r+1) * 0x9e3779b9 & 0x03ff03ff
		}
		for lane, tainted := range w.taint.bits(r) {
			value[lane] = value[lane]&^tainted | own&tainted
		}
	}
}

func (p *prober) observe(s *wave.State, st *step) {
	p.execute(s, st)
	for i, r := range p.regs[:p.written] {
		after, differs := &p.after[i], &p.differs[i]
		for lane, word := range p.value(s, r) {
			differs[lane] |= word ^ after[lane]
		}
	}
}

// makeEqual gives the undefined bits of each side of a comparison the other side's value, which no fixed probe would hit.
func (p *prober) makeEqual(w *waveRun, inst *isa.Inst) {
	sides := [2]isa.Operand{inst.Src[0], inst.Src[1]}
	if inst.Op.Encoding == isa.SOPK {
		sides[1] = isa.Bits(uint32(int16(inst.Imm)))
	}
	for side, operand := range sides {
		regs, other := w.checker.code.span(operand), w.checker.code.span(sides[1-side])
		for r := regs.first; r < regs.end; r++ {
			theirs := []uint32{uint32(sides[1-side].Value >> (32 * (r - regs.first)))}
			if twin := other.first + r - regs.first; other.has(twin) {
				theirs = p.value(&w.state, twin)
			}
			value := p.value(&w.state, r)
			for lane, tainted := range w.taint.bits(r) {
				value[lane] = value[lane]&^tainted | theirs[lane%len(theirs)]&tainted
			}
		}
	}
}
