package report

import (
	"fmt"
	"slices"
)

// timelineData is the trace as page/script/trace.js reads it.
type timelineData struct {
	Activities   []string              `json:"activities"`
	Stalls       []string              `json:"stalls"`
	Instructions []timelineInstruction `json:"instructions"`
	Tracks       []timelineTrack       `json:"tracks"`
	Gaps         []interval            `json:"gaps"`
}

type timelineInstruction struct {
	PC         string   `json:"pc"`
	Text       string   `json:"text"`
	Source     string   `json:"source"`
	Activity   activity `json:"activity"`
	StartsLoop bool     `json:"startsLoop"`
}

type timelineTrack struct {
	Name string `json:"name"`
	Pipe bool   `json:"pipe"`
	// Spans has four numbers a span: the gap since the last, the length, the instruction, and the stall or a pipe's wave.
	Spans []int64 `json:"spans"`
}

type interval struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func (r *Run) timelineData() *timelineData {
	data := &timelineData{Activities: activityNames, Tracks: []timelineTrack{}, Gaps: r.gaps()}
	instructions := map[uint64]int{}
	for _, track := range r.tracks() {
		spans, last := make([]int64, 0, 4*len(track.spans)), int64(0)
		for _, s := range track.spans {
			pc := s.issue.PC
			if _, seen := instructions[pc]; !seen {
				position, _ := r.launch.Position(pc)
				startsLoop := slices.ContainsFunc(r.Listing.Regions, func(region *Region) bool { return region.Loop && region.Start == pc })
				instructions[pc] = len(data.Instructions)
				data.Instructions = append(data.Instructions,
					timelineInstruction{fmt.Sprintf("0x%x", pc), r.Trace.Insts[pc].String(), shortPosition(position), r.activity(s.issue), startsLoop})
			}
			detail := s.wave
			if label := stallLabel(s.stall); !track.pipe {
				if detail = slices.Index(data.Stalls, label); detail < 0 {
					detail, data.Stalls = len(data.Stalls), append(data.Stalls, label)
				}
			}
			spans, last = append(spans, s.start-last, s.end-s.start, int64(instructions[pc]), int64(detail)), s.end
		}
		if len(spans) > 0 {
			data.Tracks = append(data.Tracks, timelineTrack{track.name, track.pipe, spans})
		}
	}
	return data
}

// gaps returns the stretches in which waves ran that the trace leaves out. Where every wave had ended, the CU was idle.
func (r *Run) gaps() []interval {
	gaps, running, covered := []interval{}, map[[2]int]bool{}, int64(0)
	for _, issue := range r.Trace.Issues {
		if issue.Start > covered && len(running) > 0 {
			gaps = append(gaps, interval{covered, issue.Start})
			clear(running)
		}
		covered = max(covered, issue.Next)
		if slot, op := [2]int{issue.SIMD, issue.Slot}, r.Trace.Insts[issue.PC].Op; op != nil && op.Name == "s_endpgm" {
			delete(running, slot)
		} else {
			running[slot] = true
		}
	}
	return gaps
}
