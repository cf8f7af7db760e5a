package stats

// Level is a level of the memory hierarchy.
type Level uint8

// The levels, nearest first.
const (
	L1 Level = iota
	L2
	LLC
	HBM
)

// Profile is the cost of one instruction of a program.
type Profile struct {
	Executions int64
	Stalls     [Stalls]int64
	// Blamed is the time that waits spent on this memory instruction.
	Blamed                            int64
	ConflictCycles, SetConflictCycles int64
	Lines, Bytes                      int64
	Served                            [HBM + 1]int64
	// ActiveLanes of SeenLanes were on. Only their ratio means anything.
	ActiveLanes, SeenLanes int64
	// FailedSwaps of Swaps, which count the lanes of a compare-and-swap, failed. Only their ratio means anything.
	FailedSwaps, Swaps int64
	// FencedCycles is the part of a barrier's stall that is blamed on fences, and CodeMissCycles the part of
	// the fetch stall that misses in the instruction cache caused.
	FencedCycles, CodeMissCycles int64
	// Buffer is the start of the one that a memory instruction touched last, or 0.
	Buffer uint64
	// Worst is nil unless the instruction had a bank conflict.
	Worst *Conflict
}

// Conflict is one execution of an LDS instruction: the cycles that it lost, its active lanes and their addresses.
type Conflict struct {
	Cycles    int32
	Lanes     uint64
	Addresses [64]uint32
}

// Add adds other to p.
func (p *Profile) Add(other *Profile) {
	p.Executions += other.Executions
	p.Blamed += other.Blamed
	p.ConflictCycles += other.ConflictCycles
	p.SetConflictCycles += other.SetConflictCycles
	p.Lines += other.Lines
	p.Bytes += other.Bytes
	p.ActiveLanes += other.ActiveLanes
	p.SeenLanes += other.SeenLanes
	p.FailedSwaps += other.FailedSwaps
	p.Buffer = max(p.Buffer, other.Buffer)
	p.Swaps += other.Swaps
	p.FencedCycles += other.FencedCycles
	p.CodeMissCycles += other.CodeMissCycles
	if p.Worst == nil || other.Worst != nil && other.Worst.Cycles > p.Worst.Cycles {
		p.Worst = other.Worst
	}
	for i, n := range other.Stalls {
		p.Stalls[i] += n
	}
	for i, n := range other.Served {
		p.Served[i] += n
	}
}

// Issue is one execution of the instruction at Index in a program.
type Issue struct {
	Index            int32
	Workgroup        int64
	Wave, SIMD, Slot int
	// Start is the time of issue, End the end of the unit's work and Next the wave's next issue.
	Start, End, Next int64
	Unit, Stall      Counter
}

// Span is the life of one workgroup.
type Span struct {
	ID         int64
	XCD, CU    int
	Start, End int64
}

// UnitUse is how many of a launch's workgroups one compute unit has run, and for how long it held at least one.
type UnitUse struct{ Workgroups, OccupiedCycles int64 }

// Log keeps the first Limit entries that it is given.
type Log[T any] struct {
	Entries   []T
	Limit     int
	Truncated bool
}

// Append returns the index of the entry, or -1 if the log is full.
func (l *Log[T]) Append(entry T) int32 {
	if len(l.Entries) >= l.Limit {
		l.Truncated = true
		return -1
	}
	l.Entries = append(l.Entries, entry)
	return int32(len(l.Entries) - 1)
}
