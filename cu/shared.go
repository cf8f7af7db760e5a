package cu

import (
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Shared is what the compute units of one die have in common during a launch. One host thread uses it at a time.
type Shared struct {
	Die      int
	L2       *l2.Cache
	Clock    *fabric.Clock
	Memory   *hbm.Memory
	Stores   *storebuf.Buffer
	Counters *stats.Counters
	// Profile, if set, has an entry for each instruction. Spans, if set, receives the workgroups.
	Profile []stats.Profile
	Spans   *stats.Log[stats.Span]

	// Fault is the first thing that stopped a wave.
	Fault *Fault
	// LDSOverrun is the first access past the workgroup's LDS, which the hardware ignores.
	LDSOverrun *Fault
	// Read and Skipped hold the starts of the buffers that needed loads have read, and that skipped stores have left unknown.
	Read, Skipped []uint64
	// Watch, if not 0, numbers a period in which waves look out for loops that change nothing.
	Watch int
	// End is when the last wave so far ended.
	End int64
	// Laps counts the backward branches taken.
	Laps int64

	kernel   *Kernel
	executed [256]int64
	// regions remembers the buffer that each memory instruction last touched.
	regions   []hbm.Region
	access    memop.Access
	temp      wave.Temp
	pattern   pattern
	offsets   wave.Vec
	bankCosts [256]bankCost
}

// FaultKind says why a wave stopped.
type FaultKind uint8

// The kinds. Unsupported is no fault of the kernel's.
const (
	MemoryFault FaultKind = iota
	Trapped
	Unsupported
	Spinning
)

// Fault is a wave that cannot go on.
type Fault struct {
	Kind FaultKind
	// Index is that of the instruction in the program.
	Index     int32
	Workgroup int64
	Wave      int
	Err       error
}

// NewUnits returns a die's compute units, idle, for a launch of a kernel.
func (sh *Shared) NewUnits(k *Kernel) []*CU {
	sh.Stores.Host = k.Dispatch.Host
	sh.kernel, sh.regions = k, make([]hbm.Region, k.memoryOps)
	units := make([]*CU, k.Device.CUsPerXCD)
	var pair *frontCaches
	for i := range units {
		if i%2 == 0 {
			pair = newFrontCaches(k)
		}
		units[i] = newCU(sh, i, pair)
	}
	return units
}

// Tally brings the instruction counts in Counters up to date.
func (sh *Shared) Tally() {
	for i := range sh.kernel.tolls {
		sh.kernel.tolls[i].charge(sh.Counters, sh.executed[i])
		sh.executed[i] = 0
	}
}
