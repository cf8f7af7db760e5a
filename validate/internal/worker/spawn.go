package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

// Spawner starts children.
type Spawner struct {
	// Command is a program that passes its next argument to Main.
	Command []string
	Timeout time.Duration
	// Model is the device that cases are built for.
	Model *device.Device
}

// Stretch lengthens a time limit when the GPU is the simulator.
func Stretch(limit time.Duration) time.Duration {
	const longest = 1000 * time.Hour
	factor, err := strconv.ParseFloat(os.Getenv(hip.StretchEnv), 64)
	if err != nil || !(factor > 1) {
		return limit
	}
	return time.Duration(min(float64(limit)*factor, float64(longest)))
}

// unavailable carries a child's hip.ErrUnavailable.
type unavailable string

func (u unavailable) Error() string { return string(u) }
func (unavailable) Unwrap() error   { return hip.ErrUnavailable }

// Run has a child do a job, behind a profiler if a command prefix is given.
func (s *Spawner) Run(ctx context.Context, job Job, prefix ...string) (*Result, error) {
	folder, err := os.MkdirTemp("", "cdnasim-job-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if err := s.prepare(folder, job); err != nil {
		return nil, err
	}
	runErr := s.spawn(ctx, folder, slices.Concat(prefix, s.Command, []string{folder}))
	// ROCm can crash or hang in its exit handlers, when the work is done and the result is whole.
	result := &Result{}
	switch err := readJSON(filepath.Join(folder, resultFile), result); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case runErr != nil && (err != nil || len(prefix) > 0):
		return nil, runErr
	case err != nil:
		return nil, errors.New("the child process left no result")
	case result.Unavailable:
		return nil, unavailable(result.Error)
	case result.Error != "":
		return nil, errors.New(result.Error)
	}
	return result, nil
}

func (s *Spawner) prepare(folder string, job Job) error {
	if job.Case != nil {
		model, err := s.Model.MarshalFile()
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, modelFile), model, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return writeJSON(filepath.Join(folder, jobFile), job)
}

func (s *Spawner) spawn(ctx context.Context, folder string, command []string) error {
	limit := Stretch(s.Timeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var output excerpt
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	// ROCm 7's rocprofv3 otherwise buffers its records in the working folder, and fails if it may not write there.
	cmd.Env = append(os.Environ(), "ROCPROF_TMPDIR="+folder)
	// Linux ties the child's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	confine(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	select {
	case err := <-done:
		if err == nil || errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		if ctx.Err() == nil {
			return fmt.Errorf("%w%s", err, output.String())
		}
	case <-ctx.Done():
		// A process that is stuck in the driver can outlive its kill, so the wait for it is short.
		select {
		case <-done:
		case <-time.After(2 * cmd.WaitDelay):
		}
	}
	return fmt.Errorf("it did not finish in %v; --timeout allows more", limit)
}

// excerpt keeps the start of a child's output.
type excerpt struct{ text []byte }

func (e *excerpt) Write(p []byte) (int, error) {
	const limit = 64 << 10
	e.text = append(e.text, p[:min(len(p), limit-len(e.text))]...)
	return len(p), nil
}

// String picks the line that most likely gives the cause: the first complaint, or else the last line.
func (e *excerpt) String() string {
	lines := strings.Split(strings.TrimSpace(string(e.text)), "\n")
	i := slices.IndexFunc(lines, func(line string) bool {
		line = strings.ToLower(line)
		return strings.Contains(line, "fault by") || strings.Contains(line, "error") || strings.Contains(line, "fatal") || strings.HasPrefix(line, "sig")
	})
	if i < 0 {
		i = len(lines) - 1
	}
	if lines[i] == "" {
		return ""
	}
	return fmt.Sprintf(": %.300s", plain.Line(lines[i]))
}
