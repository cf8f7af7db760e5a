// Package figure holds what the project's plots share: files, sizes, type, colours and common kinds of panel.
package figure

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
)

const (
	dotsPerInch          = 144
	minInches, maxInches = 2, 50
	// Margin surrounds each panel.
	Margin = vg.Length(6)
)

// Format returns the format that a file's name asks for.
func Format(path string) (string, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains([]string{"png", "svg", "pdf"}, format) {
		return "", fmt.Errorf("a plot's name must end in .png, .svg or .pdf, unlike %s", path)
	}
	return format, nil
}

var (
	sizePattern = regexp.MustCompile(`^([\d.]+) *[x×*,] *([\d.]+) *(in|cm|mm|pt|px|)$`)
	units       = map[string]vg.Length{"": vg.Inch, "in": vg.Inch, "cm": vg.Centimeter, "mm": vg.Millimeter, "pt": 1, "px": vg.Inch / dotsPerInch}
)

// ParseSize reads a width and height, such as "7x4" in inches or "18x10cm". It returns zero for "".
func ParseSize(size string) (vg.Point, error) {
	if size == "" {
		return vg.Point{}, nil
	}
	if m := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(size))); m != nil {
		width, _ := strconv.ParseFloat(m[1], 64)
		height, _ := strconv.ParseFloat(m[2], 64)
		p := vg.Point{X: vg.Length(width), Y: vg.Length(height)}.Scale(units[m[3]])
		if min(p.X, p.Y) >= minInches*vg.Inch && max(p.X, p.Y) <= maxInches*vg.Inch {
			return p, nil
		}
	}
	return vg.Point{}, fmt.Errorf("--plot-size %q: want WIDTHxHEIGHT from %d to %d inches, such as 7x4, 18x10cm or 1200x800px", size, minInches, maxInches)
}

// Save draws a figure into a PNG, SVG or PDF file.
func Save(path string, size vg.Point, paint func(draw.Canvas)) error {
	format, err := Format(path)
	if err != nil {
		return err
	}
	var canvas vg.CanvasWriterTo
	if format == "png" {
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(size.X, size.Y), vgimg.UseDPI(dotsPerInch))}
	} else if canvas, err = draw.NewFormattedCanvas(size.X, size.Y, format); err != nil {
		return err
	}
	whole := draw.New(canvas)
	Fill(whole, whole.Rectangle, color.White)
	paint(whole)
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := canvas.WriteTo(w)
		return err
	})
}

// SaveScaled is Save for a figure that is laid out for a natural size. In a smaller size, its type shrinks with it.
func SaveScaled(path string, natural, size vg.Point, paint func(draw.Canvas)) error {
	// Panels can lose a quarter of their room before their labels collide.
	const slack = 0.75
	if size == (vg.Point{}) {
		size = natural.Scale(min(1, maxInches*vg.Inch/max(natural.X, natural.Y)))
	}
	scale := min(1, size.X/natural.X/slack, size.Y/natural.Y/slack)
	return Save(path, size, func(c draw.Canvas) {
		c.Scale(float64(scale), float64(scale))
		c.Max = size.Scale(1 / scale)
		paint(c)
	})
}

// Sans sets fonts to the figures' typeface.
func Sans(size vg.Length, fonts ...*font.Font) {
	for _, f := range fonts {
		f.Variant, f.Size = "Sans", size
	}
}

// Label returns a style for centred text.
func Label(size vg.Length) text.Style {
	style := text.Style{Color: color.Black, Font: plot.DefaultFont, XAlign: text.XCenter, YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
	Sans(size, &style.Font)
	return style
}

// New returns an empty panel.
func New(title, xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, yLabel
	p.Title.Padding, p.BackgroundColor = Margin/2, nil
	Sans(10, &p.Title.TextStyle.Font)
	Sans(9, &p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font)
	Sans(8, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font, &p.Legend.TextStyle.Font)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Tick.Length, axis.Tick.Marker = 3, plot.TickerFunc(RoundTicks)
	}
	return p
}

// Draw draws a panel with each line of its title centred over the data, which the library does not do, and returns the data's area.
func Draw(p *plot.Plot, c draw.Canvas) (area draw.Canvas) {
	size := p.Title.TextStyle.Font.Size
	lineHeight := 1.15 * size
	lines := strings.FieldsFunc(p.Title.Text, func(r rune) bool { return r == '\n' })
	untitled, top := *p, c.Max.Y
	untitled.Title.Text = ""
	if len(lines) > 0 {
		c = draw.Crop(c, 0, 0, 0, -lineHeight*vg.Length(len(lines))-Margin/2)
	}
	untitled.Draw(c)
	area = untitled.DataCanvas(c)
	middle := (area.Min.X + area.Max.X) / 2
	for i, line := range lines {
		style := Label(size - 1.5*vg.Length(min(i, 1)))
		style.Font.Size *= min(1, 2*(c.Max.X+Margin-middle)/style.Width(line))
		c.FillText(style, vg.Point{X: middle, Y: top - lineHeight*(vg.Length(i)+0.5)}, line)
	}
	return area
}

// AddGrid puts faint lines behind what is added after it.
func AddGrid(p *plot.Plot) {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 230}, color.Gray{Y: 230}
	p.Add(grid)
}

// Heading writes a title across the top of a canvas, in type small enough to fit, and returns the rest.
func Heading(c draw.Canvas, title string) draw.Canvas {
	style := Label(11)
	style.Font.Size *= min(1, (c.Size().X-2*Margin)/style.Width(title))
	c.FillText(style, vg.Point{X: c.Center().X, Y: c.Max.Y - 2*Margin}, title)
	return draw.Crop(c, 0, 0, 0, -3*Margin)
}

// FootnoteHeight is the room that Footnote takes.
const FootnoteHeight = 2.5 * Margin

// Footnote writes a line across the foot of a canvas, and returns the rest.
func Footnote(c draw.Canvas, note string) draw.Canvas {
	style := Label(9)
	style.Font.Size *= min(1, (c.Size().X-2*Margin)/style.Width(note))
	c.FillText(style, vg.Point{X: c.Center().X, Y: c.Min.Y + FootnoteHeight - Margin}, note)
	return draw.Crop(c, 0, 0, FootnoteHeight, 0)
}

// Column returns the i-th of n equal columns of a canvas, less a margin.
func Column(c draw.Canvas, i, n int) draw.Canvas {
	width := c.Size().X / vg.Length(n)
	return draw.Crop(c, width*vg.Length(i)+Margin, -width*vg.Length(n-1-i)-Margin, Margin, -Margin)
}

// SplitRight cuts a strip off the right of a canvas.
func SplitRight(c draw.Canvas, width vg.Length) (rest, strip draw.Canvas) {
	return draw.Crop(c, 0, -width, 0, 0), draw.Crop(c, c.Size().X-width, 0, 0, 0)
}

// Fill paints a rectangle.
func Fill(c draw.Canvas, r vg.Rectangle, colour color.Color) {
	c.SetColor(colour)
	c.Fill(r.Path())
}

// RoundTicks marks about five multiples of 1, 2 or 5 times a power of ten.
func RoundTicks(low, high float64) (ticks []plot.Tick) {
	if !(high > low) {
		return nil
	}
	exponent := int(math.Floor(math.Log10((high - low) / 6)))
	step := math.Pow10(exponent)
	for _, digit := range []float64{1, 2, 5, 10} {
		if step = digit * math.Pow10(exponent); (high-low)/step <= 6 {
			break
		}
	}
	decimals := max(-int(math.Floor(math.Log10(step)+1e-9)), 0)
	for n := int64(math.Ceil(low / step)); float64(n)*step <= high+step/1e6 && len(ticks) < 8; n++ {
		value := min(float64(n)*step, high)
		ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', decimals, 64)})
	}
	return ticks
}

// LogTicks marks 1, 2 and 5 of each decade, and only the decades of a wide range.
func LogTicks(low, high float64) (ticks []plot.Tick) {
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

// NamedTicks labels the positions 0, 1, 2 and so on, and leaves some out if there are more than most.
func NamedTicks(names []string, most int) plot.ConstantTicks {
	var ticks plot.ConstantTicks
	for i := 0; i < len(names); i += (len(names) + most - 1) / most {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: names[i]})
	}
	return ticks
}
