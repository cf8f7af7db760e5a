package locality

import (
	"io"
	"strconv"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

var plotColumns = []string{
	"panel", "order", "row", "col", "launch_index", "xcd", "launch_time", "step", "window", "chunk", "l2_hit_rate", "llc_hit_rate", "miss_us", "time_us",
}

// plotTable gathers rows that each fill only some of plotColumns.
type plotTable [][]string

func (t *plotTable) add(panel Panel, o *Result, cells map[string]float64) {
	row := []string{string(panel), o.Order}
	for _, column := range plotColumns[len(row):] {
		text := ""
		if value, ok := cells[column]; ok {
			text = strconv.FormatFloat(value, 'f', -1, 64)
		}
		row = append(row, text)
	}
	*t = append(*t, row)
}

func (o *Result) cells() map[string]float64 {
	cells := map[string]float64{"l2_hit_rate": o.L2HitRate, "llc_hit_rate": o.LLCHitRate, "miss_us": o.MissUS}
	if o.TimeUS > 0 {
		cells["time_us"] = o.TimeUS
	}
	return cells
}

// WritePlotData writes what the panels show as one CSV table, after a "total" row for each order.
func (r *Report) WritePlotData(w io.Writer, panels []Panel) error {
	table := plotTable{plotColumns}
	for _, o := range r.Orders {
		table.add("total", o, o.cells())
	}
	for _, panel := range panels {
		if panel == SearchPanel {
			r.Search.addTo(&table)
			continue
		}
		for _, o := range r.Orders {
			r.addOrder(&table, panel, o)
		}
	}
	return textfile.WriteCSV(w, table)
}

func (s *Search) addTo(table *plotTable) {
	for i, o := range s.Results {
		cells := o.cells()
		cells["window"], cells["chunk"] = float64(s.Windows[i/len(s.Chunks)]), float64(s.Chunks[i%len(s.Chunks)])
		table.add(SearchPanel, o, cells)
	}
}

func (r *Report) addOrder(table *plotTable, panel Panel, o *Result) {
	if panel == HitsPanel {
		for _, m := range o.history {
			table.add(panel, o, map[string]float64{"step": float64(m.step), "l2_hit_rate": m.l2HitRate(), "llc_hit_rate": m.llcHitRate()})
		}
		return
	}
	times, _ := r.launchTimes(o)
	for tile, place := range r.places(o) {
		cells := map[string]float64{
			"row": float64(tile / r.Cols), "col": float64(tile % r.Cols),
			"launch_index": float64(place), "xcd": float64(place % r.study.dev.XCDs), "launch_time": times[tile],
		}
		if panel == MissesPanel {
			if rate, known := o.tiles[tile].missRate(); known {
				cells["l2_hit_rate"] = 1 - rate
			}
		}
		table.add(panel, o, cells)
	}
}
