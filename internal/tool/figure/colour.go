package figure

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// categories is Okabe and Ito's palette, whose colours differ under every common colour blindness.
var categories = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
	{230, 159, 0, 255}, {86, 180, 233, 255}, {0, 0, 0, 255}, {240, 228, 66, 255},
}

// viridis holds evenly spaced stops of van der Walt and Smith's colour map, which also reads in grey.
var viridis = []color.RGBA{
	{68, 1, 84, 255}, {71, 45, 123, 255}, {59, 82, 139, 255}, {44, 114, 142, 255}, {33, 145, 140, 255},
	{40, 174, 128, 255}, {94, 201, 98, 255}, {173, 220, 48, 255}, {253, 231, 37, 255},
}

var shapes = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.PyramidGlyph{}, draw.BoxGlyph{}, draw.RingGlyph{}, draw.CrossGlyph{}}

// Blank is the colour of a cell without a value.
var Blank = color.RGBA{236, 236, 236, 255}

// Category returns the i-th of eight distinct colours, and after them their tints.
func Category(i int) color.RGBA {
	c := categories[i%len(categories)]
	if i/len(categories)%2 == 1 {
		return Tint(c)
	}
	return c
}

// Tint returns a paler shade of a colour.
func Tint(c color.RGBA) color.RGBA { return blend(c, color.RGBA{255, 255, 255, 255}, 0.5) }

// Glyph returns the marker of the i-th series.
func Glyph(i int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: Category(i), Radius: 3, Shape: shapes[i%len(shapes)]}
}

var outlines = []draw.GlyphDrawer{draw.RingGlyph{}, draw.TriangleGlyph{}, draw.SquareGlyph{}, draw.CrossGlyph{}, draw.PlusGlyph{}}

// Outline returns a hollow marker for the i-th series, which hides no other at the same place.
func Outline(i int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: Category(i), Radius: 3.5, Shape: bold{outlines[i%len(outlines)]}}
}

// bold draws a glyph in several sizes, since the library's outlines are too thin for print.
type bold struct{ draw.GlyphDrawer }

func (b bold) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	for range 3 {
		b.GlyphDrawer.DrawGlyph(c, style, at)
		style.Radius -= 0.35
	}
}

func blend(a, b color.RGBA, share float64) color.RGBA {
	mix := func(x, y uint8) uint8 { return uint8(float64(x) + float64(share*(float64(y)-float64(x))) + 0.5) }
	return color.RGBA{mix(a.R, b.R), mix(a.G, b.G), mix(a.B, b.B), 255}
}

// Scale maps values to colours, from dark at Low to bright at High, or the other way if it is Reversed.
type Scale struct {
	Low, High float64
	Reversed  bool
}

func (s Scale) brightness(value float64) float64 {
	share := 0.5
	if s.High > s.Low {
		share = min(max((value-s.Low)/(s.High-s.Low), 0), 1)
	}
	if s.Reversed {
		return 1 - share
	}
	return share
}

// At returns a value's colour.
func (s Scale) At(value float64) color.RGBA {
	at := s.brightness(value) * float64(len(viridis)-1)
	stop := min(int(at), len(viridis)-2)
	return blend(viridis[stop], viridis[stop+1], at-float64(stop))
}

// KeyWidth is the room that a colour bar takes.
const KeyWidth = vg.Length(62)

// DrawKey draws the scale as a bar, with its label, between two heights of a strip.
func (s Scale) DrawKey(c draw.Canvas, bottom, top vg.Length, label string) {
	const bands, width = 64, 9
	left, height := c.Min.X+Margin/2, top-bottom
	for i := range bands {
		band := vg.Rectangle{Min: vg.Point{X: left, Y: bottom + height*vg.Length(i)/bands}, Max: vg.Point{X: left + width, Y: top}}
		Fill(c, band, s.At(s.Low+(s.High-s.Low)*(float64(i)+0.5)/bands))
	}
	style, widest := Label(8), vg.Length(0)
	style.XAlign = text.XLeft
	for _, tick := range RoundTicks(s.Low, s.High) {
		c.FillText(style, vg.Point{X: left + width + 3, Y: bottom + height*vg.Length((tick.Value-s.Low)/(s.High-s.Low))}, tick.Label)
		widest = max(widest, style.Width(tick.Label))
	}
	style = Label(9)
	style.Rotation = quarterTurn
	c.FillText(style, vg.Point{X: left + width + widest + 11, Y: bottom + height/2}, label)
}

// Legend is a list of names beside a panel, where it hides no data.
type Legend struct {
	plot.Legend
	widest vg.Length
}

// NewLegend returns an empty legend.
func NewLegend() *Legend {
	l := &Legend{Legend: plot.NewLegend()}
	Sans(8, &l.TextStyle.Font)
	l.Top, l.Left, l.YOffs, l.ThumbnailWidth, l.Padding = true, true, -4*Margin, 14, 2
	return l
}

// Add adds an entry.
func (l *Legend) Add(name string, thumbnails ...plot.Thumbnailer) {
	l.widest = max(l.widest, l.TextStyle.Width(name))
	l.Legend.Add(name, thumbnails...)
}

// dashes keep a line without marks visible under another that has the same values.
var dashes = [][]vg.Length{nil, {6, 2}, {3, 3}, {1, 2}}

// AddSeries draws points on a panel in the i-th style, joined or marked or both, and names them unless name is empty.
func (l *Legend) AddSeries(p *plot.Plot, i int, name string, points plotter.XYs, joined, marked bool) {
	var parts []plot.Thumbnailer
	if joined {
		line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: Category(i), Width: 1.2}}
		if !marked {
			line.Dashes = dashes[i%len(dashes)]
		}
		p.Add(line)
		parts = append(parts, line)
	}
	if marked {
		marks := &plotter.Scatter{XYs: points, GlyphStyle: Glyph(i)}
		p.Add(marks)
		parts = append(parts, marks)
	}
	if name != "" {
		l.Add(name, parts...)
	}
}

// DrawBeside draws the legend at the right of a canvas, and returns the rest.
func (l *Legend) DrawBeside(c draw.Canvas) draw.Canvas {
	if l.widest == 0 {
		return c
	}
	rest, strip := SplitRight(c, min(l.widest+l.ThumbnailWidth+2*Margin, c.Size().X/2))
	l.Draw(strip)
	return rest
}

// Swatch is a legend's patch of one colour.
type Swatch struct{ color.Color }

// Thumbnail implements plot.Thumbnailer.
func (s Swatch) Thumbnail(c *draw.Canvas) { Fill(*c, c.Rectangle, s.Color) }
