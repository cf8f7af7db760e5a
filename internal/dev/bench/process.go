package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cdnasim/cdnasim/gpu"
)

// usage is what one run of a program took, from its start to its exit.
type usage struct {
	cpu, wall float64
	// peakMB is 0 where the host does not tell.
	peakMB float64
	stdout []byte
}

func measure(dir, program string, args ...string) (usage, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return usage{}, fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, stderr.Bytes())
	}
	state := cmd.ProcessState
	return usage{(state.UserTime() + state.SystemTime()).Seconds(), time.Since(start).Seconds(), peakMB(state), stdout.Bytes()}, nil
}

// workspace is a temporary folder with a freshly built cdnasim.
type workspace string

func newWorkspace() (workspace, error) {
	dir, err := os.MkdirTemp("", "cdnasim-bench")
	if err != nil {
		return "", err
	}
	w := workspace(dir)
	if _, err := measure(".", "go", "build", "-trimpath", "-o", w.path("cdnasim.exe"), "./cmd/cdnasim"); err != nil {
		w.remove()
		return "", err
	}
	return w, nil
}

func (w workspace) path(name string) string { return filepath.Join(string(w), name) }

// remove leaves what it cannot delete to the host's own cleaning of temporary files.
func (w workspace) remove() { _ = os.RemoveAll(string(w)) }

const compiler = "clang-22"

// compile replaces a HIP source at the start of a line of arguments by its code object.
func (w workspace) compile(line string) (string, error) {
	source, rest, _ := strings.Cut(line, " ")
	if filepath.Ext(source) != ".hip" {
		return line, nil
	}
	_, err := measure(".", compiler, "-x", "hip", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", "--cuda-device-only",
		"--no-gpu-bundle-output", "-O3", source, "-o", w.path("kernel.hsaco"))
	return "kernel.hsaco " + rest, err
}

// simulate runs `cdnasim run` in the folder, with a line of arguments.
func (w workspace) simulate(line string) (usage, gpu.Result, error) {
	var result gpu.Result
	used, err := measure(string(w), w.path("cdnasim.exe"), strings.Fields("run --json "+line)...)
	if err == nil {
		err = json.Unmarshal(used.stdout, &result)
	}
	return used, result, err
}
