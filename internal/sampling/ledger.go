package sampling

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// gap is work that was skipped.
type gap struct {
	// at is the simulated cycle at which it belongs, and cycles how long it would have taken.
	at, cycles int64
	// work holds each die's instructions.
	work []float64
	// trips says that the gap lies inside resident workgroups, not between them.
	trips bool
}

// ledger holds what the gaps add to the simulated part of a launch.
type ledger struct {
	skipped tally
	// cycles and picos are each die's share.
	cycles, picos []float64
	gaps          []gap
	// warmedDirty is how many dirty lines warming has added to the Infinity Cache, on balance.
	warmedDirty int64
	// executions counts each instruction in the skipped trips.
	executions []int64
	// busyCycles and busyPicos sum the simulated time of the dies up to the cycle seen, which was at seenPicos.
	busyCycles, busyPicos float64
	seen, seenPicos       int64
	// endPicos holds the end of each die that has finished.
	endPicos []int64
}

func newLedger(k *kernel.Kernel) ledger {
	dies := k.Device.XCDs
	return ledger{cycles: make([]float64, dies), picos: make([]float64, dies), endPicos: make([]int64, dies), executions: make([]int64, len(k.Ops))}
}

func (l *ledger) skippedCycles() int64 { return int64(slices.Max(l.cycles)) }

// keepTime is called after every quantum.
func (s *sampler) keepTime() {
	busy := 0.0
	for i, die := range s.Parts {
		if s.RunsOn(i) {
			busy++
		} else if s.endPicos[i] == 0 {
			s.endPicos[i] = s.Picos(die.End)
		}
	}
	if !s.Done() {
		picos := s.Picos(s.Now())
		s.busyCycles, s.busyPicos = s.busyCycles+float64(busy*float64(s.Now()-s.seen)), s.busyPicos+float64(busy*float64(picos-s.seenPicos))
		s.seen, s.seenPicos = s.Now(), picos
	}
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

// book prices a gap as the same mix of time and counts that a window had, whose time has a relative error. It returns the gap's cycles.
func (s *sampler) book(g gap, relativeError float64, window *tally) int64 {
	price := *window
	instructions := price.instructions()
	times := sum(g.work) / instructions
	var longest float64
	for die, work := range g.work {
		share := work / instructions
		if g.trips && price.work[die] > 0 {
			// Each wave has skipped what it would do in the same time.
			share = times / price.busyDies()
		}
		s.cycles[die], s.picos[die] = s.cycles[die]+float64(share*price.cycles), s.picos[die]+float64(share*price.picos)
		longest = max(longest, share*price.cycles)
	}
	price.work, price.unsure = nil, price.unsure+float64(relativeError*price.picos)
	s.skipped.add(&price, times)
	s.skipped.add(&tally{work: g.work}, 1)
	g.cycles = int64(longest)
	s.gaps = append(s.gaps, g)
	return g.cycles
}
