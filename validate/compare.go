package validate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
	"github.com/cdnasim/cdnasim/validate/internal/score"
)

// maxReplayInstructions bounds the launches whose values are worth simulating only to compare hashes.
const maxReplayInstructions = 20_000_000

// Compare simulates the rows of a recording. With a Target, it takes only the rows of that target's launches.
func Compare(ctx context.Context, r *Recording, options Options) (*Comparison, error) {
	model, err := options.modelFor(r.file.Device)
	if err != nil {
		return nil, err
	}
	rows := r.file.Rows
	if options.Target != nil {
		if rows, err = rowsOf(r.file, model, *options.Target); err != nil {
			return nil, err
		}
	}
	summary := summarize(r.file, rows)
	c := newComparison(model, r.file.Device.String(), r.file.Device.Simulated)
	c.Recording = &summary
	for i, row := range rows {
		if len(row.Timings) == 0 {
			continue // The summary lists it among the failures.
		}
		options.logf("[%d/%d] simulating %s", i+1, len(rows), plain.Line(row.Name))
		if err := c.addRow(ctx, r.file, row, model, options.Simulation); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			c.Skipped = append(c.Skipped, plain.Line(row.Name+": "+err.Error()))
		}
	}
	if len(c.Times)+len(c.Rates) == 0 && len(summary.Failures) == 0 {
		return nil, errors.New(strings.Join(append([]string{"the recording has no row that can be compared"}, c.Skipped...), "\n  "))
	}
	return c.finish(), nil
}

func (c *Comparison) addRow(ctx context.Context, file *recording.File, row *recording.Row, model *device.Device, options gpu.Options) error {
	l, err := launchOf(file, row, model)
	if err != nil {
		return err
	}
	if row.Micro.Is(bench.Litmus) {
		return c.addLitmus(ctx, row, model, l, options)
	}
	var states []bench.Caches
	for _, timing := range row.Timings {
		states = append(states, timing.Caches)
	}
	if len(row.Counters) > 0 {
		states = append(states, row.Profiled())
	}
	results, err := bench.Repeat(ctx, model, l, options, states)
	if err != nil {
		return err
	}
	values := map[bool]string{true: "values right"}[row.Verified]
	if len(row.BufferSHA256) > 0 && results[bench.Cold].Instructions.Total <= maxReplayInstructions {
		if values, err = compareBuffers(ctx, model, l, options, row.BufferSHA256); err != nil {
			return err
		}
	}
	if row.Mismatch != "" {
		values = "WRONG VALUES"
	}
	for _, timing := range row.Timings {
		ratio, err := readingRatio(ctx, row, timing, model, l, options)
		if err != nil {
			return err
		}
		point := timePoint(row, timing, results[timing.Caches].TimeUS)
		point.Note = strings.TrimSuffix(fmt.Sprintf("%.0f / %.0f MHz, %s", timing.ClockMHz, results[timing.Caches].ClockMHz*ratio, values), ", ")
		c.Times = append(c.Times, point)
	}
	if len(row.Counters) > 0 {
		result := results[row.Profiled()]
		c.addCounters(row.Name, row.Counters, result)
		if rate, ok := estimateLLC(file, row); ok {
			c.Estimates = append(c.Estimates, score.Point{
				Name: row.Name, Metric: "Infinity Cache read hit rate", Group: "Infinity Cache (estimate)", Unit: score.Rate,
				Measured: rate, Simulated: llcReadHitRate(result), Note: "estimate, from latency",
			}.Scored())
		}
	}
	return nil
}

// addLitmus compares what the readers saw. A test that failed has no share, and the summary lists it.
func (c *Comparison) addLitmus(ctx context.Context, row *recording.Row, model *device.Device, l *launch.Launch, options gpu.Options) error {
	if row.Stale == nil {
		return nil
	}
	options.Values = true
	_, err := bench.Simulate(ctx, model, l, options, nil, func(b *gpu.Bound) error {
		share, err := bench.StaleShare(b.Read)
		if err == nil {
			c.Rates = append(c.Rates, score.Point{Name: row.Name, Metric: "stale lines", Group: "stale lines", Unit: score.Rate, Measured: *row.Stale, Simulated: share}.Scored())
		}
		return err
	})
	return err
}

func timePoint(row *recording.Row, timing recording.Timing, simulatedUS float64) score.Point {
	group := "microbenchmark"
	if row.Micro == nil {
		group = "kernel, " + string(timing.Caches)
	}
	return score.Point{
		Name: row.Name, Metric: "time, " + string(timing.Caches), Group: group, Unit: score.Microseconds,
		Measured: timing.MedianUS(), Simulated: simulatedUS, Spread: timing.Spread(),
	}.Scored()
}

// compareBuffers says whether the simulator leaves the bits that the GPU left.
// A difference is no failure: transcendentals and the order of atomics may differ.
func compareBuffers(ctx context.Context, model *device.Device, l *launch.Launch, options gpu.Options, hashes map[int]string) (string, error) {
	verdict := "same bits"
	options.Values = true
	_, err := bench.Simulate(ctx, model, l, options, nil, func(b *gpu.Bound) error {
		for _, arg := range slices.Sorted(maps.Keys(hashes)) {
			data, err := b.Read(arg)
			if err != nil {
				return err
			}
			if bench.Hash(data) != hashes[arg] {
				verdict = fmt.Sprintf("bits differ in argument %d", arg)
			}
		}
		return nil
	})
	return verdict, err
}
