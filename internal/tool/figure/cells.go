package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	quarterTurn = math.Pi / 2
	// maxCells is how many cells are drawn along an axis. A finer grid is sampled.
	maxCells = 512
)

// Cells is a grid of coloured rectangles, centred on whole coordinates.
type Cells struct {
	Rows, Cols int
	At         func(row, col int) color.RGBA
}

// AddTo fills a panel with the cells, with row 0 at the top.
func (g Cells) AddTo(p *plot.Plot) {
	p.Add(g)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = -0.5, float64(g.Cols)-0.5, -0.5, float64(g.Rows)-0.5
	p.X.Padding, p.Y.Padding, p.Y.Scale = 0, 0, plot.InvertedScale{Normalizer: plot.LinearScale{}}
}

// Plot implements plot.Plotter. Each run of one colour reaches under the next, or seams would show between them.
func (g Cells) Plot(c draw.Canvas, p *plot.Plot) {
	const overlap = 0.75
	x, y := p.Transforms(&c)
	// An odd stride does not fall in step with a pattern that repeats with the XCDs.
	down, across := (g.Rows/maxCells)|1, (g.Cols/maxCells)|1
	for row := 0; row < g.Rows; row += down {
		for col, end := 0, 0; col < g.Cols; col = end {
			colour := g.At(row, col)
			for end < g.Cols && g.At(row, end) == colour {
				end += across
			}
			Fill(c, vg.Rectangle{
				Min: vg.Point{X: x(float64(col) - 0.5), Y: max(y(float64(row+down)-0.5)-overlap, c.Min.Y)},
				Max: vg.Point{X: min(x(float64(end)-0.5)+overlap, c.Max.X), Y: y(float64(row) - 0.5)},
			}, colour)
		}
	}
}

// HeatMap is a table of values, drawn in colours, with one cell marked as the best.
type HeatMap struct {
	Title, XLabel, YLabel, Unit string
	// Values goes through the columns of each row in turn. NaN is a cell without a value.
	Rows, Cols []string
	Values     []float64
	Best       int
	// LowIsGood makes low values bright.
	LowIsGood bool
	Format    func(float64) string

	scale Scale
}

// Draw draws the map and its colour bar.
func (h HeatMap) Draw(c draw.Canvas) {
	h.scale = Scale{math.Inf(1), math.Inf(-1), h.LowIsGood}
	for _, value := range h.Values {
		if !math.IsNaN(value) {
			h.scale.Low, h.scale.High = min(h.scale.Low, value), max(h.scale.High, value)
		}
	}
	panel, key := SplitRight(c, KeyWidth-Margin)
	p := New(h.Title, h.XLabel, h.YLabel)
	Cells{len(h.Rows), len(h.Cols), func(row, col int) color.RGBA {
		if value := h.Values[row*len(h.Cols)+col]; !math.IsNaN(value) {
			return h.scale.At(value)
		}
		return Blank
	}}.AddTo(p)
	p.Y.Tick.Marker = NamedTicks(h.Rows, 24)
	NameColumns(p, h.Cols, panel.Size().X)
	p.Add(h)
	area := Draw(p, panel)
	h.scale.DrawKey(key, area.Min.Y, area.Max.Y, h.Unit)
}

// NameColumns labels the positions along a panel's x axis, at a slant if they would not fit in a width.
func NameColumns(p *plot.Plot, names []string, width vg.Length) {
	ticks := NamedTicks(names, 24)
	p.X.Tick.Marker = ticks
	for _, tick := range ticks {
		if style := &p.X.Tick.Label; style.Width(tick.Label)*vg.Length(len(ticks)) > 0.8*width {
			style.Rotation, style.XAlign, style.YAlign = quarterTurn/2, text.XRight, text.YCenter
		}
	}
}

// Plot implements plot.Plotter: it writes the values where they fit, and frames the best.
func (h HeatMap) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	cell := func(i int) vg.Rectangle {
		row, col := float64(i/len(h.Cols)), float64(i%len(h.Cols))
		return vg.Rectangle{Min: vg.Point{X: x(col - 0.5), Y: y(row + 0.5)}, Max: vg.Point{X: x(col + 0.5), Y: y(row - 0.5)}}
	}
	size := cell(0).Size()
	style := Label(min(8, 0.7*size.Y))
	style.Font.Size *= min(1, 0.85*size.X/max(style.Width(h.Format(h.scale.Low)), style.Width(h.Format(h.scale.High))))
	for i, value := range h.Values {
		if math.IsNaN(value) || style.Font.Size < 4 {
			continue
		}
		if style.Color = color.Black; h.scale.brightness(value) < 0.5 {
			style.Color = color.White
		}
		c.FillText(style, cell(i).Min.Add(size.Scale(0.5)), h.Format(value))
	}
	c.SetLineStyle(draw.LineStyle{Color: Category(1), Width: 2})
	c.Stroke(cell(h.Best).Path())
}
