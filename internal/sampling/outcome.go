package sampling

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// baseError is the relative error of a gap's time when the windows beside it agree. See docs/sampling.md.
const baseError = 0.01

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
	executions := s.skippedExecutions()
	s.addCounters(&out.Counters, executions)
	s.addProfile(out, executions)
	s.stretchTrace(out)
	s.forgetBuffers()
	base := baseError * float64(out.Picos-picos)
	return &Estimate{
		Simulated:     float64(simulated) / float64(out.Counters.Instructions()),
		ExpectedError: math.Sqrt(s.uncertainty+float64(base*base)) / float64(out.Picos),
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

// skippedExecutions counts each instruction in the gaps. That is exact for trips, and for workgroups that are all alike.
func (s *sampler) skippedExecutions() []int64 {
	executions, work := slices.Clone(s.executions), 0.0
	for _, g := range s.gaps {
		if !g.trips {
			work += sum(g.work)
		}
	}
	for i, n := range s.census.executions {
		executions[i] += int64(math.Round(float64(n) * work / float64(s.census.instructions)))
	}
	return executions
}

func (s *sampler) addCounters(c *stats.Counters, executions []int64) {
	skipped, d := s.skipped.counters, s.Kernel
	clear(skipped[stats.VALU : stats.Internal+1])
	for _, counted := range []stats.Counter{stats.MatrixCycles, stats.VALUCycles, stats.MatrixFLOPs, stats.VectorFLOPs, stats.CoreEnergy} {
		skipped[counted] = 0
	}
	s.untimed.Charge(&skipped, executions)
	c.Add(&skipped)
	c[stats.Workgroups], c[stats.Waves], c[stats.WaveCycles] = d.Workgroups, d.Workgroups*int64(d.WavesPerGroup), waveCycles(c)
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
func (s *sampler) addProfile(out *engine.Outcome, executions []int64) {
	for i := range out.Profile {
		skipped := s.skipped.profile[i]
		skipped.Executions = executions[i]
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
	for i := range out.Spans.Entries {
		e := &out.Spans.Entries[i]
		middle := (e.Start + e.End) / 2
		e.Start, e.End = min(e.Start+delay(e.Start, middle), out.Cycles), min(e.End+delay(e.End, middle), out.Cycles)
	}
	slices.SortStableFunc(out.Spans.Entries, func(a, b stats.Span) int { return cmp.Compare(a.Start, b.Start) })
	out.Issues.Truncated = true
}

// buffers returns those that the kernel's arguments point into.
func (s *sampler) buffers() (found []hbm.Region) {
	for args := s.args; len(args) >= 8; args = args[8:] {
		if region, ok := s.Memory.Find(binary.LittleEndian.Uint64(args)); ok && !slices.Contains(found, region) {
			found = append(found, region)
		}
	}
	return found
}

// footprint returns their size in cache lines.
func (s *sampler) footprint() (lines uint64) {
	for _, region := range s.buffers() {
		lines += (region.End - region.Start) / cache.LineBytes
	}
	return lines
}

// forgetBuffers marks as unknown what the gaps have written, and what workgroups that nobody ran may have: an argument's
// buffer that was not seen in use or, if some store was never seen to run, any but those whose values were needed.
func (s *sampler) forgetBuffers() {
	for die, executor := range s.executors {
		s.Forget(executor.Written...)
		s.Forget(s.Parts[die].Written...)
	}
	if !slices.ContainsFunc(s.gaps, func(g gap) bool { return !g.trips }) {
		return
	}
	unseen := false
	for i, n := range s.census.executions {
		unseen = unseen || n == 0 && s.untimed.Stores(i)
	}
	for _, region := range s.buffers() {
		if !slices.ContainsFunc(s.Parts, func(die *cu.Launch) bool {
			return slices.Contains(die.Read, region.Start) || !unseen && die.Touched(region.Start)
		}) {
			s.Forget(region.Start)
		}
	}
}
