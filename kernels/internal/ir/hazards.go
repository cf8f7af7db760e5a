package ir

import (
	"github.com/cdnasim/cdnasim/isa/hazard"
)

// maxNop is the number of wait states in the longest s_nop.
const maxNop = 16

// insertWaitStates pads with s_nop wherever the hardware would not wait by itself, on any path.
func insertWaitStates(p *Program) error {
	blocks := flowGraph(p.Code)
	entry := make([]*hazard.Tracker, len(blocks))
	for b := range entry {
		entry[b] = hazard.New(p.Arch)
	}
	// Each sweep carries what is pending around one more back edge. A hazard lasts for fewer
	// instructions than this many nested loops end with.
	const sweeps = 4
	var code []*Inst
	for range sweeps {
		code = code[:0]
		for b, block := range blocks {
			tracker := entry[b].Clone()
			for _, in := range p.Code[block.start:block.end] {
				code = append(p.pad(code, tracker, in), in)
			}
			for _, next := range block.next {
				entry[next].Merge(tracker)
			}
		}
	}
	p.Code = code
	return nil
}

// pad appends the s_nops that an instruction needs, and moves the tracker past them and it.
func (p *Program) pad(code []*Inst, tracker *hazard.Tracker, in *Inst) []*Inst {
	if in.Op == nil {
		return code
	}
	if lack, ok := tracker.Lacks(&in.Inst); ok && !in.Manual {
		for left := lack.WaitStates; left > 0; left -= maxNop {
			nop := p.control("s_nop", uint16(min(left, maxNop)-1), in)
			tracker.Issue(&nop.Inst, 0)
			code = append(code, nop)
		}
	}
	tracker.Issue(&in.Inst, 0)
	return code
}
