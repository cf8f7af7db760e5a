package main

import (
	"fmt"
	"io"
	"os/exec"
)

const (
	gemm4096 = "gemm --gpu mi355x --size 4096 --exact"
	// mcaInstructions is the length of mca-loop.s times its iterations.
	mcaInstructions = 29 * 15000
	rowFormat       = "%-62s %8.2f %9s %8s\n"
)

// exactSpeed prints wave instructions for each CPU second, beside llvm-mca's instructions on a GEMM's mix.
func exactSpeed(out io.Writer) error {
	w, err := newWorkspace()
	if err != nil {
		return err
	}
	defer w.remove()
	fmt.Fprintf(out, "%-62s %8s %9s %8s\n", "one thread", "M/CPU s", "x mca", "peak MB")
	baseline, err := mcaRate(out)
	if err != nil {
		return err
	}
	row := func(label, line string, first ...string) (usage, error) {
		used, result, err := w.simulate(line+" --threads 1", first...)
		if err != nil {
			return used, err
		}
		rate, times := float64(result.Instructions.Total)/used.cpu, "-"
		if baseline > 0 {
			times = fmt.Sprintf("%.1f", rate/baseline)
		}
		fmt.Fprintf(out, rowFormat, label, rate/1e6, times, fmt.Sprintf("%.0f", used.peakMB))
		return used, nil
	}
	var oneThread usage
	for _, line := range []string{
		gemm4096, "gemm --gpu mi300x --size 4096 --exact", "attention --gpu mi355x --batch 2 --seq 2048 --exact",
		"layernorm --gpu mi355x --seq 512 --exact", "stream --bytes 256MiB --exact",
	} {
		used, err := row(line, line)
		if err != nil {
			return err
		}
		if line == gemm4096 {
			oneThread = used
		}
	}
	if _, missing := exec.LookPath("clang-22"); missing != nil {
		fmt.Fprintln(out, "clang-22 is not installed, so no compiled kernel is measured")
	} else if _, err := measure("clang-22", "-x", "hip", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", "--cuda-device-only",
		"--no-gpu-bundle-output", "-O3", "examples/hip/transpose.hip", "-o", w.path("transpose.hsaco")); err != nil {
		return err
	} else if _, err := row("examples/hip/transpose.hip, 8192 by 8192, compiled by clang-22",
		"--grid 256,256 --block 32,8 --arg buf:f32:67108864 --arg buf:f32:67108864 --arg i32:8192 --exact", w.path("transpose.hsaco")); err != nil {
		return err
	}
	twoThreads, _, err := w.simulate(gemm4096 + " --threads 2")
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
	used, err := measure("llvm-mca-22", "-mtriple=amdgcn", "-mcpu=gfx950", "-iterations=15000", "internal/bench/testdata/mca-loop.s")
	if err != nil {
		return 0, err
	}
	rate := mcaInstructions / used.cpu
	fmt.Fprintf(out, rowFormat, "llvm-mca-22 on mca-loop.s", rate/1e6, "1.0", fmt.Sprintf("%.0f", used.peakMB))
	return rate, nil
}

func valueSpeed(out io.Writer, w workspace) error {
	for _, name := range []string{"mi300x", "mi355x"} {
		used, result, err := w.simulate("gemm --size 2048 --k 8192 --tile 256x256x64 --threads 1 --gpu "+name, "--save", "2="+w.path("c.npy"))
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "with all values, a BF16 GEMM on %s simulates at %.1f GFLOP a CPU second\n", name, result.FLOPs/used.cpu/1e9)
	}
	return nil
}

// largeLaunches times production sizes, on every core, beside an exact run.
func largeLaunches(out io.Writer) error {
	w, err := newWorkspace()
	if err != nil {
		return err
	}
	defer w.remove()
	fmt.Fprintf(out, "%-62s %8s %9s %8s\n", "on mi355x, every core", "seconds", "simulated", "peak MB")
	for _, line := range []string{
		"gemm --size 8192 --exact", "gemm --size 16384",
		"attention --batch 16 --heads 64 --seq 8192", "attention --batch 16 --heads 64 --seq 8192 --causal",
	} {
		used, result, err := w.simulate(line + " --gpu mi355x")
		if err != nil {
			return err
		}
		simulated := 1.0
		if result.Sampled {
			simulated = result.Sampling.Simulated
		}
		fmt.Fprintf(out, rowFormat, line, used.wall, fmt.Sprintf("%.1f%%", 100*simulated), fmt.Sprintf("%.0f", used.peakMB))
	}
	return nil
}
