package sampling

import (
	"context"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

const (
	// settleCycles pass between a disturbance and a window.
	settleCycles = 4096
	// A window holds at least so many cycles, instructions, and trips of the mean wave.
	windowCycles, windowInstructions, windowTrips = 14_000, 20_000, 4
	// A gap is so many windows long at least, and at first. It grows for as long as the windows agree closely.
	shortestSkip, firstSkip, longestSkip = 1.5, 16, 64
	// longestReplay bounds the windows at the end of a gap whose lines go through the caches.
	longestReplay = 40
	// Windows, or halves of one, whose times disagree by more than steadyTrips are no steady state. Within closeTrips, they agree closely.
	steadyTrips, closeTrips = 0.03, 0.01
	// Once so many gaps in a row have had windows on their two sides that agree closely, a gap needs none after it.
	confirmations = 2
	// mostStretch bounds the factor by which windows are made longer.
	mostStretch = 1 << 12
)

// tripSkipper watches for times in which no wave starts or ends, measures whole trips of their loops, and skips more of the same.
type tripSkipper struct {
	// events counts the workgroups started and waves ended. The next window may open at the cycle settled.
	events, settled int64
	// trips counts all backward branches so far, and eventTrips those up to the last event.
	trips, eventTrips int64
	// stretch multiplies the length of a window. It grows while windows are too short to repeat, as in a nest of loops.
	stretch int64
	// start is set while a window is open, which it has been since a cycle and a count of trips and instructions.
	start                         *tally
	opened, openTrips, openIssued int64
	// looks holds the waves of each die as they were at the start, in the middle and at the end of the window.
	looks [][][]cu.Wave
	// middle holds the totals in the middle of the window, and last is the window before it.
	middle, last *tally
	// skipped is the window before the last gap.
	skipped *tally
	// unsteady counts the windows in a row whose halves have disagreed.
	unsteady int
	// pending awaits the window after it, and differs is how far the halves of the last window disagreed.
	pending *gap
	differs float64
	// replayed counts the writes and misses in the last part of that gap, which dirtied so many lines. quiet is the share of the gap that was not replayed.
	replayed       *stats.Counters
	dirtied, quiet float64
	// confirmed counts the gaps in a row whose windows have agreed closely.
	confirmed int
	// reach is the most windows to skip.
	reach float64
	// copies is storage for looking ahead, by die, and carried lists the vector registers that a copy needs.
	copies  [][]*address.Wave
	carried []int
}

// watchTrips is called after every quantum.
func (s *sampler) watchTrips(ctx context.Context) error {
	t := &s.trips
	// Waves that pass needed values through LDS cannot be taken ahead one by one.
	if s.Kernel.Slice.LDS {
		return nil
	}
	var started, ended, trips, issued int64
	for i, part := range s.Parts {
		started, ended = started+s.Queues[i].Started, ended+part.Counters[stats.Waves]
		trips, issued = trips+part.Trips, issued+part.Counters.Instructions()
	}
	waves, before := started*int64(s.Kernel.WavesPerGroup)-ended, t.trips
	t.trips = trips
	// lasted reports whether the window has some halves of its length, and is in the phase in which it opened.
	lasted := func(halves int64) bool {
		whole, times := (trips-t.openTrips)/waves, halves*t.stretch
		return s.Now()-t.opened >= times*windowCycles/2 && issued-t.openIssued >= times*windowInstructions/2 &&
			whole >= times*windowTrips/2 && whole > (before-t.openTrips)/waves
	}
	switch {
	case started+ended != t.events || waves == 0 || s.Done():
		if t.pending != nil {
			s.bookTrips(t.differs/2, t.last)
		}
		t.eventTrips = trips
		t.events, t.settled, t.start, t.stretch, t.unsteady, t.reach = started+ended, s.Now()+settleCycles, nil, 1, 0, max(t.reach, firstSkip)
	case s.Now() < t.settled || trips == before || issued+s.Now() < s.exactUntil:
	case trips-t.eventTrips < 2*waves && s.Now() < t.settled+windowCycles:
		// Until they have made two trips, waves may still be on their way into the loop.
	case t.start == nil:
		t.start, t.opened, t.openTrips, t.openIssued, t.looks = s.totals(), s.Now(), trips, issued, nil
		s.lookAtWaves()
		s.copyWaves(t.looks[0])
	case len(t.looks) == 1 && lasted(1):
		t.middle = s.totals()
		s.lookAtWaves()
	case len(t.looks) == 2 && lasted(2):
		s.lookAtWaves()
		return s.closeWindow(ctx)
	}
	return nil
}

func (s *sampler) lookAtWaves() {
	waves := make([][]cu.Wave, len(s.Parts))
	for die := range waves {
		waves[die] = s.Waves(die)
	}
	s.trips.looks = append(s.trips.looks, waves)
}

func (s *sampler) closeWindow(ctx context.Context) error {
	t := &s.trips
	window, last := s.since(t.start), t.last
	foreign := max(window.counters[stats.LLCWrites], window.counters[stats.HBMWrites]) - window.counters[stats.L1Writes]
	// A window may push the last round's results out of L2, which happens only once.
	window.setWrites(float64(min(window.counters[stats.LLCWrites], window.counters[stats.L1Writes])))
	firstHalf := pool(t.middle)
	firstHalf.add(t.start, -1)
	secondHalf := s.since(t.middle)
	t.start, t.last, t.differs = nil, window, disagreement(firstHalf, secondHalf)
	if t.pending != nil {
		s.closeGap(last, window)
	}
	if t.differs > steadyTrips || !sameMisses(firstHalf, secondHalf) {
		if t.unsteady++; t.unsteady > 1 {
			t.reach, t.stretch = firstSkip, min(t.stretch+(t.stretch+1)/2, mostStretch)
		}
		return nil
	}
	t.unsteady = 0
	// A pace that has not been seen before may be a passing one.
	repeats := func(earlier *tally) bool { return earlier != nil && disagreement(earlier, window) <= steadyTrips }
	if !repeats(last) && !repeats(t.skipped) || s.slowedByWrites(window, float64(foreign), 1) {
		return nil
	}
	return s.skipTrips(ctx, window)
}

func (s *sampler) skipTrips(ctx context.Context, window *tally) error {
	t := &s.trips
	cycles := float64(s.Now() - t.opened)
	left := settleCycles + cycles
	if t.confirmed >= confirmations {
		left = settleCycles
	}
	loops, most := s.newLoops(), t.reach*cycles
	if window.sharesL2() {
		if most = min(most, keptInStep(loops)); most < shortestSkip*cycles {
			return nil
		}
	}
	plan := s.lookAhead(ctx, loops, cycles, most, left)
	if s.needsValues() {
		return engine.ErrNeedsValues
	}
	windows := float64(plan.chunks) * plan.chunkCycles / cycles
	if windows < shortestSkip || s.writeBacksWillChange(window, windows) {
		if plan.unlike {
			t.stretch = min(2*t.stretch, mostStretch)
		}
		return nil
	}
	warmed := min(windows, s.turnover(window), longestReplay)
	if warmed == longestReplay {
		s.age(window, windows-warmed)
	}
	defer s.holdBacklogs()()
	dirty := s.warmedDirty
	t.quiet = 1 - warmed/windows
	work, replayed, err := s.takeAhead(ctx, plan, t.quiet, warmed*float64(window.counters[stats.FabricReads])/float64(len(s.Parts)))
	if err != nil {
		return err
	}
	t.replayed, t.dirtied = replayed, float64(replayed[stats.HBMWrites]+s.warmedDirty-dirty)
	t.skipped = window
	t.pending, t.settled = &gap{at: s.Now(), work: work, trips: true}, s.Now()+settleCycles
	return nil
}
