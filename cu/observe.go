package cu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Trace receives the workgroups of one die, and the instructions of one of its compute units.
type Trace struct {
	Spans stats.Log[stats.Span]
	// Issues is for the unit with index CU, which is -1 for none.
	Issues stats.IssueLog
	CU     int
}

// Observe turns on the launch's profile, its trace, or both. Neither changes any timing.
func (l *Launch) Observe(profile bool, trace *Trace) {
	if profile {
		l.Profile = make([]stats.Profile, len(l.Kernel.Ops))
	}
	l.trace, l.observed = trace, profile || trace != nil && trace.CU >= 0
}

// observeStart returns a new workgroup's entry in the trace, or -1.
func (l *Launch) observeStart(c *CU, id, start int64) int32 {
	if l.trace == nil {
		return -1
	}
	return l.trace.Spans.Append(stats.Span{ID: id, XCD: c.die.Index, CU: c.index, Start: start})
}

func (l *Launch) observeEnd(g *workgroup) {
	if g.span >= 0 {
		l.trace.Spans.Entries[g.span].End = g.end
	}
}

// issueLog ties a wave to its last entry in the trace, and holds the longest stall since.
type issueLog struct {
	last    int32
	longest int64
}

// event returns the trace's entry for a wave's last instruction, or -1.
func (w *residentWave) event() int32 {
	if !w.launch.observed {
		return -1
	}
	return w.log.last
}

// observeIssue records the instruction that a wave has just spent its slot on.
func (c *CU) observeIssue(w *residentWave) {
	o, t := w.op, w.ready-simd.Slot
	if profile := w.launch.Profile; profile != nil {
		p := &profile[o.Index]
		p.Executions++
		p.ActiveLanes, p.SeenLanes = p.ActiveLanes+int64(bits.OnesCount64(w.State.Exec())), p.SeenLanes+wave.Lanes
	}
	trace := w.launch.trace
	if trace == nil || trace.CU != c.index {
		return
	}
	if w.log.last >= 0 {
		trace.Issues.Entries[w.log.last].Next = t
	}
	w.log = issueLog{last: trace.Issues.Append(stats.Issue{
		Index: o.Index, Workgroup: w.Workgroup, Wave: w.Index, SIMD: int(w.simd), Slot: int(w.slot),
		Start: t, End: t + max(int64(o.Timing.Cycles), simd.Slot), Next: w.ready, Unit: w.launch.Kernel.Costs[o.Cost].Unit, Stall: stats.Stalls,
	})}
}

func (w *residentWave) observeStall(cycles int64, cause stats.Counter) {
	if profile := w.launch.Profile; profile != nil {
		profile[w.op.Index].Stalls[cause] += cycles
	}
	if w.log.last >= 0 && cycles > w.log.longest {
		w.log.longest, w.launch.trace.Issues.Entries[w.log.last].Stall = cycles, cause
	}
}

// observeCompletion records when a traced memory instruction completes. event is its entry in the trace, or -1.
func (l *Launch) observeCompletion(event int32, done int64) {
	if event >= 0 {
		l.trace.Issues.Entries[event].End = done
	}
}

// observeLevel records which level has served a line of a load.
func (l *Launch) observeLevel(o *kernel.Op, level stats.Level) {
	if l.Profile != nil {
		l.Profile[o.Index].Served[level]++
	}
}
