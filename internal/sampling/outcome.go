package sampling

import (
	"cmp"
	"slices"

	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// A gap's time is taken to have these relative errors even if the timings that price it agree with each other:
// the first always, and the second as far as it loads the memory side. Both are fitted.
const baseError, memoryError = 0.01, 0.01

// MostError is the largest expected error that is worth having. Beyond it, what was timed after a gap has contradicted what was timed before.
const MostError = 0.03

// Estimate says how much of a launch was simulated in detail, and the relative error to expect of its time.
type Estimate struct{ Simulated, ExpectedError float64 }

// extrapolate adds the gaps to the outcome of the simulated part.
func (s *sampler) extrapolate(out *engine.Outcome) *Estimate {
	if len(s.gaps) == 0 {
		return nil
	}
	s.skipped.counters[stats.HBMWrites] = max(int64(s.skipped.dirtied)-s.warmedDirty, 0)
	s.holdToBandwidth()
	cycles, picos, simulated := out.Cycles, out.Picos, out.Counters.Instructions()
	endCycles, endPicos := cycles, picos
	for i, die := range s.Parts {
		endCycles, endPicos = max(endCycles, die.End+int64(s.cycles[i])), max(endPicos, s.endPicos[i]+int64(s.picos[i]))
	}
	s.Extend(endCycles-cycles, endPicos-picos)
	s.addCounters(&out.Counters)
	s.addProfile(out)
	s.stretchTrace(out)
	for _, e := range s.executors {
		s.Forget(e.Written...)
		out.LDSOverrun = cmp.Or(out.LDSOverrun, e.LDSOverrun)
	}
	skipped := float64(out.Picos - picos)
	base, unsure := (baseError+float64(memoryError*s.skipped.memoryLoad(s.Device)))*skipped, s.skipped.unsure/max(s.skipped.picos, 1)*skipped
	return &Estimate{
		Simulated:     float64(simulated) / float64(out.Counters.Instructions()),
		ExpectedError: hypot(unsure, base) / float64(out.Picos),
	}
}

// holdToBandwidth stretches the gaps if HBM or the fabric could not have carried their traffic in the time.
// A window of stores can outrun both, by filling the buffers on the way.
func (s *sampler) holdToBandwidth() {
	c := &s.skipped.counters
	stretch := max(c.HBMPicos(s.Device)/max(slices.Max(s.picos), 1), c.FabricPicos(s.Device)/max(sum(s.picos), 1))
	if stretch <= 1 {
		return
	}
	for die := range s.Parts {
		s.cycles[die], s.picos[die] = s.cycles[die]*stretch, s.picos[die]*stretch
	}
	for i := range s.gaps {
		s.gaps[i].cycles = int64(float64(s.gaps[i].cycles) * stretch)
	}
	wait := stats.StallDrain
	for _, cause := range []stats.Counter{stats.StallVMEMWait, stats.StallVMEMIssue} {
		if c[cause] > c[wait] {
			wait = cause
		}
	}
	c[wait] += int64(float64(waveCycles(c)) * (stretch - 1))
	c[stats.OccupiedCycles] = int64(float64(c[stats.OccupiedCycles]) * stretch)
}

// addCounters adds what the gaps have counted. Instructions are never estimated: the survey has counted those of the
// whole launch or, without one, the executors those of the skipped trips.
func (s *sampler) addCounters(c *stats.Counters) {
	skipped, k, executions := s.skipped.counters, s.Kernel, s.executions
	kernel.ClearCosts(&skipped)
	if s.survey != nil {
		kernel.ClearCosts(c)
		executions = s.survey.executions
	}
	for i, n := range executions {
		k.Costs[k.Ops[i].Cost].Charge(&skipped, n)
	}
	busiest := c[stats.AtomicPicos] + skipped[stats.AtomicPicos]
	c.Add(&skipped)
	c[stats.Workgroups], c[stats.Waves], c[stats.WaveCycles] = k.Workgroups, k.Workgroups*int64(k.WavesPerGroup), waveCycles(c)
	c[stats.AtomicPicos] = busiest
}

// waveCycles adds up the time that waves spent issuing and stalled.
func waveCycles(c *stats.Counters) int64 {
	total := simd.Slot * c.Instructions()
	for _, cycles := range c[:stats.Stalls] {
		total += cycles
	}
	return total
}

// addProfile makes the profile add up to the counters, which rounding alone would not.
func (s *sampler) addProfile(out *engine.Outcome) {
	for i := range out.Profile {
		skipped := s.skipped.profile[i]
		if skipped.Executions = s.executions[i]; s.survey != nil {
			skipped.Executions = s.survey.executions[i] - out.Profile[i].Executions
		}
		out.Profile[i].Add(&skipped)
	}
	settle := func(total int64, column func(*stats.Profile) *int64) {
		largest := column(&out.Profile[0])
		for i := range out.Profile {
			n := column(&out.Profile[i])
			if total -= *n; *n > *largest {
				largest = n
			}
		}
		*largest += total
	}
	if out.Profile == nil {
		return
	}
	for cause := range stats.Stalls {
		settle(out.Counters[cause], func(p *stats.Profile) *int64 { return &p.Stalls[cause] })
	}
	settle(out.Counters[stats.LDSConflictCycles], func(p *stats.Profile) *int64 { return &p.ConflictCycles })
}

// stretchTrace opens the gaps in the trace.
func (s *sampler) stretchTrace(out *engine.Outcome) {
	// Workgroups that were resident at a jump came before it, if most of their life did.
	delay := func(at, middle int64) (cycles int64) {
		for _, g := range s.gaps {
			if g.trips && g.at <= at || !g.trips && g.at <= middle {
				cycles += g.cycles
			}
		}
		return cycles
	}
	for i := range out.Issues.Entries {
		e := &out.Issues.Entries[i]
		by := delay(e.Start, e.Start)
		e.Start, e.End, e.Next = e.Start+by, e.End+by, e.Next+by
	}
	for _, spans := range [][]stats.Span{out.Spans.Entries, out.Last} {
		for i := range spans {
			e := &spans[i]
			middle := (e.Start + e.End) / 2
			e.Start, e.End = min(e.Start+delay(e.Start, middle), out.Cycles), min(e.End+delay(e.End, middle), out.Cycles)
		}
	}
	slices.SortStableFunc(out.Spans.Entries, func(a, b stats.Span) int { return cmp.Compare(a.Start, b.Start) })
	out.Issues.Truncated = true
}
