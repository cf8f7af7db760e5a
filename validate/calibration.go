package validate

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/validate/internal/score"
)

const textWidth = 110

// Calibration is a device fitted to a recording, and how well it does.
type Calibration struct {
	Device *device.Device `json:"-"`
	// Base is the name of the model that the fit started from, and Source says where the recording was made.
	Base   string `json:"base"`
	Source string `json:"source"`
	// Simulated says that the recording comes from the simulator, not from hardware.
	Simulated  bool        `json:"simulated"`
	Parameters []Parameter `json:"parameters"`
	// Kept names the parameters that no measurement of the suite isolates. They are those of the base.
	Kept []string `json:"kept"`
	// Before and After are the times of the kernels that were left out of the fit.
	Before       []Point `json:"before"`
	After        []Point `json:"after"`
	BeforeErrors Errors  `json:"before_errors"`
	AfterErrors  Errors  `json:"after_errors"`
	// Skipped has a line for each row that could not be used.
	Skipped []string `json:"skipped"`
	// Caution, if set, says why some of the recording's times may be too long.
	Caution string `json:"caution,omitempty"`

	quick bool
}

// Parameter is one number of a device, before and after calibration.
type Parameter struct {
	Key    string  `json:"key"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Uncertainty is the greatest relative change that the rows allow, given their noise and the uncertainty of the other
	// parameters. It leaves out the model's own error. If After is 0, it is relative to Before.
	Uncertainty float64 `json:"uncertainty"`
	From        string  `json:"from"`
	// Undetermined, if set, says why the data does not fix the value. After is then the old value.
	Undetermined string `json:"undetermined,omitempty"`
}

func (c *calibrator) finish() *Calibration {
	r, named := c.result, *c.dev
	suffix := "-calibrated"
	if r.Simulated {
		suffix += "-to-simulation"
	}
	named.Name = strings.TrimSuffix(c.base.Name, suffix) + suffix
	r.Device, r.BeforeErrors, r.AfterErrors = &named, score.Summarize(r.Before), score.Summarize(r.After)
	for _, p := range c.dev.Parameters() {
		if !slices.ContainsFunc(r.Parameters, func(fitted Parameter) bool { return fitted.Key == p.Key }) {
			r.Kept = append(r.Kept, p.Key)
		}
	}
	return r
}

// WriteText prints the parameters, what could not be determined, and the errors before and after.
func (c *Calibration) WriteText(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	fmt.Fprintf(table, "%s calibrated on %s\n\nparameter\tbefore\tafter\t\tfrom\n", plain.Line(c.Base), c.Source)
	var open []string
	for _, p := range c.Parameters {
		certainty := fmt.Sprintf("±%.1f%%", 100*p.Uncertainty)
		if p.Undetermined != "" {
			certainty, open = "not determined", append(open, plain.Wrap(p.Key+": "+p.Undetermined, textWidth, "    "))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", p.Key, number(p.Before), number(p.After), certainty, p.From)
	}
	if c.Caution != "" {
		fmt.Fprintln(table, "\n"+plain.Wrap("Caution: "+c.Caution+".", textWidth, ""))
	}
	if c.quick {
		fmt.Fprintln(table, "\nThe recording was made with --quick, whose few repeats may not show all of the noise.")
	}
	fmt.Fprintln(table, "\nThe data cannot determine:")
	for _, line := range open {
		fmt.Fprintln(table, "  "+line)
	}
	fmt.Fprintln(table, "  launch.start_us: only its sum with launch.tail_us shows, and that takes the whole change")
	fmt.Fprintln(table, "  launch.xcd_skew_us: it applies from idle, and launches are timed in a busy queue")
	fmt.Fprintln(table, "  hbm.peak_gbps: only its products with the efficiencies show")
	fmt.Fprintln(table, plain.Wrap("No row isolates the others, which keep their values: "+families(c.Kept, c.Parameters), textWidth, "  "))
	if len(c.After) > 0 {
		fmt.Fprintf(table, "\nleft out of the fit\tmetric\t%s\tbefore\tafter\n", measuredLabel(c.Simulated))
		for i, p := range c.After {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", plain.Line(p.Name), p.Metric, plain.Time(p.Measured), c.Before[i].ErrorText(), p.ErrorText())
		}
		fmt.Fprintf(table, "\nError before: %s\nError after:  %s\n", c.BeforeErrors, c.AfterErrors)
	}
	for _, skipped := range c.Skipped {
		fmt.Fprintf(table, "Not used: %s\n", skipped)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// families shortens a list of keys to their first parts.
func families(kept []string, fitted []Parameter) string {
	var whole, partly []string
	for _, key := range kept {
		family, _, dotted := strings.Cut(key, ".")
		switch {
		case !dotted:
			whole = append(whole, key)
		case slices.ContainsFunc(fitted, func(p Parameter) bool { return strings.HasPrefix(p.Key, family+".") }):
			partly = append(partly, family+".*")
		default:
			whole = append(whole, family+".*")
		}
	}
	return strings.Join(slices.Compact(whole), ", ") + ", and the rest of " + strings.Join(slices.Compact(partly), ", ") + "."
}
