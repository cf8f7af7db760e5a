package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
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

// noRun is worse than any run.
var noRun = usage{cpu: math.Inf(1), wall: math.Inf(1)}

// better returns the lesser times of two runs, and the greater memory.
func (u usage) better(other usage) usage {
	return usage{cpu: min(u.cpu, other.cpu), wall: min(u.wall, other.wall), peakMB: max(u.peakMB, other.peakMB)}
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
	if err := w.build(".", current); err != nil {
		w.remove()
		return "", err
	}
	return w, nil
}

// The programs in a workspace are this checkout's and the release that it is compared with.
const current, released = "cdnasim.exe", "released.exe"

func (w workspace) build(source, program string) error {
	_, err := measure(source, "go", "build", "-trimpath", "-buildvcs=false", "-o", w.path(program), "./cmd/cdnasim")
	return err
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
	arch := "gfx942"
	if strings.Contains(rest, "mi355x") {
		arch = "gfx950"
	}
	_, err := measure(".", compiler, "-x", "hip", "--offload-arch="+arch, "-nogpulib", "-nogpuinc", "--cuda-device-only",
		"--no-gpu-bundle-output", "-O3", source, "-o", w.path("kernel.hsaco"))
	return "kernel.hsaco " + rest, err
}

// outcome is the part of a run's JSON that the benchmarks read.
type outcome struct {
	gpu.Result
	Bottleneck string `json:"bottleneck"`
}

// simulate runs `cdnasim run` in the folder, with a line of arguments.
func (w workspace) simulate(line string) (usage, outcome, error) {
	return w.simulateWith(current, line)
}

func (w workspace) simulateWith(program, line string) (usage, outcome, error) {
	var result outcome
	used, err := measure(string(w), w.path(program), strings.Fields("run --json "+line)...)
	if err == nil {
		err = json.Unmarshal(used.stdout, &result)
	}
	return used, result, err
}
