package main

import (
	"os"
	"syscall"
)

func peakMB(state *os.ProcessState) float64 {
	if used, ok := state.SysUsage().(*syscall.Rusage); ok {
		return float64(used.Maxrss) * 1024 / 1e6
	}
	return 0
}
