package report

import (
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

//go:embed page
var pageFiles embed.FS

// page is what the template shows. html/template escapes all of it, so names and source lines stay text.
type page struct {
	*Run
	Shape           string
	Facts           []fact
	Units, WaveTime []share
	Levels          []level
	Roofline        *roofline
	Lines           []*SourceLine
	XCDs            [][]cuCell
	Timeline        *timelineData
	// Hottest is the largest share of one instruction, which sets the scale of the listing's shading.
	Hottest float64
	Style   template.CSS
	Script  template.JS
}

type cuCell struct {
	Busy   float64
	Title  string
	Traced bool
}

// timelineData is the trace as page/timeline.js reads it.
type timelineData struct {
	Activities   []string              `json:"activities"`
	Stalls       []string              `json:"stalls"`
	Instructions []timelineInstruction `json:"instructions"`
	Tracks       []timelineTrack       `json:"tracks"`
}

type timelineInstruction struct {
	PC       string   `json:"pc"`
	Text     string   `json:"text"`
	Source   string   `json:"source"`
	Activity activity `json:"activity"`
}

type timelineTrack struct {
	Name string `json:"name"`
	Pipe bool   `json:"pipe"`
	// Spans has four numbers a span: the gap since the last, the length, the instruction, and the stall or a pipe's wave.
	Spans []int64 `json:"spans"`
}

// WriteHTML writes a page that needs no other file and no network. The run must have a profile and a trace.
func (r *Run) WriteHTML(w io.Writer) error {
	if r.Listing == nil || r.Trace == nil {
		return errors.New("the page needs a run with Options.Profile and Options.Trace")
	}
	style, styleErr := pageFiles.ReadFile("page/style.css")
	script, scriptErr := pageFiles.ReadFile("page/timeline.js")
	layout, err := template.New("report.html").Funcs(r.pageFuncs()).ParseFS(pageFiles, "page/report.html")
	if err := errors.Join(styleErr, scriptErr, err); err != nil {
		return err
	}
	p := page{
		Run: r, Shape: r.shape(), Facts: r.facts(), Units: r.units(), Levels: r.levels(), Roofline: r.roofline(),
		WaveTime: slices.DeleteFunc(r.waveTime(), func(s share) bool { return s.Value < 0.005 }),
		Lines:    r.hottestLines(), XCDs: r.xcdMap(), Timeline: r.timelineData(), Style: template.CSS(style), Script: template.JS(script),
	}
	for _, region := range r.Listing.Regions {
		for _, in := range region.Instructions {
			p.Hottest = max(p.Hottest, in.Share)
		}
	}
	return layout.Execute(w, p)
}

func (r *Run) pageFuncs() template.FuncMap {
	return template.FuncMap{
		"percent": plain.Percent, "tenths": tenths, "time": plain.Time, "count": plain.Count[int64], "saved": r.saved,
		"hex":      func(pc uint64) string { return fmt.Sprintf("0x%x", pc) },
		"part":     func(a, b float64) string { return fmt.Sprintf("%.3f", min(ratio(a, b), 1)) },
		"notes":    func(in *Instruction) string { return strings.Join(r.notes(in), "; ") },
		"blamed":   func(in *Instruction) string { return tenths(ratio(in.BlamedCycles, r.WaveCycles)) },
		"title":    (*Region).title,
		"place":    (*Site).place,
		"sites":    func(a Advice) []*Site { return a.Sites[:min(len(a.Sites), 2*listedSites)] },
		"siteCode": func(s *Site) string { return s.code },
		"lineCode": func(l *SourceLine) string { return l.code },
		"rowCode":  func(in *Instruction) string { return in.code },
	}
}

func (r *Run) xcdMap() [][]cuCell {
	occupation, end := r.occupation()
	cells := make([][]cuCell, len(occupation))
	for xcd, cus := range occupation {
		for i, cu := range cus {
			busy := ratio(cu.busy, end)
			cells[xcd] = append(cells[xcd], cuCell{
				Busy: busy, Traced: xcd == r.Trace.XCD && i == r.Trace.CU,
				Title: fmt.Sprintf("XCD %d CU %d: %s, occupied %s of the time", xcd, i, plain.Plural(cu.workgroups, "workgroup"), plain.Percent(busy)),
			})
		}
	}
	return cells
}

func (r *Run) timelineData() *timelineData {
	data := &timelineData{Activities: activityNames}
	instructions := map[uint64]int{}
	for _, track := range r.tracks() {
		spans, last := make([]int64, 0, 4*len(track.spans)), int64(0)
		for _, s := range track.spans {
			pc := s.issue.PC
			if _, seen := instructions[pc]; !seen {
				position, _ := r.launch.Position(pc)
				instructions[pc] = len(data.Instructions)
				data.Instructions = append(data.Instructions,
					timelineInstruction{fmt.Sprintf("0x%x", pc), r.Trace.Insts[pc].String(), shortPosition(position), r.activity(s.issue)})
			}
			detail := s.issue.Slot
			if label := stallLabel(s.stall); !track.pipe {
				if detail = slices.Index(data.Stalls, label); detail < 0 {
					detail, data.Stalls = len(data.Stalls), append(data.Stalls, label)
				}
			}
			spans, last = append(spans, s.start-last, s.end-s.start, int64(instructions[pc]), int64(detail)), s.end
		}
		if len(spans) > 0 {
			data.Tracks = append(data.Tracks, timelineTrack{track.name, track.pipe, spans})
		}
	}
	return data
}
