// Package hostcpu says which SIMD routines the host CPU can run. Every routine has a pure Go
// version with the same results, which the build tag purego or CDNASIM_NO_SIMD=1 selects.
package hostcpu

import (
	"os"
	"runtime"

	"golang.org/x/sys/cpu"
)

// AVX2 reports that AVX2, FMA, both sets of BMI and F16C may be used. Every processor with the others has the last.
var AVX2 = enabled() && cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// AVX512 reports that the F, BW, DQ and VL parts of AVX-512 may be used. It implies AVX2.
var AVX512 = AVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL

// NEON reports that arm64's vector instructions, which every such processor has, may be used.
var NEON = enabled() && runtime.GOARCH == "arm64"

func enabled() bool {
	setting := os.Getenv("CDNASIM_NO_SIMD")
	return hasAssembly && (setting == "" || setting == "0")
}
