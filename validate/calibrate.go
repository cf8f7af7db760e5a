package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/fit"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

type calibrator struct {
	Options
	file *recording.File
	// base is the model as given, and dev the model so far.
	base, dev *device.Device
	// observations holds each timing of the rows that can be used.
	observations map[string][]fit.Observation
	result       *Calibration
}

// Calibrate fits a device to a recording of the suite, and scores it on the rows that took no part in the fit.
func Calibrate(ctx context.Context, r *Recording, options Options) (*Calibration, error) {
	base, err := options.modelFor(r.file.Device)
	if err != nil {
		return nil, err
	}
	c := &calibrator{Options: options, file: r.file, base: base, dev: base, observations: map[string][]fit.Observation{}}
	c.result = &Calibration{
		Base: base.Name, Source: r.file.Device.String(), Simulated: r.file.Device.Simulated, quick: r.file.Quick,
		Before: []Point{}, After: []Point{}, Skipped: []string{}, Caution: r.file.Caution(),
	}
	c.observe(ctx)
	if !slices.ContainsFunc(r.file.Rows, func(row *recording.Row) bool { return row.Micro != nil && c.observations[row.Name] != nil }) {
		const problem = "the recording has no usable microbenchmark: make one with cdnasim validate --record FILE and no target"
		return nil, errors.New(strings.Join(append([]string{problem}, c.result.Skipped...), "\n  "))
	}
	if err := c.fit(); err != nil {
		return nil, err
	}
	if err := c.score(ctx); err != nil {
		return nil, err
	}
	return c.finish(), nil
}

func (c *calibrator) observe(ctx context.Context) {
	for _, row := range c.file.Rows {
		if len(row.Timings) == 0 || row.Mismatch != "" {
			c.result.Skipped = append(c.result.Skipped, plain.Line(row.Name)+": "+outcome(row))
			continue
		}
		l, err := launchOf(c.file, row, c.base)
		if err != nil {
			c.result.Skipped = append(c.result.Skipped, plain.Line(row.Name+": "+err.Error()))
			continue
		}
		simulate := c.simulator(ctx, l, row.Timings)
		for _, timing := range row.Timings {
			c.observations[row.Name] = append(c.observations[row.Name], observation(row, timing, c.readingRatios(ctx, row, timing, l), func(dev *device.Device) (*gpu.Result, error) {
				results, err := simulate(dev)
				return results[timing.Caches], err
			}))
		}
	}
}

// readingRatios gives the readingRatio on a device that runs a load at some clock. Each costs a launch with all its values,
// and changes slowly, so one that was taken at a nearby clock is used again.
func (c *calibrator) readingRatios(ctx context.Context, row *recording.Row, timing recording.Timing, l *launch.Launch) ratioAt {
	const nearby = 0.03
	var clocks, ratios []float64
	return func(dev *device.Device, clockMHz float64) (float64, error) {
		if i := slices.IndexFunc(clocks, func(mhz float64) bool { return math.Abs(mhz/clockMHz-1) <= nearby }); i >= 0 {
			return ratios[i], nil
		}
		ratio, err := readingRatio(ctx, row, timing, dev, l, c.Simulation)
		if err == nil {
			clocks, ratios = append(clocks, clockMHz), append(ratios, ratio)
		}
		return ratio, err
	}
}

// simulator simulates a launch once for each device that it is asked about.
func (c *calibrator) simulator(ctx context.Context, l *launch.Launch, timings []recording.Timing) func(*device.Device) (map[bench.Caches]*gpu.Result, error) {
	var states []bench.Caches
	for _, timing := range timings {
		states = append(states, timing.Caches)
	}
	known := map[string]map[bench.Caches]*gpu.Result{}
	return func(dev *device.Device) (_ map[bench.Caches]*gpu.Result, err error) {
		var values []float64
		for _, p := range dev.Parameters() {
			values = append(values, p.Value)
		}
		key := fmt.Sprint(values)
		if known[key] == nil {
			known[key], err = bench.Repeat(ctx, dev, l, c.Simulation, states)
		}
		return known[key], err
	}
}

func (c *calibrator) fit() error {
	var all []fit.Pairing
	pairings := pairingsFor(c.base)
	for _, r := range pairings {
		pairing := fit.Pairing{Variable: r.Variable}
		for _, row := range r.rows {
			if row == clockRow {
				pairing.Observations = observeClock(c.file, c.base)
			} else if observed := c.observations[row]; observed != nil && isFitted(c.base, c.file.Row(row)) {
				pairing.Observations = append(pairing.Observations, observed[0])
			}
		}
		all = append(all, pairing)
	}
	estimates, err := fit.Solve(c.base, all, c.logf)
	if err != nil {
		return err
	}
	for i, e := range estimates {
		before, err := c.base.Parameter(all[i].Key)
		if err != nil {
			return err
		}
		p := Parameter{Key: before.Key, Before: before.Value, After: e.Value, Uncertainty: e.Uncertainty, Undetermined: e.Undetermined}
		var used []string
		for _, o := range all[i].Observations {
			used = append(used, o.Name)
		}
		if p.From = strings.Join(used, ", "); used == nil {
			p.From = strings.Join(pairings[i].rows, ", ")
			p.Undetermined = "the recording has no usable result of " + strings.Join(pairings[i].rows, " or ")
			if row := c.file.Row(pairings[i].rows[0]); row != nil && c.observations[row.Name] != nil {
				p.Undetermined += ", since at its size there something else sets the rate; a new recording has one"
			}
		}
		c.result.Parameters = append(c.result.Parameters, p)
	}
	c.adopt()
	return nil
}

// adopt takes the determined values into the device. One that the device refuses keeps its old value.
func (c *calibrator) adopt() {
	// A value may be allowed only once a later one has changed, as a latency of L1 above the old one of L2.
	for _, last := range []bool{false, true} {
		for i, p := range c.result.Parameters {
			if p.Undetermined != "" {
				continue
			}
			dev, err := c.dev.With(p.Key, p.After, device.Fitted, fmt.Sprintf("%s on %s", p.From, c.file.Device))
			if err == nil {
				c.dev = dev
			} else if last {
				p.Undetermined = fmt.Sprintf("it would be %g, but %v", p.After, err)
				p.After, p.Uncertainty = p.Before, 0
				c.result.Parameters[i] = p
			}
		}
	}
}

// score simulates the rows that were left out of the fit, with the model as given and as calibrated.
// A kernel that ran on the GPU may not run on the simulator, which is no reason to lose the fit.
func (c *calibrator) score(ctx context.Context) error {
	for _, row := range c.file.Rows {
		if isFitted(c.base, row) || row.Micro.Is(bench.Litmus) || row.Micro.Is(bench.Load) {
			continue
		}
		for i, o := range c.observations[row.Name] {
			c.logf("scoring %s, %s", plain.Line(row.Name), row.Timings[i].Caches)
			before, beforeErr := o.Predict(c.base)
			after, afterErr := o.Predict(c.dev)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := cmp.Or(beforeErr, afterErr); err != nil {
				c.result.Skipped = append(c.result.Skipped, plain.Line(row.Name+": "+err.Error()))
				break
			}
			c.result.Before = append(c.result.Before, timePoint(row, row.Timings[i], before))
			c.result.After = append(c.result.After, timePoint(row, row.Timings[i], after))
		}
	}
	return nil
}
