// Package summary reports on what the programs under `cdnasim exec` did: as text, JSON, a trace or a web page.
package summary

import (
	"cmp"
	"slices"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/report"
)

// Report is what some programs did. Its JSON form is that of "cdnasim exec --json".
type Report struct {
	GPU string `json:"gpu"`
	// Launches and TimeUS add up all kernels, whether or not they overlapped. Copies are left out.
	Launches int64   `json:"launches"`
	TimeUS   float64 `json:"time_us"`
	// ValuesOnly says that nothing was timed.
	ValuesOnly bool `json:"values_only,omitempty"`
	// Kernels are in the order of their first launch.
	Kernels []*Kernel `json:"kernels"`
	// Copies counts the copies and fills, and CopyUS is their time.
	Copies int64   `json:"copies,omitempty"`
	CopyUS float64 `json:"copy_us,omitempty"`
	// HostOperators counts the operators of PyTorch that ran on the host, in no GPU time.
	HostOperators int64 `json:"host_operators,omitempty"`
	// Findings is nil unless the launches were checked. Accepted counts those that Accept has left out.
	Findings []check.Finding `json:"findings,omitzero"`
	Accepted int             `json:"accepted,omitempty"`
	// Faults describes the launches that a kernel's own fault ended.
	Faults []string `json:"faults"`
	// Refused describes the launches that HIP refused, such as for their shape, and that never ran.
	Refused []string `json:"refused,omitempty"`
	// Unsupported names the calls that failed because the simulator cannot serve them.
	Unsupported []string `json:"unsupported"`

	// Checks holds the findings by launch.
	Checks []*check.Report `json:"-"`
	// Spans lists the first MaxSpans launches and copies in the order in which they ended.
	Spans []Span `json:"-"`
}

// Kernel gathers the launches of one kernel with one shape. Run explains the last of them.
type Kernel struct {
	*report.Run
	Launches int64   `json:"launches"`
	TotalUS  float64 `json:"total_us"`
	// Timed counts the launches that were simulated. The others took the time of an earlier one like them.
	Timed int64 `json:"timed_launches"`
}

// MaxSpans bounds the timeline.
const MaxSpans = 200_000

// Span is one launch or copy on the timeline.
type Span struct {
	// Process numbers the programs, each of which has a GPU of its own, from 1.
	Process int
	Stream  string
	// Kernel is nil for a copy or a fill, which has a Name and Bytes.
	Kernel         *Kernel
	Name           string
	Bytes          uint64
	StartUS, EndUS float64
}

// Accept leaves out the findings that pass a test.
func (r *Report) Accept(accepts func(check.Finding) bool) {
	before := len(r.Findings)
	r.Findings = slices.DeleteFunc(r.Findings, accepts)
	r.Accepted += before - len(r.Findings)
	for _, checked := range r.Checks {
		checked.Findings = slices.DeleteFunc(checked.Findings, accepts)
	}
}

func (r *Report) costliestFirst() []*Kernel {
	return slices.SortedStableFunc(slices.Values(r.Kernels), func(a, b *Kernel) int { return cmp.Compare(b.TotalUS, a.TotalUS) })
}

// track is a row of the timeline: a stream, or a further row for those of its spans that overlap, as a graph's branches do.
type track struct {
	Process int
	Stream  string
	Spans   []Span
}

func (r *Report) tracks() (tracks []*track) {
	for _, s := range slices.SortedStableFunc(slices.Values(r.Spans), func(a, b Span) int { return cmp.Compare(a.StartUS, b.StartUS) }) {
		i := slices.IndexFunc(tracks, func(t *track) bool {
			return t.Process == s.Process && t.Stream == s.Stream && t.Spans[len(t.Spans)-1].EndUS <= s.StartUS
		})
		if i < 0 {
			i, tracks = len(tracks), append(tracks, &track{Process: s.Process, Stream: s.Stream})
		}
		tracks[i].Spans = append(tracks[i].Spans, s)
	}
	slices.SortStableFunc(tracks, func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.Stream, b.Stream))
	})
	return tracks
}
