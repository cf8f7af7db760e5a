package validate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/plain"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/fit"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

const clockKey = "boost_mhz"

// readings pairs each parameter with the microbenchmark that it governs. Each depends on those above it, and hardly on those below.
var readings = []struct {
	fit.Knob
	row string
}{
	{fit.Knob{Key: "launch.tail_us"}, bench.LaunchOne},
	{fit.Knob{Key: "launch.xcd_skew_us"}, bench.LaunchDies},
	{fit.Knob{Key: "dispatch.wave_cycles"}, bench.LaunchWaves},
	{fit.Knob{Key: "lds.latency_cycles"}, bench.LatencyLDS},
	{fit.Knob{Key: "scalar.latency_cycles"}, bench.LatencyScalar},
	{fit.Knob{Key: "l1.latency_cycles"}, bench.LatencyL1},
	{fit.Knob{Key: "l2.latency_cycles"}, bench.LatencyL2},
	{fit.Knob{Key: "llc.latency_ns"}, bench.LatencyLLC},
	{fit.Knob{Key: "hbm.latency_ns"}, bench.LatencyHBM},
	{fit.Knob{Key: "l2.read_efficiency", Rate: true}, bench.ReadL2},
	{fit.Knob{Key: "l2.write_efficiency", Rate: true}, bench.WriteL2},
	{fit.Knob{Key: "fabric.read_gbps", Rate: true}, bench.ReadLLC},
	{fit.Knob{Key: "fabric.write_gbps", Rate: true}, bench.WriteLLC},
	{fit.Knob{Key: "hbm.read_efficiency", Rate: true}, bench.ReadHBM},
	{fit.Knob{Key: "hbm.write_efficiency", Rate: true}, bench.WriteHBM},
}

// The remaining parameters are fitted together, on these rows.
var (
	jointKnobs = []fit.Knob{{Key: "l1.requests_in_flight", Rate: true}, {Key: "dispatch.turnover_cycles"}, {Key: "power.mfma16_pj_per_flop"}}
	jointRows  = []string{bench.ReadOneCU, bench.LaunchRounds, bench.MatrixLoop, bench.MatrixPower}
)

// A second round is needed only where the later parameters have disturbed an earlier reading by this much.
const (
	rounds = 2
	drift  = 0.002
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

// Calibrate fits a device to a recording of the suite, and scores it on the kernels that took no part in the fit.
func Calibrate(ctx context.Context, r *Recording, options Options) (*Calibration, error) {
	base, err := r.file.Device.Model(options.GPU)
	if err != nil {
		return nil, err
	}
	c := &calibrator{Options: options, file: r.file, base: base, dev: base, observations: map[string][]fit.Observation{}}
	c.result = &Calibration{Base: base.Name, Source: r.file.Device.String(), Simulated: r.file.Device.Simulated, Skipped: []string{}}
	c.observe(ctx)
	if !slices.ContainsFunc(r.file.Rows, func(row *recording.Row) bool { return row.Micro != nil && c.observations[row.Name] != nil }) {
		const problem = "the recording has no usable microbenchmark: make one with cdnasim validate --record FILE and no target"
		return nil, errors.New(strings.Join(append([]string{problem}, c.result.Skipped...), "\n  "))
	}
	err = c.readClock()
	for round := 0; round < rounds && err == nil; round++ {
		if err = c.readAll(round); err == nil && round == 0 {
			err = c.fitRest()
		}
	}
	if err == nil {
		err = c.score()
	}
	if err != nil {
		return nil, err
	}
	return c.finish(), nil
}

func (c *calibrator) observe(ctx context.Context) {
	for _, row := range c.file.Rows {
		l, err := rebuild(c.file, row, c.base)
		if len(row.Timings) == 0 || row.Mismatch != "" {
			err = errors.New(outcome(row))
		}
		if err != nil {
			c.result.Skipped = append(c.result.Skipped, plain.Line(row.Name+": "+err.Error()))
			continue
		}
		predict := c.predictor(ctx, l, row.Timings)
		for _, timing := range row.Timings {
			// The standard error of a median is about 1.86 median deviations over the root of the count.
			noise := 1.86 * timing.Spread() / math.Sqrt(float64(len(timing.SamplesUS)))
			c.observations[row.Name] = append(c.observations[row.Name], fit.Observation{
				Name: row.Name, TimeUS: timing.MedianUS(), Noise: noise,
				Predict: func(dev *device.Device) (float64, error) { return predict(dev, timing.Caches) },
			})
		}
	}
}

// predictor simulates a launch once for each device that it is asked about.
func (c *calibrator) predictor(ctx context.Context, l *launch.Launch, timings []recording.Timing) func(*device.Device, bench.Caches) (float64, error) {
	var states []bench.Caches
	for _, timing := range timings {
		states = append(states, timing.Caches)
	}
	known := map[string]float64{}
	return func(dev *device.Device, state bench.Caches) (float64, error) {
		var values []float64
		for _, p := range dev.Parameters() {
			values = append(values, p.Value)
		}
		if _, ok := known[fmt.Sprint(values, state)]; !ok {
			results, err := bench.Simulate(ctx, dev, l, c.Simulation, states, nil)
			if err != nil {
				return 0, err
			}
			for state, result := range results {
				known[fmt.Sprint(values, state)] = result.TimeUS
			}
		}
		return known[fmt.Sprint(values, state)], nil
	}
}

// adopt takes an estimate into the device and the report.
func (c *calibrator) adopt(key, from string, e fit.Estimate) error {
	before, err := c.base.Parameter(key)
	if err != nil {
		return err
	}
	p := Parameter{Key: key, Before: before.Value, After: e.Value, Uncertainty: e.Uncertainty, From: from, Undetermined: e.Undetermined}
	if i := slices.IndexFunc(c.result.Parameters, func(p Parameter) bool { return p.Key == key }); i >= 0 {
		c.result.Parameters[i] = p
	} else {
		c.result.Parameters = append(c.result.Parameters, p)
	}
	basis, source := device.Fitted, fmt.Sprintf("%s on %s", from, c.file.Device)
	if e.Undetermined != "" {
		source += "; not determined: " + e.Undetermined
		if e.Value == before.Value {
			basis, source = before.Basis, before.Source
		}
	}
	c.dev, err = c.dev.With(key, e.Value, basis, source)
	return err
}

// readClock takes the clock seen between the microbenchmarks, which draw little power, as the boost clock.
func (c *calibrator) readClock() error {
	p, err := c.base.Parameter(clockKey)
	if err != nil {
		return err
	}
	var clocks []float64
	for _, row := range c.file.Rows {
		if row.Micro != nil && len(row.Timings) > 0 {
			clocks = append(clocks, row.Timings[0].ClockMHz)
		}
	}
	// The wall clock ticks only about a thousand times during a reading.
	const resolution = 0.001
	e := fit.Estimate{Value: math.Round(recording.Median(clocks)), Uncertainty: resolution}
	if e.Value < p.Min || e.Value > p.Max {
		e = fit.Estimate{Value: p.Value, Undetermined: "the clock could not be read inside kernels"}
	} else if math.Abs(e.Value/p.Value-1) <= resolution {
		e.Value = p.Value
	}
	return c.adopt(clockKey, "the clock kernel", e)
}

func (c *calibrator) readAll(round int) error {
	for _, reading := range readings {
		p, err := c.dev.Parameter(reading.Key)
		if err != nil {
			return err
		}
		e := fit.Estimate{Value: p.Value, Undetermined: reading.row + " is not in the recording"}
		if observed := c.observations[reading.row]; observed != nil {
			c.logf("round %d: reading %s off %s", round+1, reading.Key, reading.row)
			predicted, err := observed[0].Predict(c.dev)
			if err == nil && round > 0 && math.Abs(predicted/observed[0].TimeUS-1) < drift {
				continue
			}
			if e, err = fit.Invert(c.dev, reading.Knob, observed[0]); err != nil {
				return err
			}
		}
		if err := c.adopt(reading.Key, reading.row, e); err != nil {
			return err
		}
	}
	return nil
}

func (c *calibrator) fitRest() error {
	var observations []fit.Observation
	var names []string
	for _, name := range jointRows {
		if observed := c.observations[name]; observed != nil {
			observations, names = append(observations, observed[0]), append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	c.logf("fitting the remaining parameters to %s", strings.Join(names, ", "))
	estimates, err := fit.Joint(c.dev, jointKnobs, observations)
	for i := 0; i < len(estimates) && err == nil; i++ {
		err = c.adopt(jointKnobs[i].Key, "a joint fit", estimates[i])
	}
	return err
}

// score simulates the rows that were left out of the fit, with the model as given and as calibrated.
func (c *calibrator) score() error {
	for _, row := range c.file.Rows {
		if row.Micro != nil || slices.Contains(jointRows, row.Name) {
			continue
		}
		for i, o := range c.observations[row.Name] {
			c.logf("scoring %s, %s", plain.Line(row.Name), row.Timings[i].Caches)
			before, beforeErr := o.Predict(c.base)
			after, afterErr := o.Predict(c.dev)
			if err := errors.Join(beforeErr, afterErr); err != nil {
				return fmt.Errorf("%s: %w", row.Name, err)
			}
			c.result.Before = append(c.result.Before, timePoint(row, row.Timings[i], before))
			c.result.After = append(c.result.After, timePoint(row, row.Timings[i], after))
		}
	}
	return nil
}
