package gpu

// Options are the settings of a simulated GPU. The zero value is a good default.
type Options struct {
	// Values computes every value from the start. Without it only what timing needs is computed,
	// and reading a result repeats the launches so far with all values. Timing is the same either way.
	Values bool
	// Exact simulates every instruction of a long launch instead of extrapolating. Values implies it.
	Exact bool
	// Threads is the number of host threads; 0 uses every core. It never changes a result.
	Threads int
	// ClockMHz pins the shader clock; 0 predicts it from the power limit.
	ClockMHz float64
	// ZeroData tells the power model that the inputs hardly switch.
	ZeroData bool
	// Sustained predicts the clock of a launch repeated back to back for seconds,
	// instead of one that is timed with a pause after each run.
	Sustained bool
	// MaxCycles stops a launch that runs longer; 0 means DefaultMaxCycles.
	MaxCycles int64
	// Lift removes hardware limits, to see what each costs.
	Lift Limit
	// Order, if set, gives the flat id of the workgroup that is launched in place i. It must be a bijection.
	Order func(i int64) int64
	// Profile fills Result.Profile.
	Profile bool
	// Trace, if set, fills Result.Trace.
	Trace *TraceOptions
	// Progress, if set, is called now and then with the fraction of a launch that is done.
	Progress func(done float64)
}

// DefaultMaxCycles is about five seconds of GPU time.
const DefaultMaxCycles = 10_000_000_000

// Limit is a set of hardware limits that a run can lift.
type Limit uint16

// The limits.
const (
	// LDSConflicts makes every LDS access conflict-free.
	LDSConflicts Limit = 1 << iota
	// L1Misses makes every vector memory access an L1 hit.
	L1Misses
	// L2Misses makes every access to L2 a hit.
	L2Misses
	// LLCMisses makes every access to the Infinity Cache a hit.
	LLCMisses
	// Coalescing makes every vector memory instruction as cheap as a dense one.
	Coalescing
	// LoadsInFlight removes the cap on a CU's outstanding requests.
	LoadsInFlight
	// Power holds the boost clock.
	Power
	// LaunchOverhead removes the fixed time before and after a launch.
	LaunchOverhead
)

// TraceOptions choose what a trace records.
type TraceOptions struct {
	// XCD and CU name the compute unit whose instructions are recorded.
	XCD, CU int
	// MaxEvents bounds the instructions, and separately the workgroups, that are recorded.
	MaxEvents int
}
