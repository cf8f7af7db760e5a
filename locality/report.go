package locality

import (
	"fmt"
	"io"
	"slices"
	"strings"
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
	// Source is "quick" or "simulator", whichever gave the figures of Orders, but for those that were simulated as they may drift.
	Source string    `json:"source"`
	Orders []*Result `json:"orders"`
	// TilesFrom names the buffer whose addresses have shown the tiles. Untiled says why none has, so that orders are of workgroup ids.
	TilesFrom string `json:"tiles_from,omitempty"`
	Untiled   string `json:"untiled,omitempty"`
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
	if _, known := s.Own(); known {
		r.TilesFrom = s.model.buffers[s.found.buffer].name
	} else if err := s.Untiled(); err != nil {
		r.Untiled = err.Error()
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
	tiles := "tiles"
	if r.TilesFrom != "" {
		tiles += " of " + plain.Line(r.TilesFrom)
	} else if r.Untiled != "" {
		tiles = "workgroup ids"
	}
	fmt.Fprintf(w, "%s\n%d x %d %s, %s at a time. Figures are from %s.\n", r.title(), r.Rows, r.Cols, tiles, plain.Count(min(r.Resident, r.Rows*r.Cols)), source)
	if r.Search != nil {
		fmt.Fprintf(w, "Searched %d windows by %d chunk sizes.\n", len(r.Search.Windows), len(r.Search.Chunks))
	}
	fmt.Fprintln(w)
	if err := r.writeTable(w); err != nil {
		return err
	}
	text := plain.Wrap(strings.TrimSpace(r.verdict()+r.whatToDo()), textWidth, "") + "\n"
	if !r.ownIsBest() {
		text += fmt.Sprintf("\nHIP:\n%s\nTriton:\n%s", r.Best.HIP, r.Best.Triton)
	}
	_, err := fmt.Fprint(w, r.writesNote(), r.driftNote(), "\n", text)
	return err
}

const textWidth = 110

// name also says what a kernel's own order is otherwise called.
func (o *Result) name() string {
	if o.SameAs != "" {
		return o.Order + " = " + o.SameAs
	}
	return plain.Line(o.Order)
}

// distinct leaves out an order that the kernel's own is the same as, since the name of that gives both.
func (r *Report) distinct() []*Result {
	return slices.DeleteFunc(slices.Clone(r.Orders), func(o *Result) bool {
		return slices.ContainsFunc(r.Orders, func(own *Result) bool { return own.SameAs == o.Order })
	})
}

// own returns the order that the kernel has as it stands, or nil if that is unknown or was not compared.
func (r *Report) own() *Result {
	name := ownName
	if f := r.study.launch.Footprint; f != nil {
		name = f.Choices["order"]
	}
	if i := slices.IndexFunc(r.Orders, func(o *Result) bool { return o.Order == name }); i >= 0 {
		return r.Orders[i]
	}
	return nil
}

func (r *Report) writesNote() string {
	if !slices.ContainsFunc(r.Orders, (*Result).writesMoveHitRates) {
		return ""
	}
	return "Hit rates count writes too, so an order's differ from those of the buffers that it only reads.\n"
}

func (r *Report) driftNote() string {
	switch i := slices.IndexFunc(r.Orders, func(o *Result) bool { return o.MayDrift }); {
	case i < 0:
		return ""
	case r.Orders[i].Simulated:
		return "* From the full simulator: workgroups may drift apart in this order, and the quick model keeps them in step.\n"
	}
	return "* Workgroups may drift apart in this order, and then hit less often. Without --quick it is simulated.\n"
}

// same is the ratio of times within which two orders are as good as each other.
const same = 1.005

func (r *Report) asGood(o, best *Result) bool {
	if r.timed() {
		return o.TimeUS < same*best.TimeUS
	}
	return o.MissUS < same*best.MissUS
}

func (r *Report) ownIsBest() bool {
	i := slices.IndexFunc(r.Orders, func(o *Result) bool { return o.Order == ownName })
	return i >= 0 && r.asGood(r.Orders[i], Rank(r.Orders)[0])
}

// whatToDo says where the code that follows it belongs.
func (r *Report) whatToDo() string {
	remap := " The remap for " + plain.Line(r.Best.Order)
	switch {
	case r.ownIsBest():
		return " The kernel's own order is as good as any here, so it needs no remap."
	case r.TilesFrom != "":
		return remap + ", in place of the kernel's own way from workgroup id to tile:"
	case r.Untiled != "":
		return remap + ", to be applied to the workgroup id before the kernel uses it:"
	}
	return remap + ":"
}

func (r *Report) writeTable(w io.Writer) error {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "order\tL2 hits\tLLC hits\tL2 traffic\tLLC traffic\tHBM traffic\tmiss time")
	if r.timed() {
		fmt.Fprint(table, "\ttime\tTFLOPS")
	}
	for _, o := range r.distinct() {
		name := o.name()
		if o.MayDrift {
			name += " *"
		}
		fmt.Fprintf(table, "\n%s\t%.1f%%\t%.1f%%\t%s\t%s\t%s\t%s", name, 100*o.L2HitRate, 100*o.LLCHitRate,
			plain.Bytes(total(o.L2)), plain.Bytes(total(o.LLC)), plain.Bytes(total(o.HBM)), plain.Time(o.MissUS))
		if r.timed() {
			fmt.Fprintf(table, "\t%s\t%s", plain.Time(o.TimeUS), plain.Number(o.TFLOPS)+plain.Extrapolated(o.Sampled))
		}
		for _, b := range o.Buffers {
			if b.L2Bytes > 0 {
				// The empty cells keep the columns of times aligned.
				fmt.Fprintf(table, "\n  %s\t%.1f%%\t%.1f%%\t%s\t%s\t%s\t\t\t", plain.Line(b.Name), 100*b.L2HitRate, 100*b.LLCHitRate,
					plain.Bytes(float64(b.L2Bytes)), plain.Bytes(float64(b.LLCBytes)), plain.Bytes(float64(b.HBMBytes)))
			}
		}
	}
	fmt.Fprintln(table)
	err := table.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(w, strings.TrimRight(line, " \n"))
	}
	return err
}

func (r *Report) verdict() string {
	ranked := Rank(r.distinct())
	best, worst := ranked[0], ranked[len(ranked)-1]
	switch {
	case len(ranked) == 1:
		return ""
	case r.asGood(worst, best):
		return "The order makes next to no difference here."
	}
	// What a user stands to gain is measured from the kernel's own order. The worst only shows how much the order matters.
	other, otherName := worst, "the worst, "+worst.name()+","
	if own := r.own(); own != nil && !r.asGood(own, best) {
		other, otherName = own, "the kernel's own order"
		if own.Order != ownName {
			otherName += ", " + own.name() + ","
		}
	}
	text := fmt.Sprintf("%s has the least miss time, which is how long its misses keep the fabric and HBM busy: %s, where %s has %s. --time simulates the run time.",
		best.name(), plain.Time(best.MissUS), otherName, plain.Time(other.MissUS))
	if r.timed() {
		text = fmt.Sprintf("%s is fastest, and %s takes %.1f%% longer.", best.name(), otherName, 100*(other.TimeUS/best.TimeUS-1))
	}
	if i := slices.IndexFunc(ranked, func(o *Result) bool { return o.L2HitRate > best.L2HitRate && total(o.HBM) > 1.1*total(best.HBM) }); i >= 0 {
		text += fmt.Sprintf(" %s hits more often in L2, but moves %.1f times as much through HBM.", plain.Line(ranked[i].Order), total(ranked[i].HBM)/total(best.HBM))
	}
	return text
}
