package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func init() { addCommand(newExecCommand) }

type execFlags struct {
	sim             simFlags
	check, detailed bool
}

func newExecCommand() *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "exec [flags] -- PROGRAM [ARGS]",
		Short: "Run a compiled HIP program on the simulator",
		Long: "Runs an unmodified HIP program with a stand-in for libamdhip64, so that it gets right values and simulated\n" +
			"event times, and then reports on each kernel. It needs Linux and, the first time, a C compiler.\n" +
			"With --json, the program's own output goes to stderr.",
		Example: `  cdnasim exec -- ./app --size 1024
  cdnasim exec --gpu mi355x --check -- ./app`,
		Args:                  needArgs(1, 1<<20),
		DisableFlagsInUseLine: true,
		RunE:                  f.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&f.check, "check", false, "look for missing waits, races and hazards in the first launch of each kernel and shape")
	flags.BoolVar(&f.detailed, "detail", false, "print the whole report of each kernel")
	f.sim.register(cmd)
	flags.Lookup("launches").Hidden, flags.Lookup("exact").Hidden = true, true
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
	if config.Options, err = f.sim.options(); err != nil {
		return config, err
	}
	if f.sim.gpu == "" {
		f.sim.gpu = programGPU(program)
	}
	config.Check = f.check
	config.Device, err = device.Load(f.sim.gpu)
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
	runErr := program.Run()
	report, err := server.Close()
	if program.ProcessState == nil || cmd.Context().Err() != nil {
		return errors.Join(cmd.Context().Err(), runErr)
	}
	return errors.Join(err, f.print(cmd, report, program.ProcessState), execStatus(report, program.ProcessState))
}

// shellStatus is a process's exit status as a shell gives it.
func shellStatus(state *os.ProcessState) int {
	const signalBase = 128
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return signalBase + int(wait.Signal())
	}
	return state.ExitCode()
}

func (f *execFlags) print(cmd *cobra.Command, report *hipsim.Report, state *os.ProcessState) error {
	if !f.sim.json {
		return report.WriteText(cmd.OutOrStdout(), f.detailed)
	}
	return printJSON(cmd, struct {
		Schema     int `json:"schema"`
		ExitStatus int `json:"exit_status"`
		*hipsim.Report
	}{jsonSchema, shellStatus(state), report})
}

// execStatus chooses the exit status. A failure that the simulator saw wins over the program's own status, which it often causes.
func execStatus(report *hipsim.Report, state *os.ProcessState) error {
	switch {
	case len(report.Faults) > 0:
		return withStatus(statusKernelFault, errors.New("a kernel faulted"))
	case len(report.Findings) > 0:
		return withStatus(statusKernelFault, errors.New("the check has "+plain.Plural(len(report.Findings), "finding")))
	case len(report.Unsupported) > 0:
		return fmt.Errorf("the simulator could not serve %s, so the program's results may be wrong", strings.Join(report.Unsupported, ", "))
	case !state.Success():
		return withStatus(shellStatus(state), fmt.Errorf("the program ended with %v", state))
	case len(report.Refused) > 0:
		return withStatus(statusKernelFault, errors.New("a launch was refused and never ran, although the program ended with status 0"))
	}
	return nil
}
