package check

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

const textWidth = 110

// WriteText prints the findings, what was covered, and how many lanes range checks dropped.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, alike := range groupAlike(r.Findings) {
		writeFindings(&text, alike[0], alike[1:])
	}
	fmt.Fprintf(&text, "%s: %s. Checked %s, %s.\n", plain.Line(r.Kernel), plain.Plural(len(r.Findings), "finding"), r.coverage(), plain.Plural(r.Instructions, "wave instruction"))
	if r.Stopped {
		text.WriteString("The kernel did not end, so the rest of it is unchecked.\n")
	} else if r.AllBounded && r.Covered < r.Workgroups {
		text.WriteString("The addresses of all other workgroups were checked against their buffers.\n")
	}
	if r.OpenCounter {
		text.WriteString("The workgroups count their arrivals, and too few were covered for the last to arrive. Use --cover all to check what it does.\n")
	}
	if len(r.Dropped) > 0 {
		var lanes int64
		for _, d := range r.Dropped {
			lanes += d.Lanes
		}
		fmt.Fprintf(&text, "Masks or buffer ranges turned off %s at %s. That is normal, and --json lists them.\n",
			plain.Plural(lanes, "lane"), plain.Plural(len(r.Dropped), "instruction"))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

var numbers = regexp.MustCompile(`\d+`)

// groupAlike gathers findings that differ only in their numbers, as those of unrolled assembly do.
func groupAlike(findings []Finding) [][]Finding {
	var groups [][]Finding
	indices := map[string]int{}
	for _, f := range findings {
		opcode, _, _ := strings.Cut(f.Instruction, " ")
		key := opcode + numbers.ReplaceAllString(f.Message, "")
		if _, known := indices[key]; !known {
			indices[key], groups = len(groups), append(groups, nil)
		}
		groups[indices[key]] = append(groups[indices[key]], f)
	}
	return groups
}

func writeFindings(text *strings.Builder, f Finding, alike []Finding) {
	fmt.Fprintf(text, "%s in %s, workgroup %d,%d,%d\n", f.Kind, plain.Line(f.Kernel), f.Workgroup[0], f.Workgroup[1], f.Workgroup[2])
	if f.Other != nil {
		text.WriteString(f.Other.line("after"))
	}
	fmt.Fprintf(text, "%s  %s\n", f.line("at"), plain.Wrap(plain.Line(f.Message), textWidth, "  "))
	const inFull = 6
	if len(alike) > 0 {
		text.WriteString("  The same again:\n")
	}
	for _, other := range alike[:min(len(alike), inFull)] {
		if other.Other != nil {
			text.WriteString(other.Other.line("after"))
		}
		text.WriteString(other.line("at"))
	}
	if len(alike) > inFull {
		fmt.Fprintf(text, "  and %d more (--json lists them)\n", len(alike)-inFull)
	}
	text.WriteString("\n")
}

func (s Site) line(role string) string {
	return fmt.Sprintf("  %-5s  wave %-2d  %s\n", role, s.Wave, s.place())
}

func (s Site) place() string {
	return strings.TrimSpace(fmt.Sprintf("0x%x  %s  %s", s.PC, s.Instruction, plain.Line(s.Source)))
}

func (r *Report) coverage() string {
	const listed = 3
	if r.Workgroups == 1 {
		return "its one workgroup"
	} else if r.Covered == r.Workgroups {
		return "all " + plain.Plural(r.Covered, "workgroup")
	}
	var parts []string
	for i, run := range r.Ranges {
		switch {
		case i == listed && len(r.Ranges) > 2*listed:
			parts = append(parts, "...")
		case i > listed && i < len(r.Ranges)-listed:
		case run[0] == run[1]:
			parts = append(parts, fmt.Sprint(run[0]))
		default:
			parts = append(parts, fmt.Sprintf("%d-%d", run[0], run[1]))
		}
	}
	return fmt.Sprintf("%s of %s (%s)", plain.Count(r.Covered), plain.Plural(r.Workgroups, "workgroup"), strings.Join(parts, ", "))
}
