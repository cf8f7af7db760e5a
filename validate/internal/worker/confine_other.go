//go:build !linux

package worker

import "os/exec"

// confine has nothing to do where a child only reports that there is no ROCm.
func confine(*exec.Cmd) {}
