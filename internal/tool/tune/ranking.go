package tune

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/report"
)

// Ranking is the outcome of tuning. Its JSON form is that of "cdnasim tune --json".
type Ranking struct {
	Schema int    `json:"schema"`
	GPU    string `json:"gpu"`
	Name   string `json:"name"`
	// Replayed counts the configurations that the quick model judged.
	Replayed int `json:"replayed"`
	// Finalists holds the simulated configurations, fastest first.
	Finalists []Finalist `json:"finalists"`
	Reason    string     `json:"reason"`
	// Options builds the winner. Command is left to the caller.
	Options map[string]string `json:"options"`
	Command string            `json:"command"`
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
	base, ranked := t.simulated[0], slices.SortedStableFunc(slices.Values(t.simulated), byTime)
	winner := ranked[0]
	r := &Ranking{
		Schema: 1, GPU: t.Device.Name, Name: winner.launch.Name, Replayed: t.replayed, Options: t.options(winner.choices()),
		Reason: "Nothing else builds with the options given.",
	}
	for _, c := range ranked {
		r.Finalists = append(r.Finalists, Finalist{
			Choices: c.choices(), Default: c == base, TimeUS: c.run.TimeUS, TFLOPS: c.run.TFLOPS, ClockMHz: c.run.ClockMHz,
			MFMAUtilization: c.run.MFMAUtilization, L2HitRate: c.run.L2.HitRate, LLCHitRate: c.run.LLC.HitRate,
			Bottleneck: c.run.Bottleneck, Sampled: c.run.Sampled,
		})
	}
	if winner != base {
		r.Reason = explain(winner.run, base.run, "the default")
	} else if len(ranked) > 1 {
		r.Reason = "The default is already the best. " + explain(winner.run, ranked[1].run, "the runner-up")
	}
	return r
}

// explain splits a gain into factors. But for launch overhead, time is matrix work over the product of
// the CUs' occupied share, the matrix units' busy share of that, and the clock.
func explain(winner, other *report.Run, name string) string {
	const worthSaying = 1.005
	type factor struct {
		gain float64
		text string
	}
	against := func(a, b float64) string { return fmt.Sprintf("%.1f%% of the time against %.1f%%", 100*a, 100*b) }
	work := float64(other.MFMABusyCycles) / float64(winner.MFMABusyCycles)
	factors := []factor{
		{winner.MFMAUtilization / other.MFMAUtilization, "its matrix units are busy " + against(winner.MFMAUtilization, other.MFMAUtilization)},
		{winner.Utilization.CU / other.Utilization.CU, "its CUs hold a workgroup " + against(winner.Utilization.CU, other.Utilization.CU)},
		{winner.ClockMHz / other.ClockMHz, fmt.Sprintf("it needs less energy, so its clock is %.0f MHz against %.0f", winner.ClockMHz, other.ClockMHz)},
		{work, fmt.Sprintf("its tiles waste less, so it has %.1f%% less matrix work", 100*(1-1/work))},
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
	return text + "." + traffic(winner, other) + doubt(gain, winner, other)
}

func traffic(winner, other *report.Run) string {
	const worthSaying = 0.9
	var savings []string
	for _, level := range []struct {
		name string
		a, b int64
	}{{"the Infinity Cache", winner.LLC.ReadBytes, other.LLC.ReadBytes}, {"HBM", winner.HBM.ReadBytes, other.HBM.ReadBytes}} {
		if a, b := float64(level.a), float64(level.b); a < worthSaying*b {
			savings = append(savings, fmt.Sprintf("%s from %s instead of %s", plain.Bytes(a), level.name, plain.Bytes(b)))
		}
	}
	if len(savings) == 0 {
		return ""
	}
	return " It reads " + strings.Join(savings, ", and ") + "."
}

func doubt(gain float64, runs ...*report.Run) string {
	for _, run := range runs {
		if run.Sampling != nil && gain < run.Sampling.ExpectedError {
			return " That gain is within the error of extrapolation; --exact settles it."
		}
	}
	return ""
}

// WriteText writes the ranking, the reason and the command.
func (r *Ranking) WriteText(w io.Writer) error {
	fmt.Fprintf(w, "%s on %s\nThe quick model judged %s; the simulator ran %d.\n\n",
		plain.Line(r.Name), plain.Line(r.GPU), plain.Plural(r.Replayed, "configuration"), len(r.Finalists))
	names := slices.Sorted(maps.Keys(r.Finalists[0].Choices))
	slices.Reverse(names)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "rank\t%s\ttime\tTFLOPS\tmatrix busy\tL2 hits\tLLC hits\tbottleneck\n", strings.Join(names, "\t"))
	for i, f := range r.Finalists {
		fmt.Fprintf(table, "%d\t", i+1)
		for _, name := range names {
			fmt.Fprintf(table, "%s\t", plain.Line(f.Choices[name]))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s", plain.Time(f.TimeUS), plain.Number(f.TFLOPS),
			plain.Percent(f.MFMAUtilization), plain.Percent(f.L2HitRate), plain.Percent(f.LLCHitRate), f.Bottleneck)
		if f.Default {
			fmt.Fprint(table, "  (the default)")
		}
		fmt.Fprintln(table)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s\n\n%s\n", plain.Wrap(r.Reason, 110, ""), r.Command)
	return err
}
