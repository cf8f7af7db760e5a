package bench

import (
	"context"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	// TickUS is the period of the simulated GPU's wall clock, and of those of the MI300 series.
	TickUS = 0.01
	// Beyond longLoadUS, a load's reading is its mean clock to within a fraction of a percent.
	longLoadUS = 100
)

// ReadingRatio returns the clock that a Load of some duration reads from within, over the mean clock of its simulated launch.
// A reading misses the launch's start and end. That matters in a short one, whose clock starts at the boost clock and is still falling.
func ReadingRatio(ctx context.Context, dev *device.Device, l *launch.Launch, options gpu.Options, state Caches, timeUS float64) (float64, error) {
	if state == Sustained || timeUS > longLoadUS {
		return 1, nil
	}
	options.Values = true
	g, err := gpu.New(dev, options)
	if err != nil {
		return 0, err
	}
	bound, err := g.Bind(l)
	if err != nil {
		return 0, err
	}
	result, err := bound.Run(ctx)
	if err == nil && state == Warm {
		result, err = bound.Run(ctx)
	}
	if err != nil {
		return 0, err
	}
	data, err := bound.Read(outArg)
	readings := Readings(data)
	if err != nil || len(readings) == 0 {
		return 1, err
	}
	r := Longest(readings)
	return float64(r.Cycles) / (float64(r.Ticks) * TickUS) / result.ClockMHz, nil
}
