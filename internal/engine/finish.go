package engine

import (
	"cmp"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Outcome is what a launch did.
type Outcome struct {
	Counters stats.Counters
	// Cycles and Picos run from the first wave's start to the last wave's end; OverheadUS comes on top.
	Cycles, Picos int64
	OverheadUS    float64
	// StartPicos is when the first wave started, on the clock that kernels read.
	StartPicos int64
	Profile    []stats.Profile
	// The times of Issues and Spans count from the first wave's start.
	Issues stats.Log[stats.Issue]
	Spans  stats.Log[stats.Span]
	// Last lists the workgroups that ended last, the very last first.
	Last       []stats.Span
	LDSOverrun *kernel.Fault
	// Units holds each die's compute units, if there is a trace.
	Units [][]stats.UnitUse
}

// fixedOverheadUS is the time of a launch outside its waves, apart from writing back L2.
// From idle the dies wake one after another; the delay of the last is added here, and they are simulated together.
func (m *Machine) fixedOverheadUS(k *kernel.Kernel) float64 {
	l := m.Device.Launch
	overhead := l.StartUS + l.TailUS
	if !m.Load.Sustained {
		overhead += m.Device.WakeUS(k.Workgroups)
	}
	return overhead
}

// finishLaunches ends the launches that have no waves left. A wave's end is often known ahead of time, and beside other
// launches that time has to come first. It returns the earliest of the ends that are still to come, or cu.Never.
func (m *Machine) finishLaunches() (next int64) {
	next = cu.Never
	for i := 0; i < len(m.launches); {
		l := m.launches[i]
		end := l.end()
		if end == cu.Never || end > m.now && len(m.launches) > 1 {
			next, i = min(next, end), i+1
			continue
		}
		m.launches = slices.Concat(m.launches[:i], m.launches[i+1:])
		l.finish(end)
		// The one launch that may be left need not wait.
		next, i = cu.Never, 0
	}
	return next
}

// end returns when the launch's last wave ends, or cu.Never if that is not known yet.
func (l *Launch) end() (end int64) {
	for die, part := range l.Parts {
		if l.RunsOn(die) {
			return cu.Never
		}
		end = max(end, part.End)
	}
	return end
}

// finish writes back the L2s and gathers the results.
func (l *Launch) finish(end int64) {
	m, out := l.machine, &l.outcome
	endPicos, idle := m.clock.Picos(end), len(m.launches) == 0
	earliest := m.now - 2*MaxQuantum
	if idle {
		earliest, m.now = end, end
	}
	dirtyLines := 0
	for i, die := range m.dies {
		mailbox, waiting := die.End(l.Parts[i], end, earliest, &m.writesFrom)
		m.mailboxes[i], dirtyLines = mailbox, dirtyLines+waiting
	}
	m.serve(m.clock.Picos(earliest))
	m.writeBackValues()
	m.directory.Probe()
	timing := m.Device.Launch
	out.OverheadUS = l.fixedOverheadUS + min(float64(float64(dirtyLines*cache.LineBytes)/1e6*timing.WritebackUSPerMB), timing.WritebackMaxUS)
	out.Cycles, out.Picos, out.StartPicos = end-l.start, endPicos-l.startPicos, m.clock.EarlierPicos+l.startPicos
	out.Counters, l.done = *l.Counters(), true
	m.finished.Add(&out.Counters)
	if idle {
		m.clock.EarlierCycles += end + int64(out.OverheadUS*m.mhz)
		m.clock.EarlierPicos += endPicos + int64(out.OverheadUS*1e6)
	}
	l.gatherObservations()
}

func (l *Launch) gatherObservations() {
	out := &l.outcome
	if l.machine.Profile {
		out.Profile = make([]stats.Profile, len(l.Kernel.Ops))
	}
	for _, part := range l.Parts {
		out.LDSOverrun = cmp.Or(out.LDSOverrun, part.LDSOverrun)
		for _, span := range part.Last {
			if span.Start, span.End = span.Start-l.start, span.End-l.start; span.End > 0 {
				out.Last = append(out.Last, span)
			}
		}
		for i := range part.Profile {
			if m := l.Kernel.Ops[i].Mem; m != nil {
				part.Profile[i].Buffer = part.BufferOf(m)
			}
			out.Profile[i].Add(&part.Profile[i])
		}
	}
	slices.SortStableFunc(out.Last, func(a, b stats.Span) int { return cmp.Compare(b.End, a.End) })
	out.Last = out.Last[:min(len(out.Last), cu.LastWorkgroups)]
	for die, t := range l.traces {
		out.Units = append(out.Units, l.Parts[die].UnitUses())
		for _, e := range t.Spans.Entries {
			e.Start, e.End = e.Start-l.start, e.End-l.start
			out.Spans.Entries = append(out.Spans.Entries, e)
		}
		if out.Spans.Truncated = out.Spans.Truncated || t.Spans.Truncated; t.CU >= 0 {
			out.Issues = t.Issues.Finish()
		}
	}
	for i := range out.Issues.Entries {
		e := &out.Issues.Entries[i]
		e.Start, e.End, e.Next = e.Start-l.start, e.End-l.start, e.Next-l.start
	}
	slices.SortStableFunc(out.Spans.Entries, func(a, b stats.Span) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortStableFunc(out.Issues.Entries, func(a, b stats.Issue) int { return cmp.Compare(a.Start, b.Start) })
}
