package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/check"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/internal/exec/capture"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/internal/exec/summary"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func init() { addCommand(newExecCommand) }

type execFlags struct {
	sim               simFlags
	check, valuesOnly bool
	// findings holds only the flags that accept findings.
	findings             checkFlags
	detail               summary.Detail
	html, trace, capture string
	kernelStamps         bool
}

func newExecCommand() *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "exec [flags] -- PROGRAM [ARGS]",
		Short: "Run a HIP program or a Triton script on the simulator",
		Long: "Runs an unmodified HIP program, or a Triton script under a CPU build of PyTorch, with the simulator as its GPU.\n" +
			"It gets right values and simulated times, and a report on each kernel follows its output.\n" +
			"It needs Linux and, the first time, a C compiler. With --json, the program's own output goes to stderr.",
		Example: `  cdnasim exec -- ./app --size 1024
  cdnasim exec --gpu mi355x --check --html app.html -- ./app
  cdnasim exec --capture launches -- python script.py`,
		Args:                  needArgs(1, 1<<20),
		DisableFlagsInUseLine: true,
		RunE:                  f.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&f.check, "check", false, "look for missing waits, races and hazards in the first launch of each kernel and shape")
	flags.StringSliceVar(&f.findings.ignore, "ignore", nil, "check, but leave out a `KIND` of finding")
	flags.StringVar(&f.findings.baseline, "baseline", "", "check, but leave out the findings listed in `FILE`")
	flags.StringVar(&f.findings.writeBaseline, "write-baseline", "", "check, and accept the findings: write them to `FILE`")
	flags.BoolVar(&f.detail.Report, "detail", false, "print the whole report of each kernel")
	flags.BoolVar(&f.detail.Profile, "profile", false, "list what each kernel's instructions and source lines cost, with advice")
	flags.StringVar(&f.html, "html", "", "write a page with the timeline and each kernel's report to `FILE`")
	flags.StringVar(&f.trace, "trace", "", "write a Perfetto trace (JSON) of all launches and copies to `FILE`")
	flags.StringVar(&f.capture, "capture", "", "write each distinct launch to `DIR`/launches.jsonl, for run, check and sweep")
	flags.BoolVar(&f.kernelStamps, "rocm6-events", false, "time the events of an Ext launch from the kernel's own start, as ROCm 6.2 does")
	flags.BoolVar(&f.valuesOnly, "values-only", false, "compute results without timing them")
	completeWith(cmd, "ignore", check.KindNames()...)
	f.sim.register(cmd)
	flags.Lookup("launches").Hidden = true
	flags.Lookup("exact").Usage = "simulate all of every launch, with values that follow the caches"
	return cmd
}

// programGPU is the default device for a program's code.
func programGPU(path string) string {
	if data, err := textfile.ReadRaw(path, hsaco.MaxFileBytes); err == nil {
		objects, err := hsaco.Open(data)
		if err == nil && !slices.ContainsFunc(objects, func(o *hsaco.Object) bool { return o.Arch == isa.GFX942 }) {
			return "mi355x"
		}
	}
	return "mi300x"
}

// lockedWriter lets the program's output and the simulator's messages share a writer.
type lockedWriter struct {
	mutex sync.Mutex
	out   io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.out.Write(p)
}

// programStreams hands files to the program as they are, so that it still sees a terminal.
func programStreams(cmd *cobra.Command) (stdout, stderr io.Writer) {
	stdout, stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
	if checked, ok := stdout.(*checkedWriter); ok {
		stdout = checked.Writer
	}
	if _, isFile := stderr.(*os.File); !isFile {
		stderr = &lockedWriter{out: stderr}
	}
	return stdout, stderr
}

func (f *execFlags) config(cmd *cobra.Command, program string) (config hipsim.Config, err error) {
	if cmd.Flags().Changed("launches") {
		return config, errors.New("--launches does not apply to exec: the program decides what is launched")
	}
	config.KernelStamps = f.kernelStamps
	for _, name := range []string{"exact", "detail", "profile", "html", "trace"} {
		if f.valuesOnly && cmd.Flags().Changed(name) {
			return config, fmt.Errorf("--%s needs times, which --values-only leaves out: drop one of the two", name)
		}
	}
	config.ValuesOnly = f.valuesOnly
	if config.Options, err = f.sim.options(); err != nil {
		return config, err
	}
	if f.sim.gpu == "" {
		f.sim.gpu = programGPU(program)
	}
	config.Check = f.check || len(f.findings.ignore) > 0 || f.findings.baseline != "" || f.findings.writeBaseline != ""
	if config.Options.Profile = f.detail.Profile || f.html != ""; f.html != "" {
		// The page holds those of a dozen kernels, so each gets a shorter trace than under run.
		config.Options.Trace = &gpu.TraceOptions{MaxEvents: defaultTraceEvents / 5}
	}
	if err = checkOutputs(f.html, f.trace, f.findings.writeBaseline); err != nil {
		return config, err
	}
	if config.Device, err = f.sim.device(); err != nil || f.capture == "" {
		return config, err
	}
	name := f.sim.gpu
	if !slices.Contains(gpuNames(), strings.ToLower(name)) {
		if name, err = filepath.Abs(name); err != nil {
			return config, err
		}
	}
	config.Capture, err = capture.Open(f.capture, name, f.sim.partition)
	return config, err
}

func (f *execFlags) run(cmd *cobra.Command, args []string) error {
	program := exec.CommandContext(cmd.Context(), args[0], args[1:]...)
	if _, err := exec.LookPath(args[0]); err != nil {
		if _, here := os.Stat(args[0]); here == nil && !strings.ContainsRune(args[0], os.PathSeparator) {
			return fmt.Errorf("%s is not on the PATH: write ./%[1]s", args[0])
		}
		return fmt.Errorf("cannot run %s: %w", args[0], errors.Unwrap(err))
	}
	ignored, listed, err := f.findings.filters()
	if err != nil {
		return err
	}
	config, err := f.config(cmd, program.Path)
	if err != nil {
		return err
	}
	program.Stdin = cmd.InOrStdin()
	if program.Stdout, program.Stderr = programStreams(cmd); f.sim.json {
		program.Stdout = program.Stderr
	}
	config.Log = program.Stderr
	server, err := hipsim.Start(cmd.Context(), config)
	if errors.Is(err, hipsim.ErrPlatform) {
		return withStatus(statusNoGPU, fmt.Errorf("%w. cdnasim run takes the program's file, and simulates one of its kernels anywhere", err))
	} else if err != nil {
		return err
	}
	program.Env = append(os.Environ(), server.Env()...)
	program.Cancel, program.WaitDelay = func() error { return program.Process.Signal(syscall.SIGTERM) }, interruptGrace/2
	stopProgress := showProgress(program.Stderr, server.Progress)
	runErr := program.Run()
	stopProgress()
	report, err := server.Close()
	if program.ProcessState == nil {
		return errors.Join(runErr, err)
	}
	report.Accept(ignored)
	present := slices.Clone(report.Findings)
	report.Accept(listed)
	err = errors.Join(err, f.print(cmd, report, program.ProcessState), f.writeFiles(cmd, report, config.Capture), cmd.Context().Err())
	if err == nil && f.findings.writeBaseline != "" {
		report.Findings = nil
		err = atomicfile.Write(f.findings.writeBaseline, func(w io.Writer) error { return check.WriteBaseline(w, present) })
	}
	return errors.Join(err, execStatus(report, program.ProcessState))
}
