package score

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/tool/figure"
)

// Panel is one scatter plot of scored points that share a unit. Rates get linear axes, and the rest logarithmic ones.
type Panel struct {
	Title, XLabel, YLabel string
	Points                []Point
}

const (
	panelSize = 6 * vg.Inch
	margin    = vg.Length(12)
	// band is the error that the dashed lines mark. The worst few points outside it are named.
	band       = 0.1
	maxLabels  = 5
	labelRunes = 44
)

// WritePlot draws the panels side by side, and leaves out those with nothing to show.
func WritePlot(path string, panels ...Panel) error {
	var plots []*plot.Plot
	for _, panel := range panels {
		panel.Points = slices.DeleteFunc(slices.Clone(panel.Points), func(p Point) bool { return p.Unit != Rate && min(p.Measured, p.Simulated) <= 0 })
		if len(panel.Points) == 0 {
			continue
		}
		p, err := panel.plot()
		if err != nil {
			return err
		}
		plots = append(plots, p)
	}
	if len(plots) == 0 {
		return errors.New("there is nothing to plot: no time or rate could be compared")
	}
	width := panelSize * vg.Length(len(plots))
	return figure.Save(path, vg.Point{X: width, Y: panelSize}, func(canvas draw.Canvas) {
		for i, p := range plots {
			left := panelSize * vg.Length(i)
			p.Draw(draw.Crop(canvas, left+margin, left+panelSize-width-margin, margin, -margin))
		}
	})
}

func (panel Panel) linear() bool { return panel.Points[0].Unit == Rate }

func (panel Panel) place(p Point) plotter.XY {
	if panel.linear() {
		return plotter.XY{X: 100 * p.Measured, Y: 100 * p.Simulated}
	}
	return plotter.XY{X: p.Measured, Y: p.Simulated}
}

func (panel Panel) extent() (low, high float64) {
	if panel.linear() {
		return -3, 103
	}
	low = math.Inf(1)
	for _, p := range panel.Points {
		low, high = min(low, p.Measured, p.Simulated), max(high, p.Measured, p.Simulated)
	}
	return low / 1.7, high * 1.7
}

func (panel Panel) plot() (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = panel.Title, panel.XLabel, panel.YLabel
	p.Title.Padding, p.Legend.Top, p.Legend.Left, p.Legend.XOffs = margin/2, true, true, margin/2
	p.Legend.Padding = margin / 6
	figure.Sans(11, &p.Title.TextStyle.Font, &p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font)
	figure.Sans(9, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font, &p.Legend.TextStyle.Font)
	figure.AddGrid(p)
	err := cmp.Or(panel.addGuides(p), panel.addPoints(p), panel.addLabels(p))
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min, axis.Max = panel.extent()
		if !panel.linear() {
			axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(figure.LogTicks)
		}
	}
	return p, err
}

func (panel Panel) addGuides(p *plot.Plot) error {
	low, high := panel.extent()
	for _, offset := range []float64{0, band, -band} {
		ends, name := plotter.XYs{{X: low, Y: low * (1 + offset)}, {X: high, Y: high * (1 + offset)}}, "±10%"
		if panel.linear() {
			ends[0].Y, ends[1].Y, name = low+100*offset, high+100*offset, "±10 points"
		}
		line, err := plotter.NewLine(ends)
		if err != nil {
			return err
		}
		line.Color, line.Width = color.Gray{Y: 130}, 0.7
		if offset != 0 {
			line.Dashes = []vg.Length{3, 3}
		}
		if p.Add(line); offset > 0 {
			p.Legend.Add(name, line)
		}
	}
	return nil
}

func (panel Panel) addPoints(p *plot.Plot) error {
	var groups []string
	places := map[string]plotter.XYs{}
	for _, point := range panel.Points {
		if places[point.Group] == nil {
			groups = append(groups, point.Group)
		}
		places[point.Group] = append(places[point.Group], panel.place(point))
	}
	for i, group := range groups {
		scatter, err := plotter.NewScatter(places[group])
		if err != nil {
			return err
		}
		scatter.GlyphStyle = figure.Glyph(i)
		p.Add(scatter)
		p.Legend.Add(plain.Line(group), scatter)
	}
	return nil
}

// namesCollide reports whether two points are on one side of the diagonal, and less than a line of text apart in height.
func (panel Panel) namesCollide(a, b Point) bool {
	const linesInAPanel = 30
	low, high := panel.extent()
	apart := math.Abs(panel.place(a).Y-panel.place(b).Y) / (high - low)
	if !panel.linear() {
		apart = math.Abs(math.Log(a.Simulated/b.Simulated)) / math.Log(high/low)
	}
	return (a.Error > 0) == (b.Error > 0) && apart < 1.0/linesInAPanel
}

func (panel Panel) addLabels(p *plot.Plot) error {
	worst := slices.SortedStableFunc(slices.Values(panel.Points), func(a, b Point) int { return cmp.Compare(math.Abs(b.Error), math.Abs(a.Error)) })
	var named []Point
	for _, point := range worst {
		if math.Abs(point.Error) <= band || len(named) == maxLabels {
			break
		}
		if slices.ContainsFunc(named, func(other Point) bool { return panel.namesCollide(point, other) }) {
			continue
		}
		named = append(named, point)
		text := fmt.Sprintf("%.*s", labelRunes, plain.Line(point.Name))
		label, err := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{panel.place(point)}, Labels: []string{text}})
		if err != nil {
			return err
		}
		// A name goes on the side of its point that faces away from the diagonal.
		style := &label.TextStyle[0]
		figure.Sans(8, &style.Font)
		style.YAlign, label.Offset.X = draw.YCenter, margin/2
		if point.Error > 0 {
			style.XAlign, label.Offset.X = draw.XRight, -margin/2
		}
		p.Add(label)
	}
	return nil
}
