package report

import "github.com/cdnasim/cdnasim/gpu"

// ThreadTrace is a comparison with a thread trace from a real GPU, for the page to show.
type ThreadTrace struct {
	// Summary says in sentences what was traced, and how far off the simulator is.
	Summary string
	// Instructions starts with the worst.
	Instructions []TracedInstruction
}

// TracedInstruction is what one instruction cost a wave in a thread trace, and in the simulator.
type TracedInstruction struct {
	// PC is the address in the target's code object.
	PC     uint64 `json:"pc"`
	Text   string `json:"text"`
	Source string `json:"source,omitempty"`
	// Measured and Simulated are the mean cycles of one execution: from the end of the instruction before to the end of its own issue.
	Measured  float64 `json:"measured"`
	Simulated float64 `json:"simulated"`
	// Executions is how often a traced wave ran it, and Excess the cycles that the simulator thereby adds to a wave's life.
	Executions float64 `json:"executions"`
	Excess     float64 `json:"excess"`
	// Stall is the simulator's main reason for the time beyond the issue.
	Stall gpu.Stall `json:"stall,omitempty"`
}

// AddTrace puts a comparison on the page of a profiled run: the worst instructions near the top, and each beside its row of the listing.
func (r *Run) AddTrace(trace ThreadTrace) {
	byPC := map[uint64]*TracedInstruction{}
	for i, in := range trace.Instructions {
		byPC[in.PC] = &trace.Instructions[i]
	}
	for _, region := range r.Listing.Regions {
		for _, row := range region.Instructions {
			row.Traced = byPC[row.PC]
		}
	}
	const listed = 15
	trace.Instructions = trace.Instructions[:min(len(trace.Instructions), listed)]
	r.threadTrace = &trace
}
