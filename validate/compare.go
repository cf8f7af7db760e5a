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
	"github.com/cdnasim/cdnasim/internal/base/version"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
	"github.com/cdnasim/cdnasim/validate/internal/score"
)

// maxReplayInstructions bounds the launches whose values are worth simulating only to compare hashes.
const maxReplayInstructions = 20_000_000

// Compare simulates the rows of a recording. With a Target, it takes only that target's launches,
// whose files then need not lie where they did on the GPU's machine.
func Compare(ctx context.Context, r *Recording, options Options) (*Comparison, error) {
	model, err := r.file.Device.Model(options.GPU)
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
			continue
		}
		options.logf("[%d/%d] simulating %s", i+1, len(rows), plain.Line(row.Name))
		if err := c.addRow(ctx, r.file, row, model, options.Simulation); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			c.Skipped = append(c.Skipped, plain.Line(row.Name+": "+err.Error()))
		}
	}
	if len(c.Times) == 0 && len(summary.Failures) == 0 {
		return nil, errors.New(strings.Join(append([]string{"the recording has no row that can be compared"}, c.Skipped...), "\n  "))
	}
	return c.finish(), nil
}

// rowsOf finds the rows of a target's launches.
func rowsOf(file *recording.File, model *device.Device, spec launch.Entry) (rows []*recording.Row, err error) {
	cases, err := bench.ForTarget(model, spec, file.Quick)
	if err != nil {
		return nil, err
	}
	for _, c := range cases {
		l, err := c.Launch(model)
		if err != nil {
			return nil, err
		}
		identity := bench.Identify(l)
		i := slices.IndexFunc(file.Rows, func(row *recording.Row) bool { return row.Launch == identity })
		if i < 0 {
			return nil, fmt.Errorf("no row of the recording has the code, grid and arguments of %s: leave out the target to compare every row", plain.Line(c.Name))
		}
		row := *file.Rows[i]
		row.Micro, row.Target, row.Index = nil, c.Target, c.Index
		rows = append(rows, &row)
	}
	return rows, nil
}

// rebuild returns a row's launch, if it is still the one that was measured.
func rebuild(file *recording.File, row *recording.Row, model *device.Device) (*launch.Launch, error) {
	l, err := row.Case.Launch(model)
	if err != nil {
		return nil, fmt.Errorf("%w (if its file has moved, name it as the target)", err)
	}
	if bench.Identify(l) == row.Launch {
		return l, nil
	}
	if file.Version != version.Version {
		return nil, fmt.Errorf("its code or launch differs from the one that cdnasim %s measured: use that release, or record again", file.Version)
	}
	return nil, errors.New("its code or launch differs from the one that was measured: record it again")
}

func (c *Comparison) addRow(ctx context.Context, file *recording.File, row *recording.Row, model *device.Device, options gpu.Options) error {
	l, err := rebuild(file, row, model)
	if err != nil {
		return err
	}
	var states []bench.Caches
	for _, timing := range row.Timings {
		states = append(states, timing.Caches)
	}
	if len(row.Counters) > 0 {
		states = append(states, row.Profiled())
	}
	results, err := bench.Simulate(ctx, model, l, options, states, nil)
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
		point := timePoint(row, timing, results[timing.Caches].TimeUS)
		point.Note = strings.TrimSuffix(fmt.Sprintf("%.0f / %.0f MHz, %s", timing.ClockMHz, results[timing.Caches].ClockMHz, values), ", ")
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
