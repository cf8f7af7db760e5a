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

func measure(program string, args ...string) (usage, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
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
	if _, err := measure("go", "build", "-o", w.path("cdnasim.exe"), "./cmd/cdnasim"); err != nil {
		w.remove()
		return "", err
	}
	return w, nil
}

func (w workspace) path(name string) string { return filepath.Join(string(w), name) }

// remove leaves what it cannot delete to the host's own cleaning of temporary files.
func (w workspace) remove() { _ = os.RemoveAll(string(w)) }

// simulate runs `cdnasim run` with a line of arguments, after any that may hold spaces.
func (w workspace) simulate(line string, first ...string) (usage, gpu.Result, error) {
	var result gpu.Result
	used, err := measure(w.path("cdnasim.exe"), append(append([]string{"run", "--json"}, first...), strings.Fields(line)...)...)
	if err == nil {
		err = json.Unmarshal(used.stdout, &result)
	}
	return used, result, err
}
