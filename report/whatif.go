package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// WhatIf is the outcome of a run with one hardware limit lifted.
type WhatIf struct {
	Limit       string  `json:"limit"`
	Description string  `json:"description"`
	TimeUS      float64 `json:"time_us"`
	Cycles      int64   `json:"cycles"`
	// Speedup is the real time over this one.
	Speedup float64 `json:"speedup"`
}

type experiment struct {
	lift             gpu.Limit
	key, description string
	// applies is false when the counters show that the limit was never met, which saves a run.
	applies bool
}

func (r *Run) experiments() []experiment {
	memory := r.Instructions.VMEM > 0
	return slices.DeleteFunc([]experiment{
		{gpu.LDSConflicts, "lds_conflicts", "no LDS bank conflicts", r.LDS.ConflictCycles > 0},
		{gpu.Coalescing, "coalescing", "every access coalesced", memory},
		{gpu.L1Misses, "l1_misses", "every access an L1 hit", memory},
		{gpu.L2Misses, "l2_misses", "every L2 access a hit", r.L2.Misses > 0},
		{gpu.LLCMisses, "llc_misses", "every Infinity Cache access a hit", r.LLC.Misses > 0},
		{gpu.LoadsInFlight, "loads_in_flight", "no cap on loads in flight", memory},
		{gpu.Power, "power", "no power limit", r.Setup.PinnedMHz == 0 && r.ClockMHz < r.dev.BoostMHz-0.5},
		{gpu.LaunchOverhead, "launch_overhead", "no launch overhead", r.OverheadUS > 0},
	}, func(e experiment) bool { return !e.applies })
}

// LiftLimits repeats the run once for each limit that it met, with that limit lifted, and ranks the gains in r.WhatIf.
// progress may be nil.
func (r *Run) LiftLimits(ctx context.Context, progress func(done float64)) error {
	experiments := r.experiments()
	r.WhatIf = nil
	for i, e := range experiments {
		options := r.settings.Options
		options.Exact = options.Exact || options.Values || !r.Sampled
		options.Values, options.Profile, options.Trace, options.Progress = false, false, nil, nil
		options.Lift |= e.lift
		if progress != nil {
			options.Progress = func(done float64) { progress((float64(i) + done) / float64(len(experiments))) }
		}
		lifted, err := Simulate(ctx, r.dev, r.launch, Settings{Options: options, Launches: r.settings.Launches})
		if err != nil {
			return fmt.Errorf("with %s: %w", e.description, err)
		}
		r.WhatIf = append(r.WhatIf, WhatIf{e.key, e.description, lifted.TimeUS, lifted.Cycles, ratio(r.TimeUS, lifted.TimeUS)})
		r.Host.Seconds += lifted.Host.Seconds
	}
	slices.SortStableFunc(r.WhatIf, func(a, b WhatIf) int { return cmp.Compare(b.Speedup, a.Speedup) })
	return nil
}

func (r *Run) writeWhatIf(out *strings.Builder) {
	if len(r.WhatIf) == 0 {
		return
	}
	const row = "  %-35s %9s %8s  %s"
	writeLine(out, "\n"+row, "What if", "time", "speedup", "time saved")
	for _, w := range r.WhatIf {
		writeLine(out, row, w.Description, plain.Time(w.TimeUS), fmt.Sprintf("%.2fx", w.Speedup), bar(r.saved(w)))
	}
	out.WriteString("  Each line lifts one limit alone, so the gains do not add up.\n")
	if r.Sampled {
		out.WriteString("  These times are extrapolated too; --exact simulates them whole.\n")
	}
}

func (r *Run) saved(w WhatIf) float64 { return max(1-ratio(w.TimeUS, r.TimeUS), 0) }
