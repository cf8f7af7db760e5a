package sweep

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg/draw"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/tool/figure"
)

const maxRoofs, maxLabels = 6, 24

// roof is a GPU's peak arithmetic, in TFLOPS, and its peak HBM bandwidth, in TB/s.
type roof struct {
	gpu          string
	tflops, tbps float64
}

func hasIntensity(r *Row) bool { return r.TFLOPS > 0 && r.HBMBytes > 0 }

// roofs lists the rows' distinct limits. Peaks that differ a little, with the mix of arithmetic, count as one.
func roofs(rows []*Row) (found []roof) {
	for _, r := range rows {
		next := roof{r.GPU, r.PeakTFLOPS, r.PeakHBMGBps / 1e3}
		same := func(o roof) bool {
			return o.gpu == next.gpu && o.tbps == next.tbps && math.Abs(o.tflops/next.tflops-1) < 0.05
		}
		if len(found) < maxRoofs && next.tflops > 0 && next.tbps > 0 && !slices.ContainsFunc(found, same) {
			found = append(found, next)
		}
	}
	return found
}

func pointOf(r *Row) plotter.XY { return plotter.XY{X: r.FLOPs / float64(r.HBMBytes), Y: r.TFLOPS} }

// pointName says what the legend does not.
func (d *drawing) pointName(r *Row) string {
	return fmt.Sprintf("%.32s", cmp.Or(r.Label([]string{d.x}), plain.Line(r.Name)))
}

func (d *drawing) roofline(c draw.Canvas) {
	p, legend := figure.New("", "operations per byte of HBM traffic", "TFLOPS"), figure.NewLegend()
	figure.AddGrid(p)
	rows := slices.DeleteFunc(slices.Clone(d.rows), func(r *Row) bool { return !hasIntensity(r) })
	// Each row is labelled while there is room, and the values of x share a marker.
	series := d.others
	if len(labels(rows, series)) > maxSeries*2/3 {
		series = nil
	}
	var named figure.PointLabels
	for _, row := range slices.SortedStableFunc(slices.Values(rows), func(a, b *Row) int { return cmp.Compare(b.TFLOPS, a.TFLOPS) }) {
		named.Points, named.Names = append(named.Points, pointOf(row)), append(named.Names, d.pointName(row))
	}
	if len(rows) <= maxLabels {
		p.Add(named)
	}
	for i, label := range labels(rows, series) {
		marks := &plotter.Scatter{GlyphStyle: figure.Outline(i)}
		for _, row := range rows {
			if row.Label(series) == label {
				marks.XYs = append(marks.XYs, pointOf(row))
			}
		}
		if p.Add(marks); label != "" {
			legend.Add(short(label), marks)
		}
	}
	low, high, floor := p.X.Min/2, 2*p.X.Max, p.Y.Min/2
	limits := roofs(rows)
	for _, r := range limits {
		low, high = min(low, r.tflops/r.tbps/2), max(high, 2*r.tflops/r.tbps)
	}
	for i, r := range limits {
		line := &plotter.Line{
			XYs:       plotter.XYs{{X: low, Y: low * r.tbps}, {X: r.tflops / r.tbps, Y: r.tflops}, {X: high, Y: r.tflops}},
			LineStyle: draw.LineStyle{Color: color.Gray{Y: 70}, Width: 1, Dashes: plotutil.Dashes(i)},
		}
		p.Add(line)
		legend.Add(fmt.Sprintf("%s: %s TFLOPS, %s TB/s", plain.Line(r.gpu), plain.Number(r.tflops), plain.Number(r.tbps)), line)
	}
	p.Y.Min, p.Y.Max = min(p.Y.Min, floor), 1.5*p.Y.Max
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(figure.LogTicks)
	}
	p.Draw(legend.DrawBeside(c))
}
