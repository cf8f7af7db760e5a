package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
)

const profilePath = "cmd/cdnasim/default.pgo"

// writeProfile renews the profile that guides the compiler.
func writeProfile(out io.Writer, w workspace) error {
	lines := []string{valuesRun + "mi355x", "gemm --size 8192", "attention --gpu mi355x --batch 4 --heads 64 --seq 2048 --causal"}
	for _, line := range exactRuns {
		lines = append(lines, line+" --exact")
	}
	merge := []string{"tool", "pprof", "-proto", "-symbolize=none"}
	for i, line := range lines {
		part := fmt.Sprintf("%d.pprof", i)
		line, err := w.compile(line)
		if err == nil {
			_, _, err = w.simulate(line + " --threads 1 --cpuprofile " + part)
		}
		if err != nil {
			return err
		}
		merge = append(merge, w.path(part))
	}
	untimed := w.path("untimed.pprof")
	if _, err := w.runUntimed("^Benchmark(Values|Check)$", "-test.benchtime=0.3s", "-test.cpuprofile="+untimed); err != nil {
		return err
	}
	merge = append(merge, untimed)
	merged, err := measure(".", "go", merge...)
	if err != nil {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(merged.stdout))
	if err != nil {
		return err
	}
	profile, err := io.ReadAll(unzipped)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "writing", profilePath)
	// The profile names the binary's folder. A mask of the same length keeps its encoding valid.
	return atomicfile.WriteBytes(profilePath, bytes.ReplaceAll(profile, []byte(w), bytes.Repeat([]byte("_"), len(w))))
}
