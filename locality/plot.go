package locality

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/tool/figure"
)

// Panel is a row of a figure.
type Panel string

// The panels.
const (
	// XCDPanel colours the tiles by their XCD, those after the first round in a paler shade.
	XCDPanel Panel = "xcd"
	// TimePanel colours the tiles by when they are launched.
	TimePanel Panel = "time"
	// MissesPanel colours the tiles by the share of their reads that miss L2. It needs the quick model.
	MissesPanel Panel = "misses"
	// HitsPanel shows the hit rates of reads over time. It needs the quick model.
	HitsPanel Panel = "hits"
	// SearchPanel shows a search as heat maps.
	SearchPanel Panel = "search"
)

const (
	maxPlottedOrders = 16
	columnWidth      = 2.6 * vg.Inch
	rowHeight        = 2.7 * vg.Inch
)

// Panels checks the names of panels for a comparison of so many orders. With no names, it returns all that apply.
func (s *Study) Panels(names []string, orders int, searched bool) ([]Panel, error) {
	all := []string{string(XCDPanel), string(TimePanel), string(MissesPanel), string(HitsPanel), string(SearchPanel)}
	var panels []Panel
	given := len(names) > 0
	if !given {
		names = all
	}
	for _, name := range names {
		var err error
		panel := Panel(strings.ToLower(strings.TrimSpace(name)))
		switch {
		case !slices.Contains(all, string(panel)):
			err = suggest.Unknown("panel", name, all)
		case (panel == HitsPanel || panel == MissesPanel) && !s.Quick():
			err = fmt.Errorf("the %s panel needs the quick model, which this kernel does not have: choose others with --panel", panel)
		case panel == SearchPanel && !searched:
			err = errors.New("the search panel needs --search")
		case panel != SearchPanel && orders > maxPlottedOrders:
			return nil, fmt.Errorf("a plot has room for %d orders, not %d", maxPlottedOrders, orders)
		case panel == TimePanel && !given && s.rows*s.cols <= s.resident:
			// All tiles start at once.
		case !slices.Contains(panels, panel):
			panels = append(panels, panel)
		}
		if err != nil && given {
			return nil, err
		}
	}
	return panels, nil
}

// Plot draws the panels, which come from [Study.Panels], one under the other into a PNG, SVG or PDF file.
// A zero size is chosen to suit them.
func (r *Report) Plot(path string, panels []Panel, size vg.Point) error {
	once := *r
	once.Orders = r.distinct()
	return once.plot(path, panels, size)
}

func (r *Report) plot(path string, panels []Panel, size vg.Point) error {
	painters := map[Panel]func(draw.Canvas){
		XCDPanel: r.paintXCDs, TimePanel: r.paintTimes, MissesPanel: r.paintMisses, HitsPanel: r.paintHits, SearchPanel: r.paintSearch,
	}
	natural := vg.Point{X: columnWidth*vg.Length(max(len(r.Orders), 2)) + figure.KeyWidth, Y: rowHeight*vg.Length(len(panels)) + 3*figure.Margin}
	if slices.Contains(panels, SearchPanel) {
		natural.X = max(natural.X, 4*columnWidth+figure.KeyWidth)
	}
	hasSteps := r.study.Quick() && (slices.Contains(panels, TimePanel) || slices.Contains(panels, HitsPanel))
	if hasSteps {
		natural.Y += figure.FootnoteHeight
	}
	return figure.SaveScaled(path, natural, size, func(c draw.Canvas) {
		c = figure.Heading(c, r.title()+" (simulated)")
		if hasSteps {
			c = figure.Footnote(c, r.stepMeaning())
		}
		height := c.Size().Y / vg.Length(len(panels))
		for i, panel := range panels {
			painters[panel](draw.Crop(c, 0, 0, height*vg.Length(len(panels)-1-i), -height*vg.Length(i)))
		}
	})
}

// places returns the launch index of each tile, in row-major order.
func (r *Report) places(o *Result) []int {
	places := make([]int, r.Rows*r.Cols)
	for i := range places {
		row, col := o.order.Tile(i, r.Rows, r.Cols, r.study.dev.XCDs)
		places[row*r.Cols+col] = i
	}
	return places
}

// launchTimes returns when each tile starts: in steps of the main loop if the quick model ran, and otherwise in rounds.
func (r *Report) launchTimes(o *Result) (times []float64, unit string) {
	if o.tiles == nil {
		for _, place := range r.places(o) {
			times = append(times, float64(place/r.Resident))
		}
		return times, "rounds"
	}
	for _, tile := range o.tiles {
		times = append(times, float64(tile.start))
	}
	return times, r.stepName()
}

// stepName is the quick model's unit of time.
func (r *Report) stepName() string {
	if r.study.launch.Footprint != nil {
		return "loop steps"
	}
	return "steps"
}

func (r *Report) stepMeaning() string {
	if r.study.launch.Footprint != nil {
		return "A loop step is one trip of the kernel's main loop."
	}
	return "A step is the work that a wave would do in about " + plain.Count(stepLength) + " cycles if it never waited."
}

// axes names the rows and columns, which are of workgroup ids if the tiles are unknown.
func (r *Report) axes() (rowName, colName string) {
	if r.study.Untiled() != nil {
		return fmt.Sprint("workgroup id / ", r.Cols), fmt.Sprint("workgroup id mod ", r.Cols)
	}
	return r.study.rowName, r.study.colName
}

// paintGrids draws the grid once for each order, and returns the area of the last.
func (r *Report) paintGrids(c draw.Canvas, caption func(*Result) string, colour func(order, tile int) color.RGBA) (area draw.Canvas) {
	wholeTicks := plot.TickerFunc(func(low, high float64) []plot.Tick {
		return slices.DeleteFunc(figure.RoundTicks(low, max(high, low+4)), func(t plot.Tick) bool { return t.Value > high })
	})
	rowName, colName := r.axes()
	for i, o := range r.Orders {
		p := figure.New(fmt.Sprintf("%.32s\n%s", o.name(), caption(o)), colName, rowName)
		p.X.Tick.Marker, p.Y.Tick.Marker = wholeTicks, wholeTicks
		figure.Cells{Rows: r.Rows, Cols: r.Cols, At: func(row, col int) color.RGBA { return colour(i, row*r.Cols+col) }}.AddTo(p)
		area = figure.Draw(p, figure.Column(c, i, len(r.Orders)))
	}
	return area
}

func (r *Report) paintXCDs(c draw.Canvas) {
	xcds := r.study.dev.XCDs
	grids, key := figure.SplitRight(c, figure.KeyWidth)
	legend := figure.NewLegend()
	for xcd := range xcds {
		legend.Add("XCD "+strconv.Itoa(xcd), figure.Swatch{Color: figure.Category(xcd)})
	}
	if r.Rows*r.Cols > r.Resident {
		legend.Add("pale: later")
		legend.Add("rounds")
	}
	legend.ThumbnailWidth, legend.YOffs = 8, -5*figure.Margin
	legend.Draw(key)
	var places [][]int
	for _, o := range r.Orders {
		places = append(places, r.places(o))
	}
	// The other panels count reads alone, so this one gives both rates if they would seem to disagree.
	both := slices.ContainsFunc(r.Orders, (*Result).writesMoveHitRates)
	rates := func(o *Result) string {
		if reads := o.readBytes(); both {
			return fmt.Sprintf("reads and writes: L2 %s, LLC %s\nreads alone: L2 %s, LLC %s",
				plain.Percent(o.L2HitRate), plain.Percent(o.LLCHitRate), plain.Percent(reads.l2HitRate()), plain.Percent(reads.llcHitRate()))
		}
		return fmt.Sprintf("L2 %s, Infinity Cache %s", plain.Percent(o.L2HitRate), plain.Percent(o.LLCHitRate))
	}
	r.paintGrids(grids, rates, func(order, tile int) color.RGBA {
		place := places[order][tile]
		if place >= r.Resident {
			return figure.Tint(figure.Category(place % xcds))
		}
		return figure.Category(place % xcds)
	})
}

func (r *Report) paintTimes(c draw.Canvas) {
	times, unit := make([][]float64, len(r.Orders)), ""
	scale := figure.Scale{High: 1}
	for i, o := range r.Orders {
		times[i], unit = r.launchTimes(o)
		scale.High = max(scale.High, slices.Max(times[i]))
	}
	cost := func(o *Result) string {
		if r.timed() {
			return plain.Time(o.TimeUS) + ", " + plain.Bytes(total(o.HBM)) + " of HBM traffic"
		}
		return plain.Bytes(total(o.HBM)) + " of HBM traffic"
	}
	grids, key := figure.SplitRight(c, figure.KeyWidth)
	area := r.paintGrids(grids, cost, func(order, tile int) color.RGBA { return scale.At(times[order][tile]) })
	scale.DrawKey(key, area.Min.Y, area.Max.Y, "launch time ("+unit+")")
}

// missRate returns the share of a tile's reads that miss L2. The workgroup that comes to a shared line first takes its miss.
func (t tileRun) missRate() (rate float64, known bool) {
	return float64(t.missed) / float64(max(t.all, 1)), t.all > 0
}

// inStep marks what the quick model draws of an order whose other figures may differ, by drift or because they are simulated.
func (o *Result) inStep() string {
	if o.MayDrift || o.Simulated {
		return ", if in step"
	}
	return ""
}

func (r *Report) paintMisses(c draw.Canvas) {
	scale := figure.Scale{High: 100}
	misses := func(o *Result) string {
		var all tileRun
		for _, tile := range o.tiles {
			all.all, all.missed = all.all+tile.all, all.missed+tile.missed
		}
		rate, _ := all.missRate()
		return plain.Percent(rate) + " of reads miss L2" + o.inStep()
	}
	grids, key := figure.SplitRight(c, figure.KeyWidth)
	area := r.paintGrids(grids, misses, func(order, tile int) color.RGBA {
		if rate, known := r.Orders[order].tiles[tile].missRate(); known {
			return scale.At(100 * rate)
		}
		return figure.Blank
	})
	scale.DrawKey(key, area.Min.Y, area.Max.Y, "reads that miss L2 (%)")
}

func (r *Report) paintHits(c draw.Canvas) {
	xLabel, yLabel := "time ("+r.stepName()+")", "hit rate of reads (%)"
	l2, llc := figure.New("L2", xLabel, yLabel), figure.New("Infinity Cache (LLC)", xLabel, yLabel)
	figure.AddGrid(l2)
	figure.AddGrid(llc)
	legend := figure.NewLegend()
	for i, o := range r.Orders {
		var near, far plotter.XYs
		for _, m := range o.history {
			if near = append(near, plotter.XY{X: float64(m.step), Y: 100 * m.l2HitRate()}); m.llc > 0 {
				far = append(far, plotter.XY{X: float64(m.step), Y: 100 * m.llcHitRate()})
			}
		}
		legend.AddSeries(l2, i, fmt.Sprintf("%.32s%s", o.name(), o.inStep()), near, true, len(near) < fewMoments/2)
		legend.AddSeries(llc, i, "", far, true, len(near) < fewMoments/2)
	}
	c = legend.DrawBeside(c)
	for i, p := range []*plot.Plot{l2, llc} {
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, max(l2.X.Max, 1), 0, 100
		figure.Draw(p, figure.Column(c, i, 2))
	}
}

func (r *Report) paintSearch(c draw.Canvas) {
	s := r.Search
	best := Rank(s.Results)[0]
	base := figure.HeatMap{XLabel: "chunk (tiles)", YLabel: "window (rows)", Unit: "hit rate (%)", Best: slices.Index(s.Results, best)}
	for _, window := range s.Windows {
		base.Rows = append(base.Rows, strconv.Itoa(window))
	}
	for _, chunk := range s.Chunks {
		base.Cols = append(base.Cols, chunkName(chunk))
	}
	base.Format = func(value float64) string { return strconv.Itoa(int(math.Round(value))) }
	l2, llc, cost := base, base, base
	l2.Title, llc.Title, cost.Title = "L2", "Infinity Cache", "Best (framed): "+best.Order
	cost.Unit, cost.LowIsGood = "miss time (% over the best)", true
	for _, o := range s.Results {
		ratio := o.MissUS / best.MissUS
		if o.TimeUS > 0 {
			ratio, cost.Unit = o.TimeUS/best.TimeUS, "time (% over the best)"
		}
		l2.Values, llc.Values, cost.Values = append(l2.Values, 100*o.L2HitRate), append(llc.Values, 100*o.LLCHitRate), append(cost.Values, 100*(ratio-1))
	}
	for i, h := range []figure.HeatMap{l2, llc, cost} {
		h.Draw(figure.Column(c, i, 3))
	}
}

func chunkName(chunk int) string {
	if chunk == WholeRun {
		return "all"
	}
	return strconv.Itoa(chunk)
}
