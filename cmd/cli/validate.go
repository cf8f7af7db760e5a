package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/internal/tool/figure"
	"github.com/cdnasim/cdnasim/validate"
)

func init() { addCommand(newValidateCommand) }

// workerFlag is how validate calls itself for each job on the GPU.
const workerFlag = "worker"

const withoutGPU = `Without a GPU you can still simulate (cdnasim run), compare a recording or profiler files made elsewhere
(cdnasim validate --from FILE), and try this command on the simulator (cdnasim exec -- cdnasim validate --quick).`

type validateFlags struct {
	sim                                            simFlags
	target                                         targetFlags
	machine                                        validate.Machine
	published                                      publishedFlags
	probe, quick, counts                           bool
	record, plot, html, tolerance, profiledAs, job string
	from                                           []string
}

func newValidateCommand() *cobra.Command {
	var f validateFlags
	cmd := &cobra.Command{
		Use:   "validate [TARGET]",
		Short: "Compare the simulator with a real GPU",
		Long: "Measures kernels on an AMD GPU through ROCm and compares them with the simulator. With no TARGET it runs\n" +
			"a suite of microbenchmarks and library kernels. This has not yet been run on hardware.\n\n" + targetHelp,
		Example: `  cdnasim validate --probe
  cdnasim validate --published --rows lds,veccopy
  cdnasim validate --record mi300x.json
  cdnasim validate --from mi300x.json --plot scatter.png --tolerance 15%
  cdnasim validate gemm --size 4096
  cdnasim validate launches.jsonl --from ui_output_agent_1_dispatch_1 --html trace.html
  cdnasim validate copy.hsaco --grid 4096 --block 256 --arg buf:f64:1048576 --arg buf:f64:1048576 --arg i32:1048576 --from pmc_perf.csv`,
		Args: needArgs(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return hardwareStatus(f.run(cmd, args)) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.probe, "probe", false, "say in 30 seconds what will work on this machine")
	flags.BoolVar(&f.quick, "quick", false, "measure little: at most 5 ms of GPU time for the suite")
	flags.StringVar(&f.record, "record", "", "only measure, saving to `FILE` as it goes; resumes a file that exists")
	flags.StringArrayVar(&f.from, "from", nil, "compare with a recording, a profiler's CSV `FILE` or folder, or a thread trace's folder (repeatable); needs no GPU")
	flags.StringVar(&f.profiledAs, "profiled-as", "", "the kernel's `NAME` in the profiler's files, if it differs")
	flags.StringVar(&f.tolerance, "tolerance", "", "exit 1 if a time or a hit rate is off by more than `PERCENT`, such as 15%")
	flags.StringVar(&f.plot, "plot", "", "draw a scatter plot to `FILE` (.png, .svg or .pdf)")
	flags.StringVar(&f.html, "html", "", "write the report page, with a thread trace's cycles beside the simulated ones, to `FILE`")
	flags.BoolVar(&f.counts, "counts", false, "list the raw counters of every kernel, and every instruction of a thread trace")
	flags.IntVar(&f.machine.Device, "device", 0, "measure on HIP device `N`")
	flags.StringVar(&f.machine.Library, "hip-lib", "", "the `PATH` of libamdhip64 or its folder (default: search, ROCM_PATH first)")
	flags.DurationVar(&f.machine.Timeout, "timeout", validate.DefaultTimeout, "time limit for each kernel's process")
	flags.BoolVar(&f.machine.NoCounters, "no-counters", false, "do not run rocprofv3")
	flags.StringVar(&f.job, workerFlag, "", "do the job in a folder")
	flags.Lookup(workerFlag).Hidden = true
	f.published.register(cmd)
	f.sim.register(cmd)
	flags.Lookup("gpu").Usage = "the model: a `NAME|FILE` (default: the built-in GPU that matches the hardware)"
	flags.Lookup("partition").Usage = "the `MODES` that the GPU is in, as in cpx,nps4, where they cannot be read"
	flags.Lookup("launches").Hidden = true
	f.target.register(cmd)
	return cmd
}

// hardwareStatus gives a missing GPU its exit status, and says what works without one.
func hardwareStatus(err error) error {
	if errors.Is(err, validate.ErrNoGPU) {
		return withStatus(statusNoGPU, fmt.Errorf("%w\n%s", err, withoutGPU))
	}
	return err
}

// checkCombination refuses flags that would have no effect.
func (f *validateFlags) checkCombination(cmd *cobra.Command, hasTarget bool) error {
	const launching, simulating = "kernel grid block lds arg", "clock-mhz data sustained max-cycles"
	for _, rule := range []struct {
		applies       bool
		flags, reason string
	}{
		{true, "launches", "to validate, which measures both warm and cold caches"},
		{f.published.on, "probe record from partition quick tolerance counts device hip-lib timeout no-counters " + simulating, "with --published, which repeats each experiment as it was made"},
		{!f.published.on, "rows aiter code", "without --published"},
		{f.probe, "record from partition quick plot tolerance counts " + simulating, "with --probe"},
		{f.record != "", "from plot tolerance counts " + simulating, "with --record, which only measures: compare afterwards with --from"},
		{len(f.from) > 0, "quick device hip-lib timeout no-counters", "with --from, which measures nothing"},
		{len(f.from) == 0, "profiled-as", "without --from"},
		{f.html != "" && !validate.HoldsThreadTrace(f.from...), "html", "unless --from names a thread trace"},
		{!hasTarget, launching + " " + strings.Join(f.target.options, " "), "without a target"},
	} {
		for name := range strings.FieldsSeq(rule.flags) {
			if rule.applies && cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s does not apply %s", name, rule.reason)
			}
		}
	}
	switch {
	case f.published.on && hasTarget:
		return errors.New("--published takes no target: choose rows with --rows")
	case f.probe && hasTarget:
		return errors.New("--probe takes no target")
	case f.machine.Device < 0:
		return fmt.Errorf("--device counts from 0, and cannot be %d", f.machine.Device)
	case f.machine.Timeout <= 0:
		return errors.New("--timeout must be a time such as 90s or 5m")
	case f.plot != "":
		_, err := figure.Format(f.plot)
		return cmp.Or(err, checkOutputs(f.plot, f.html))
	}
	return checkOutputs(f.record, f.html)
}

// validateOptions gathers what validate and calibrate share.
func validateOptions(cmd *cobra.Command, sim *simFlags) (options validate.Options, err error) {
	options.Log = func(message string) { notef(cmd, "%s", message) }
	options.Partition = sim.partition
	if options.Simulation, err = sim.options(); err == nil && sim.gpu != "" {
		options.GPU, err = device.Load(sim.gpu)
	}
	return options, err
}

func (f *validateFlags) run(cmd *cobra.Command, args []string) error {
	if f.job != "" {
		validate.Work(f.job)
	}
	if err := f.checkCombination(cmd, len(args) > 0); err != nil {
		return err
	}
	tolerance, err := parsePercent("tolerance", cmp.Or(f.tolerance, "0"))
	if err != nil {
		return err
	}
	options, err := validateOptions(cmd, &f.sim)
	if err != nil {
		return err
	}
	if options.Quick = f.quick; len(args) > 0 {
		spec, err := f.target.spec(cmd, args[0], "")
		if err != nil {
			return err
		}
		options.Target = &spec
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	f.machine.Worker = []string{self, "validate", "--" + workerFlag}
	switch {
	case f.published.on:
		return f.runPublished(cmd, options)
	case f.probe:
		return f.runProbe(cmd, options.GPU)
	case f.record != "":
		return f.runRecord(cmd, options)
	}
	comparison, err := f.compare(cmd, options)
	if err != nil {
		return err
	}
	return f.report(cmd, comparison, tolerance)
}

func (f *validateFlags) runProbe(cmd *cobra.Command, model *device.Device) error {
	checks, err := validate.Probe(cmd.Context(), f.machine, model)
	if f.sim.json {
		if len(checks) == 0 && err != nil {
			checks = []validate.Check{{Name: "runtime", Detail: err.Error()}}
		}
		return errors.Join(err, printJSON(cmd, map[string]any{"schema": jsonSchema, "checks": checks}))
	}
	table := newTable(cmd.OutOrStdout())
	for _, check := range checks {
		fmt.Fprintf(table, "%s\t%s\t%s\n", check.Name, map[bool]string{true: "yes", false: "NO"}[check.Works], check.Detail)
	}
	return errors.Join(err, table.Flush())
}

func (f *validateFlags) runRecord(cmd *cobra.Command, options validate.Options) error {
	recording, err := validate.Record(cmd.Context(), f.machine, f.record, options)
	if err != nil {
		return err
	}
	summary := recording.Summary()
	if f.sim.json {
		err = printJSON(cmd, struct {
			Schema int `json:"schema"`
			validate.Summary
		}{jsonSchema, summary})
	} else {
		err = summary.WriteText(cmd.OutOrStdout())
	}
	notef(cmd, "saved %s, with the kernels' code and inputs; on any machine, pass it to cdnasim validate --from or cdnasim calibrate --from", f.record)
	return errors.Join(err, failedRows(&summary))
}

func failedRows(summary *validate.Summary) error {
	if summary == nil || len(summary.Failures) == 0 {
		return nil
	}
	return withStatus(statusKernelFault, fmt.Errorf("%s failed, gave wrong values or went unmeasured", plain.Plural(len(summary.Failures), "row")))
}

func (f *validateFlags) compare(cmd *cobra.Command, options validate.Options) (*validate.Comparison, error) {
	var recording *validate.Recording
	var err error
	switch {
	case len(f.from) == 0:
		recording, err = validate.Record(cmd.Context(), f.machine, "", options)
	case validate.HoldsThreadTrace(f.from...):
		if f.html != "" {
			options.Simulation.Trace = &gpu.TraceOptions{MaxEvents: defaultTraceEvents}
		}
		return validate.CompareTrace(cmd.Context(), f.from, f.profiledAs, options)
	case !isRecording(f.from[0]):
		return validate.CompareProfiles(cmd.Context(), f.from, f.profiledAs, options)
	case len(f.from) > 1 || f.profiledAs != "":
		err = errors.New("a recording is compared on its own: only a profiler's files take several --from, or --profiled-as")
	default:
		recording, err = validate.ReadRecording(f.from[0])
	}
	if err != nil {
		return nil, err
	}
	return validate.Compare(cmd.Context(), recording, options)
}

// isRecording tells JSON from CSV by the name or the first character.
func isRecording(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || strings.EqualFold(filepath.Ext(path), ".json") {
		return strings.EqualFold(filepath.Ext(path), ".json")
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512)) // A failure is reported when the whole file is read.
	return bytes.HasPrefix(bytes.TrimSpace(textfile.Decode(start)), []byte("{"))
}

func (f *validateFlags) report(cmd *cobra.Command, c *validate.Comparison, tolerance float64) (err error) {
	if f.sim.json {
		err = printJSON(cmd, struct {
			Schema int `json:"schema"`
			*validate.Comparison
		}{jsonSchema, c})
	} else {
		err = c.WriteText(cmd.OutOrStdout(), f.counts)
	}
	if err == nil && f.plot != "" {
		err = c.WritePlot(f.plot)
	}
	if err == nil && f.html != "" {
		if err = atomicfile.Write(f.html, c.WriteHTML); err == nil {
			notef(cmd, "Wrote %s: open it in a browser.", f.html)
		}
	}
	if err != nil || f.tolerance == "" {
		return errors.Join(err, failedRows(c.Recording))
	}
	var past []string
	for _, p := range c.Past(tolerance) {
		past = append(past, fmt.Sprintf("%s, %s: %s", plain.Line(p.Name), p.Metric, p.ErrorText()))
	}
	if past = append(past, c.Skipped...); len(past) > 0 {
		err = withStatus(statusKernelFault, fmt.Errorf("not within the tolerance of %s:\n  %s", f.tolerance, strings.Join(past, "\n  ")))
	}
	return errors.Join(err, failedRows(c.Recording))
}
