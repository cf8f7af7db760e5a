package main

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
)

const untimedPackage, untimedProgram = "internal/untimed", "untimed.exe"

// untimedUses names the benchmarks of that package, and untimedRate finds the name, the kernel and the rate in a line of their output.
var (
	untimedUses = []string{"Values", "Addresses", "Check", "TimedValues"}
	untimedRate = regexp.MustCompile(`(?m)^Benchmark(\w+)/([a-z]+)\S*\s.*\s(\S+) Minst/CPU-s`)
)

// runUntimed runs those of the benchmarks that match a pattern, built as the program is, and returns their output.
func (w workspace) runUntimed(pattern string, flags ...string) ([]byte, error) {
	profile, err := filepath.Abs(profilePath)
	if err != nil {
		return nil, err
	}
	if _, err := measure(".", "go", "test", "-c", "-trimpath", "-pgo", profile, "-o", w.path(untimedProgram), "./"+untimedPackage); err != nil {
		return nil, err
	}
	used, err := measure(untimedPackage, w.path(untimedProgram), append(flags, "-test.run=NONE", "-test.bench="+pattern)...)
	return used.stdout, err
}

// untimedSpeed prints wave instructions for each CPU second, for each use of the untimed executor.
func untimedSpeed(out io.Writer, w workspace) error {
	if _, missing := exec.LookPath(compiler); missing != nil || runtime.GOOS == "windows" {
		_, err := fmt.Fprintf(out, "nothing is measured, because that needs %s and a Unix host\n", compiler)
		return err
	}
	text, err := w.runUntimed(".", "-test.benchtime=0.5s", "-test.cpu=1")
	if err != nil {
		return err
	}
	var kernels []string
	rates := map[[2]string]string{}
	for _, match := range untimedRate.FindAllStringSubmatch(string(text), -1) {
		if rates[[2]string{match[1], match[2]}] = match[3]; !slices.Contains(kernels, match[2]) {
			kernels = append(kernels, match[2])
		}
	}
	const format = "%-14s %14s %14s %14s %14s\n"
	fmt.Fprintf(out, format, "M/CPU s", "values (exec)", "addresses only", "check", "timed, values")
	for _, kernel := range kernels {
		row := []any{kernel}
		for _, use := range untimedUses {
			row = append(row, rates[[2]string{use, kernel}])
		}
		fmt.Fprintf(out, format, row...)
	}
	return nil
}
