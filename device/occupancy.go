package device

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// Allocation granules and limits that the instruction set fixes.
const (
	vectorGranule = 8
	accumGranule  = 4
	scalarGranule = 16
	maxOfEachKind = 256
	maxSGPRs      = 128
	maxThreads    = 1024
	lanes         = 64
)

// Resources is what one workgroup of a kernel needs. Registers are per wave and LDS is in bytes.
type Resources struct {
	VGPRs, AGPRs, SGPRs, LDS, Threads int
}

// ResourcesOf returns what the kernel's descriptor makes the hardware allocate.
func ResourcesOf(k *hsaco.Kernel, threads, dynamicLDS int) Resources {
	d := k.Descriptor
	r := Resources{VGPRs: k.VGPRs, AGPRs: k.AGPRs, SGPRs: k.SGPRs, LDS: d.LDSBytes + dynamicLDS, Threads: threads}
	// The metadata's counts are finer, but hand-written kernels often state them wrongly.
	if r.vectorRegisters() != d.VectorRegisters || max(r.VGPRs, r.AGPRs) > maxOfEachKind {
		r.VGPRs = min(max(d.AccumOffset, d.VectorRegisters-maxOfEachKind), d.VectorRegisters)
		r.AGPRs = d.VectorRegisters - r.VGPRs
	}
	if roundUp(r.SGPRs, scalarGranule) != roundUp(d.ScalarRegisters, scalarGranule) {
		r.SGPRs = d.ScalarRegisters
	}
	return r
}

func (r Resources) vectorRegisters() int {
	return roundUp(max(roundUp(r.VGPRs, accumGranule)+r.AGPRs, 1), vectorGranule)
}

// Limiter is a resource that can bound occupancy.
type Limiter string

// The limiters. WaveSlots is the SIMD's fixed number of waves.
const (
	VGPRs     Limiter = "vgpr"
	SGPRs     Limiter = "sgpr"
	LDS       Limiter = "lds"
	WaveSlots Limiter = "waves"
	Barriers  Limiter = "barriers"
)

// Bound is the occupancy that one resource alone would allow.
type Bound struct {
	Limiter      Limiter `json:"limiter"`
	WavesPerSIMD int     `json:"waves_per_simd"`
	GroupsPerCU  int     `json:"workgroups_per_cu"`
}

// Occupancy is how much of a kernel a compute unit holds at once.
type Occupancy struct {
	// Bound is the one that binds. Its WavesPerSIMD is that of the fullest SIMD.
	Bound
	// Bounds lists each resource that the kernel uses.
	Bounds []Bound `json:"bounds"`
	// SlotsPerSIMD is how many waves a SIMD's registers and slots have room for.
	SlotsPerSIMD int `json:"-"`
	// Allocation is what a compute unit reserves.
	Allocation Allocation `json:"-"`
}

// Allocation is a kernel's Resources rounded up to the granules in which a compute unit reserves them.
type Allocation struct {
	// VectorRegisters and ScalarRegisters are for each wave.
	VectorRegisters, ScalarRegisters int
	// LDS, in bytes, and Barriers are for each workgroup. A workgroup of one wave needs no barrier.
	LDS, Barriers int
}

// Occupancy works out how many workgroups fit on a compute unit, or says why none does.
func (d *Device) Occupancy(r Resources) (Occupancy, error) {
	if err := d.admit(r); err != nil {
		return Occupancy{}, err
	}
	waves := ceilDiv(r.Threads, lanes)
	a := Allocation{r.vectorRegisters(), roundUp(max(r.SGPRs, 1), scalarGranule), roundUp(r.LDS, d.LDS.GranuleBytes), min(waves-1, 1)}
	o := Occupancy{SlotsPerSIMD: d.CU.WaveSlots, Allocation: a}
	add := func(limiter Limiter, groups int) {
		o.Bounds = append(o.Bounds, Bound{limiter, ceilDiv(groups*waves, SIMDs), groups})
	}
	addSlots := func(limiter Limiter, slots int) {
		o.SlotsPerSIMD = min(o.SlotsPerSIMD, slots)
		add(limiter, slots*SIMDs/waves)
	}
	addSlots(WaveSlots, d.CU.WaveSlots)
	addSlots(VGPRs, d.CU.VectorRegisters/a.VectorRegisters)
	addSlots(SGPRs, d.CU.ScalarRegisters/a.ScalarRegisters)
	if a.LDS > 0 {
		add(LDS, d.LDS.Bytes/a.LDS)
	}
	if a.Barriers > 0 {
		add(Barriers, d.CU.Barriers)
	}
	o.Bound = o.Bounds[0]
	for _, b := range o.Bounds {
		if b.GroupsPerCU < o.GroupsPerCU {
			o.Bound = b
		}
	}
	if o.GroupsPerCU == 0 {
		return Occupancy{}, fmt.Errorf("a workgroup of %d threads with %d vector registers, %d SGPRs and %d bytes of LDS does not fit a CU of %s (limiter: %s): use fewer threads or less of that resource",
			r.Threads, r.vectorRegisters(), r.SGPRs, r.LDS, d.Name, o.Limiter)
	}
	return o, nil
}

func (d *Device) admit(r Resources) error {
	for _, use := range []struct {
		name               string
		value, least, most int
	}{
		{"threads in a workgroup", r.Threads, 1, maxThreads},
		{"VGPRs", r.VGPRs, 0, maxOfEachKind},
		{"AGPRs", r.AGPRs, 0, maxOfEachKind},
		{"SGPRs", r.SGPRs, 0, maxSGPRs},
		{"bytes of LDS", r.LDS, 0, d.LDS.Bytes},
	} {
		if use.value >= use.least && use.value <= use.most {
			continue
		}
		hint := ""
		if use.name == "VGPRs" && use.value > use.most {
			hint = "; a compiler's .vgpr_count includes the AGPRs, which are counted apart here"
		}
		return fmt.Errorf("%d %s do not fit: %s allows %d to %d%s", use.value, use.name, d.Name, use.least, use.most, hint)
	}
	return nil
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, unit int) int { return ceilDiv(a, unit) * unit }
