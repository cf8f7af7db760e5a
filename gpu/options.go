package gpu

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/power"
)

// Options are the settings of a simulated GPU. The zero value is a good default.
type Options struct {
	// Values computes every value from the start. Without it only what timing needs is computed,
	// and reading a result repeats the launches so far with all values. Timing is the same either way.
	Values bool
	// ValuesFirst is Values for a program that makes many launches, or long ones. Dispatch then computes a launch's values
	// untimed, extrapolates its time, and gives one that repeats the time that has settled. See docs/exec.md.
	ValuesFirst bool
	// ValuesProgress, if set, is given the fraction of a launch whose values have been computed that way.
	ValuesProgress func(done float64)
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
	// Order, if set, gives the flat id of the workgroup that is launched in place i. It must be a bijection,
	// and safe for concurrent use.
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
	// MaxEvents bounds the instructions, and separately the workgroups, that are recorded. 0 picks a default.
	MaxEvents int
}

const (
	defaultTraceEvents = 100_000
	maxTraceEvents     = 10_000_000
	// maxCycleLimit keeps times within what the wait counters hold.
	maxCycleLimit = 1_000_000_000_000
)

// MinClockMHz and MaxClockMHz bound Options.ClockMHz.
const (
	MinClockMHz = 10
	MaxClockMHz = 10_000
)

func (o *Options) validate(d *device.Device) error {
	switch t := o.Trace; {
	case o.Threads < 0:
		return fmt.Errorf("%d threads cannot run: give 1 or more, or 0 for every core", o.Threads)
	case o.ClockMHz != 0 && !(o.ClockMHz >= MinClockMHz && o.ClockMHz <= MaxClockMHz):
		return fmt.Errorf("a clock of %v MHz is out of range: give %d to %d", o.ClockMHz, MinClockMHz, MaxClockMHz)
	case o.MaxCycles < 0 || o.MaxCycles > maxCycleLimit:
		return fmt.Errorf("a limit of %d cycles is out of range: give 1 to %d", o.MaxCycles, int64(maxCycleLimit))
	case t != nil && (t.XCD < 0 || t.XCD >= d.XCDs || t.CU < 0 || t.CU >= d.CUsPerXCD):
		return fmt.Errorf("%s has no CU %d on XCD %d to trace: it has XCDs 0 to %d, each with CUs 0 to %d", d.Name, t.CU, t.XCD, d.XCDs-1, d.CUsPerXCD-1)
	case t != nil && (t.MaxEvents < 0 || t.MaxEvents > maxTraceEvents):
		return fmt.Errorf("a trace of %d events is out of range: give 1 to %d", t.MaxEvents, maxTraceEvents)
	}
	return nil
}

// settings passes the options on to the engine.
func (g *GPU) settings() engine.Settings {
	o := &g.options
	s := engine.Settings{
		Threads: cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), ClockMHz: o.ClockMHz, Load: power.Load{ZeroData: o.ZeroData, Sustained: o.Sustained},
		MaxCycles: cmp.Or(o.MaxCycles, DefaultMaxCycles), Order: o.Order, Progress: o.Progress, Profile: o.Profile,
		PerfectL2: o.Lift&L2Misses != 0, PerfectLLC: o.Lift&LLCMisses != 0,
		Ideal: cu.Ideal{
			Ideal: address.Ideal{Banks: o.Lift&LDSConflicts != 0, Coalescing: o.Lift&Coalescing != 0},
			L1:    o.Lift&L1Misses != 0, LoadsInFlight: o.Lift&LoadsInFlight != 0,
		},
	}
	if o.Lift&Power != 0 {
		s.ClockMHz = cmp.Or(o.ClockMHz, g.device.BoostMHz)
	}
	if o.Trace != nil {
		s.TraceEvents, s.TraceDie, s.TraceCU = cmp.Or(o.Trace.MaxEvents, defaultTraceEvents), o.Trace.XCD, o.Trace.CU
	}
	return s
}
