package locality

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// schema is the version of a Report's JSON. Adding a key does not change it.
const schema = 1

// Report is a study's outcome. Its JSON form is that of "cdnasim locality --json".
type Report struct {
	Schema int    `json:"schema"`
	GPU    string `json:"gpu"`
	Name   string `json:"name"`
	Rows   int    `json:"rows"`
	Cols   int    `json:"cols"`
	// Resident is how many workgroups the GPU holds at once.
	Resident int `json:"resident_workgroups"`
	// Source is "quick" or "simulator", whichever gave the figures of Orders.
	Source string    `json:"source"`
	Orders []*Result `json:"orders"`
	// Best is the best of Orders, as code.
	Best   Remap   `json:"best"`
	Search *Search `json:"search,omitempty"`

	study *Study
}

// Report gathers the results of one comparison, and the search if there was one. results must not be empty.
func (s *Study) Report(results []*Result, search *Search) *Report {
	r := &Report{
		Schema: schema, GPU: s.dev.Name, Name: s.launch.Name, Rows: s.rows, Cols: s.cols, Resident: s.resident, Source: "quick",
		Orders: results, Best: NewRemap(Rank(results)[0].order, s.dev.XCDs), Search: search, study: s,
	}
	if r.timed() {
		r.Source = "simulator"
	}
	return r
}

func (r *Report) timed() bool { return r.Orders[0].TimeUS > 0 }

func (r *Report) title() string { return plain.Line(r.Name + " on " + r.GPU) }

// WriteText writes the table, the verdict and the best order's code.
func (r *Report) WriteText(w io.Writer) error {
	source := "the quick model"
	if r.timed() {
		source = "the full simulator"
	}
	fmt.Fprintf(w, "%s\n%d x %d tiles, %s at a time. Figures are from %s.\n", r.title(), r.Rows, r.Cols, plain.Count(min(r.Resident, r.Rows*r.Cols)), source)
	if r.Search != nil {
		fmt.Fprintf(w, "Searched %d windows by %d chunk sizes.\n", len(r.Search.Windows), len(r.Search.Chunks))
	}
	fmt.Fprintln(w)
	if err := r.writeTable(w); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s\n\nHIP:\n%s\nTriton:\n%s", plain.Wrap(r.verdict(), 110, ""), r.Best.HIP, r.Best.Triton)
	return err
}

func (r *Report) writeTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "order\tL2 hits\tLLC hits\tL2 traffic\tLLC traffic\tHBM traffic\tmiss time")
	if r.timed() {
		fmt.Fprint(table, "\ttime\tTFLOPS")
	}
	for _, o := range r.Orders {
		fmt.Fprintf(table, "\n%s\t%.1f%%\t%.1f%%\t%s\t%s\t%s\t%s", plain.Line(o.Order), 100*o.L2HitRate, 100*o.LLCHitRate,
			plain.Bytes(total(o.L2)), plain.Bytes(total(o.LLC)), plain.Bytes(total(o.HBM)), plain.Time(o.MissUS))
		if r.timed() {
			fmt.Fprintf(table, "\t%s\t%s", plain.Time(o.TimeUS), plain.Number(o.TFLOPS)+plain.Extrapolated(o.Sampled))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (r *Report) verdict() string {
	const same = 1.005
	ranked := Rank(r.Orders)
	best, worst, name := ranked[0], ranked[len(ranked)-1], plain.Line(ranked[0].Order)
	switch {
	case len(ranked) == 1:
		return "The remap for " + name + ":"
	case r.timed() && worst.TimeUS < same*best.TimeUS, !r.timed() && worst.MissUS < same*best.MissUS:
		return "The order makes next to no difference here. The remap for " + name + ":"
	}
	text := name + " has the least miss time, which is how long its misses keep the fabric and HBM busy. --time simulates the run time."
	if r.timed() {
		text = fmt.Sprintf("%s is fastest: %s takes %.1f%% longer.", name, plain.Line(worst.Order), 100*(worst.TimeUS/best.TimeUS-1))
	}
	if i := slices.IndexFunc(ranked, func(o *Result) bool { return o.L2HitRate > best.L2HitRate && total(o.HBM) > 1.1*total(best.HBM) }); i >= 0 {
		text += fmt.Sprintf(" %s hits more often in L2, but moves %.1f times as much through HBM.", plain.Line(ranked[i].Order), total(ranked[i].HBM)/total(best.HBM))
	}
	return text
}
