package bankstudy

import (
	"fmt"
	"image/color"
	"math/bits"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/cdnasim/cdnasim/internal/tool/figure"
	"github.com/cdnasim/cdnasim/lds/banks"
)

// Tints of the Okabe-Ito blue and orange, which differ under every common colour blindness.
var (
	served = color.RGBA{R: 0xa8, G: 0xd4, B: 0xf0, A: 0xff}
	late   = color.RGBA{R: 0xf2, G: 0xb1, B: 0x4c, A: 0xff}
)

const (
	panelWidth  = 8 * vg.Inch
	turnHeight  = 13 * vg.Length(1)
	panelMargin = 80 * vg.Length(1)
	gap         = 10 * vg.Length(1)
)

// Plot draws each access as a timetable of banks, beside the same access under the best remedy.
// The path's extension chooses PNG, SVG or PDF.
func (s *Study) Plot(path string) error {
	columns := []*Outcome{&s.Outcome}
	if remedy := s.remedy(); remedy != nil {
		columns = append(columns, remedy)
	}
	// Panels of one row share a scale, so that the remedy is visibly shorter.
	turns, height := make([]int, len(s.Accesses)), vg.Length(0)
	for i := range turns {
		for _, o := range columns {
			turns[i] = max(turns[i], timetable{o.Accesses[i]}.turns())
		}
		height += panelHeight(turns[i])
	}
	return figure.Save(path, vg.Point{X: panelWidth * vg.Length(len(columns)), Y: height}, func(canvas draw.Canvas) {
		top := height
		for i := range turns {
			bottom := top - panelHeight(turns[i])
			for j, o := range columns {
				left := panelWidth * vg.Length(j)
				area := vg.Rectangle{Min: vg.Point{X: left + gap, Y: bottom + gap}, Max: vg.Point{X: left + panelWidth - gap, Y: top - gap}}
				figure.Draw(s.panel(o, i, turns[i]), draw.Canvas{Canvas: canvas.Canvas, Rectangle: area})
			}
			top = bottom
		}
	})
}

func panelHeight(turns int) vg.Length { return panelMargin + turnHeight*vg.Length(max(turns, 3)) + gap }

func (s *Study) panel(o *Outcome, access, turns int) *plot.Plot {
	a := o.Accesses[access]
	p := plot.New()
	p.Title.Text = fmt.Sprintf("%s, %s, layout %s\n%s", s.GPU, s.Subject, o.Layout, a.heading())
	p.X.Label.Text = "bank (a box is a lane; orange lanes wait for an extra turn)"
	if a.explained.Misaligned != 0 {
		p.X.Label.Text = "bank (orange lanes are misaligned, so all lanes are served one by one)"
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, float64(a.Banks), -float64(max(turns, 3)), 0
	var across, down plot.ConstantTicks
	for bank := 0; bank < a.Banks; bank += 4 {
		across = append(across, plot.Tick{Value: float64(bank) + 0.5, Label: strconv.Itoa(bank)})
	}
	turn := 0
	for i, phase := range a.explained.Phases {
		if phase.Turns > 0 {
			down = append(down, plot.Tick{Value: -float64(turn) - 0.5, Label: fmt.Sprintf("phase %d", i)})
		}
		turn += phase.Turns
	}
	p.X.Tick.Marker, p.Y.Tick.Marker = across, down
	p.Y.Label.Text = "turn"
	for _, f := range []*font.Font{&p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font, &p.X.Tick.Label.Font, &p.Y.Tick.Label.Font} {
		f.Variant, f.Size = "Sans", f.Size-1
	}
	figure.Sans(11, &p.Title.TextStyle.Font)
	p.Add(timetable{a})
	return p
}

// timetable draws one row for each turn of each phase, from the top down.
type timetable struct{ Access }

func (t timetable) turns() int {
	turns := 0
	for _, phase := range t.explained.Phases {
		turns += phase.Turns
	}
	return turns
}

// Plot implements plot.Plotter.
func (t timetable) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	label := p.X.Tick.Label
	label.Font.Size, label.XAlign, label.YAlign = 6, draw.XCenter, draw.YCenter
	first := 0
	for _, phase := range t.explained.Phases {
		for _, use := range phase.Uses {
			for turn, lanes := range use.Turns {
				left, right := x(float64(use.Bank))+0.4, x(float64(use.Bank+use.Banks))-0.4
				top, bottom := y(-float64(first+turn))-0.8, y(-float64(first+turn+1))+0.8
				c.FillPolygon(t.colour(turn >= phase.BestTurns, lanes), []vg.Point{{X: left, Y: top}, {X: right, Y: top}, {X: right, Y: bottom}, {X: left, Y: bottom}})
				c.FillText(label, vg.Point{X: (left + right) / 2, Y: (top + bottom) / 2}, laneLabel(lanes))
			}
		}
		first += phase.Turns
		c.StrokeLine2(draw.LineStyle{Color: color.Gray{Y: 0x80}, Width: 0.4}, c.Min.X, y(-float64(first)), c.Max.X, y(-float64(first)))
	}
}

func (t timetable) colour(extraTurn bool, lanes uint64) color.Color {
	if misaligned := t.explained.Misaligned; misaligned&lanes != 0 || misaligned == 0 && extraTurn {
		return late
	}
	return served
}

// laneLabel marks with a plus that more lanes share the access.
func laneLabel(lanes uint64) string {
	if bits.OnesCount64(lanes) == 1 {
		return banks.FormatLanes(lanes)
	}
	return strconv.Itoa(bits.TrailingZeros64(lanes)) + "+"
}
