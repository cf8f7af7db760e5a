package recording

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/cdnasim/cdnasim/device"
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

var builtins = sync.OnceValue(device.Builtin)

// product returns the built-in GPU whose name is part of a name.
func product(name string) string {
	for _, b := range builtins() {
		if strings.Contains(strings.ToUpper(name), strings.ToUpper(b.Name)) {
			return b.Name
		}
	}
	return ""
}

// Unlike returns how the device differs from a model, or "".
// Only a device file can stand for a partitioned GPU: the built-in ones are SPX and NPS1.
func (d Device) Unlike(model *device.Device) string {
	builtin := strings.EqualFold(product(model.Name), model.Name)
	// The driver keeps some memory, and GB are not GiB.
	const memorySlack = 0.12
	switch {
	case d.Arch != model.Arch.String():
		return fmt.Sprintf("it is %s, not %s", plain.Line(d.Arch), model.Arch)
	case builtin && d.ComputePartition != "" && d.ComputePartition != "SPX":
		return fmt.Sprintf("it is in compute partition mode %s, not SPX", plain.Line(d.ComputePartition))
	case builtin && d.MemoryPartition != "" && d.MemoryPartition != "NPS1":
		return fmt.Sprintf("it is in memory partition mode %s, not NPS1", plain.Line(d.MemoryPartition))
	case d.CUs != model.CUs():
		return fmt.Sprintf("it has %d CUs, not %d", d.CUs, model.CUs())
	case d.XCDs != 0 && d.XCDs != model.XCDs:
		return fmt.Sprintf("it has %d XCDs, not %d", d.XCDs, model.XCDs)
	case builtin && !d.Simulated && product(d.Name) != "" && !strings.EqualFold(product(d.Name), model.Name):
		return "it is an " + product(d.Name)
	case d.MemoryBytes != 0 && math.Abs(float64(d.MemoryBytes)/float64(model.HBM.Bytes)-1) > memorySlack:
		return fmt.Sprintf("it has %s of memory, not %s", plain.Bytes(float64(d.MemoryBytes)), plain.Bytes(float64(model.HBM.Bytes)))
	}
	return ""
}

// Nearest returns the built-in GPU that is most like the device, or nil if none has its architecture.
func (d Device) Nearest() *device.Device {
	var best *device.Device
	least := math.Inf(1)
	for _, b := range builtins() {
		// Containers often hide the name, and then only the clock tells an MI350X from an MI355X.
		distance := math.Abs(b.BoostMHz - d.MaxClockMHz)
		if product(d.Name) != b.Name {
			distance += 1e5
		}
		if d.Unlike(b) != "" {
			distance += 1e6
		}
		if b.Arch.String() == d.Arch && distance < least {
			best, least = b, distance
		}
	}
	return best
}

// Model returns the model to compare the device with: the chosen one, or if that is nil, the built-in one that fits.
func (d Device) Model(chosen *device.Device) (*device.Device, error) {
	model := cmp.Or(chosen, d.Nearest())
	if model == nil {
		return nil, fmt.Errorf("cdnasim models only gfx942 and gfx950, and the GPU is %s", d)
	}
	if difference := d.Unlike(model); difference != "" {
		return nil, fmt.Errorf("the measured GPU (%s) is unlike %s: %s. Name a device that matches it with --gpu; "+
			"`cdnasim gpus NAME -o FILE` writes one to edit", d, plain.Line(model.Name), difference)
	}
	return model, nil
}
