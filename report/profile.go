package report

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

const (
	listedLines = 10
	// visible is the smallest share of wave time that shows at one decimal of a percent.
	visible = 0.0005
	// instructionWidth is where the notes start, unless the instruction is longer.
	instructionWidth = 58
)

// WriteProfile writes the annotated disassembly, hottest loop first, and then the costliest source lines.
// It can run to thousands of lines, so on a terminal it belongs before WriteText.
func (r *Run) WriteProfile(w io.Writer) error {
	if r.Listing == nil {
		return errors.New("the run has no profile: set Options.Profile")
	}
	var out strings.Builder
	fmt.Fprintf(&out, "The instructions of %s, with the hottest loop first\n", plain.Line(r.Name))
	const row = "  %7s %11s %6s %6s  %-*s  %s"
	for _, region := range r.Listing.Regions {
		fmt.Fprintf(&out, "\n%s: %s, %s of wave time\n", region.title(), plain.Plural(len(region.Instructions), "instruction"), plain.Percent(region.Share))
		writeLine(&out, row, "pc", "executions", "time", "blamed", instructionWidth, "instruction", "stalls and memory")
		source := ""
		for _, in := range region.Instructions {
			text := in.Text
			if in.code == "" && in.Source != "" && in.Source != source {
				text += " ; " + in.Source
			} else if in.Source != "" && in.Source != source {
				writeLine(&out, "%37s; %s  %s", "", in.Source, in.code)
			}
			source = in.Source
			writeLine(&out, row, fmt.Sprintf("0x%x", in.PC), plain.Count(in.Executions), tenths(in.Share),
				tenths(ratio(in.BlamedCycles, r.WaveCycles)), instructionWidth, text, strings.Join(r.notes(in), "; "))
		}
	}
	r.writeHottestLines(&out)
	_, err := io.WriteString(w, out.String()+"\n")
	return err
}

func (r *Run) writeHottestLines(out *strings.Builder) {
	lines := r.hottestLines()
	if len(lines) == 0 {
		out.WriteString("\nThe code has no line table: compile with -gline-tables-only to see source lines.\n")
		return
	}
	rows := []string{"\nCostliest source lines (a wait counts toward the access that it waited for)"}
	for _, line := range lines {
		rows = append(rows, fmt.Sprintf("  %6s\t%s\t%s", tenths(line.Share), line.Source, line.code))
	}
	writeTable(out, rows)
}

func (r *Run) hottestLines() []*SourceLine {
	lines := r.Listing.Lines[:min(len(r.Listing.Lines), listedLines)]
	for len(lines) > 0 && lines[len(lines)-1].Share < 0.005 {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// tenths leaves a share that would round to nothing blank, so that the costly rows stand out.
func tenths(share float64) string {
	if share < visible {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// notes gives an instruction's stall cycles for each execution, its conflicts and where its lines came from.
func (r *Run) notes(in *Instruction) []string {
	var notes, stalls, served []string
	for _, stall := range stallShares(in.Stalls, in.Executions) {
		if stall.Value >= 1 {
			stalls = append(stalls, fmt.Sprintf("%s %.0f", stall.Label, stall.Value))
		}
	}
	if len(stalls) > 0 {
		notes = append(notes, strings.Join(stalls, ", "))
	}
	if in.IdleLanes >= divergent {
		notes = append(notes, in.activeLanes())
	}
	if in.FailedSwaps > 0 {
		notes = append(notes, plain.Percent(in.FailedSwaps)+" of swaps fail")
	}
	if in.ConflictCycles > 0 {
		notes = append(notes, fmt.Sprintf("bank conflicts %.3gx", r.conflictFactor(in)))
	}
	if in.Lines > 0 {
		notes = append(notes, fmt.Sprintf("%.3g lines, %s used", ratio(in.Lines, in.Executions), plain.Percent(in.lineUse())))
	}
	if sets := ratio(in.SetConflictCycles, in.Executions); sets >= 1 {
		notes = append(notes, fmt.Sprintf("L1 set conflicts %.0f", sets))
	}
	total := in.ServedBy[0] + in.ServedBy[1] + in.ServedBy[2] + in.ServedBy[3]
	for i, name := range []string{"L1", "L2", "LLC", "HBM"} {
		if part := ratio(in.ServedBy[i], total); part >= 0.005 {
			served = append(served, name+" "+plain.Percent(part))
		}
	}
	if len(served) > 0 {
		notes = append(notes, "from "+strings.Join(served, ", "))
	}
	return notes
}
