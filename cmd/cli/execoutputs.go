package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/exec/capture"
	"github.com/cdnasim/cdnasim/internal/exec/summary"
)

// showProgress prints a line now and then, at growing intervals, until stop is called.
// The lines are whole, since a bar that redraws itself would overwrite the program's own output.
func showProgress(w io.Writer, progress func() string) (stop func()) {
	const first, longest = 5 * time.Second, time.Minute
	stopped, start := make(chan struct{}), time.Now()
	var printer sync.WaitGroup
	printer.Go(func() {
		for wait, last := first, ""; ; wait = min(wait*3/2, longest) {
			select {
			case <-stopped:
				return
			case <-time.After(wait):
			}
			if line := progress(); line != last {
				last = line
				fmt.Fprintf(w, "cdnasim: after %.0f s, %s\n", time.Since(start).Seconds(), line)
			}
		}
	})
	return func() {
		close(stopped)
		printer.Wait()
	}
}

func (f *execFlags) writeFiles(cmd *cobra.Command, report *summary.Report, captured *capture.Folder) error {
	if captured != nil {
		written, leftOut := captured.Counts()
		if written > 0 {
			notef(cmd, "Wrote %s to %s.", summary.Launches(written), filepath.Join(f.capture, capture.FileName))
		}
		if leftOut > 0 {
			notef(cmd, "warning: %s with yet other arguments were not captured: the limit is %d for one kernel and shape", summary.Launches(leftOut), capture.MaxVariants)
		}
	}
	for _, file := range []struct {
		path, viewer string
		write        func(io.Writer) error
	}{{f.trace, "Perfetto (ui.perfetto.dev)", report.WriteTrace}, {f.html, "a browser", report.WriteHTML}} {
		if file.path == "" {
			continue
		}
		if err := atomicfile.Write(file.path, file.write); err != nil {
			return err
		}
		notef(cmd, "Wrote %s: open it in %s.", file.path, file.viewer)
	}
	return nil
}

// shellStatus is a process's exit status as a shell gives it.
func shellStatus(state *os.ProcessState) int {
	const signalBase = 128
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return signalBase + int(wait.Signal())
	}
	return state.ExitCode()
}

func (f *execFlags) print(cmd *cobra.Command, report *summary.Report, state *os.ProcessState) error {
	if !f.sim.json {
		return report.WriteText(cmd.OutOrStdout(), f.detail)
	}
	return printJSON(cmd, struct {
		Schema     int `json:"schema"`
		ExitStatus int `json:"exit_status"`
		*summary.Report
	}{jsonSchema, shellStatus(state), report})
}

// execStatus chooses the exit status. A failure that the simulator saw wins over the program's own status, which it often causes.
func execStatus(report *summary.Report, state *os.ProcessState) error {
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
