package figure

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

// textBoxes draws on a canvas of 400 by 300 points, and returns where each text lies.
func textBoxes(paint func(draw.Canvas)) map[string]vg.Rectangle {
	var record recorder.Canvas
	paint(draw.NewCanvas(&record, 400, 300))
	boxes := map[string]vg.Rectangle{}
	for _, action := range record.Actions {
		if text, ok := action.(*recorder.FillString); ok {
			size := vg.Point{X: Label(text.Size).Width(text.String), Y: text.Size}
			boxes[text.String] = vg.Rectangle{Min: text.Point, Max: text.Point.Add(size)}
		}
	}
	return boxes
}

func TestPointsAtOnePlaceGetLabelsApart(t *testing.T) {
	var labels PointLabels
	for i := range 10 {
		labels.Points, labels.Names = append(labels.Points, plotter.XY{X: 0.5, Y: 0.5}), append(labels.Names, fmt.Sprint("a long name ", i))
	}
	p := New("", "", "")
	p.Add(labels)
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 1, 0, 1
	boxes := textBoxes(p.Draw)
	for i, name := range labels.Names {
		require.Contains(t, boxes, name)
		for _, other := range labels.Names[:i] {
			assert.False(t, overlap(boxes[name], boxes[other]), "%s and %s", name, other)
		}
	}
}

func TestEachLineOfATitleIsCentredOverTheData(t *testing.T) {
	var area draw.Canvas
	boxes := textBoxes(func(c draw.Canvas) { area = Draw(New("short\na much longer second line", "x", "y"), c) })
	for _, line := range []string{"short", "a much longer second line"} {
		assert.InDelta(t, float64(area.Min.X+area.Max.X)/2, float64(boxes[line].Min.X+boxes[line].Max.X)/2, 0.5, line)
	}
}
