package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
)

// activity is what a wave is doing, coarse enough for a schedule to show at a glance.
type activity int

const (
	inMatrix activity = iota
	inVector
	inLDS
	inMemory
	inScalar
	inWait
	inBarrier
)

var activityNames = []string{"matrix", "vector ALU", "LDS", "memory", "scalar", "wait", "barrier"}

// span is a stretch of one track. The spans of a track are in order and do not overlap.
type span struct {
	start, end int64
	issue      *gpu.Issue
	stall      gpu.Stall
	// wave is the number of the row, among those of its SIMD, of the wave that issued.
	wave int
}

// track is a row of the timeline: waves that follow each other on a SIMD, or a pipe that waves share.
type track struct {
	name  string
	pipe  bool
	spans []span
	// held is the stall that keeps the wave's next instruction from issuing.
	held gpu.Stall
}

// addInstruction draws a stall as part of the instruction that was kept waiting.
func (t *track) addInstruction(issue *gpu.Issue, wave int) {
	s := span{start: issue.Start, end: max(issue.Next, issue.Start+1), issue: issue, wave: wave}
	// After a gap in the trace, the instruction that was kept waiting is not this one.
	if last := len(t.spans) - 1; t.held != "" && t.spans[last].issue.Next == issue.Start {
		s.start, s.stall = t.spans[last].end, t.held
	}
	t.held = ""
	if holdsUpNext(issue) {
		s.end, t.held = min(s.end, issue.Start+simd.Slot), issue.Stall
	} else if issue.Next-issue.Start > issue.Start-s.start {
		s.stall = cmp.Or(issue.Stall, s.stall)
	}
	t.spans = append(t.spans, s)
}

// holdsUpNext reports whether the stall after an issue is the next instruction's, and not the cost of this one.
func holdsUpNext(issue *gpu.Issue) bool {
	switch issue.Stall {
	case "", gpu.StallBarrier, gpu.StallNop, gpu.StallFetch:
		return false
	case gpu.StallLDSIssue:
		return issue.Unit != "lds"
	case gpu.StallVMEMIssue:
		return issue.Unit != "vmem"
	}
	return true
}

// add trims a span that starts while the pipe is still at work on the last.
func (t *track) add(issue *gpu.Issue, wave int) {
	start, end := issue.Start, issue.End
	if len(t.spans) > 0 {
		start = max(start, t.spans[len(t.spans)-1].end)
	}
	if end > start {
		t.spans = append(t.spans, span{start: start, end: end, issue: issue, wave: wave})
	}
}

// waveRows returns the row of each issue's wave among those of its SIMD. A wave takes the first row that is free,
// so there are only as many as ran at once, although the hardware goes through all its slots in turn.
func waveRows(issues []gpu.Issue) []int {
	type identity struct {
		workgroup  int64
		wave, slot int
	}
	ends := map[identity]int64{}
	for _, issue := range issues {
		ends[identity{issue.Workgroup, issue.Wave, issue.Slot}] = issue.Next
	}
	var freeAt [device.SIMDs][]int64
	taken, rows := map[identity]int{}, make([]int, len(issues))
	for i, issue := range issues {
		id, free := identity{issue.Workgroup, issue.Wave, issue.Slot}, &freeAt[issue.SIMD]
		row, seen := taken[id]
		if !seen {
			if row = slices.IndexFunc(*free, func(at int64) bool { return at <= issue.Start }); row < 0 {
				row, *free = len(*free), append(*free, 0)
			}
			taken[id], (*free)[row] = row, max(ends[id], issue.Start+1)
		}
		rows[i] = row
	}
	return rows
}

// tracks lays out the traced CU: each SIMD's waves with its matrix unit under them, then the shared pipes.
func (r *Run) tracks() []*track {
	type place struct{ simd, row int }
	const matrixRow = 1 << 20
	tracks := map[place]*track{}
	on := func(p place, name string, numbers ...any) *track {
		if tracks[p] == nil {
			tracks[p] = &track{name: fmt.Sprintf(name, numbers...), pipe: p.row >= matrixRow}
		}
		return tracks[p]
	}
	for i, wave := range waveRows(r.Trace.Issues) {
		issue := &r.Trace.Issues[i]
		on(place{issue.SIMD, wave}, "SIMD %d wave %d", issue.SIMD, wave).addInstruction(issue, wave)
		switch issue.Unit {
		case "matrix":
			on(place{issue.SIMD, matrixRow}, "SIMD %d matrix", issue.SIMD).add(issue, wave)
		case "lds":
			on(place{device.SIMDs, matrixRow}, "LDS pipe").add(issue, wave)
		case "vmem":
			on(place{device.SIMDs, matrixRow + 1}, "memory pipe").add(issue, wave)
		}
	}
	var ordered []*track
	for _, p := range slices.SortedFunc(maps.Keys(tracks), func(a, b place) int { return cmp.Or(a.simd-b.simd, a.row-b.row) }) {
		ordered = append(ordered, tracks[p])
	}
	return ordered
}

func (r *Run) activity(issue *gpu.Issue) activity {
	inst := r.Trace.Insts[issue.PC]
	if inst.Op == nil {
		return inScalar
	}
	if _, ok := inst.Op.Matrix(); ok {
		return inMatrix
	}
	switch inst.Op.Name {
	case "s_barrier":
		return inBarrier
	case "s_waitcnt", "s_endpgm", "s_sleep":
		return inWait
	}
	switch inst.Op.Encoding {
	case isa.DS:
		return inLDS
	case isa.MUBUF, isa.MTBUF, isa.FLAT, isa.GLOBAL, isa.SCRATCH:
		return inMemory
	case isa.VOP1, isa.VOP2, isa.VOPC, isa.VOP3, isa.VOP3P:
		return inVector
	}
	return inScalar
}
