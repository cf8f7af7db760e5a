package sampling

import (
	"math"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/internal/model/power"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// closeGap prices the pending gap by the windows on its two sides, and lets the next be longer if they agree closely.
func (s *sampler) closeGap(before, after *tally) {
	t := &s.trips
	differs := disagreement(before, after)
	if differs > 2*steadyTrips {
		// The loop has changed since the gap, which was seen to be like the window before it.
		s.bookTrips(steadyTrips, before)
	} else {
		s.bookTrips(differs/2, before, after)
	}
	switch t.confirmed++; {
	case differs > closeTrips:
		t.reach, t.confirmed = firstSkip, 0
	case t.reach < longestSkip:
		t.reach = longestSkip
	default:
		t.stretch = min(2*t.stretch, mostStretch)
	}
}

// writeBacksWillChange reports whether some more windows like one would be slowed or sped up by a change in the
// Infinity Cache's write-backs. That comes when it holds more or fewer dirty lines than the loop itself keeps there,
// such as the results of the last round. No signature shows it, so such a stretch is simulated.
func (s *sampler) writeBacksWillChange(window *tally, windows float64) bool {
	c := &window.counters
	misses := window.allocations()
	own := min(float64(c[stats.LLCWrites])/misses, 1) * s.llcLines()
	return s.slowedByWrites(window, min(math.Abs(float64(s.dirty())-own), misses*windows), windows)
}

// slowedByWrites reports whether writing some lines to HBM would show in the time of some windows like one.
func (s *sampler) slowedByWrites(window *tally, lines, windows float64) bool {
	const noticeable = 0.02
	picos := windows * window.picos / window.busyDies()
	return window.memoryLoad(s.Device) > contended && stats.HBMPicos(s.Device, 0, int64(lines)*cache.LineBytes) > noticeable*picos
}

// bookTrips prices the pending gap. What reaches HBM changes along a loop, as when the last round's results are pushed
// out of the Infinity Cache, so that comes from the replay. It sets the time as far as HBM was the windows' limit.
func (s *sampler) bookTrips(relativeError float64, windows ...*tally) {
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
	s.Spend(s.book(*t.pending, relativeError, price))
	t.pending = nil
}

// priceWrites gives a price the lines that left L2 in the replay.
func (t *tripSkipper) priceWrites(price *tally) {
	windows := max(sum(t.pending.work), 1) / price.instructions()
	dirtied := float64(t.quiet*price.dirtied) + t.dirtied/windows
	price.setWrites(float64(t.quiet*float64(price.counters[stats.LLCWrites])) + float64(t.replayed[stats.LLCWrites])/windows)
	price.dirtied = dirtied
}
