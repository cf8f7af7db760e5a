package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
)

// releaseCommit is version 0.1.0.
const releaseCommit = "5c7106f"

const releaseYardstick = "gemm --gpu mi355x --size 8192 --exact"

var comparedRuns = []string{
	"gemm --gpu mi355x --size 4096", "attention --gpu mi355x", "stream --op triad", "layernorm", copyRun,
}

var productionRuns = []string{
	"gemm --gpu mi355x --size 16384", "gemm --gpu mi300x --size 16384",
	"attention --gpu mi355x --batch 16 --heads 64 --kv-heads 8 --seq 8192",
	"attention --gpu mi355x --batch 16 --heads 64 --kv-heads 8 --seq 8192 --causal",
}

// againstRelease builds the release, and prints how this checkout's CPU time and memory compare with it, on one thread.
func againstRelease(out io.Writer, w workspace) error {
	archive, err := measure(".", "git", "archive", "--format=zip", releaseCommit)
	if err != nil {
		_, err = fmt.Fprintf(out, "nothing is compared, because commit %s cannot be read from git: %v\n", releaseCommit, err)
		return err
	}
	files, err := zip.NewReader(bytes.NewReader(archive.stdout), int64(len(archive.stdout)))
	if err != nil {
		return err
	}
	if err := os.CopyFS(w.path("release"), files); err != nil {
		return err
	}
	if err := w.build(w.path("release"), released); err != nil {
		return err
	}
	if err := compareExact(out, w); err != nil {
		return err
	}
	return compareProduction(out, w)
}

func compareExact(out io.Writer, w workspace) error {
	fmt.Fprintf(out, "%-52s %8s %8s %8s %8s\n", "CPU seconds with --exact", releaseCommit, "now", "speed", "memory")
	product, count := 1.0, 0.0
	for _, line := range comparedRuns {
		label, _, compiled := strings.Cut(line, " --grid")
		if _, missing := exec.LookPath(compiler); compiled && missing != nil {
			fmt.Fprintf(out, "%s is not installed, so %s is not measured\n", compiler, label)
			continue
		}
		line, err := w.compile(line)
		if err != nil {
			return err
		}
		// The two take turns, so that a change in the host's load slows both.
		least := [2]usage{noRun, noRun}
		for turn := range 2 * repeats {
			used, _, err := w.simulateWith([]string{released, current}[turn%2], line+" --exact --threads 1")
			if err != nil {
				return err
			}
			least[turn%2] = least[turn%2].better(used)
		}
		speed := least[0].cpu / least[1].cpu
		fmt.Fprintf(out, "%-52s %8.2f %8.2f %7.2fx %7.2fx\n", label, least[0].cpu, least[1].cpu, speed, least[1].peakMB/max(least[0].peakMB, 1))
		product, count = product*speed, count+1
	}
	_, err := fmt.Fprintf(out, "%.2f times as fast in the geometric mean\n\n", math.Pow(product, 1/count))
	return err
}

// compareProduction times default runs of production sizes, in units of one exact run of the release.
func compareProduction(out io.Writer, w workspace) error {
	yardstick, _, err := w.simulateWith(released, releaseYardstick+" --threads 1")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s takes %.1f CPU seconds for %s\n", releaseCommit, yardstick.cpu, releaseYardstick)
	for _, line := range productionRuns {
		used, result, err := w.simulate(line + " --threads 1")
		if err != nil {
			return err
		}
		timed := 1.0
		if result.Sampled {
			timed = result.Sampling.Simulated
		}
		fmt.Fprintf(out, "%5.1f s, %.2f times that, %4.1f%% timed, %3.0f MB: %s\n", used.cpu, used.cpu/yardstick.cpu, 100*timed, used.peakMB, line)
	}
	return nil
}
