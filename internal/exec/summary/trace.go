package summary

import (
	"encoding/json"
	"io"

	"github.com/cdnasim/cdnasim/internal/base/version"
	"github.com/cdnasim/cdnasim/launch"
)

// traceEvent is a record of the Trace Event Format, which Perfetto opens.
type traceEvent struct {
	Phase    string         `json:"ph"`
	Name     string         `json:"name"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Time     float64        `json:"ts"`
	Duration float64        `json:"dur,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
}

// WriteTrace writes a Perfetto trace of the launches and copies, with a track for each stream.
func (r *Report) WriteTrace(w io.Writer) error {
	events, process := []traceEvent{}, 0
	tracks := r.tracks()
	for i, t := range tracks {
		// A viewer would take a thread that has a process's id for its main thread.
		thread := tracks[len(tracks)-1].Process + 1 + i
		if t.Process != process {
			process = t.Process
			events = append(events, traceEvent{Phase: "M", Name: "process_name", Process: process, Args: map[string]any{"name": "simulated " + r.GPU}})
		}
		events = append(events, traceEvent{Phase: "M", Name: "thread_name", Process: process, Thread: thread, Args: map[string]any{"name": t.Stream}})
		for _, s := range t.Spans {
			args := map[string]any{"bytes": s.Bytes}
			if k := s.Kernel; k != nil && k.Run != nil {
				args = map[string]any{"grid": launch.FormatDim(k.Setup.Grid), "block": launch.FormatDim(k.Setup.Block)}
			}
			events = append(events, traceEvent{"X", s.Name, process, thread, s.StartUS, s.EndUS - s.StartUS, args})
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{
		"displayTimeUnit": "ns", "traceEvents": events,
		"otherData": map[string]any{"schema": 1, "version": version.Version, "gpu": r.GPU, "truncated": len(r.Spans) == MaxSpans},
	})
}
