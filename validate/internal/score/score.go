// Package score sets simulated figures against measured ones: errors, a table and a scatter plot.
package score

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// The units with a format of their own. Any other is printed after the number.
const (
	Microseconds = "us"
	// Rate is a fraction from 0 to 1, whose error is a difference and not a ratio.
	Rate  = "rate"
	Count = "count"
)

// Point is one figure, measured and simulated.
type Point struct {
	Name string `json:"name"`
	// Metric says what the figure is.
	Metric string `json:"metric"`
	// Group picks the point's colour and shape in a plot.
	Group     string  `json:"group"`
	Unit      string  `json:"unit"`
	Measured  float64 `json:"measured"`
	Simulated float64 `json:"simulated"`
	// Error is set by Scored.
	Error float64 `json:"error"`
	// Spread is the measurement's own scatter, as a fraction of it.
	Spread float64 `json:"spread,omitempty"`
	Note   string  `json:"note,omitempty"`
}

// Scored returns the point with its error: simulated over measured less one, or for a Rate the difference.
// Against a measured zero, any other value counts as 100% off.
func (p Point) Scored() Point {
	switch {
	case p.Unit == Rate || p.Simulated == p.Measured:
		p.Error = p.Simulated - p.Measured
	case p.Measured == 0:
		p.Error = 1
	default:
		p.Error = p.Simulated/p.Measured - 1
	}
	return p
}

// Summary describes the sizes of a set of errors.
type Summary struct {
	Points int     `json:"points"`
	Median float64 `json:"median_error"`
	Mean   float64 `json:"mean_error"`
	Worst  float64 `json:"worst_error"`
	// WorstName is the name of the point with the worst error.
	WorstName string `json:"worst,omitempty"`
}

// Summarize takes scored points.
func Summarize(points []Point) Summary {
	s := Summary{Points: len(points)}
	var sizes []float64
	for _, p := range points {
		size := math.Abs(p.Error)
		sizes, s.Mean = append(sizes, size), s.Mean+size/float64(len(points))
		if size > s.Worst {
			s.Worst, s.WorstName = size, p.Name
		}
	}
	if slices.Sort(sizes); len(sizes) > 0 {
		s.Median = (sizes[(len(sizes)-1)/2] + sizes[len(sizes)/2]) / 2
	}
	return s
}

func (s Summary) String() string {
	text := fmt.Sprintf("median %.1f%%, mean %.1f%%, worst %.1f%%", 100*s.Median, 100*s.Mean, 100*s.Worst)
	if s.Worst >= 0.0005 && s.Points > 1 {
		text += " (" + plain.Line(s.WorstName) + ")"
	}
	return text
}

func (p Point) format(value float64) string {
	switch p.Unit {
	case Microseconds:
		return plain.Time(value)
	case Rate:
		return fmt.Sprintf("%.1f%%", 100*value)
	case Count:
		return plain.Count(int64(math.Round(value)))
	}
	return plain.Number(value) + " " + plain.Line(p.Unit)
}

// ErrorText writes the error in percent, or for a Rate in percentage points.
func (p Point) ErrorText() string {
	unit := "%"
	if p.Unit == Rate {
		unit = " pt"
	}
	return strings.Replace(fmt.Sprintf("%+.1f%s", 100*p.Error, unit), "-0.0", "+0.0", 1)
}

// WriteTable lists scored points. measured heads the column of measurements, and should say if they are not from hardware.
func WriteTable(w io.Writer, measured string, points []Point) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "kernel\tmetric\t%s\tsimulated\terror\t\n", measured)
	for i, p := range points {
		name, value := plain.Line(p.Name), p.format(p.Measured)
		if i > 0 && p.Name == points[i-1].Name {
			name = ""
		}
		if p.Spread >= 0.0005 {
			value += fmt.Sprintf(" ±%.1f%%", 100*p.Spread)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", name, plain.Line(p.Metric), value, p.format(p.Simulated), p.ErrorText(), plain.Line(p.Note))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}
