package score

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/cdnasim/cdnasim/internal/atomicfile"
	"github.com/cdnasim/cdnasim/internal/plain"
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
	labelRunes = 32
)

// palette is Okabe and Ito's, whose colours differ under every common colour blindness.
var palette = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255}}

var shapes = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.PyramidGlyph{}, draw.BoxGlyph{}, draw.RingGlyph{}, draw.CrossGlyph{}}

// PlotFormat returns the format that a file's name asks for.
func PlotFormat(path string) (string, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains([]string{"png", "svg", "pdf"}, format) {
		return "", fmt.Errorf("a plot's name must end in .png, .svg or .pdf, unlike %s", path)
	}
	return format, nil
}

// WritePlot draws the panels side by side, and leaves out those with nothing to show.
func WritePlot(path string, panels ...Panel) error {
	format, err := PlotFormat(path)
	if err != nil {
		return err
	}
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
	var canvas vg.CanvasWriterTo
	if format == "png" {
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, panelSize), vgimg.UseDPI(144))}
	} else if canvas, err = draw.NewFormattedCanvas(width, panelSize, format); err != nil {
		return err
	}
	for i, p := range plots {
		left := panelSize * vg.Length(i)
		p.Draw(draw.Crop(draw.New(canvas), left+margin, left+panelSize-width-margin, margin, -margin))
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := canvas.WriteTo(w)
		return err
	})
}

func sans(size vg.Length, fonts ...*font.Font) {
	for _, f := range fonts {
		f.Variant, f.Size = "Sans", size
	}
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
	sans(11, &p.Title.TextStyle.Font, &p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font)
	sans(9, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font, &p.Legend.TextStyle.Font)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 230}, color.Gray{Y: 230}
	p.Add(grid)
	err := cmp.Or(panel.addGuides(p), panel.addPoints(p), panel.addLabels(p))
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min, axis.Max = panel.extent()
		if !panel.linear() {
			axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
		}
	}
	return p, err
}

// logTicks marks 1, 2 and 5 of each decade, and only the decades of a wide range.
func logTicks(low, high float64) (ticks []plot.Tick) {
	for exponent := int(math.Floor(math.Log10(low))); math.Pow10(exponent) <= high; exponent++ {
		for _, digit := range []float64{1, 2, 5} {
			tick := plot.Tick{Value: digit * math.Pow10(exponent)}
			if digit == 1 || high/low < 1e4 {
				tick.Label = strconv.FormatFloat(tick.Value, 'f', max(-exponent, 0), 64)
			}
			if tick.Value >= low && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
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
		scatter.GlyphStyle = draw.GlyphStyle{Color: palette[i%len(palette)], Radius: 3.2, Shape: shapes[i%len(shapes)]}
		p.Add(scatter)
		p.Legend.Add(plain.Line(group), scatter)
	}
	return nil
}

func (panel Panel) addLabels(p *plot.Plot) error {
	worst := slices.SortedStableFunc(slices.Values(panel.Points), func(a, b Point) int { return cmp.Compare(math.Abs(b.Error), math.Abs(a.Error)) })
	for _, point := range worst[:min(len(worst), maxLabels)] {
		if math.Abs(point.Error) <= band {
			break
		}
		text := fmt.Sprintf("%.*s", labelRunes, plain.Line(point.Name))
		label, err := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{panel.place(point)}, Labels: []string{text}})
		if err != nil {
			return err
		}
		// A name goes on the side of its point that faces away from the diagonal.
		style := &label.TextStyle[0]
		sans(8, &style.Font)
		style.YAlign, label.Offset.X = draw.YCenter, margin/2
		if point.Error > 0 {
			style.XAlign, label.Offset.X = draw.XRight, -margin/2
		}
		p.Add(label)
	}
	return nil
}
