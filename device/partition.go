package device

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/isa"
)

// Partition is a compute mode and a memory mode, in capitals. A mode that is not stated is empty.
type Partition struct{ Compute, Memory string }

var (
	computeModes = []string{"SPX", "DPX", "TPX", "QPX", "CPX"}
	memoryModes  = []string{"NPS1", "NPS2", "NPS4", "NPS8"}
	whole        = Partition{"SPX", "NPS1"}
)

// ParsePartition reads a compute mode, a memory mode or both, as in "cpx,nps4".
func ParsePartition(text string) (p Partition, err error) {
	for _, word := range strings.FieldsFunc(strings.ToUpper(text), func(r rune) bool { return strings.ContainsRune(",;/+-_ \t", r) }) {
		mode := &p.Compute
		if slices.Contains(memoryModes, word) {
			mode = &p.Memory
		} else if !slices.Contains(computeModes, word) {
			return p, suggest.Unknown("partition mode", strings.ToLower(word), strings.Fields("spx dpx tpx qpx cpx nps1 nps2 nps4"))
		}
		if *mode != "" && *mode != word {
			return p, fmt.Errorf("a GPU cannot be in both %s and %s: give one compute mode and one memory mode, as in cpx,nps4", *mode, word)
		}
		*mode = word
	}
	return p, nil
}

// String spells the modes as ParsePartition reads them.
func (p Partition) String() string { return strings.ToLower(strings.Trim(p.Compute+","+p.Memory, ",")) }

// Allows reports whether two partitions agree in every mode that both state.
func (p Partition) Allows(other Partition) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return agree(p.Compute, other.Compute) && agree(p.Memory, other.Memory)
}

// parts returns into how many devices the compute mode cuts a GPU, and into how many pools the memory mode cuts its memory.
func (p Partition) parts(xcds int) (devices, pools int) {
	if devices = slices.Index(computeModes, p.Compute) + 1; p.Compute == "CPX" {
		devices = xcds
	}
	return devices, 1 << slices.Index(memoryModes, p.Memory)
}

// Partitions lists the pairs of modes that the GPU can be in, those with the fewest parts first.
func (d *Device) Partitions() (valid []Partition) {
	if d.Partition != (Partition{}) {
		return []Partition{d.Partition}
	}
	for _, compute := range computeModes {
		for _, memory := range memoryModes {
			p := Partition{compute, memory}
			devices, pools := p.parts(d.XCDs)
			// CDNA 4 has two I/O dies, and a pool for each. CDNA 3 has four, and pairs them only under DPX.
			offered := pools == 2
			if d.Arch == isa.GFX942 {
				offered = d.XCDs%4 == 0 && (pools == 4 || pools == 2 && compute == "DPX")
			}
			if d.XCDs%devices == 0 && (pools == 1 || offered && devices%pools == 0 && d.HBM.Stacks%pools == 0) {
				valid = append(valid, p)
			}
		}
	}
	return valid
}

// Partitioned returns one partition of the GPU, as a device of its own, with the other partitions idle.
// modes is as for ParsePartition. A mode that it leaves out is the one with the fewest parts that suits the other.
func (d *Device) Partitioned(modes string) (*Device, error) {
	wanted, err := ParsePartition(modes)
	if err != nil {
		return nil, err
	}
	valid := d.Partitions()
	i := slices.IndexFunc(valid, wanted.Allows)
	switch {
	case i < 0 && d.Partition != Partition{}:
		return nil, fmt.Errorf("%s describes a partition in %s already, so it cannot be in %s: start from a whole GPU", d.Name, d.Partition, wanted)
	case i < 0:
		var names []string
		for _, p := range valid {
			names = append(names, p.String())
		}
		return nil, fmt.Errorf("%s cannot be partitioned as %s. The valid pairs are: %s", d.Name, wanted, strings.Join(names, "  "))
	case valid[i] == cmp.Or(d.Partition, whole):
		return d, nil
	}
	return d.cut(valid[i])
}

// Under NPS4 no request crosses to another I/O die. That is measured to lower the latency of the Infinity Cache by a factor
// of up to 1.42, which is this share of llc.latency_ns on MI300X. Two pools save half as many crossings.
const crossingShare = 0.55

// cut derives a partition's parameters from those of the whole GPU, so that they follow a calibration.
func (d *Device) cut(p Partition) (*Device, error) {
	part := d.clone()
	part.Partition, part.Name = p, fmt.Sprintf("%s (%s, %s)", d.Name, p.Compute, p.Memory)
	devices, pools := p.parts(d.XCDs)
	change := func(key string, value float64, reason string) {
		if old, _ := d.Parameter(key); old.Value != value {
			_ = part.set(key, min(max(value, old.Min), old.Max), origin{Inferred, reason}) // The value is within the key's range.
		}
	}
	dies := d.XCDs / devices
	change("xcds", float64(dies), "the dies of one partition in "+p.Compute)
	change("hbm.bytes", float64(d.HBM.Bytes/int64(devices)), "an equal share for each partition in "+p.Compute)
	local := "the stacks of one pool in " + p.Memory
	change("hbm.stacks", float64(d.HBM.Stacks/pools), local)
	change("hbm.peak_gbps", d.HBM.PeakGBps/float64(pools), local)
	change("llc.bytes", float64(d.LLC.Bytes/pools), local)
	change("llc.latency_ns", d.LLC.LatencyNS-float64(d.LLC.LatencyNS*crossingShare*float64(pools/2))/2,
		"fewer crossings between I/O dies; The MALL is Open (SC25) measures up to 1.42 times less under NPS4")

	read, write, link := d.fabricOf(dies, pools)
	const idle = "the dies of the other partitions leave the fabric free"
	change("fabric.read_gbps", read, idle)
	change("fabric.write_gbps", write, idle)
	change("fabric.link_factor", link/read, idle)
	slower := d.Fabric.WriteGBps * float64(devices) / write
	change("launch.writeback_us_per_mb", d.Launch.WritebackUSPerMB*slower, "the partition's share of the fabric's writes")
	change("launch.writeback_max_us", d.Launch.WritebackMaxUS*slower/float64(devices), "that rate, for the partition's L2s")
	if err := part.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", part.Name, err)
	}
	return part, nil
}

// fabricOf returns the shares of reads and of writes that each of some dies gets while the others are idle, and the rate of its own link.
func (d *Device) fabricOf(dies, pools int) (read, write, link float64) {
	f := &d.Fabric
	if f.LinkFactor == 1 {
		// No die has been measured alone here, except that under NPS4 one draws all that its two stacks give. It is therefore
		// given the shares of its whole I/O die, which is also what one die of an MI355X is measured to reach.
		const diesOfIODie = 2
		alone := 1.0
		if pools == 4 && dies < diesOfIODie {
			alone = diesOfIODie
		}
		return f.ReadGBps * alone, f.WriteGBps * alone, f.ReadGBps * alone
	}
	// Four dies pool their shares of reads, and two have a limit on their writes.
	const pooling = 4
	link, writeLink := d.LinkGBps()
	read = min(f.ReadGBps*float64(min(pooling, d.XCDs))/float64(min(pooling, dies)), link)
	return read, min(f.WriteGBps*float64(d.XCDs)/float64(dies), f.PairWriteGBps/float64(min(dies, 2)), writeLink), link
}
