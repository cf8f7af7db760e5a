package worker

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

const (
	// Warming up lasts until the clocks have had time to rise.
	warmUpUS, maxWarmUps = 20_000, 1000
	// A sustained load lasts until the board's power limit has taken hold.
	holdUS, simulatedHoldUS, maxHeld = 2e6, 50, 100_000
	// A long kernel gets fewer samples, but at least minSamples.
	samplingUS, minSamples = 3e6, 3
	// One s_sleep of the clock kernel lasts about 4 us. Together they must last until the host has enqueued the next launch.
	quickSleeps, fullSleeps = 3, 50
	// The clock kernel's out buffer, of a word for each of 64 threads, holds this many readings.
	maxSamples = 64 * 4 / bench.ReadingBytes
)

func (m *measurer) warmUp(b *bound) error {
	for i, elapsed := 0, 0.0; !m.quick && i < maxWarmUps && elapsed < warmUpUS; i++ {
		times, err := m.runtime.Time(b.dispatch, b.dispatch)
		if err != nil {
			return err
		}
		elapsed += 2 * times[0]
	}
	return nil
}

// time measures a case in one state.
func (m *measurer) time(b *bound, c *bench.Case, state bench.Caches) (timing recording.Timing, err error) {
	if state == bench.Sustained {
		timing, err = m.timeSustained(b, c.Samples)
	} else {
		timing, err = m.timeSingly(b, state, c.Samples)
	}
	if err == nil && c.Micro.Is(bench.Load) {
		timing.ClockMHz, err = m.loadClock(b)
	}
	return timing, err
}

// loadClock reads the clock that a load has left in its buffer.
func (m *measurer) loadClock(b *bound) (float64, error) {
	readings, err := m.readings(b.addresses[1], b.Grid[0])
	if err != nil || len(readings) == 0 {
		return 0, cmp.Or(err, errors.New("the wall clock stands still inside kernels, so the shader clock cannot be read"))
	}
	return m.mhz(bench.Longest(readings)), nil
}

// timeSustained never lets the queue run dry, from the first launch of the load to the last that it times.
func (m *measurer) timeSustained(b *bound, samples int) (recording.Timing, error) {
	timing := recording.Timing{Caches: bench.Sustained}
	hold := float64(holdUS)
	// The simulator would take days over seconds. It runs each launch as a burst, and the recording must say so.
	if m.runtime.Simulated {
		hold, timing.Caches = simulatedHoldUS, bench.Warm
	}
	us, err := m.runtime.Time(b.dispatch, b.dispatch)
	for i := 0; err == nil && i < maxHeld && float64(i)*us[0] < hold; i++ {
		err = m.runtime.Enqueue(b.dispatch)
	}
	if err == nil {
		timing.SamplesUS, err = m.runtime.Time(slices.Repeat([]hip.Dispatch{b.dispatch}, 1+samples)...)
	}
	return timing, err
}

// timeSingly puts the clock kernel ahead of each timed launch. Besides reading the clock, it keeps the queue busy
// until the launch is in it, so that the time that the host takes does not fall between their ends.
func (m *measurer) timeSingly(b *bound, state bench.Caches, samples int) (recording.Timing, error) {
	timing := recording.Timing{Caches: state}
	sleeps := fullSleeps
	if m.quick {
		sleeps = quickSleeps
	}
	if m.quick && state == bench.Cold {
		samples = 1 // Emptying the Infinity Cache takes longer than most launches.
	}
	clock, err := m.helper(bench.Micro{Kernel: bench.Clock, Groups: 1, Threads: 64, Steps: sleeps})
	if err != nil {
		return timing, err
	}
	evict, err := m.evictor(state)
	if err == nil {
		err = m.warmUp(b)
	}
	readings := clock.addresses[1]
	for i, elapsed := 0, 0.0; err == nil && i < min(samples, maxSamples) && (i < minSamples || elapsed < samplingUS); i++ {
		var us float64
		clock.addresses[1] = readings + uint64(i*bench.ReadingBytes)
		us, err = m.sample(b, clock, evict)
		timing.SamplesUS, elapsed = append(timing.SamplesUS, us), elapsed+us
	}
	if err == nil {
		timing.ClockMHz, err = m.readClock(readings, len(timing.SamplesUS))
	}
	return timing, err
}

func (m *measurer) sample(b, clock *bound, evict func() error) (float64, error) {
	if err := clock.pack(); err != nil {
		return 0, err
	}
	if err := evict(); err != nil {
		return 0, err
	}
	us, err := m.runtime.Time(clock.dispatch, b.dispatch)
	if err != nil {
		return 0, err
	}
	return us[0], nil
}

// readClock returns the median of some readings. They are fetched only at the end, since a copy between launches could disturb the caches.
func (m *measurer) readClock(address uint64, count int) (float64, error) {
	readings, err := m.readings(address, count)
	var clocks []float64
	for _, r := range readings {
		clocks = append(clocks, m.mhz(r))
	}
	return recording.Median(clocks), err
}

func (m *measurer) readings(address uint64, count int) ([]bench.Reading, error) {
	data := make([]byte, count*bench.ReadingBytes)
	err := m.runtime.Read(address, data)
	return bench.Readings(data), err
}

func (m *measurer) mhz(r bench.Reading) float64 {
	return float64(r.Cycles) / float64(r.Ticks) * m.wallClockMHz
}
