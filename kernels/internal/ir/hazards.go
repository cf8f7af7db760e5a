package ir

import (
	"github.com/cdnasim/cdnasim/internal/model/hazard"
)

// maxNop is the number of wait states in the longest s_nop.
const maxNop = 16

// insertWaitStates pads with s_nop wherever the hardware would not wait by itself, on any path.
// The code object may be loaded with XNACK on or off, so the rule for XNACK always applies.
func insertWaitStates(p *Program) error {
	padding := findPadding(p)
	code := make([]*Inst, 0, len(p.Code))
	for i, in := range p.Code {
		for left := padding[i]; left > 0; left -= maxNop {
			code = append(code, p.control("s_nop", uint16(min(left, maxNop)-1), in))
		}
		code = append(code, in)
	}
	p.Code = code
	return nil
}

// findPadding returns the wait states to add before each instruction.
func findPadding(p *Program) []int {
	blocks := flowGraph(p.Code)
	entry, backEdges := make([]*hazard.Tracker, len(blocks)), 0
	for b, block := range blocks {
		entry[b] = hazard.New(p.Arch, true)
		if len(block.next) > 0 && block.next[0] <= b {
			backEdges++
		}
	}
	// Each sweep carries what is pending over one more back edge. A trip takes three instructions
	// or more, so no hazard outlasts this many.
	const mostTrips = 8
	padding := make([]int, len(p.Code))
	for range 1 + min(backEdges, mostTrips) {
		for b, block := range blocks {
			tracker := entry[b].Clone()
			for i := block.start; i < block.end; i++ {
				padding[i] = pad(tracker, p.Code[i], padding[i])
			}
			for _, next := range block.next {
				entry[next].Merge(tracker)
			}
		}
	}
	return padding
}

// pad moves the tracker past an instruction that has so much padding already, and returns what it needs in all.
func pad(tracker *hazard.Tracker, in *Inst, padding int) int {
	if in.Op == nil {
		return 0
	}
	tracker.Skip(padding)
	if lack, ok := tracker.Lacks(&in.Inst); ok && !in.Manual {
		tracker.Skip(lack.WaitStates)
		padding += lack.WaitStates
	}
	tracker.Issue(&in.Inst, 0)
	return padding
}
