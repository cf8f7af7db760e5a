// Package tune searches for the fastest tile, schedule and order of a library kernel.
// The quick cache model and a rough cost prune the choices, and the simulator ranks what is left.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/locality"
	"github.com/cdnasim/cdnasim/report"
)

// Kernels names the kernels that can be tuned.
var Kernels = []string{"gemm", "attention"}

var (
	tiles = []string{
		"256x256", "192x256", "256x192", "128x256", "256x128", "192x192", "192x128", "128x192", "128x128",
		"64x256", "64x128", "128x64", "64x64", "32x128", "128x32", "32x64", "32x32", "16x128", "16x64", "16x32",
	}
	schedules = []string{"pingpong", "interleave", "specialized", "simple"}
)

// Problem is what to tune.
type Problem struct {
	Kernel string
	Device *device.Device
	// Options gives the sizes, and any choice that is not to be searched.
	Options  map[string]string
	Settings report.Settings
	// Finalists is how many tiles, and how many orders, reach the simulator.
	Finalists int
	// Progress, if set, is told what is about to be done.
	Progress func(stage string)
}

// choices maps tile, schedule, stores and order to their values.
type choices = map[string]string

// candidate is a configuration that builds.
type candidate struct {
	launch *launch.Launch
	// estimateUS ranks it among the tiles.
	estimateUS float64
	run        *report.Run
}

func (c *candidate) choices() choices { return c.launch.Footprint.Choices }

type tuner struct {
	Problem
	replayed int
	// searched holds the best orders of each grid of tiles, and simulated the candidates that have run, the default first.
	searched  map[string][]string
	simulated []*candidate
}

// Run tunes one choice at a time, keeping the best so far of the others: schedule, tile, order, then stores.
func Run(ctx context.Context, p Problem) (*Ranking, error) {
	t := &tuner{Problem: p, searched: map[string][]string{}}
	base, err := t.build(nil)
	if err != nil {
		return nil, err
	}
	if base.launch.Footprint == nil {
		return nil, fmt.Errorf("%s has no tiles to tune: sweep its options instead", p.Kernel)
	}
	shortlist, err := t.shortlistTiles(ctx, base)
	if err != nil {
		return nil, err
	}
	if err := t.simulate(ctx, "the default", []*candidate{base}); err != nil {
		return nil, err
	}
	for _, stage := range []struct {
		name   string
		trials func(best choices) []choices
	}{
		{"schedules", func(choices) []choices { return vary(choices{"tile": shortlist[0]}, "schedule", schedules) }},
		{"tiles", func(best choices) []choices {
			return slices.Concat(vary(nil, "tile", shortlist), vary(choices{"schedule": best["schedule"]}, "tile", shortlist))
		}},
		{"orders", func(best choices) []choices { return vary(best, "order", t.searched[gridOf(t.best())]) }},
		{"stores", func(best choices) []choices {
			if best["stores"] == "" {
				return nil
			}
			return vary(best, "stores", []string{"narrow", "wide"})
		}},
	} {
		if err := t.try(ctx, stage.name, stage.trials(t.best().choices())); err != nil {
			return nil, err
		}
	}
	return t.ranking(), nil
}

func vary(from choices, name string, values []string) (trials []choices) {
	for _, value := range values {
		trial := choices{}
		maps.Copy(trial, from)
		trial[name] = value
		trials = append(trials, trial)
	}
	return trials
}

func (t *tuner) fixed(name string) bool {
	return t.Options[name] != "" && !strings.EqualFold(t.Options[name], "auto")
}

func (t *tuner) announce(format string, args ...any) {
	if t.Progress != nil {
		t.Progress(fmt.Sprintf(format, args...))
	}
}

// options lays choices under the user's.
func (t *tuner) options(c choices) map[string]string {
	options := map[string]string{}
	maps.Copy(options, t.Options)
	for name, value := range c {
		if value != "" && !t.fixed(name) {
			options[name] = value
		}
	}
	return options
}

func (t *tuner) build(c choices) (*candidate, error) {
	l, err := kernels.Build(t.Kernel, t.Device, t.options(c))
	return &candidate{launch: l}, err
}

// buildAll leaves out the trials that cannot be built.
func (t *tuner) buildAll(ctx context.Context, trials []choices) ([]*candidate, error) {
	built := make([]*candidate, len(trials))
	err := parallel.Each(ctx, len(trials), t.Settings.Options.Threads, func(_ context.Context, i, _ int) error {
		built[i], _ = t.build(trials[i])
		return nil
	})
	return slices.DeleteFunc(built, func(c *candidate) bool { return c == nil || c.launch == nil }), err
}

// shortlistTiles ranks tiles by their rough time without misses, plus the miss time of a usual order.
func (t *tuner) shortlistTiles(ctx context.Context, base *candidate) (names []string, err error) {
	if base.choices()["tile"] == "" || t.fixed("tile") {
		return []string{""}, nil
	}
	t.announce("estimating %d tiles", len(tiles))
	built, err := t.buildAll(ctx, vary(nil, "tile", tiles))
	if err != nil {
		return nil, err
	}
	built = append(built, base)
	for _, c := range built {
		c.estimateUS = c.launch.Footprint.Cycles / t.Device.BoostMHz
	}
	byEstimate := func(a, b *candidate) int { return cmp.Compare(a.estimateUS, b.estimateUS) }
	slices.SortStableFunc(built, byEstimate)
	built = built[:min(len(built), 2*t.Finalists+1)]
	for _, c := range built {
		study, err := t.study(c)
		if err != nil {
			return nil, err
		}
		results, err := study.Compare(ctx, study.Usual(), false)
		if err != nil {
			return nil, err
		}
		t.replayed += len(results)
		c.estimateUS += locality.Rank(results)[0].MissUS
	}
	slices.SortStableFunc(built, byEstimate)
	for _, c := range built {
		// The depth is left to each schedule.
		tile := c.choices()["tile"]
		if tile = tile[:strings.LastIndex(tile, "x")]; len(names) < t.Finalists && !slices.Contains(names, tile) {
			names = append(names, tile)
		}
	}
	return names, nil
}

func (t *tuner) study(c *candidate) (*locality.Study, error) {
	study, err := locality.New(t.Device, c.launch, 0, 0)
	if err == nil {
		study.Settings = t.Settings
	}
	return study, err
}

func gridOf(c *candidate) string {
	return fmt.Sprintf("%d x %d tiles", c.launch.Footprint.Rows, c.launch.Footprint.Cols)
}

// bestOrders searches a candidate's grid on the quick model, once. Its own order wins a tie.
func (t *tuner) bestOrders(ctx context.Context, c *candidate) ([]string, error) {
	if t.fixed("order") {
		return []string{""}, nil
	}
	if names, ok := t.searched[gridOf(c)]; ok {
		return names, nil
	}
	t.announce("searching the orders of %s", gridOf(c))
	study, err := t.study(c)
	if err != nil {
		return nil, err
	}
	search, err := study.Search(ctx, nil, nil)
	if err != nil {
		return nil, err
	}
	orders := study.Usual()
	slices.Reverse(orders)
	others, err := study.Compare(ctx, append(orders, grid.Col(), grid.Hilbert()), false)
	if err != nil {
		return nil, err
	}
	results := locality.Rank(append(others, search.Results...))
	t.replayed += len(results)
	var names []string
	for i, r := range results {
		// Orders with the very same traffic are nearly always one walk under two names.
		if len(names) < t.Finalists && (i == 0 || r.MissUS != results[i-1].MissUS) {
			names = append(names, r.Order)
		}
	}
	// The order that HipKittens measured as best is a yardstick, whatever the quick model makes of it.
	if f, published := c.launch.Footprint, grid.Chiplet(8, 64); t.Kernel == "gemm" && published.Warning(f.Rows, f.Cols, t.Device.XCDs) == "" {
		names = append(names, published.String())
	}
	t.searched[gridOf(c)] = names
	return names, nil
}

// try simulates the trials that build. Those that name no order get the best for their grid.
func (t *tuner) try(ctx context.Context, stage string, trials []choices) error {
	built, err := t.buildAll(ctx, trials)
	if err != nil {
		return err
	}
	if len(trials) > 0 && trials[0]["order"] == "" {
		trials = nil
		for _, c := range built {
			orders, err := t.bestOrders(ctx, c)
			if err != nil {
				return err
			}
			trials = append(trials, vary(c.choices(), "order", orders[:1])...)
		}
		if built, err = t.buildAll(ctx, trials); err != nil {
			return err
		}
	}
	return t.simulate(ctx, stage, built)
}

func (t *tuner) simulate(ctx context.Context, stage string, candidates []*candidate) error {
	first := len(t.simulated)
	for _, c := range candidates {
		if !slices.ContainsFunc(t.simulated, func(old *candidate) bool { return maps.Equal(old.choices(), c.choices()) }) {
			t.simulated = append(t.simulated, c)
		}
	}
	fresh := t.simulated[first:]
	if len(fresh) > 0 {
		t.announce("simulating %s (%d)", stage, len(fresh))
	}
	return parallel.Each(ctx, len(fresh), t.Settings.Options.Threads, func(ctx context.Context, i, threads int) (err error) {
		settings := t.Settings
		settings.Options.Threads = threads
		fresh[i].run, err = report.Simulate(ctx, t.Device, fresh[i].launch, settings)
		return err
	})
}

func byTime(a, b *candidate) int { return cmp.Compare(a.run.TimeUS, b.run.TimeUS) }

func (t *tuner) best() *candidate { return slices.MinFunc(t.simulated, byTime) }
