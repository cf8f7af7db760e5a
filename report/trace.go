package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// traceEvent is a record of the Trace Event Format, which Perfetto and chrome://tracing open.
type traceEvent struct {
	Phase    string         `json:"ph"`
	Name     string         `json:"name"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Time     float64        `json:"ts"`
	Duration float64        `json:"dur,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
}

// traceWriter streams events, and keeps its first error.
type traceWriter struct {
	w         io.Writer
	separator string
	err       error
	// thread numbers the tracks of all processes, since viewers take thread ids to be unique.
	process, thread int
}

func (t *traceWriter) emit(event traceEvent) {
	event.Process = t.process
	line, err := json.Marshal(event)
	if err == nil && t.err == nil {
		_, err = fmt.Fprintf(t.w, "%s\n%s", t.separator, line)
	}
	t.separator, t.err = ",", errors.Join(t.err, err)
}

func (t *traceWriter) newProcess(name string) {
	t.process++
	t.emit(traceEvent{Phase: "M", Name: "process_name", Args: map[string]any{"name": name}})
	t.emit(traceEvent{Phase: "M", Name: "process_sort_index", Args: map[string]any{"sort_index": t.process}})
}

func (t *traceWriter) newThread(name string) int {
	t.thread++
	t.emit(traceEvent{Phase: "M", Name: "thread_name", Thread: t.thread, Args: map[string]any{"name": name}})
	t.emit(traceEvent{Phase: "M", Name: "thread_sort_index", Thread: t.thread, Args: map[string]any{"sort_index": t.thread}})
	return t.thread
}

// slice writes a cycle as a nanosecond, the viewers' finest unit, so that nothing is rounded.
func (t *traceWriter) slice(thread int, name string, start, end int64, args map[string]any) {
	t.emit(traceEvent{Phase: "X", Name: name, Thread: thread, Time: float64(start) / 1e3, Duration: float64(end-start) / 1e3, Args: args})
}

// WriteTrace writes a Perfetto trace of one CU's waves and pipes, and of the workgroups on every XCD.
func (r *Run) WriteTrace(w io.Writer) error {
	if r.Trace == nil {
		return errors.New("the run has no trace: set Options.Trace")
	}
	about, err := json.Marshal(map[string]any{
		"schema": schema, "version": r.Version, "gpu": r.GPU, "name": r.Name, "clock_mhz": r.ClockMHz,
		"time_unit": "1 ns stands for 1 shader cycle", "truncated": r.Trace.Truncated,
	})
	if err != nil {
		return err
	}
	const firstThread = 100 // Above every process id, which a viewer would take for a main thread.
	t := &traceWriter{w: w, thread: firstThread}
	_, t.err = fmt.Fprintf(w, `{"displayTimeUnit":"ns","otherData":%s,"traceEvents":[`, about)
	t.newProcess(fmt.Sprintf("XCD %d CU %d waves (1 ns = 1 cycle)", r.Trace.XCD, r.Trace.CU))
	texts := map[uint64]string{}
	for pc, inst := range r.Trace.Insts {
		texts[pc] = inst.String()
	}
	for _, track := range r.tracks() {
		if thread := t.newThread(track.name); track.pipe {
			tracePipe(t, thread, track)
		} else {
			r.traceWave(t, thread, track, texts)
		}
	}
	for xcd := range r.dev.XCDs {
		r.traceWorkgroups(t, xcd)
	}
	_, err = io.WriteString(w, "\n]}\n")
	return errors.Join(t.err, err)
}

// stretches splits spans into runs that touch each other and are alike.
func stretches(spans []span, alike func(a, b span) bool) [][]span {
	var all [][]span
	for len(spans) > 0 {
		n := 1
		for n < len(spans) && spans[n].start == spans[n-1].end && alike(spans[0], spans[n]) {
			n++
		}
		all, spans = append(all, spans[:n]), spans[n:]
	}
	return all
}

// traceWave writes each phase of a wave with its instructions nested in it. Viewers colour a slice by its name.
func (r *Run) traceWave(t *traceWriter, thread int, track *track, texts map[uint64]string) {
	for _, phase := range stretches(track.spans, func(a, b span) bool { return r.activity(a.issue) == r.activity(b.issue) }) {
		first := phase[0].issue
		t.slice(thread, activityNames[r.activity(first)], phase[0].start, phase[len(phase)-1].end,
			map[string]any{"workgroup": first.Workgroup, "wave": first.Wave})
		for _, s := range phase {
			args := map[string]any{"pc": fmt.Sprintf("0x%x", s.issue.PC)}
			if position, ok := r.launch.Position(s.issue.PC); ok {
				args["source"] = shortPosition(position)
			}
			if s.stall != "" {
				args["stall"] = s.stall
			}
			t.slice(thread, texts[s.issue.PC], s.start, s.end, args)
		}
	}
}

// tracePipe names each stretch after the wave that owns the pipe. Viewers drop digits before they choose
// a colour, so the name has a letter too: that is what makes waves that take turns alternate in colour.
func tracePipe(t *traceWriter, thread int, track *track) {
	for _, stretch := range stretches(track.spans, func(a, b span) bool { return a.wave == b.wave }) {
		wave := stretch[0].wave
		t.slice(thread, fmt.Sprintf("wave %d (%c)", wave, 'A'+wave), stretch[0].start, stretch[len(stretch)-1].end, nil)
	}
}

// traceWorkgroups gives each CU as many tracks as it held workgroups at once.
func (r *Run) traceWorkgroups(t *traceWriter, xcd int) {
	type lane struct {
		thread int
		free   int64
	}
	t.newProcess(fmt.Sprintf("XCD %d workgroups", xcd))
	byCU := make([][]int, r.dev.CUsPerXCD)
	for i, group := range r.Trace.Workgroups {
		if group.XCD == xcd {
			byCU[group.CU] = append(byCU[group.CU], i)
		}
	}
	for cu, groups := range byCU {
		var lanes []lane
		for _, i := range groups {
			group := r.Trace.Workgroups[i]
			at := slices.IndexFunc(lanes, func(l lane) bool { return l.free <= group.Start })
			if at < 0 {
				at, lanes = len(lanes), append(lanes, lane{thread: t.newThread(fmt.Sprintf("CU %02d", cu))})
			}
			lanes[at].free = group.End
			t.slice(lanes[at].thread, fmt.Sprint("workgroup ", group.ID), group.Start, group.End, nil)
		}
	}
}
