package summary

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/launch"
)

// Detail chooses what WriteText prints of each kernel in place of its verdict.
type Detail struct{ Report, Profile bool }

// WriteText prints a line for each kernel, the costliest first, and then what limits them.
func (r *Report) WriteText(w io.Writer, detail Detail) error {
	const verdicts, width = 5, 110
	var text strings.Builder
	var errs []error
	text.WriteString("\n")
	// The listings are long, so they come first and leave the advice on the screen.
	if detail.Profile && !r.ValuesOnly {
		for _, k := range r.costliestFirst() {
			errs = append(errs, k.WriteProfile(&text))
		}
	}
	fmt.Fprintln(&text, r.headline())
	errs = append(errs, r.writeTable(&text))
	for _, note := range r.notes() {
		fmt.Fprintf(&text, "\n%s\n", plain.Wrap(note, width, ""))
	}
	for i, k := range r.costliestFirst() {
		switch {
		case r.ValuesOnly:
		case detail.Report || detail.Profile:
			text.WriteString("\n")
			errs = append(errs, k.WriteText(&text))
		case i < verdicts:
			fmt.Fprintf(&text, "\n%s\n", plain.Wrap(r.label(k)+": "+k.Verdict, width, "  "))
		}
		for _, warning := range k.Warnings {
			fmt.Fprintf(&text, "warning: %s: %s\n", plain.Line(k.Name), plain.Line(warning))
		}
	}
	if len(r.Checks) > 0 {
		text.WriteString("\n")
	}
	for _, checked := range r.Checks {
		errs = append(errs, checked.WriteText(&text))
	}
	if r.Accepted > 0 {
		fmt.Fprintf(&text, "Left out by --ignore or --baseline: %s.\n", plain.Plural(r.Accepted, "finding"))
	}
	_, err := io.WriteString(w, text.String())
	return cmp.Or(append(errs, err)...)
}

// label names a kernel, with its shape if the name alone would fit another line of the table.
func (r *Report) label(k *Kernel) string {
	name := fmt.Sprintf("%.80s", plain.Line(k.Name))
	if slices.ContainsFunc(r.Kernels, func(other *Kernel) bool { return other != k && other.Name == k.Name }) {
		name += fmt.Sprintf(" (grid %s, block %s)", launch.FormatDim(k.Setup.Grid), launch.FormatDim(k.Setup.Block))
	}
	return name
}

// Launches spells a count of launches.
func Launches(n int64) string {
	return strings.Replace(plain.Plural(n, "launch"), "launchs", "launches", 1)
}

func (r *Report) headline() string {
	switch gpu := plain.Line(r.GPU); {
	case len(r.Kernels) == 0:
		return fmt.Sprintf("No kernel ran to its end on the simulated %s.", gpu)
	case r.ValuesOnly:
		return fmt.Sprintf("%s ran untimed on a simulated %s: the times that the program printed mean nothing", Launches(r.Launches), gpu)
	default:
		return fmt.Sprintf("%s took %s on a simulated %s", Launches(r.Launches), plain.Time(r.TimeUS), gpu)
	}
}

// notes says what the table's times leave out, and how they were found.
func (r *Report) notes() (notes []string) {
	if r.ValuesOnly {
		return nil
	}
	var sentences []string
	var reused int64
	sampled := false
	for _, k := range r.Kernels {
		reused, sampled = reused+k.Launches-k.Timed, sampled || k.Sampled
	}
	if r.Copies > 0 {
		sentences = append(sentences, fmt.Sprintf("Copies and fills (%s) took another %s.", plain.Count(r.Copies), plain.Time(r.CopyUS)))
	}
	if reused > 0 {
		sentences = append(sentences, Launches(reused)+" repeated an earlier one, and took its time.")
	}
	if sampled {
		sentences = append(sentences, "A mean with ~ is extrapolated.")
	}
	if len(sentences) > 0 {
		notes = append(notes, strings.Join(sentences, " "))
	}
	if r.HostOperators > 0 {
		notes = append(notes, fmt.Sprintf("Torch's own operators (%s) ran on the host and cost no GPU time: do_bench gives NaN for them.", plain.Plural(r.HostOperators, "call")))
	}
	return notes
}

// columns names the cells of a kernel's line.
func (r *Report) columns() []string {
	return []string{"kernel", "grid", "block", "launches", "mean", "share", "waves/SIMD", "L2 hits", "bottleneck"}[:r.columnCount()]
}

func (r *Report) columnCount() int {
	if r.ValuesOnly {
		return 4
	}
	return 9
}

func (r *Report) cells(k *Kernel) []string {
	mean := plain.Time(k.TotalUS / float64(k.Launches))
	if k.Sampled {
		mean = "~" + mean
	}
	return []string{
		fmt.Sprintf("%.48s", plain.Line(k.Name)), launch.FormatDim(k.Setup.Grid), launch.FormatDim(k.Setup.Block), plain.Count(k.Launches),
		mean, plain.Percent(k.TotalUS / r.TimeUS), fmt.Sprint(k.Occupancy.WavesPerSIMD), plain.Percent(k.L2.HitRate), k.Bottleneck,
	}[:r.columnCount()]
}

func (r *Report) writeTable(w io.Writer) error {
	if len(r.Kernels) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n  %s\n", strings.Join(r.columns(), "\t"))
	for _, k := range r.costliestFirst() {
		fmt.Fprintf(table, "  %s\n", strings.Join(r.cells(k), "\t"))
	}
	return table.Flush()
}
