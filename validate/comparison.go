package validate

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/report"
	"github.com/cdnasim/cdnasim/validate/internal/score"
)

// Point is one figure as measured and as simulated, with the error.
type Point = score.Point

// Errors gives the median, mean and worst size of a set of errors.
type Errors = score.Summary

// Comparison sets the simulator against measurements.
type Comparison struct {
	// GPU is the model's name, and Source says where the measurements come from.
	GPU    string `json:"gpu"`
	Source string `json:"source"`
	// Simulated says that the measurements come from the simulator too, not from hardware.
	Simulated bool     `json:"simulated"`
	Recording *Summary `json:"recording,omitempty"`

	Times []Point `json:"times"`
	Rates []Point `json:"rates"`
	// Estimates are rates that no counter gives.
	Estimates []Point `json:"estimates"`
	Counts    []Point `json:"counts"`
	// Instructions comes from a thread trace. It starts with the one whose error adds most to a wave's life, or takes most off it.
	Instructions []Instruction `json:"instructions,omitempty"`

	TimeErrors Errors `json:"time_errors"`
	RateErrors Errors `json:"rate_errors"`
	// Skipped has a line for each measurement that could not be compared.
	Skipped []string `json:"skipped"`
	// Unused says what else a profiler's files hold. Unlike Skipped, it is no shortcoming of the comparison.
	Unused []string `json:"unused,omitempty"`

	// run is the simulation that Instructions comes from.
	run *report.Run
}

func newComparison(model *device.Device, source string, simulated bool) *Comparison {
	none := []Point{}
	return &Comparison{GPU: model.Name, Source: source, Simulated: simulated, Times: none, Rates: none, Estimates: none, Counts: none, Skipped: []string{}}
}

func (c *Comparison) finish() *Comparison {
	c.TimeErrors, c.RateErrors = score.Summarize(c.Times), score.Summarize(c.Rates)
	return c
}

// Past returns the times whose relative error, and the rates whose difference, exceeds a tolerance.
func (c *Comparison) Past(tolerance float64) []Point {
	return slices.DeleteFunc(slices.Concat(c.Times, c.Rates), func(p Point) bool { return math.Abs(p.Error) <= tolerance })
}

// measuredLabel keeps a simulated recording from passing for hardware.
func measuredLabel(simulated bool) string {
	if simulated {
		return "recorded (simulated)"
	}
	return "measured"
}

// WriteText prints the tables and the errors. The raw counts are printed for one kernel, or if all is set,
// and so are the instructions past the worst.
func (c *Comparison) WriteText(w io.Writer, all bool) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Model %s against %s\n", plain.Line(c.GPU), c.Source)
	tables := [][]Point{c.Times, slices.Concat(c.Rates, c.Estimates)}
	everyInstruction := all
	if all = all || len(c.Counts) == 0 || c.Counts[0].Name == c.Counts[len(c.Counts)-1].Name; all {
		tables = append(tables, c.Counts)
	}
	for _, points := range tables {
		if len(points) == 0 {
			continue
		}
		text.WriteString("\n")
		if err := score.WriteTable(&text, measuredLabel(c.Simulated), points); err != nil {
			return err
		}
	}
	if len(c.Instructions) > 0 {
		if err := c.writeInstructions(&text, everyInstruction); err != nil {
			return err
		}
	} else {
		text.WriteString("\n")
	}
	if c.Recording != nil && len(c.Times) > 0 {
		text.WriteString("Clocks are as read / as simulated. The power rows read theirs from within, and the others between launches.\n")
	}
	if len(c.Times) > 0 && c.run == nil {
		fmt.Fprintf(&text, "Error of %s: %s\n", plain.Plural(len(c.Times), "time"), c.TimeErrors)
	}
	if len(c.Rates) > 0 {
		fmt.Fprintf(&text, "Error of %s, in points: %s\n", plain.Plural(len(c.Rates), "rate"), strings.Replace(c.RateErrors.String(), "%", "", 3))
	}
	if !all {
		fmt.Fprintf(&text, "--counts lists the %d raw counters.\n", len(c.Counts))
	}
	for _, skipped := range c.Skipped {
		fmt.Fprintf(&text, "Not compared: %s\n", skipped)
	}
	for _, unused := range c.Unused {
		fmt.Fprintf(&text, "Not used: %s\n", unused)
	}
	if _, err := io.WriteString(w, text.String()); err != nil || c.Recording == nil {
		return err
	}
	return c.Recording.WriteText(w)
}

// WritePlot draws simulated against measured times and rates, as PNG, SVG or PDF.
func (c *Comparison) WritePlot(path string) error {
	label := measuredLabel(c.Simulated)
	subject := " against\n" + strings.Replace(c.Source, ": ", "\n", 1)
	if c.run != nil {
		return score.WritePlot(path, score.Panel{
			Title: "Instructions of " + plain.Line(c.run.Name) + ", model " + plain.Line(c.GPU), XLabel: label + ", mean cycles", YLabel: "simulated, mean cycles",
			Points: c.instructionPoints(),
		})
	}
	return score.WritePlot(path,
		score.Panel{Title: "Time, model " + plain.Line(c.GPU) + subject, XLabel: label + ", µs", YLabel: "simulated, µs", Points: c.Times},
		score.Panel{Title: "Rates, model " + plain.Line(c.GPU) + subject, XLabel: label + ", %", YLabel: "simulated, %", Points: slices.Concat(c.Rates, c.Estimates)})
}
