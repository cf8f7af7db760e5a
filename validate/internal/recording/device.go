package recording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// Device is the GPU that was measured. What could not be read is left out.
type Device struct {
	Name             string  `json:"name"`
	Arch             string  `json:"arch"`
	CUs              int     `json:"cus"`
	XCDs             int     `json:"xcds,omitempty"`
	MemoryBytes      int64   `json:"memory_bytes,omitempty"`
	MaxClockMHz      float64 `json:"max_clock_mhz,omitempty"`
	ComputePartition string  `json:"compute_partition,omitempty"`
	MemoryPartition  string  `json:"memory_partition,omitempty"`
	// ROCm is the release that is installed, and HIP the version of its runtime.
	ROCm string `json:"rocm,omitempty"`
	HIP  string `json:"hip,omitempty"`
	// Simulated says that the "GPU" was cdnasim itself, under cdnasim exec.
	Simulated bool `json:"simulated"`
}

func (d Device) String() string {
	facts := []string{d.Arch, fmt.Sprint(d.CUs, " CUs"), d.ComputePartition, d.MemoryPartition}
	switch {
	case d.Simulated:
		facts = append(facts, "SIMULATED, not hardware")
	case d.ROCm != "":
		facts = append(facts, "ROCm "+d.ROCm)
	case d.HIP != "":
		facts = append(facts, "HIP "+d.HIP)
	}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return plain.Line(cmp.Or(d.Name, "unnamed GPU") + ": " + strings.Join(facts, ", "))
}

// SameAs reports whether rows from the two devices may share a recording.
func (d Device) SameAs(other Device) bool {
	d.MemoryBytes, other.MemoryBytes = 0, 0
	return d == other
}
