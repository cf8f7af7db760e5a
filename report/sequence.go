package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// explainSequence explains each launch of a sequence, and gives the whole the verdict of the longest.
func (r *Run) explainSequence() {
	r.Steps = nil
	for i, step := range r.launch.Steps() {
		r.Steps = append(r.Steps, Explain(r.dev, step, r.Sequence[i], r.settings))
	}
	r.Listing, r.Advice = r.Main().Listing, r.Main().Advice
	longest := slices.MaxFunc(r.Steps, func(a, b *Run) int { return cmp.Compare(a.TimeUS, b.TimeUS) })
	r.Bottleneck, r.Verdict = longest.Bottleneck, longest.Verdict
	if len(r.Steps) > 1 {
		r.Verdict = fmt.Sprintf("%s takes %s of the time. %s", longest.Name, plain.Percent(ratio(longest.TimeUS, r.TimeUS)), r.Verdict)
	}
}

// Main returns the run of a sequence's main launch, or r itself if it is that of a single launch.
func (r *Run) Main() *Run {
	if len(r.Steps) == 0 || r.launch == nil {
		return r
	}
	return r.Steps[len(r.launch.Before)]
}

func (r *Run) writeSteps(out *strings.Builder) {
	if len(r.Steps) < 2 {
		return
	}
	rows := []string{"  Launch\tworkgroups\ttime\tshare\tbottleneck"}
	for _, s := range r.Steps {
		rows = append(rows, fmt.Sprintf("  %s\t%s\t%s\t%s\t%s", plain.Line(s.Name), plain.Count(s.Workgroups), plain.Time(s.TimeUS), plain.Percent(ratio(s.TimeUS, r.TimeUS)), s.Bottleneck))
	}
	out.WriteString("\n")
	writeTable(out, rows)
}

// WriteProfiles is WriteProfile for every launch of a sequence.
func (r *Run) WriteProfiles(w io.Writer) error {
	if len(r.Steps) < 2 {
		return r.Main().WriteProfile(w)
	}
	for i, step := range r.Steps {
		fmt.Fprintf(w, "Launch %d of %d: %s\n", i+1, len(r.Steps), plain.Line(step.Name))
		if err := step.WriteProfile(w); err != nil {
			return err
		}
	}
	return nil
}
