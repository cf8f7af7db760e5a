package report

import (
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

//go:embed page
var pageFiles embed.FS

// page is what the template shows. html/template escapes all of it, so names and source lines stay text.
type page struct {
	*Run
	Shape                               string
	Facts                               []fact
	Units, WaveTime                     []share
	Levels                              []level
	UnitsNote, WaveTimeNote, MemoryNote string
	Roofline                            *roofline
	Lines                               []*SourceLine
	XCDs                                [][]cuCell
	Timeline                            *timelineData
	// Hottest is the largest share of one instruction, which sets the scale of the listing's shading.
	Hottest float64
	// Untraced counts the listing's rows that the timeline does not have.
	Untraced    int
	ThreadTrace *ThreadTrace
	// WorstExcess sets the scale of the shading of ThreadTrace.
	WorstExcess float64
	Style       template.CSS
	Script      template.JS
}

type cuCell struct {
	Busy   float64
	Title  string
	Traced bool
}

// scripts are the files of page/script, each after those that it uses. They share one scope.
var scripts = []string{"trace.js", "view.js", "painter.js", "timeline.js", "listing.js", "address.js", "main.js"}

// WriteHTML writes a page that needs no other file and no network. The run must have a profile and a trace.
func (r *Run) WriteHTML(w io.Writer) error {
	if r.Listing == nil || r.Trace == nil {
		return errors.New("the page needs a run with Options.Profile and Options.Trace")
	}
	style, err := pageFiles.ReadFile("page/style.css")
	var script []byte
	for _, name := range scripts {
		text, readErr := pageFiles.ReadFile("page/script/" + name)
		script, err = append(script, text...), errors.Join(err, readErr)
	}
	layout, parseErr := template.New("report.html").Funcs(r.pageFuncs()).ParseFS(pageFiles, "page/*.html")
	if err := errors.Join(err, parseErr); err != nil {
		return err
	}
	p := page{
		Run: r, Shape: r.shape(), Facts: r.facts(), Units: r.units(), Levels: r.levels(), Roofline: r.roofline(),
		UnitsNote: r.unitsNote(), WaveTimeNote: r.waveTimeNote(), MemoryNote: r.memoryNote(),
		WaveTime: slices.DeleteFunc(r.waveTime(), func(s share) bool { return s.Value < smallestBar }),
		Lines:    r.hottestLines(), XCDs: r.xcdMap(), Timeline: r.timelineData(), Style: template.CSS(style), Script: template.JS(script),
	}
	for _, region := range r.Listing.Regions {
		for _, in := range region.Instructions {
			if p.Hottest = max(p.Hottest, in.Share); !r.traced(in) {
				p.Untraced++
			}
		}
	}
	if p.ThreadTrace = r.threadTrace; p.ThreadTrace != nil {
		for _, in := range p.ThreadTrace.Instructions {
			p.WorstExcess = max(p.WorstExcess, math.Abs(in.Excess))
		}
	}
	return layout.Execute(w, p)
}

func (r *Run) pageFuncs() template.FuncMap {
	return template.FuncMap{
		"percent": plain.Percent, "tenths": tenths, "time": plain.Time, "count": plain.Count[int64], "saved": r.saved,
		"abs": math.Abs, "plural": plain.Plural[int], "traced": r.traced, "describeXCD": describeXCD,
		"hex":      func(pc uint64) string { return fmt.Sprintf("0x%x", pc) },
		"part":     func(a, b float64) string { return fmt.Sprintf("%.3f", min(ratio(a, b), 1)) },
		"notes":    func(in *Instruction) string { return strings.Join(r.notes(in), "; ") },
		"blamed":   func(in *Instruction) string { return tenths(ratio(in.BlamedCycles, r.WaveCycles)) },
		"title":    (*Region).title,
		"cost":     Advice.cost,
		"place":    (*Site).place,
		"sites":    func(a Advice) []*Site { return a.Sites[:min(len(a.Sites), 2*listedSites)] },
		"siteCode": func(s *Site) string { return s.code },
		"lineCode": func(l *SourceLine) string { return l.code },
		"rowCode":  func(in *Instruction) string { return in.code },
	}
}

// traced reports whether the timeline has an execution of an instruction.
func (r *Run) traced(in *Instruction) bool {
	_, ok := r.Trace.Insts[in.PC]
	return ok
}

func (r *Run) xcdMap() [][]cuCell {
	cells := make([][]cuCell, len(r.Trace.CUs))
	for xcd, cus := range r.Trace.CUs {
		for i, cu := range cus {
			title := fmt.Sprintf("XCD %d CU %d: occupied %s of the time", xcd, i, plain.Percent(cu.Busy))
			if !r.Sampled {
				title += ", by " + plain.Plural(cu.Workgroups, "workgroup")
			}
			cells[xcd] = append(cells[xcd], cuCell{Busy: cu.Busy, Title: title, Traced: xcd == r.Trace.XCD && i == r.Trace.CU})
		}
	}
	return cells
}

// describeXCD says what the squares of an XCD show, for those who cannot see them.
func describeXCD(cus []cuCell) string {
	used, busy := 0, 0.0
	for _, cu := range cus {
		if busy += cu.Busy; cu.Busy > 0 {
			used++
		}
	}
	return fmt.Sprintf("%d of %d CUs have work; together they are occupied %s of the time", used, len(cus), plain.Percent(busy/float64(len(cus))))
}
