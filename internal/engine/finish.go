package engine

import (
	"cmp"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// fixedOverheadUS is the time of a launch outside its waves, apart from writing back L2.
// From idle the dies wake one after another; the delay of the last is added here, and they are simulated together.
func (r *run) fixedOverheadUS() float64 {
	l := r.Device.Launch
	overhead := l.StartUS + l.TailUS
	if !r.Load.Sustained {
		dies := min(int64(r.Device.XCDs), r.kernel.Dispatch.Workgroups)
		overhead += float64(float64(dies-1) * l.XCDSkewUS)
	}
	return overhead
}

// finish writes back the L2s and gathers the results.
func (r *run) finish() *Outcome {
	out := &r.outcome
	for _, die := range r.dies {
		out.Cycles = max(out.Cycles, die.End)
	}
	out.Picos = r.clock.Picos(out.Cycles)
	dirtyLines := 0
	for i, die := range r.dies {
		die.L2.Receive(&r.writesFrom)
		die.L2.Advance(out.Cycles)
		written, waiting := die.L2.WriteBack(out.Cycles)
		r.written = append(r.written, written)
		r.mailboxes[i] = die.L2.Send()
		dirtyLines += waiting
	}
	r.now = out.Cycles
	r.serve(out.Picos)
	l := r.Device.Launch
	out.OverheadUS = r.fixedOverheadUS() + min(float64(float64(dirtyLines*cache.LineBytes)/1e6*l.WritebackUSPerMB), l.WritebackMaxUS)
	out.Counters = *r.total()
	r.clock.EarlierCycles += out.Cycles + int64(out.OverheadUS*r.mhz)
	r.clock.EarlierPicos += out.Picos + int64(out.OverheadUS*1e6)
	r.gatherObservations()
	return out
}

func (r *run) gatherObservations() {
	out := &r.outcome
	if r.Profile {
		out.Profile = make([]stats.Profile, len(r.kernel.Program.Insts))
	}
	for _, die := range r.dies {
		out.LDSOverrun = cmp.Or(out.LDSOverrun, die.LDSOverrun)
		for i := range die.Profile {
			out.Profile[i].Add(&die.Profile[i])
		}
		if die.Spans != nil {
			out.Spans.Entries = append(out.Spans.Entries, die.Spans.Entries...)
			out.Spans.Truncated = out.Spans.Truncated || die.Spans.Truncated
		}
	}
	slices.SortStableFunc(out.Spans.Entries, func(a, b stats.Span) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortStableFunc(out.Issues.Entries, func(a, b stats.Issue) int { return cmp.Compare(a.Start, b.Start) })
}
