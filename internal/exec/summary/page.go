package summary

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

//go:embed page.html
var pageText string

const (
	// maxPages bounds the kernels whose own pages are included, and maxBars the bars of one row of the timeline.
	maxPages, maxBars = 12, 4000
	// colors is how many of the costliest kernels get a color of their own.
	colors = 6
)

type pageKernel struct {
	Cells         []string
	Name, Verdict string
	Color         int
	// Page is the kernel's own page, or empty.
	Page string
}

// bar is one span, or several of one color that are too close to tell apart. Left and Width are in percent.
type bar struct {
	Left, Width float64
	Color       int
	Title       string
}

type pageTrack struct {
	Name string
	Bars []bar
}

// WriteHTML writes a self-contained page with the timeline, the table of kernels, and the page of each costly kernel.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("").Parse(pageText)
	if err != nil {
		return err
	}
	ranked := r.costliestFirst()
	var kernels []pageKernel
	for i, k := range ranked {
		var own strings.Builder
		if i < maxPages {
			if err := k.WriteHTML(&own); err != nil {
				return err
			}
		}
		kernels = append(kernels, pageKernel{r.cells(k), k.Name, k.Verdict, min(i, colors), own.String()})
	}
	var endUS float64
	for _, s := range r.Spans {
		endUS = max(endUS, s.EndUS)
	}
	var tracks []pageTrack
	for _, t := range r.tracks() {
		name := t.Stream
		if t.Process > 1 {
			name = fmt.Sprintf("process %d, %s", t.Process, name)
		}
		tracks = append(tracks, pageTrack{name, barsOf(t.Spans, ranked[:min(len(ranked), colors)], endUS)})
	}
	return page.Execute(w, map[string]any{
		"Headline": r.headline(), "Notes": r.notes(), "Columns": r.columns(), "Kernels": kernels, "Tracks": tracks,
		"Middle": plain.Time(endUS / 2), "End": plain.Time(endUS), "Truncated": len(r.Spans) == MaxSpans,
	})
}

func barsOf(spans []Span, colored []*Kernel, endUS float64) (bars []bar) {
	const copyColor, narrowest = colors + 1, 100.0 / maxBars
	for _, s := range spans {
		b := bar{Left: 100 * s.StartUS / endUS, Width: 100 * (s.EndUS - s.StartUS) / endUS, Color: slices.Index(colored, s.Kernel)}
		b.Title = fmt.Sprintf("%s: %s, from %s", s.Name, plain.Time(s.EndUS-s.StartUS), plain.Time(s.StartUS))
		if s.Kernel == nil {
			b.Color, b.Title = copyColor, b.Title+", "+plain.Bytes(float64(s.Bytes))
		} else if b.Color < 0 {
			b.Color = colors
		}
		if n := len(bars) - 1; n >= 0 && len(spans) > maxBars && b.Left+b.Width-bars[n].Left < narrowest {
			bars[n].Width = b.Left + b.Width - bars[n].Left
			continue
		}
		bars = append(bars, b)
	}
	return bars
}
