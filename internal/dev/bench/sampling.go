package main

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/gpu"
)

// sampling compares default runs with exact ones.
func sampling(out io.Writer, w workspace) error {
	if err := w.writeTables(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%-6s %-11s %5s %7s %6s %5s %5s %5s %7s  %s\n", "work", "GPU", "timed", "error", "stated", "L1", "L2", "LLC", "speed", "launch")
	agreed := 0
	for _, c := range samplingCases {
		flag, err := w.gpuFlag(c.gpu)
		if err != nil {
			return err
		}
		line, err := w.compile(c.line + flag)
		if err != nil {
			return err
		}
		slow, exact, err := w.simulate(line + " --threads 1 --exact")
		if err != nil {
			return err
		}
		fast, got, err := w.simulate(line + " --threads 1")
		if err != nil {
			return err
		}
		if !got.Sampled {
			got.Sampling = &gpu.Sampling{Simulated: 1}
		}
		off := got.TimeUS/exact.TimeUS - 1
		agrees := math.Abs(off) <= min(0.03, max(0.01, 2*got.Sampling.ExpectedError)) && got.Bottleneck == exact.Bottleneck
		fmt.Fprintf(out, "%-6s %-11s %4.0f%% %+6.2f%% %5.1f%%", c.kind, c.gpu, 100*got.Sampling.Simulated, 100*off, 100*got.Sampling.ExpectedError)
		for _, rate := range []float64{got.L1.HitRate - exact.L1.HitRate, got.L2.HitRate - exact.L2.HitRate, got.LLC.HitRate - exact.LLC.HitRate} {
			fmt.Fprintf(out, " %+5.1f", 100*rate)
			agrees = agrees && math.Abs(rate) <= 0.03
		}
		label, _, _ := strings.Cut(strings.TrimPrefix(c.line, unevenKernel), " --arg")
		if agrees {
			agreed++
		} else {
			label += fmt.Sprintf("  MISS (bottleneck %s, exact %s)", got.Bottleneck, exact.Bottleneck)
		}
		fmt.Fprintf(out, " %6.1fx  %s\n", slow.cpu/fast.cpu, label)
	}
	_, err := fmt.Fprintf(out, "%d of %d agree: the time within 3%% and twice the stated error (or 1%%), hit rates within 3 points, and the same bottleneck\n",
		agreed, len(samplingCases))
	return err
}
