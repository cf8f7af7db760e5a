// Package cli holds the commands of cdnasim, so that a program with kernels of its own can offer them too.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/kernels"
)

// The exit statuses.
const (
	statusKernelFault = 1
	statusBadInput    = 2
	statusNoGPU       = 3
	statusInterrupted = 130
)

// interruptGrace is how long a command may take to notice Ctrl-C.
const interruptGrace = time.Second

// Main runs the command line of the process, and exits. Every command takes the given kernels as it does the library's.
func Main(own ...kernels.Kernel) {
	if err := registerOwn(own); err != nil {
		fmt.Fprintln(os.Stderr, "cdnasim:", err)
		os.Exit(statusBadInput)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		time.Sleep(interruptGrace)
		stop()
		atomicfile.Abort()
		os.Exit(statusInterrupted)
	})
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// execute runs one command line and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	out := &checkedWriter{Writer: stdout}
	root, stopProfile := newRootCommand(out, stderr)
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read os.Args.
	err := root.ExecuteContext(ctx)
	err = errors.Join(err, stopProfile())
	switch {
	case err != nil && ctx.Err() != nil:
		fmt.Fprintln(stderr, "cdnasim: interrupted")
		return statusInterrupted
	case errors.Is(err, syscall.EPIPE):
		return 0
	case err == nil && out.err != nil && !errors.Is(out.err, syscall.EPIPE):
		err = fmt.Errorf("cannot write the results: %w", out.err)
	case err == nil:
		return 0
	}
	if message := err.Error(); message != "" {
		fmt.Fprintln(stderr, "cdnasim:", message)
	}
	return exitStatus(err)
}

func exitStatus(err error) int {
	if chosen, ok := errors.AsType[*statusError](err); ok {
		return chosen.status
	}
	if _, ok := errors.AsType[*gpu.Fault](err); ok {
		return statusKernelFault
	}
	return statusBadInput
}

type statusError struct {
	status int
	cause  error
}

// withStatus makes a command exit with status. With a nil cause nothing more is printed.
func withStatus(status int, cause error) error { return &statusError{status, cause} }

func (e *statusError) Unwrap() error { return e.cause }

func (e *statusError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// checkedWriter remembers the first failure, so that commands can print without checking each line.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.Writer.Write(p)
	}
	return n, w.err
}
