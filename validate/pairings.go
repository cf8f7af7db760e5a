package validate

import (
	"context"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/fit"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

// clockRow stands for the clock, which has no row of its own: it is read between the launches of every row.
const clockRow = "the clock kernel"

type pairing struct {
	fit.Variable
	rows []string
}

// cost pairs a parameter that lengthens the time as it grows, and rate one that shortens it.
func cost(key string, rows ...string) pairing { return pairing{fit.Variable{Key: key}, rows} }
func rate(key string, rows ...string) pairing {
	return pairing{fit.Variable{Key: key, Rate: true}, rows}
}

// pairingsFor gives each parameter the rows that it is fitted to. Each depends on those above it, and less on those below.
func pairingsFor(dev *device.Device) []pairing {
	// One row cannot tell the two costs of a workgroup apart, so it goes to the one that sets the model's rate.
	groups := "dispatch.group_cycles"
	if dev.DispatchCycles(1) == dev.Dispatch.LeastGroupCycles {
		groups = "dispatch.least_group_cycles"
	}
	return []pairing{
		rate("boost_mhz", clockRow),
		cost("launch.tail_us", bench.LaunchOne, bench.LaunchDies),
		cost("dispatch.wave_cycles", bench.LaunchWaves),
		cost(groups, bench.LaunchGroups),
		cost("dispatch.turnover_cycles", bench.LaunchRounds),
		cost("lds.latency_cycles", bench.LatencyLDS),
		cost("scalar.latency_cycles", bench.LatencyScalar),
		cost("l1.latency_cycles", bench.LatencyL1),
		cost("l2.latency_cycles", bench.LatencyL2),
		cost("llc.latency_ns", bench.LatencyLLC),
		cost("hbm.latency_ns", bench.LatencyHBM),
		rate("l2.read_efficiency", bench.ReadL2),
		rate("l2.write_efficiency", bench.WriteL2),
		rate("fabric.read_gbps", bench.ReadLLC),
		rate("fabric.write_gbps", bench.WriteLLC),
		rate("hbm.read_efficiency", bench.ReadHBM),
		rate("hbm.write_efficiency", bench.WriteHBM),
		rate("l1.requests_in_flight", bench.ReadOneCU),
		rate("llc.atomic_gbps", bench.AtomicSpread),
		cost("llc.atomic_repeat_ns", bench.AtomicOne),
		cost("l2.fence_ns", bench.FenceAcquire, bench.FenceRelease),
		cost("power.mfma16_pj_per_flop", bench.PowerBF16),
		cost("power.mfma8_pj_per_flop", bench.PowerFP8),
		cost("power.int8_pj_per_op", bench.PowerInt8),
		cost("power.hbm_pj_per_byte", bench.PowerHBM),
	}
}

// isFitted reports whether a row takes part in the fit.
func isFitted(dev *device.Device, row *recording.Row) bool {
	return bench.Isolates(dev, row.Case) && slices.ContainsFunc(pairingsFor(dev), func(r pairing) bool { return slices.Contains(r.rows, row.Name) })
}

// ratioAt gives a load's readingRatio on a device, which runs it at a mean clock.
type ratioAt func(dev *device.Device, clockMHz float64) (float64, error)

// observation is a timing as the fit sees it. A load is judged by the length of its clock's cycle, which only the energies set.
func observation(row *recording.Row, timing recording.Timing, ratio ratioAt, simulate func(*device.Device) (*gpu.Result, error)) fit.Observation {
	o := fit.Observation{Name: row.Name, TimeUS: timing.MedianUS(), Noise: noise(row, timing)}
	byClock := row.Micro.Is(bench.Load) && timing.ClockMHz >= 1
	if byClock {
		// The recorded reading and the simulated one may each be off by a tick of the wall clock.
		o.TimeUS, o.Noise = 1/timing.ClockMHz, medianError(timing.SamplesUS)+2*bench.TickUS/timing.MedianUS()
	}
	o.Predict = func(dev *device.Device) (float64, error) {
		result, err := simulate(dev)
		if err != nil {
			return 0, err
		} else if !byClock {
			return result.TimeUS, nil
		}
		factor, err := ratio(dev, result.ClockMHz)
		return 1 / (factor * result.ClockMHz), err
	}
	return o
}

// readingRatio is bench.ReadingRatio for a load, and 1 for a row whose clock is read between launches.
func readingRatio(ctx context.Context, row *recording.Row, timing recording.Timing, dev *device.Device, l *launch.Launch, options gpu.Options) (float64, error) {
	if !row.Micro.Is(bench.Load) {
		return 1, nil
	}
	return bench.ReadingRatio(ctx, dev, l, options, timing.Caches, timing.MedianUS())
}

// noise is the relative amount by which a timing may be off the simulation of the very same GPU.
func noise(row *recording.Row, timing recording.Timing) float64 {
	if row.Micro.Is(bench.Empty) {
		return medianError(timing.SamplesUS)
	}
	// Whether the arguments are cached depends on the launch before, which changes the time by one trip to memory.
	// Every repeat may have the same offset, so the samples' scatter does not show it.
	const tripUS = 0.3
	return medianError(timing.SamplesUS) + tripUS/timing.MedianUS()
}

// medianError is how far off the median of some samples may be, as a fraction of it. It is the distance to the samples
// whose ranks enclose the true median 95 times in 100: of a few, the furthest one. It assumes no shape of their scatter.
func medianError(samples []float64) float64 {
	sorted, median, n := slices.Sorted(slices.Values(samples)), recording.Median(samples), float64(len(samples))
	outside := max(int((n+1)/2-math.Sqrt(n))-1, 0)
	return max(median-sorted[outside], sorted[len(sorted)-1-outside]-median) / median
}

// observeClock takes the clock seen between the microbenchmarks, which draw little power, as the boost clock.
func observeClock(file *recording.File, model *device.Device) []fit.Observation {
	var clocks []float64
	for _, row := range file.Rows {
		if row.Micro != nil && !row.Micro.Is(bench.Load) && len(row.Timings) > 0 && row.Timings[0].ClockMHz >= 1 {
			clocks = append(clocks, row.Timings[0].ClockMHz)
		}
	}
	if len(clocks) == 0 {
		return nil
	}
	// The wall clock ticks only about a thousand times during a reading.
	const resolution = 0.001
	mhz := math.Round(recording.Median(clocks))
	if math.Abs(mhz/model.BoostMHz-1) <= resolution {
		mhz = model.BoostMHz
	}
	cycle := func(dev *device.Device) (float64, error) { return 1 / dev.BoostMHz, nil }
	return []fit.Observation{{Name: clockRow, TimeUS: 1 / mhz, Noise: medianError(clocks), Predict: cycle}}
}
