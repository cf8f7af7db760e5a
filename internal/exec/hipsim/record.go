package hipsim

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

// Report is what the programs of a server did.
type Report struct {
	GPU string `json:"gpu"`
	// Launches and TimeUS add up all kernels. Copies are left out.
	Launches int64   `json:"launches"`
	TimeUS   float64 `json:"time_us"`
	// Kernels are in the order of their first launch.
	Kernels []*Kernel `json:"kernels"`
	// Findings is nil unless the launches were checked.
	Findings []check.Finding `json:"findings,omitzero"`
	// Faults describes the launches that a kernel's own fault ended.
	Faults []string `json:"faults"`
	// Refused describes the launches that HIP refused, such as for their shape, and that never ran.
	Refused []string `json:"refused,omitempty"`
	// Unsupported names the calls that failed because the simulator cannot serve them.
	Unsupported []string `json:"unsupported"`

	checks []*check.Report
}

// Kernel gathers the launches of one kernel with one shape. Run explains the last of them.
type Kernel struct {
	*report.Run
	Launches int64   `json:"launches"`
	TotalUS  float64 `json:"total_us"`

	launch *launch.Launch
	last   *gpu.Result
}

type groupKey struct {
	symbol      string
	code        uint32
	grid, block [3]int
	lds         int
}

func keyOf(k *kernelTask) groupKey { return groupKey{k.kernel.Name, k.digest, k.Grid, k.Block, k.LDS} }

// noteStart reports whether a launch is the first of its kernel and shape.
func (s *Server) noteStart(k *kernelTask) (first bool) {
	key := keyOf(k)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if first = s.groups[key] == nil; first {
		s.groups[key] = &Kernel{launch: &launch.Launch{Name: k.name, Code: k.module.object, Kernel: k.kernel, Grid: k.Grid, Block: k.Block, LDS: k.LDS}}
		s.report.Kernels = append(s.report.Kernels, s.groups[key])
	}
	return first
}

// noteEnd adds a launch to its kernel's line, and returns that line's description.
func (s *Server) noteEnd(task *kernelTask, result *gpu.Result) *launch.Launch {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	k := s.groups[keyOf(task)]
	k.Launches, k.TotalUS, k.last = k.Launches+1, k.TotalUS+result.TimeUS, result
	return k.launch
}

func (s *Server) noteRefused(message string) {
	const maxListed = 100
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Contains(s.report.Refused, message) && len(s.report.Refused) < maxListed {
		s.report.Refused = append(s.report.Refused, message)
	}
}

func (s *Server) noteUnsupported(call string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !slices.Contains(s.report.Unsupported, call) {
		s.report.Unsupported = append(s.report.Unsupported, call)
	}
}

func (s *Server) noteFault(message string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.report.Faults = append(s.report.Faults, message)
}

// noteCheck keeps the findings that no earlier launch had.
func (s *Server) noteCheck(checked *check.Report) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	checked.Findings = slices.DeleteFunc(checked.Findings, func(f check.Finding) bool { return slices.ContainsFunc(s.report.Findings, f.SameAs) })
	s.report.Findings, s.report.checks = append(s.report.Findings, checked.Findings...), append(s.report.checks, checked)
}

// finish completes the report once every session has ended.
func (s *Server) finish() *Report {
	r := &s.report
	r.GPU, r.Faults, r.Unsupported = s.config.Device.Name, append([]string{}, r.Faults...), append([]string{}, r.Unsupported...)
	r.Kernels = slices.DeleteFunc(append([]*Kernel{}, r.Kernels...), func(k *Kernel) bool { return k.last == nil })
	if s.config.Check && r.Findings == nil {
		r.Findings = []check.Finding{}
	}
	for _, k := range r.Kernels {
		k.Run = report.Explain(s.config.Device, k.launch, k.last, report.Settings{Options: s.config.Options, Launches: int(k.Launches)})
		r.Launches, r.TimeUS = r.Launches+k.Launches, r.TimeUS+k.TotalUS
	}
	return r
}

// WriteText prints a line for each kernel, the costliest first, with its verdict or, if detailed, its whole report.
func (r *Report) WriteText(w io.Writer, detailed bool) error {
	const verdicts, width = 5, 110
	var text strings.Builder
	kernels := slices.SortedStableFunc(slices.Values(r.Kernels), func(a, b *Kernel) int { return cmp.Compare(b.TotalUS, a.TotalUS) })
	errs := []error{r.writeTable(&text, kernels)}
	for i, k := range kernels {
		if detailed {
			text.WriteString("\n")
			errs = append(errs, k.WriteText(&text))
		} else if i < verdicts {
			fmt.Fprintf(&text, "\n%s\n", plain.Wrap(fmt.Sprintf("%.80s: %s", plain.Line(k.Name), k.Verdict), width, "  "))
		}
		for _, warning := range k.Warnings {
			fmt.Fprintf(&text, "warning: %s: %s\n", plain.Line(k.Name), plain.Line(warning))
		}
	}
	if len(r.checks) > 0 {
		text.WriteString("\n")
	}
	for _, checked := range r.checks {
		errs = append(errs, checked.WriteText(&text))
	}
	_, err := io.WriteString(w, text.String())
	return cmp.Or(append(errs, err)...)
}

func (r *Report) writeTable(w io.Writer, kernels []*Kernel) error {
	if len(kernels) == 0 {
		_, err := fmt.Fprintf(w, "\nNo kernel ran to its end on the simulated %s.\n", plain.Line(r.GPU))
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	launches := strings.Replace(plain.Plural(r.Launches, "launch"), "launchs", "launches", 1)
	fmt.Fprintf(table, "\n%s took %s on a simulated %s\n\n", launches, plain.Time(r.TimeUS), plain.Line(r.GPU))
	fmt.Fprintln(table, "  kernel\tgrid\tblock\tlaunches\tmean\tshare\twaves/SIMD\tL2 hits\tbottleneck")
	for _, k := range kernels {
		fmt.Fprintf(table, "  %.48s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n", plain.Line(k.Name), launch.FormatDim(k.Setup.Grid), launch.FormatDim(k.Setup.Block),
			plain.Count(k.Launches), plain.Time(k.TotalUS/float64(k.Launches)), plain.Percent(k.TotalUS/r.TimeUS),
			k.Occupancy.WavesPerSIMD, plain.Percent(k.L2.HitRate), k.Bottleneck)
	}
	return table.Flush()
}
