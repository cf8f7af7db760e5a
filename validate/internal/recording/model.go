package recording

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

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

func (d Device) partition() device.Partition {
	return device.Partition{Compute: d.ComputePartition, Memory: d.MemoryPartition}
}

// InPartition returns the device in the modes that the user states, which stand in for those that could not be read.
func (d Device) InPartition(modes string) (Device, error) {
	stated, err := device.ParsePartition(modes)
	if err == nil && !stated.Allows(d.partition()) {
		err = fmt.Errorf("the measured GPU (%s) is not in %s: leave out --partition", d, stated)
	}
	d.ComputePartition, d.MemoryPartition = cmp.Or(d.ComputePartition, stated.Compute), cmp.Or(d.MemoryPartition, stated.Memory)
	return d, err
}

// partOf returns the partition of a model that the device is, or else the model itself. The count of CUs picks the
// compute mode, since a container may hide it and a virtual machine reports SPX whatever its host is in.
func (d Device) partOf(model *device.Device) *device.Device {
	// A file with the very CUs of a partition stands for that partition.
	if model.CUs() == d.CUs {
		return model
	}
	for _, p := range model.Partitions() {
		if part, err := model.Partitioned(p.String()); err == nil && part.CUs() == d.CUs && p.Memory == cmp.Or(d.MemoryPartition, "NPS1") {
			return part
		}
	}
	return model
}

// unlike returns how the device differs from a model, or "".
func (d Device) unlike(model *device.Device) string {
	name, _, _ := strings.Cut(model.Name, " (")
	builtin, isPart := strings.EqualFold(product(name), name), model.Partition != device.Partition{}
	// The driver keeps some memory, and GB are not GiB. What HIP shows of a partition's or an APU's depends on the driver.
	const memorySlack = 0.12
	ownMemory := d.MemoryBytes != 0 && !isPart && product(name) != "MI300A"
	switch memory := cmp.Or(model.Partition.Memory, "NPS1"); {
	case d.Arch != model.Arch.String():
		return fmt.Sprintf("it is %s, not %s", plain.Line(d.Arch), model.Arch)
	case (builtin || isPart) && cmp.Or(d.MemoryPartition, memory) != memory:
		return fmt.Sprintf("it has %d CUs in memory partition mode %s, and the model %d in %s", d.CUs, plain.Line(d.MemoryPartition), model.CUs(), memory)
	case d.CUs != model.CUs():
		return fmt.Sprintf("it has %d CUs, not %d", d.CUs, model.CUs())
	case builtin && !isPart && cmp.Or(d.ComputePartition, "SPX") != "SPX":
		return fmt.Sprintf("it is said to be in compute partition mode %s, but has all the CUs", plain.Line(d.ComputePartition))
	case d.XCDs != 0 && d.XCDs != model.XCDs:
		return fmt.Sprintf("it has %d XCDs, not %d", d.XCDs, model.XCDs)
	case builtin && !d.Simulated && product(d.Name) != "" && !strings.EqualFold(product(d.Name), name):
		return "it is an " + product(d.Name)
	case ownMemory && math.Abs(float64(d.MemoryBytes)/float64(model.HBM.Bytes)-1) > memorySlack:
		return fmt.Sprintf("it has %s of memory, not %s", plain.Bytes(float64(d.MemoryBytes)), plain.Bytes(float64(model.HBM.Bytes)))
	}
	return ""
}

// Nearest returns the built-in GPU, or the partition of one, that is most like the device, or nil if none has its architecture.
func (d Device) Nearest() *device.Device {
	var best *device.Device
	least := math.Inf(1)
	for _, whole := range builtins() {
		// Containers often hide the name. Only the clock then tells an MI350X from an MI355X, and only the memory tells partitions apart.
		b := d.partOf(whole)
		distance := math.Abs(b.BoostMHz - d.MaxClockMHz)
		if product(d.Name) != whole.Name {
			distance += 1e5
		}
		if d.unlike(b) != "" {
			distance += 1e6
		} else if d.MemoryBytes > 0 {
			distance += math.Abs(math.Log(float64(d.MemoryBytes) / float64(b.HBM.Bytes)))
		}
		if b.Arch.String() == d.Arch && distance < least {
			best, least = b, distance
		}
	}
	return best
}

// Model returns the model to compare the device with, in the device's partition modes: the chosen GPU, or if that is nil,
// the built-in one that fits.
func (d Device) Model(chosen *device.Device) (*device.Device, error) {
	model := cmp.Or(chosen, d.Nearest())
	if model == nil {
		return nil, fmt.Errorf("cdnasim models only gfx942 and gfx950, and the GPU is %s", d)
	}
	model = d.partOf(model)
	if difference := d.unlike(model); difference != "" {
		return nil, fmt.Errorf("the measured GPU (%s) is unlike %s: %s. Name a device that matches it with --gpu; "+
			"`cdnasim gpus NAME -o FILE` writes one to edit", d, plain.Line(model.Name), difference)
	}
	return model, nil
}
