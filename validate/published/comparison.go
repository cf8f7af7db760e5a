package published

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/validate/internal/score"
)

// Comparison sets the simulator against published measurements.
type Comparison struct {
	Rows     []Row    `json:"rows"`
	Families []Family `json:"families"`
	// Overall sums up the calibration set, and Unseen the families that took no part in it.
	Overall Family    `json:"overall"`
	Unseen  Family    `json:"unseen,omitzero"`
	Skipped []Skipped `json:"skipped"`
}

// Row is one figure. Its Note says whether the simulator ran the same binary as the hardware, or a rebuild.
type Row struct {
	score.Point
	GPU    string `json:"gpu"`
	Source string `json:"source"`
}

// Family sums up the errors of a set of rows. Within counts those whose error is at most their family's Tolerance.
type Family struct {
	Name string `json:"name"`
	score.Summary
	Tolerance float64 `json:"tolerance,omitempty"`
	Within    int     `json:"within"`
}

// Skipped is a row that was not compared.
type Skipped struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// points returns the rows of the named families.
func (c *Comparison) points(names ...string) []score.Point {
	var points []score.Point
	for _, r := range c.Rows {
		if slices.Contains(names, r.Group) {
			points = append(points, r.Point)
		}
	}
	return points
}

func (c *Comparison) summarize() {
	var all, unseen []score.Point
	c.Families, c.Overall.Name = []Family{}, "all"
	for _, family := range families {
		points := c.points(family.name)
		if len(points) == 0 {
			continue
		}
		f := Family{Name: family.name, Summary: score.Summarize(points), Tolerance: family.tolerance}
		for _, p := range points {
			if math.Abs(p.Error) <= f.Tolerance {
				f.Within++
			}
		}
		if c.Families = append(c.Families, f); isUnseen(f.Name) {
			unseen, c.Unseen.Within = append(unseen, points...), c.Unseen.Within+f.Within
		} else {
			all, c.Overall.Within = append(all, points...), c.Overall.Within+f.Within
		}
	}
	if c.Overall.Summary = score.Summarize(all); len(unseen) > 0 {
		c.Unseen.Name, c.Unseen.Summary = "all", score.Summarize(unseen)
	}
}

// WriteText prints every row, and then the errors by family.
func (c *Comparison) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, f := range c.Families {
		fmt.Fprintf(&text, "%s\n", strings.ToUpper(f.Name[:1])+f.Name[1:])
		if err := score.WriteTable(&text, "published", c.points(f.Name)); err != nil {
			return err
		}
		text.WriteString("\n")
	}
	c.writeSkipped(&text)
	if c.Overall.Points > 0 {
		text.WriteString("Error on the calibration set. It does not show the error on other kernels.\n")
		c.writeFamilies(&text, false, c.Overall)
	}
	if c.Overall.Points > 0 && c.Unseen.Points > 0 {
		text.WriteString("\n")
	}
	if c.Unseen.Points > 0 {
		text.WriteString("Error on families that the model was not fitted to.\n")
		c.writeFamilies(&text, true, c.Unseen)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (c *Comparison) writeFamilies(text *strings.Builder, unseen bool, total Family) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "family\trows\tmedian\tclose\tworst")
	chosen := slices.DeleteFunc(slices.Clone(c.Families), func(f Family) bool { return isUnseen(f.Name) != unseen })
	for _, f := range append(chosen, total) {
		closeRows := fmt.Sprintf("%d within %.0f%%", f.Within, 100*f.Tolerance)
		if f.Tolerance == 0 {
			closeRows = fmt.Sprint(f.Within)
		}
		fmt.Fprintf(table, "%s\t%d\t%.1f%%\t%s\t%.1f%% %s\n", f.Name, f.Points, 100*f.Median, closeRows, 100*f.Worst, f.WorstName)
	}
	_ = table.Flush() // Writing to a Builder cannot fail.
}

func (c *Comparison) writeSkipped(text *strings.Builder) {
	var reasons []string
	ids := map[string][]string{}
	for _, s := range c.Skipped {
		if ids[s.Reason] == nil {
			reasons = append(reasons, s.Reason)
		}
		ids[s.Reason] = append(ids[s.Reason], s.ID)
	}
	for _, reason := range reasons {
		skipped := ids[reason]
		if len(skipped) > 3 {
			skipped = []string{fmt.Sprintf("%s and %d more", skipped[0], len(skipped)-1)}
		}
		fmt.Fprintf(text, "Not compared: %s: %s.\n\n", strings.Join(skipped, ", "), reason)
	}
}

// WritePlot draws simulated against published figures, as PNG, SVG or PDF by the file's name.
func (c *Comparison) WritePlot(path string) error {
	panel := func(title, unit, label string, names ...string) score.Panel {
		var points []score.Point
		for _, name := range names {
			points = append(points, slices.DeleteFunc(c.points(name), func(p score.Point) bool { return p.Unit != unit })...)
		}
		// The ids of whole launches are too long for labels, so only the benchmark and its first size are kept.
		for i, p := range points {
			if parts := strings.Split(p.Name, "."); len(parts) > 2 && strings.Contains(parts[0], "-") {
				points[i].Name = parts[1] + "." + parts[2]
			}
		}
		return score.Panel{Title: title, XLabel: "published, " + label, YLabel: "simulated, " + label, Points: points}
	}
	return score.WritePlot(path,
		panel("Bandwidth", "GB/s", "GB/s", bandwidths),
		panel("Throughput", "TFLOP/s", "TFLOP/s", library, loops),
		panel("Kernel time", score.Microseconds, "us", library, binaries, fittedAI, fittedHIP),
		panel("Kernel time, not fitted", score.Microseconds, "us", unseenAI, unseenHIP),
	)
}
