package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// PointLabels names points where no label covers another or a point, and leads a line to each.
type PointLabels struct {
	Points plotter.XYs
	Names  []string
}

// Plot implements plot.Plotter.
func (l PointLabels) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	style, marker := Label(7.5), vg.Point{X: 4, Y: 4}
	var points []vg.Point
	var taken []vg.Rectangle
	for _, point := range l.Points {
		at := vg.Point{X: x(point.X), Y: y(point.Y)}
		points, taken = append(points, at), append(taken, vg.Rectangle{Min: at.Sub(marker), Max: at.Add(marker)})
	}
	var leaders [][2]vg.Point
	for i, at := range points {
		// Points that touch and have the same name share a label.
		if j := slices.IndexFunc(points[:i], func(other vg.Point) bool { return contains(taken[i], other) }); j >= 0 && l.Names[j] == l.Names[i] {
			continue
		}
		half := vg.Point{X: style.Width(l.Names[i])/2 + 1, Y: style.Height(l.Names[i]) / 2}
		box, tip, found := freePlace(at, half, c.Rectangle, taken, leaders)
		if !found {
			// A line through a label is better than none.
			box, tip, found = freePlace(at, half, c.Rectangle, taken, nil)
		}
		if !found {
			continue
		}
		taken, leaders = append(taken, box), append(leaders, [2]vg.Point{at, tip})
		c.StrokeLine2(draw.LineStyle{Color: color.Gray{Y: 140}, Width: 0.4}, at.X, at.Y, tip.X, tip.Y)
		c.FillText(style, box.Min.Add(half), l.Names[i])
	}
}

// freePlace looks outward from a point for room for a box of half a size, and returns it with the end of its line.
func freePlace(at, half vg.Point, within vg.Rectangle, taken []vg.Rectangle, leaders [][2]vg.Point) (box vg.Rectangle, tip vg.Point, found bool) {
	const nearest, furthest, step = 9, 200, 5
	for distance := float64(nearest); distance < furthest; distance += step {
		// Downward comes first, since a roofline has its roof above.
		for _, degrees := range []float64{0, -30, 180, -150, -60, -120, -80, -100, -15, -165, -45, -135, 30, 150, 60, 120} {
			sin, cos := math.Sincos(degrees * math.Pi / 180)
			tip = at.Add(vg.Point{X: vg.Length(distance * cos), Y: vg.Length(distance * sin)})
			centre := tip.Add(vg.Point{X: vg.Length(math.Copysign(float64(half.X), cos))})
			box = vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}
			blocks := func(other vg.Rectangle) bool {
				return overlap(box, other) || leaders != nil && other.Size().X > 2*other.Size().Y && crosses([2]vg.Point{at, tip}, other)
			}
			if contains(within, box.Min) && contains(within, box.Max) && !slices.ContainsFunc(taken, blocks) &&
				!slices.ContainsFunc(leaders, func(leader [2]vg.Point) bool { return crosses(leader, box) }) {
				return box, tip, true
			}
		}
	}
	return box, tip, false
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

func contains(r vg.Rectangle, p vg.Point) bool { return overlap(r, vg.Rectangle{Min: p, Max: p}) }

func crosses(line [2]vg.Point, r vg.Rectangle) bool {
	const samples = 32
	for i := range samples {
		if contains(r, line[0].Add(line[1].Sub(line[0]).Scale(vg.Length(i)/samples))) {
			return true
		}
	}
	return false
}
