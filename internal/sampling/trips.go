package sampling

import (
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/power"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

const (
	// settleCycles pass between a disturbance and a window.
	settleCycles = 4096
	// A window holds at least so many cycles, instructions, and trips of the mean wave.
	windowCycles, windowInstructions, windowTrips = 14_000, 20_000, 4
	// A gap is so many windows long. It grows for as long as the windows agree closely.
	shortestSkip, firstSkip, longestSkip = 1.5, 16, 512
	// longestReplay bounds the windows at the end of a gap whose lines go through the caches.
	longestReplay = 40
	// afterSkip is the windows left to a loop, for settling and for the window after the gap.
	afterSkip = 1.5
	// Windows whose times disagree by more than steadyTrips are no steady state.
	steadyTrips, closeTrips = 0.08, 0.01
)

// tripSkipper watches for times in which no wave starts or ends, measures whole trips of their loops, and skips more of the same.
type tripSkipper struct {
	// events counts the workgroups started and waves ended. The next window may open at the cycle settled.
	events, settled int64
	// trips counts all backward branches so far.
	trips int64
	// start is set while a window is open, which it has been since a cycle and a count of trips and instructions.
	start                            *tally
	opened, openTrips, openingIssued int64
	last                             *tally
	// pending awaits the window after it.
	pending *gap
	// replayed counts the writes and misses in the last part of that gap, which dirtied so many lines. The share quiet came before it.
	replayed       *stats.Counters
	dirtied, quiet float64
	reach          float64
	uncertainty    float64
}

// watchTrips is called after every quantum.
func (s *sampler) watchTrips(ctx context.Context) error {
	t := &s.trips
	if s.Kernel.Slice.LDS {
		return nil
	}
	var started, ended, trips int64
	for i, die := range s.Parts {
		started, ended, trips = started+s.Queues[i].Started, ended+die.Counters[stats.Waves], trips+die.Trips
	}
	waves, before := started*int64(s.Kernel.WavesPerGroup)-ended, t.trips
	t.trips = trips
	switch {
	case started+ended != t.events || waves == 0:
		if t.pending != nil {
			s.bookTrips(t.last)
		}
		t.events, t.settled, t.start, t.pending, t.reach = started+ended, s.Now()+settleCycles, nil, nil, max(t.reach, firstSkip)
	case s.Now() < t.settled || trips == before:
	case t.start == nil:
		t.start, t.opened, t.openTrips, t.openingIssued = s.totals(), s.Now(), trips, s.Counters().Instructions()
		for die, executor := range s.executors {
			executor.OpenWindow(s.Waves(die))
		}
	case s.Now()-t.opened >= windowCycles && s.Counters().Instructions()-t.openingIssued >= windowInstructions:
		// The window closes in the phase in which it opened.
		if whole := (trips - t.openTrips) / waves; whole >= windowTrips && whole > (before-t.openTrips)/waves {
			return s.closeWindow(ctx)
		}
	}
	return nil
}

func (s *sampler) closeWindow(ctx context.Context) error {
	t := &s.trips
	window, last := s.since(t.start), t.last
	// A window may push the last round's results out of L2, which happens only once.
	window.setWrites(float64(min(window.counters[stats.LLCWrites], window.counters[stats.L1Writes])))
	t.start, t.last = nil, window
	if last == nil {
		return nil
	}
	differs := disagreement(last, window)
	t.uncertainty = differs / 2
	if t.pending != nil {
		s.bookTrips(last, window)
		if t.pending = nil; differs < closeTrips {
			t.reach = min(4*t.reach, longestSkip)
		}
	}
	if differs > steadyTrips {
		t.reach = firstSkip
		return nil
	}
	return s.skipTrips(ctx, window)
}

func (s *sampler) skipTrips(ctx context.Context, window *tally) error {
	t := &s.trips
	ahead := slices.Repeat([]float64{t.reach + afterSkip}, len(s.Parts))
	s.each(len(s.Parts), func(die int) {
		if window.work[die] > 0 {
			ahead[die] = s.executors[die].LookAhead(s.Waves(die), int64(window.work[die]), shortestSkip+afterSkip, ahead[die])
		}
	})
	if slices.Min(ahead) == 0 {
		return nil
	}
	stretch, even := s.commonPace(window)
	for die := range ahead {
		ahead[die] /= stretch[die]
	}
	windows := slices.Min(ahead) - afterSkip
	if windows < shortestSkip {
		return nil
	}
	warmed := min(windows, s.turnover(window), longestReplay)
	if warmed == longestReplay {
		s.age(window, windows-warmed)
	}
	steps := slices.Repeat([]func() bool{func() bool { return false }}, len(s.Parts))
	s.each(len(s.Parts), func(die int) {
		if window.work[die] > 0 {
			steps[die] = s.executors[die].SkipTrips(windows*stretch[die], warmed*stretch[die])
		}
	})
	defer s.holdBacklogs()()
	dirty := s.warmedDirty
	replayed, err := s.replay(ctx, steps)
	if err != nil {
		return err
	}
	t.replayed, t.dirtied, t.quiet = replayed, float64(replayed[stats.HBMWrites]+s.warmedDirty-dirty), 1-warmed/windows
	t.pending, t.settled = &gap{at: s.Now(), work: make([]float64, len(s.Parts)), trips: true, even: even}, s.Now()+settleCycles
	for die, executor := range s.executors {
		if window.work[die] > 0 {
			t.pending.work[die] = float64(executor.Executions(s.executions))
		}
	}
	return nil
}

// commonPace returns the factor that takes each die to the mean pace, if all are close to it. Dies that share lines
// keep in step, and parting them would let most run on hits that the leader pays for.
func (s *sampler) commonPace(window *tally) (stretch []float64, even bool) {
	stretch = slices.Repeat([]float64{1}, len(s.Parts))
	var mean float64
	for die, executor := range s.executors {
		if window.work[die] > 0 {
			mean += executor.Pace() / window.busyDies()
		}
	}
	for die, executor := range s.executors {
		if window.work[die] == 0 {
			continue
		}
		if !untimed.LikePace(executor.Pace(), mean) {
			return slices.Repeat([]float64{1}, len(s.Parts)), false
		}
		stretch[die] = mean / executor.Pace()
	}
	return stretch, true
}

// bookTrips prices the pending gap. What reaches HBM changes along a loop, as when the last round's results are pushed
// out of the Infinity Cache, so that comes from the replay. It sets the time as far as HBM was the windows' limit.
func (s *sampler) bookTrips(windows ...*tally) {
	t, price := &s.trips, pool(windows...)
	c, dies := &price.counters, price.busyDies()
	before := c.HBMPicos(s.Device)
	t.priceWrites(price)
	for _, counter := range []stats.Counter{stats.LLCMisses, stats.HBMReads, stats.HBMWrites} {
		// A replay that starts late finds stale contents, so only its write-backs can be trusted.
		if t.quiet == 0 || counter == stats.HBMWrites {
			c[counter] = int64(float64(float64(c[counter])*t.quiet) + float64(t.replayed[counter])*price.instructions()/max(sum(t.pending.work), 1))
		}
	}
	c[stats.LLCMisses] = min(c[stats.LLCMisses], c[stats.LLCReads]+c[stats.LLCWrites])
	busy := min(before*dies/price.picos, 1)
	bound := float64(busy * busy * busy * busy)
	memoryPicos := price.picos * c.HBMPicos(s.Device) / max(before, 1)
	mhz := price.cycles * 1e6 / price.picos
	if s.ClockMHz == 0 {
		// In a window the clock still remembers the prologue, or the idle time before the launch.
		mhz = power.NewGovernor(s.Device, s.Load, 0).Update(c, int64(price.cycles/dies))
	}
	price.picos = max(float64(bound*memoryPicos)+float64((1-bound)*price.cycles*1e6/mhz), c.HBMPicos(s.Device)*dies)
	price.cycles = price.picos * mhz / 1e6
	s.book(*t.pending, t.uncertainty, price)
}

// priceWrites gives a price the lines that left L2 in the replay.
func (t *tripSkipper) priceWrites(price *tally) {
	windows := max(sum(t.pending.work), 1) / price.instructions()
	dirtied := float64(t.quiet*price.dirtied) + t.dirtied/windows
	price.setWrites(float64(t.quiet*float64(price.counters[stats.LLCWrites])) + float64(t.replayed[stats.LLCWrites])/windows)
	price.dirtied = dirtied
}
