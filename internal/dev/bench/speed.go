package main

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
)

const (
	// mcaInstructions is the length of mca-loop.s times its iterations.
	mcaInstructions = 29 * 15000
	rowFormat       = "%-52s %8.2f %9s %8.0f\n"
	// repeats is how often a short run is timed. The best counts, as other work on a host only ever adds time.
	repeats = 3
)

const copyRun = "internal/dev/bench/testdata/copy.hip --grid 65536 --block 256 --arg buf:f64:16777216 --arg buf:f64:16777216 --arg i32:16777216"

// exactRuns are arguments of `cdnasim run`. A first one that ends in .hip is compiled.
var exactRuns = []string{
	"gemm --gpu mi355x --size 4096", "gemm --gpu mi300x --size 4096", "attention --gpu mi355x --batch 2 --seq 2048",
	"layernorm --gpu mi355x --seq 512", "stream --bytes 256MiB",
	copyRun,
	"examples/hip/transpose.hip --grid 128,128 --block 32,8 --arg buf:f32:16777216 --arg buf:f32:16777216 --arg i32:4096",
}

const valuesRun = "gemm --size 2048 --k 8192 --tile 256x256x64 --threads 1 --save 2=c.npy --gpu "

// best returns the least times of some runs.
func best(run func() (usage, error)) (usage, error) {
	least := noRun
	for range repeats {
		used, err := run()
		if err != nil {
			return used, err
		}
		least = least.better(used)
	}
	return least, nil
}

func (w workspace) simulateBest(line string) (used usage, result outcome, err error) {
	used, err = best(func() (usage, error) {
		used, result, err = w.simulate(line)
		return used, err
	})
	return used, result, err
}

// exactSpeed prints wave instructions for each CPU second, beside llvm-mca's instructions on a GEMM's mix.
func exactSpeed(out io.Writer, w workspace) error {
	fmt.Fprintf(out, "%-52s %8s %9s %8s\n", "one thread, --exact", "M/CPU s", "x mca", "peak MB")
	baseline, err := mcaRate(out)
	if err != nil {
		return err
	}
	var oneThread usage
	for i, line := range exactRuns {
		label, _, compiled := strings.Cut(line, " --grid")
		if _, missing := exec.LookPath(compiler); compiled && missing != nil {
			fmt.Fprintf(out, "%s is not installed, so %s is not measured\n", compiler, label)
			continue
		}
		if line, err = w.compile(line); err != nil {
			return err
		}
		used, result, err := w.simulateBest(line + " --exact --threads 1")
		if err != nil {
			return err
		}
		rate, times := float64(result.Instructions.Total)/used.cpu, "-"
		if baseline > 0 {
			times = fmt.Sprintf("%.1f", rate/baseline)
		}
		if fmt.Fprintf(out, rowFormat, label, rate/1e6, times, used.peakMB); i == 0 {
			oneThread = used
		}
	}
	twoThreads, _, err := w.simulateBest(exactRuns[0] + " --exact --threads 2")
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "two threads are %.2f times as fast as one on the first GEMM\n", oneThread.wall/twoThreads.wall)
	return valueSpeed(out, w)
}

// mcaRate returns 0 if llvm-mca is not installed.
func mcaRate(out io.Writer) (float64, error) {
	if _, missing := exec.LookPath("llvm-mca-22"); missing != nil {
		_, err := fmt.Fprintln(out, "llvm-mca-22 is not installed, so there is no baseline")
		return 0, err
	}
	used, err := best(func() (usage, error) {
		return measure(".", "llvm-mca-22", "-mtriple=amdgcn", "-mcpu=gfx950", "-iterations=15000", "internal/dev/bench/testdata/mca-loop.s")
	})
	if err != nil {
		return 0, err
	}
	rate := mcaInstructions / used.cpu
	fmt.Fprintf(out, rowFormat, "llvm-mca-22 on mca-loop.s", rate/1e6, "1.0", used.peakMB)
	return rate, nil
}

func valueSpeed(out io.Writer, w workspace) error {
	for _, name := range []string{"mi300x", "mi355x"} {
		used, result, err := w.simulateBest(valuesRun + name)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "with all values, a BF16 GEMM on %s simulates at %.1f GFLOP a CPU second\n", name, result.FLOPs/used.cpu/1e9)
	}
	return nil
}
