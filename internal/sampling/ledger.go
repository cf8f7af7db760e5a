package sampling

import (
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// tally is the launch's totals at some moment, or what a window added to them.
type tally struct {
	counters stats.Counters
	profile  []stats.Profile
	// cycles and picos are summed over the dies that were at work.
	cycles, picos float64
	// work holds each die's instructions.
	work []float64
	// dirtied counts the lines that became dirty in the Infinity Cache. Unlike their later writes to HBM, that keeps pace with the work.
	dirtied float64
}

// add adds a multiple of another tally.
func (t *tally) add(other *tally, times float64) {
	scale := func(to *int64, n int64) { *to += int64(math.Round(float64(n) * times)) }
	for i, n := range other.counters {
		scale(&t.counters[i], n)
	}
	t.profile = append(t.profile, make([]stats.Profile, max(len(other.profile)-len(t.profile), 0))...)
	for i := range other.profile {
		if other.profile[i].Executions == 0 {
			continue
		}
		to := columns(&t.profile[i])
		for j, n := range columns(&other.profile[i]) {
			scale(to[j], *n)
		}
	}
	t.cycles, t.picos = t.cycles+float64(other.cycles*times), t.picos+float64(other.picos*times)
	t.dirtied += float64(other.dirtied * times)
	t.work = append(t.work, make([]float64, max(len(other.work)-len(t.work), 0))...)
	for die, n := range other.work {
		t.work[die] += float64(n * times)
	}
}

func columns(p *stats.Profile) []*int64 {
	all := []*int64{&p.Executions, &p.Blamed, &p.ConflictCycles, &p.SetConflictCycles, &p.Lines, &p.Bytes}
	for i := range p.Stalls {
		all = append(all, &p.Stalls[i])
	}
	for i := range p.Served {
		all = append(all, &p.Served[i])
	}
	return all
}

// setWrites changes the number of lines that left the L2s, and in proportion what follows from them.
func (t *tally) setWrites(lines float64) {
	c, halves, missed, dirtied := &t.counters, 2.0, 1.0, 1.0
	if seen := float64(c[stats.LLCWrites]); seen > 0 {
		halves, missed, dirtied = float64(c[stats.FabricWrites])/seen, float64(c[stats.LLCMisses]-c[stats.HBMReads])/seen, t.dirtied/seen
	}
	c[stats.LLCWrites], c[stats.FabricWrites], c[stats.LLCMisses] = int64(lines), int64(lines*halves), c[stats.HBMReads]+int64(lines*missed)
	t.dirtied = lines * dirtied
}

func (t *tally) instructions() float64 { return max(sum(t.work), 1) }

func (t *tally) l1HitRate() float64 {
	return float64(t.counters[stats.L1Hits]) / float64(max(t.counters[stats.L1Hits]+t.counters[stats.L1Misses], 1))
}

func (t *tally) busyDies() float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(t.work), func(n float64) bool { return n == 0 })))
}

// pool returns several windows as one.
func pool(windows ...*tally) *tally {
	all := new(tally)
	for _, w := range windows {
		all.add(w, 1)
	}
	return all
}

func sum(values []float64) (total float64) {
	for _, x := range values {
		total += x
	}
	return total
}

// disagreement returns the relative difference between the times that two windows took for an instruction.
func disagreement(a, b *tally) float64 {
	x, y := a.picos/a.instructions(), b.picos/b.instructions()
	return 2 * math.Abs(x-y) / max(x+y, math.SmallestNonzeroFloat64)
}

// gap is work that was skipped.
type gap struct {
	// at is the simulated cycle at which it belongs, and cycles how long it would have taken.
	at, cycles int64
	// work holds each die's instructions.
	work []float64
	// trips says that the gap lies inside resident workgroups, not between them.
	trips bool
	// even says that all dies skipped the same number of trips.
	even bool
	// replayed, if set, holds the misses of all its lines in the Infinity Cache.
	replayed *stats.Counters
}

// ledger holds what the gaps add to the simulated part of a launch.
type ledger struct {
	skipped tally
	// cycles and picos are each die's share.
	cycles, picos []float64
	gaps          []gap
	// warmedDirty is how many dirty lines warming has added to the Infinity Cache, on balance.
	warmedDirty int64
	// uncertainty is the sum of the squared uncertainties of the gaps' times, in ps.
	uncertainty float64
}

// totals returns the launch so far, with the gaps that have been booked.
func (s *sampler) totals() *tally {
	t := &tally{counters: *s.Counters(), cycles: s.busyCycles, picos: s.busyPicos}
	t.dirtied = float64(t.counters[stats.HBMWrites] + s.dirty() - s.warmedDirty)
	for _, die := range s.Parts {
		t.add(&tally{profile: die.Profile}, 1)
		t.work = append(t.work, float64(die.Counters.Instructions()))
	}
	t.add(&s.skipped, 1)
	return t
}

func (s *sampler) dirty() (lines int64) {
	for _, slice := range s.Slices() {
		lines += slice.Dirty()
	}
	return lines
}

func (s *sampler) dirtyInL2() (lines int64) {
	for die := range s.Parts {
		lines += s.L2(die).Dirty()
	}
	return lines
}

// since returns the window from some earlier totals until now.
func (s *sampler) since(start *tally) *tally {
	t := s.totals()
	t.add(start, -1)
	return t
}

// book prices a gap as the same mix of time and counts that a window had. uncertainty is the relative uncertainty.
func (s *sampler) book(g gap, uncertainty float64, window *tally) {
	price := *window
	instructions, busy := price.instructions(), price.busyDies()
	var longest, longestPicos float64
	for die, work := range g.work {
		share := work / instructions
		// In loops each die keeps its own pace, unless that differs by no more than chance.
		if own := price.work[die] * busy; g.trips && own > 0 && g.even {
			share = sum(g.work) / busy / instructions
		} else if g.trips && own > 0 && math.Abs(own-instructions) > instructions/25 {
			share = work / own
		}
		cycles, picos := float64(share*price.cycles), float64(share*price.picos)
		s.cycles[die], s.picos[die] = s.cycles[die]+cycles, s.picos[die]+picos
		longest, longestPicos = max(longest, cycles), max(longestPicos, picos)
	}
	times := sum(g.work) / instructions
	if price.work = nil; g.replayed != nil && times > 0 {
		c := &price.counters
		c[stats.LLCMisses] = min(int64(float64(g.replayed[stats.LLCMisses])/times), c[stats.LLCReads]+c[stats.LLCWrites])
		c[stats.HBMReads] = min(int64(float64(g.replayed[stats.HBMReads])/times), c[stats.LLCMisses])
	}
	s.skipped.add(&price, times)
	s.skipped.add(&tally{work: g.work}, 1)
	g.cycles = int64(longest)
	s.gaps = append(s.gaps, g)
	s.Spend(g.cycles)
	s.uncertainty += float64(uncertainty * longestPicos * uncertainty * longestPicos)
}
