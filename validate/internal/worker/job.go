// Package worker does all work on the GPU in child processes, so that a fault or a hang costs one job.
package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

// The files in a job's folder. Standard output is of no use, since ROCm and profilers write to it.
const (
	jobFile    = "job.json"
	modelFile  = "model.json"
	resultFile = "result.json"
)

// Job is a child's task. Without a Case, the child only describes the device.
type Job struct {
	Library string
	Device  int
	Quick   bool
	Case    *bench.Case
	// Profile runs the case for a profiler instead of timing it.
	Profile bool
}

// Result is a child's answer.
type Result struct {
	Device recording.Device
	// Library is the libamdhip64 that was loaded, and Devices how many GPUs it sees.
	Library string
	Devices int
	// Launch is what the child built and ran.
	Launch      bench.Identity
	Measurement recording.Measurement

	Error       string
	Unavailable bool
}

// Main does the job in a folder and ends the process.
func Main(folder string) {
	result := &Result{}
	if err := work(folder, result); err != nil {
		result.Error, result.Unavailable = err.Error(), errors.Is(err, hip.ErrUnavailable)
	}
	if err := writeJSON(filepath.Join(folder, resultFile), result); err != nil {
		fmt.Fprintln(os.Stderr, "cdnasim:", err)
		hip.Exit(2)
	}
	hip.Exit(0)
}

func work(folder string, result *Result) error {
	var job Job
	if err := readJSON(filepath.Join(folder, jobFile), &job); err != nil {
		return err
	}
	r, err := hip.Open(job.Library, job.Device)
	if err != nil {
		return err
	}
	info, err := r.Info()
	if err != nil {
		return err
	}
	result.Library, result.Devices = r.Library, info.Devices
	result.Device = recording.Device{
		Name: info.Name, Arch: info.Arch, CUs: info.CUs, XCDs: info.XCDs, MemoryBytes: info.MemoryBytes, MaxClockMHz: info.MaxClockMHz,
		ComputePartition: info.ComputePartition, MemoryPartition: info.MemoryPartition,
		ROCm: installedRelease(r), HIP: info.Version, Simulated: r.Simulated,
	}
	if job.Case == nil {
		return nil
	}
	model, err := device.Load(filepath.Join(folder, modelFile))
	if err != nil {
		return err
	}
	const usualWallClockMHz = 100
	m := &measurer{runtime: r, model: model, quick: job.Quick, wallClockMHz: cmp.Or(info.WallClockMHz, usualWallClockMHz)}
	return cmp.Or(m.run(job, result), r.Close())
}

// installedRelease reads the version file that lies beside ROCm's lib folder.
func installedRelease(r *hip.Runtime) string {
	root := hip.Roots()[0]
	if filepath.IsAbs(r.Library) {
		root = filepath.Dir(filepath.Dir(r.Library))
	}
	text, _ := os.ReadFile(filepath.Join(root, ".info", "version")) // Packages from elsewhere have none.
	return strings.TrimSpace(string(text))
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, data)
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}
