package cu

import (
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// LastWorkgroups is how many of the last workgroups to end are remembered.
const LastWorkgroups = 32

// Launch is one die's part of a launch in flight. Each resident workgroup points at its own.
type Launch struct {
	Counters stats.Counters
	Kernel   *kernel.Kernel
	Owner    stats.Owner
	// The Unit locates the launch's memory instructions, and holds its fault.
	*address.Unit
	// HostMemory is the buffer, if any, through which the kernel calls the host. L2 holds no stores to it back.
	HostMemory hbm.Region
	// Profile has an entry for each instruction, if Observe has asked for it.
	Profile []stats.Profile
	// Start is when the first wave started, or Never, and End is when the last one so far ended.
	Start, End int64
	// Trips counts the backward branches taken.
	Trips int64
	// Last holds the workgroups that ended last, in no order. Entries that have not been used end at 0.
	Last [LastWorkgroups]stats.Span

	observed bool
	// executed counts the issued instructions of each kernel.Cost since the last Tally, but for those of blocks.
	executed [256]int64
	blocks   kernel.BlockSums
	// groups counts the resident workgroups, and units has an entry for each compute unit.
	groups int
	units  []unitUse
	trace  *Trace
	// shared holds the registers on which scripts are written.
	shared *address.Wave
	// allocate returns storage for a further wave.
	allocate func() *residentWave
}

// unitUse is a launch's use of one compute unit.
type unitUse struct {
	stats.UnitUse
	groups int
	// counted is the time up to which OccupiedCycles covers the unit.
	counted int64
}

// NewLaunch returns the die's part of a launch.
func (d *Die) NewLaunch(k *kernel.Kernel, owner stats.Owner, memory *hbm.Memory) *Launch {
	if k.Slice.All {
		d.writesValues = true
		d.L2.TrackReaders()
	}
	return &Launch{
		Kernel: k, Unit: address.NewUnit(k, memory, d.Ideal.Ideal), Start: Never, Owner: owner, units: make([]unitUse, d.Device.CUsPerXCD),
		allocate: waveAllocator(k),
	}
}

// Resident returns the number of the launch's workgroups that are on the die.
func (l *Launch) Resident() int { return l.groups }

// Tally brings the instruction counts in Counters up to date.
func (l *Launch) Tally() {
	l.blocks.Charge(&l.Counters)
	for i := range l.Kernel.Costs {
		l.Kernel.Costs[i].Charge(&l.Counters, l.executed[i])
		l.executed[i] = 0
	}
}

// occupy counts a unit as holding one of the launch's workgroups up to a time.
func (l *Launch) occupy(unit int, until int64) {
	use := &l.units[unit]
	cycles := max(until-use.counted, 0)
	l.Counters[stats.OccupiedCycles] += cycles
	use.OccupiedCycles, use.counted = use.OccupiedCycles+cycles, use.counted+cycles
}

// UnitUses returns the launch's use of each compute unit.
func (l *Launch) UnitUses() []stats.UnitUse {
	uses := make([]stats.UnitUse, len(l.units))
	for i, use := range l.units {
		uses[i] = use.UnitUse
	}
	return uses
}
