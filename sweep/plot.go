package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/tool/figure"
)

const (
	maxSeries  = 24
	maxBars    = 40
	labelRunes = 60
)

// Chart chooses a plot. What is left empty is chosen to suit the sweep.
type Chart struct {
	// Kind is line, bar, heat or roofline.
	Kind string
	// X is the varied setting that runs across, and Metric one of [Metrics].
	X, Metric string
	Size      vg.Point
}

var painters = map[string]func(*drawing, draw.Canvas){
	"line": (*drawing).lines, "bar": (*drawing).bars, "heat": (*drawing).heat, "roofline": (*drawing).roofline,
}

// Check finds the mistakes in a chart of a sweep with these varied settings.
func (c Chart) Check(varied []string) error {
	switch {
	case c.Kind != "" && painters[c.Kind] == nil:
		return suggest.Unknown("kind of plot", c.Kind, []string{"line", "bar", "heat", "roofline"})
	case c.X != "" && !slices.Contains(varied, c.X):
		return suggest.Unknown("varied setting", c.X, varied)
	case c.Kind == "heat" && len(varied) < 2:
		return errors.New("a heat map needs two settings with several values each")
	case c.Kind == "line" && len(varied) < 1:
		return errors.New("a line plot needs a setting with several values")
	}
	_, err := new(Table).metric(c.Metric)
	return err
}

// drawing is a chart with every choice made.
type drawing struct {
	metric
	table *Table
	rows  []*Row
	// x runs across, and the others tell the series apart.
	x      string
	others []string
}

// Plot draws the rows into a PNG, SVG or PDF file.
func (t *Table) Plot(path string, c Chart) (err error) {
	if err := c.Check(t.Varied); err != nil {
		return err
	}
	d := &drawing{table: t, rows: t.Finished(), x: c.X}
	if d.metric, err = t.metric(c.Metric); err != nil {
		return err
	}
	if len(d.rows) == 0 {
		return errors.New("there is nothing to plot: no configuration ran")
	}
	if i := slices.IndexFunc(t.Varied, d.numeric); d.x == "" && len(t.Varied) > 0 {
		d.x = t.Varied[max(i, 0)]
	}
	d.others = slices.DeleteFunc(slices.Clone(t.Varied), func(name string) bool { return name == d.x })
	kind := cmp.Or(c.Kind, d.usualKind())
	natural := vg.Point{X: 7.5 * vg.Inch, Y: 4.2 * vg.Inch}
	switch series := len(labels(d.rows, d.others)); {
	case kind == "line" && series > maxSeries:
		return fmt.Errorf("%d lines are too many to tell apart: use --plot-kind heat", series)
	case kind == "roofline" && !slices.ContainsFunc(d.rows, hasIntensity):
		return errors.New("a roofline needs runs with both arithmetic and HBM traffic")
	case kind == "bar":
		natural.Y = 1.2*vg.Inch + 16*vg.Length(min(len(d.rows), maxBars))
	}
	return figure.SaveScaled(path, natural, c.Size, func(c draw.Canvas) {
		painters[kind](d, figure.Column(figure.Heading(c, d.title()), 0, 1))
	})
}

func (d *drawing) numeric(name string) bool {
	return !slices.ContainsFunc(d.rows, func(r *Row) bool { _, ok := plain.ParseNumber(r.Params[name]); return !ok })
}

func (d *drawing) usualKind() string {
	switch {
	case d.numeric(d.x) && len(labels(d.rows, d.others)) <= maxSeries/2:
		return "line"
	case len(d.others) > 0:
		return "heat"
	}
	return "bar"
}

// title says what the rows have in common.
func (d *drawing) title() string {
	first := d.rows[0]
	fixed := slices.DeleteFunc(slices.Clone(d.table.settings), func(name string) bool {
		return name == "gpu" || strings.HasPrefix(name, "arg") || slices.ContainsFunc(d.table.Rows, func(r *Row) bool { return r.Params[name] != first.Params[name] })
	})
	title := fmt.Sprintf("%.100s", cmp.Or(first.Label(fixed), "Launches"))
	if !slices.ContainsFunc(d.rows, func(r *Row) bool { return r.GPU != first.GPU }) {
		title += " on " + plain.Line(first.GPU)
	}
	return title + " (simulated)"
}

// labels lists the rows' distinct labels in the order in which they appear.
func labels(rows []*Row, names []string) (distinct []string) {
	seen := map[string]bool{}
	for _, row := range rows {
		if label := row.Label(names); !seen[label] {
			distinct, seen[label] = append(distinct, label), true
		}
	}
	return distinct
}

func short(label string) string { return fmt.Sprintf("%.*s", labelRunes, label) }

// across returns the distinct values of x in some rows.
func (d *drawing) across(rows []*Row) []string {
	values := labels(rows, []string{d.x})
	for i := range values {
		values[i] = strings.TrimPrefix(values[i], d.x+" ")
	}
	return values
}

func (d *drawing) lines(c draw.Canvas) {
	p, legend := figure.New("", d.x, d.label), figure.NewLegend()
	figure.AddGrid(p)
	names, numeric := d.across(d.rows), d.numeric(d.x)
	place := func(text string) float64 {
		if value, _ := plain.ParseNumber(text); numeric {
			return value
		}
		return float64(slices.Index(names, text))
	}
	for i, label := range labels(d.rows, d.others) {
		var points plotter.XYs
		for _, row := range d.rows {
			if row.Label(d.others) == label {
				points = append(points, plotter.XY{X: place(plain.Line(row.Params[d.x])), Y: d.shown(row)})
			}
		}
		slices.SortStableFunc(points, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		legend.AddSeries(p, i, short(label), points, true, true)
	}
	c = legend.DrawBeside(c)
	p.Y.Min, p.Y.Max = 0, 1.05*p.Y.Max
	if !numeric {
		figure.NameColumns(p, names, c.Size().X)
	} else if len(names) <= 12 || p.X.Max >= 64*p.X.Min {
		var ticks plot.ConstantTicks
		for i := 0; i < len(names); i += (len(names) + 9) / 10 {
			ticks = append(ticks, plot.Tick{Value: place(names[i]), Label: binary(names[i])})
		}
		if p.X.Min > 0 && p.X.Max >= 8*p.X.Min {
			p.X.Scale, p.X.Label.Text = plot.LogScale{}, d.x+" (log scale)"
		}
		p.X.Tick.Marker = ticks
	}
	p.Draw(c)
}

// binary shortens a long number that is a multiple of 1024.
func binary(text string) string {
	value, _ := plain.ParseNumber(text)
	unit := 0
	for ; len(text) > 5 && unit < 4 && value >= 1024 && math.Mod(value, 1024) == 0; unit++ {
		value /= 1024
	}
	if unit == 0 {
		return text
	}
	return fmt.Sprintf("%g%ci", value, "KMGT"[unit-1])
}

func (d *drawing) heat(c draw.Canvas) {
	h := figure.HeatMap{
		Title: "The best is framed; grey cells did not run", XLabel: d.x, Unit: d.label, LowIsGood: d.lowIsGood, Format: plain.Number,
		Rows: labels(d.table.Rows, d.others), Cols: d.across(d.table.Rows),
	}
	if len(d.rows) == len(h.Rows)*len(h.Cols) {
		h.Title = "The best is framed"
	}
	h.Values = slices.Repeat([]float64{math.NaN()}, len(h.Rows)*len(h.Cols))
	cell := func(r *Row) int {
		return slices.Index(h.Rows, r.Label(d.others))*len(h.Cols) + slices.Index(h.Cols, plain.Line(r.Params[d.x]))
	}
	for _, row := range d.rows {
		h.Values[cell(row)] = d.shown(row)
	}
	h.Best = cell(slices.MinFunc(d.rows, d.compare))
	for i := range h.Rows {
		h.Rows[i] = short(h.Rows[i])
	}
	h.Draw(c)
}

// barChart holds values from the top down.
type barChart []float64

// Plot implements plot.Plotter.
func (b barChart) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	style := figure.Label(8)
	style.XAlign = draw.XLeft
	for i, value := range b {
		at := float64(i)
		figure.Fill(c, vg.Rectangle{Min: vg.Point{X: x(0), Y: y(at + 0.36)}, Max: vg.Point{X: x(value), Y: y(at - 0.36)}}, figure.Category(0))
		c.FillText(style, vg.Point{X: x(value) + 3, Y: y(at)}, plain.Number(value))
	}
}

func (d *drawing) bars(c draw.Canvas) {
	rows := slices.SortedStableFunc(slices.Values(d.rows), d.compare)
	p := figure.New("", d.label, "")
	if len(rows) > maxBars {
		rows, p.Title.Text = rows[:maxBars], fmt.Sprintf("The best %d of %d", maxBars, len(rows))
	}
	var values barChart
	var names []string
	for _, row := range rows {
		values, names = append(values, d.shown(row)), append(names, short(cmp.Or(row.Label(d.table.Varied), plain.Line(row.Name))))
	}
	p.Add(values)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, cmp.Or(1.12*slices.Max(values), 1), -0.5, float64(len(rows))-0.5
	p.Y.Padding, p.Y.Scale, p.Y.Tick.Marker = 0, plot.InvertedScale{Normalizer: plot.LinearScale{}}, figure.NamedTicks(names, maxBars)
	figure.Draw(p, c)
}
