// Package stats holds what the simulator counts and records during a launch.
package stats

// Counter names one count.
type Counter uint8

// The counters. The stall causes come first, so that a Counter below Stalls is one.
const (
	StallMatrix Counter = iota
	StallVALU
	StallArbitration
	StallVMEMWait
	StallLDSWait
	StallScalarWait
	StallVMEMIssue
	StallLDSIssue
	StallBarrier
	StallFetch
	StallNop
	StallFence
	StallDrain

	// Wave instructions by unit. Internal ones, such as waits and barriers, use no unit.
	VALU
	MFMA
	SALU
	SMEM
	VMEM
	LDS
	Branch
	Internal

	Workgroups
	Waves
	WaveCycles
	// OccupiedCycles is the time in which CUs held a workgroup.
	OccupiedCycles
	MatrixCycles
	VALUCycles
	MatrixFLOPs
	VectorFLOPs
	// CoreEnergy is the energy of matrix and vector instructions, in pJ at the reference clock.
	CoreEnergy

	LDSCycles
	LDSConflictCycles
	LDSBytes
	LDSLatency

	VMEMCycles
	VMEMLatency
	L1Hits
	L1Misses
	L1Writes
	L1ReadBytes
	L1WriteBytes

	L2Reads
	L2Writes
	L2Misses

	FabricReads
	// FabricWrites counts requests of 64 bytes.
	FabricWrites
	FabricReadLatency

	LLCReads
	LLCWrites
	LLCMisses
	// LLCBypasses counts the misses that allocate no line.
	LLCBypasses
	// AtomicPicos is the time that atomics have taken of the busiest channel.
	AtomicPicos
	HBMReads
	HBMWrites

	count
)

// Stalls is the number of stall causes.
const Stalls = StallDrain + 1

// Counters holds every count. Its length spares the hot path a bounds check after masking with Mask.
type Counters [Mask + 1]int64

// Mask covers every Counter.
const Mask = 63

var _ = Counters{}[count-1]

// Add adds other to c. AtomicPicos is that of the busiest channel, so it takes the larger.
func (c *Counters) Add(other *Counters) {
	busiest := max(c[AtomicPicos], other[AtomicPicos])
	for i, n := range other {
		c[i] += n
	}
	c[AtomicPicos] = busiest
}

// Instructions returns the number of wave instructions.
func (c *Counters) Instructions() int64 {
	var total int64
	for _, n := range c[VALU : Internal+1] {
		total += n
	}
	return total
}

// MaxLaunches is the most launches that can be in flight at once.
const MaxLaunches = 32

// Owner numbers a launch in flight. Each request carries its launch's number, so that shared caches can count for it.
type Owner uint8

// ByOwner holds the counts of one cache for each launch in flight.
type ByOwner [MaxLaunches]Counters

// Of returns a launch's counters.
func (b *ByOwner) Of(owner Owner) *Counters { return &b[owner%MaxLaunches] }
