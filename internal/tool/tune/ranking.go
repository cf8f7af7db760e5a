package tune

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/sweep"
)

// Ranking is the outcome of tuning. Its JSON form is that of "cdnasim tune --json".
type Ranking struct {
	Schema int    `json:"schema"`
	GPU    string `json:"gpu"`
	Name   string `json:"name"`
	// Candidates counts the configurations that were considered, and Replayed the orders that the quick model judged.
	Candidates int `json:"candidates"`
	Replayed   int `json:"replayed"`
	// Finalists holds the simulated configurations, fastest first.
	Finalists []Finalist `json:"finalists"`
	Reason    string     `json:"reason"`
	// OutOfTime says that the budget ended the search, and Hopeful that some candidates might still have won.
	OutOfTime bool `json:"out_of_time"`
	Hopeful   bool `json:"hopeful"`
	// Faults lists the configurations that built, but faulted when they ran.
	Faults []string `json:"faults,omitempty"`
	// Options builds the winner. Command is left to the caller.
	Options map[string]string `json:"options"`
	Command string            `json:"command"`

	// names lists the options that were searched.
	names []string
}

// Finalist is a simulated configuration. Default marks the one that the library picks by itself.
type Finalist struct {
	Choices         map[string]string `json:"choices"`
	Default         bool              `json:"default"`
	TimeUS          float64           `json:"time_us"`
	TFLOPS          float64           `json:"tflops"`
	ClockMHz        float64           `json:"clock_mhz"`
	MFMAUtilization float64           `json:"mfma_utilization"`
	L2HitRate       float64           `json:"l2_hit_rate"`
	LLCHitRate      float64           `json:"llc_hit_rate"`
	Bottleneck      string            `json:"bottleneck"`
	Sampled         bool              `json:"sampled"`
}

func (t *tuner) ranking() *Ranking {
	base, ranked := t.candidates[0], t.ranked()
	winner := ranked[0]
	r := &Ranking{
		Schema: 1, GPU: winner.row.GPU, Name: winner.row.Name, Candidates: len(t.candidates), Replayed: t.replayed, Options: t.options(winner.choices),
		Reason: "Nothing else ran with the options given.", OutOfTime: t.outOfTime, Hopeful: t.mayStillImprove, names: t.names,
	}
	for _, c := range ranked {
		// The choices that the user made are listed too.
		all, row := choices{}, c.row
		for name, value := range t.options(c.choices) {
			if slices.Contains(t.settled, name) {
				all[name] = value
			}
		}
		r.Finalists = append(r.Finalists, Finalist{
			Choices: all, Default: c == base, TimeUS: row.TimeUS, TFLOPS: row.TFLOPS, ClockMHz: row.ClockMHz,
			MFMAUtilization: row.MFMAUtilization, L2HitRate: row.L2HitRate, LLCHitRate: row.LLCHitRate, Bottleneck: row.Bottleneck, Sampled: row.Sampled,
		})
	}
	for _, c := range t.tried {
		if c.row.Fault {
			r.Faults = append(r.Faults, t.label(c.choices)+": "+c.row.Error)
		}
	}
	if winner != base {
		r.Reason = explain(winner.row.Result, base.row.Result, "the default")
	} else if len(ranked) > 1 {
		r.Reason = "The default is already the best. " + explain(winner.row.Result, ranked[1].row.Result, "the runner-up")
	}
	return r
}

// explain names the factors of a gain, largest first.
func explain(winner, other *sweep.Result, name string) string {
	const worthSaying = 1.005
	type factor struct {
		gain float64
		text string
	}
	against := func(a, b float64) string { return fmt.Sprintf("%.1f%% of the time against %.1f%%", 100*a, 100*b) }
	factors := []factor{
		{winner.CUUtilization / other.CUUtilization, "its CUs hold a workgroup " + against(winner.CUUtilization, other.CUUtilization)},
		{winner.ClockMHz / other.ClockMHz, fmt.Sprintf("it needs less energy, so its clock is %.0f MHz against %.0f", winner.ClockMHz, other.ClockMHz)},
		{winner.MFMAUtilization / other.MFMAUtilization, "its matrix units are busy " + against(winner.MFMAUtilization, other.MFMAUtilization)},
		{(1 - other.L2HitRate) / (1 - winner.L2HitRate), "it hits in L2 " + against(winner.L2HitRate, other.L2HitRate)},
		{
			float64(other.HBMBytes) / float64(winner.HBMBytes),
			fmt.Sprintf("it moves %s to and from HBM instead of %s", plain.Bytes(float64(winner.HBMBytes)), plain.Bytes(float64(other.HBMBytes))),
		},
	}
	slices.SortStableFunc(factors, func(a, b factor) int { return cmp.Compare(b.gain, a.gain) })
	var reasons []string
	for _, f := range factors {
		if f.gain >= worthSaying {
			reasons = append(reasons, f.text)
		}
	}
	gain := other.TimeUS/winner.TimeUS - 1
	text := fmt.Sprintf("The winner is %.1f%% faster than %s", 100*gain, name)
	if len(reasons) > 0 {
		text += ": " + strings.Join(reasons, "; ")
	}
	if text += "."; gain < max(winner.ExpectedError, other.ExpectedError) {
		text += " That gain is within the error of extrapolation; --exact settles it."
	}
	return text
}

// WriteText writes the top of the ranking, the reason and the command.
func (r *Ranking) WriteText(w io.Writer) error {
	const shown = 8
	fmt.Fprintf(w, "%s on %s\nThe simulator ran %d of %s", plain.Line(r.Name), plain.Line(r.GPU), len(r.Finalists), plain.Plural(r.Candidates, "configuration"))
	if r.Replayed > 0 {
		fmt.Fprintf(w, ", and the quick model judged %s", plain.Plural(r.Replayed, "order"))
	}
	fmt.Fprint(w, ".\n\n")
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s\ttime\tTFLOPS\tmatrix busy\tL2 hits\tbottleneck\n", strings.Join(append([]string{"rank"}, r.names...), "\t"))
	for i, f := range r.Finalists {
		if i >= shown && !f.Default {
			continue
		}
		fmt.Fprintf(table, "%d\t", i+1)
		for _, name := range r.names {
			fmt.Fprintf(table, "%s\t", cmp.Or(plain.Line(f.Choices[name]), "-"))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s", plain.Time(f.TimeUS), plain.Number(f.TFLOPS), plain.Percent(f.MFMAUtilization), plain.Percent(f.L2HitRate), f.Bottleneck+plain.Extrapolated(f.Sampled))
		if f.Default {
			fmt.Fprint(table, "  (the default)")
		}
		fmt.Fprintln(table)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	text := r.Reason
	if r.OutOfTime {
		text += " The budget ended the search; with -o FILE, the same command goes on from here."
	} else if r.Hopeful {
		text += " More --trials may find a better one."
	}
	_, err := fmt.Fprintf(w, "\n%s\n\n%s\n", plain.Wrap(text, 110, ""), r.Command)
	return err
}
