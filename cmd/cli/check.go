package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/launch"
)

func init() { addCommand(newCheckCommand) }

type checkFlags struct {
	sim                     simFlags
	target                  targetFlags
	ignore                  []string
	baseline, writeBaseline string
	cover                   string
}

// checkResult is the JSON of `check`.
type checkResult struct {
	Schema   int             `json:"schema"`
	GPU      string          `json:"gpu"`
	Findings []check.Finding `json:"findings"`
	// Accepted counts the findings that --ignore and --baseline left out.
	Accepted int             `json:"accepted"`
	Launches []*check.Report `json:"launches"`
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check TARGET",
		Short: "Find missing waits, races, stale reads, hazards, bad accesses and deadlocks",
		Long: "Run a kernel by the program's ordering rules, not by one timing, and report what can go wrong.\n" +
			"The exit status is 1 if there is a finding.\n\n" + targetHelp,
		Example: `  cdnasim check gemm --size 1024
  cdnasim check copy.hsaco --grid 4 --block 256 --arg buf:f64:1000 --arg buf:f64:1000 --arg i32:1000
  cdnasim check launches.jsonl --baseline accepted.json`,
		Args: needArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.ignore, "ignore", nil, "leave out a `KIND`: "+strings.Join(check.KindNames(), ", "))
	flags.StringVar(&f.baseline, "baseline", "", "leave out the findings listed in `FILE`")
	flags.StringVar(&f.writeBaseline, "write-baseline", "", "accept the present findings: write them to `FILE` and exit 0")
	flags.StringVar(&f.cover, "cover", "", "cover `N|all` workgroups (default: the corners, then a few seconds' worth)")
	completeWith(cmd, "ignore", check.KindNames()...)
	f.sim.register(cmd)
	// These flags only affect timing. They are accepted so that a command line from `run` works as it is.
	for _, name := range []string{"launches", "clock-mhz", "data", "sustained", "threads"} {
		flags.Lookup(name).Hidden = true
	}
	flags.Lookup("exact").Usage = "the same as --cover all"
	f.sim.maxCycles, flags.Lookup("max-cycles").DefValue = check.DefaultMaxCycles, strconv.Itoa(check.DefaultMaxCycles)
	f.target.register(cmd)
	return cmd
}

func (f *checkFlags) options() (check.Options, error) {
	if _, err := f.sim.options(); err != nil {
		return check.Options{}, err
	}
	options := check.Options{MaxCycles: f.sim.maxCycles}
	if f.sim.exact || strings.EqualFold(f.cover, "all") {
		options.Workgroups = check.AllWorkgroups
	} else if f.cover != "" {
		count, err := strconv.ParseInt(f.cover, 10, 64)
		if err != nil || count < 1 {
			return options, fmt.Errorf("--cover takes a count from 1, or all, not %q", f.cover)
		}
		options.Workgroups = count
	}
	return options, checkOutputs(f.writeBaseline)
}

// filters returns the functions that say whether --ignore and --baseline leave a finding out.
func (f *checkFlags) filters() (ignored, listed func(check.Finding) bool, err error) {
	kinds := map[check.Kind]bool{}
	for _, name := range f.ignore {
		kind, err := check.ParseKind(name)
		if err != nil {
			return nil, nil, fmt.Errorf("--ignore: %w", err)
		}
		kinds[kind] = true
	}
	baseline := &check.Baseline{}
	if f.baseline != "" {
		baseline, err = check.ReadBaseline(f.baseline)
	}
	return func(finding check.Finding) bool { return kinds[finding.Kind] }, baseline.Accepts, err
}

func (f *checkFlags) run(cmd *cobra.Command, name string) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	ignored, listed, err := f.filters()
	if err != nil {
		return err
	}
	set, err := f.target.resolve(cmd, name, f.sim.gpu)
	if err != nil {
		return err
	}
	result := checkResult{Schema: jsonSchema, GPU: set.Device.Name, Findings: []check.Finding{}}
	var present []check.Finding
	var launches []*launch.Launch
	for _, l := range set.Launches {
		steps, err := check.Launches(cmd.Context(), set.Device, l)
		if err != nil {
			return err
		}
		launches = append(launches, steps...)
	}
	for _, l := range launches {
		bar := newProgressBar(cmd, l.Name)
		options.Progress = bar.update
		report, err := check.Run(cmd.Context(), set.Device, l, options)
		if bar.clear(); err != nil {
			return err
		}
		// Launches of one kernel share their findings.
		report.Findings = slices.DeleteFunc(report.Findings, func(a check.Finding) bool { return slices.ContainsFunc(present, a.SameAs) })
		found := len(report.Findings)
		report.Findings = slices.DeleteFunc(report.Findings, ignored)
		present = append(present, report.Findings...)
		report.Findings = slices.DeleteFunc(report.Findings, listed)
		result.Accepted += found - len(report.Findings)
		result.Findings, result.Launches = append(result.Findings, report.Findings...), append(result.Launches, report)
	}
	if err := f.print(cmd, result); err != nil {
		return err
	}
	if f.writeBaseline != "" {
		return atomicfile.Write(f.writeBaseline, func(w io.Writer) error { return check.WriteBaseline(w, present) })
	} else if len(result.Findings) > 0 {
		return withStatus(statusKernelFault, nil)
	}
	return nil
}

func (f *checkFlags) print(cmd *cobra.Command, result checkResult) error {
	if f.sim.json {
		return printJSON(cmd, result)
	}
	for _, report := range result.Launches {
		if err := report.WriteText(cmd.OutOrStdout()); err != nil {
			return err
		}
	}
	if result.Accepted > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "Left out by --ignore or --baseline: %s.\n", plain.Plural(result.Accepted, "finding"))
	}
	return nil
}
