// Package tune searches for the fastest choices of a library kernel.
//
// Every combination of the choices is a candidate. The kernel's estimate ranks them, a model corrects that ranking
// with each simulation, and bounds rule out those that cannot win. The quick cache model then proposes grid orders.
// Simulations are rows of a sweep, and the search is deterministic, so repeating it on the same rows resumes it.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/report"
	"github.com/cdnasim/cdnasim/sweep"
)

// DefaultTrials is a good Problem.Trials.
const DefaultTrials = 32

// Problem is what to tune.
type Problem struct {
	Kernel kernels.Kernel
	Device *device.Device
	// Options gives the sizes, and any choice that is not to be searched.
	Options map[string]string
	// Flags holds the GPU and the settings of each simulation, as axes of one value. Settings says the same for the quick model.
	Flags    []sweep.Axis
	Settings report.Settings
	// Trials is the most candidates that the search simulates. Finalists is how many orders are then tried on the best.
	Trials, Finalists int
	// Budget, if it is not 0, is the time after which no simulation starts. The default configuration always runs.
	Budget time.Duration
	// Journal keeps the rows. Shard limits the search to a share of the candidates.
	Journal *sweep.Journal
	Shard   sweep.Shard
	// Progress, if set, is told of each simulation that the journal did not have, with the best time so far.
	Progress func(done int, choices string, row *sweep.Row, bestUS float64)
}

type tuner struct {
	Problem
	deadline time.Time
	// settled lists the options that the kernel chooses, and names those that the tuner sets.
	// axes holds all else that a simulation is given.
	settled, names []string
	axes           []sweep.Axis
	// candidates starts with the default.
	candidates, tried          []*candidate
	byKey                      map[string]*candidate
	replayed                   int
	outOfTime, mayStillImprove bool
}

func newTuner(p Problem) (*tuner, error) {
	t := &tuner{Problem: p, byKey: map[string]*candidate{}, axes: slices.Clone(p.Flags), deadline: time.Now().Add(p.Budget)}
	l, err := kernels.Build(p.Kernel.Name, p.Device, p.Options)
	if err != nil {
		return nil, err
	}
	t.settled = slices.Collect(maps.Keys(l.Choices))
	for _, o := range p.Kernel.Options {
		if slices.Contains(t.settled, o.Name) && !t.fixed(o.Name) {
			t.names = append(t.names, o.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Options)) {
		if !slices.Contains(t.names, name) {
			t.axes = append(t.axes, sweep.Axis{Kind: sweep.Option, Name: name, Values: []string{p.Options[name]}})
		}
	}
	base := t.searched(l.Choices)
	e, err := p.Kernel.Judge(p.Device, t.options(base))
	t.add(base, e)
	return t, err
}

// Run searches, and ranks what it has simulated.
func Run(ctx context.Context, p Problem) (*Ranking, error) {
	t, err := newTuner(p)
	if err != nil {
		return nil, err
	}
	for _, stage := range []func(context.Context) error{t.enumerate, t.search, t.tryOrders} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	return t.ranking(), nil
}

// Merge ranks the rows that the journal has for the problem, and simulates nothing.
func Merge(p Problem) (*Ranking, error) {
	t, err := newTuner(p)
	if err != nil {
		return nil, err
	}
	for _, row := range p.Journal.Rows() {
		t.add(t.searched(row.Params), kernels.Estimate{})
	}
	plan, err := t.plan(t.candidates)
	if err != nil {
		return nil, err
	}
	if t.collect(plan); !t.candidates[0].ran() {
		return nil, errors.New("there are no rows for this kernel with these options: run its shards first, or leave out --merge")
	}
	return t.ranking(), nil
}

// search simulates the most hopeful candidates, until none can be hoped to win or the trials are spent.
func (t *tuner) search(ctx context.Context) error {
	// The number that run together is fixed, so that the host's cores do not change the search.
	const together = 2
	spread := 0.5
	if t.Kernel.Estimate != nil {
		spread = 0.15
	}
	m := newModel(t.names, t.candidates, spread)
	picks, lessons := []int{0}, []func(float64){m.pick(0)}
	for len(picks) > 0 {
		var batch []*candidate
		for _, i := range picks {
			batch = append(batch, t.candidates[i])
		}
		if err := t.simulate(ctx, batch); err != nil {
			return err
		}
		for n, c := range batch {
			if c.ran() {
				lessons[n](math.Log(c.row.TimeUS))
			} else {
				// Its neighbours are likely to be at the limit of the registers or the LDS too.
				lessons[n](max(m.mean[picks[n]], math.Log(t.best().row.TimeUS)) + spread/2)
			}
		}
		// Candidates that do not build cost little, and are not counted.
		left := t.Trials - len(t.ranked())
		if t.mayStillImprove = t.next(m, nil) >= 0; !t.mayStillImprove || left <= 0 || len(t.tried) >= 4*t.Trials || t.late() {
			return nil
		}
		picks, lessons = nil, nil
		for range min(together, left) {
			if i := t.next(m, picks); i >= 0 {
				picks, lessons = append(picks, i), append(lessons, m.pick(i))
			}
		}
	}
	return nil
}

// next returns the most hopeful candidate that is no duplicate, or -1.
func (t *tuner) next(m *model, taken []int) int {
	for {
		if i := t.mostHopeful(m, taken); i < 0 || t.settle(t.candidates[i]) {
			return i
		}
	}
}

// mostHopeful returns a candidate that may beat the best so far by a worthwhile share, or -1.
func (t *tuner) mostHopeful(m *model, taken []int) int {
	const worthwhile = 0.01
	best := t.best().row.TimeUS
	// Bounds hold for the boost clock.
	boundScale := t.Device.BoostMHz / max(t.Settings.Options.ClockMHz, t.Device.BoostMHz)
	pick, hope := -1, math.Log(best)-worthwhile
	for i, c := range t.candidates {
		if c.row == nil && !c.duplicate && c.boundUS*boundScale < best && m.hope(i) < hope && !slices.Contains(taken, i) {
			pick, hope = i, m.hope(i)
		}
	}
	return pick
}

// late reports whether the budget is spent.
func (t *tuner) late() bool {
	t.outOfTime = t.outOfTime || t.Budget > 0 && time.Now().After(t.deadline)
	return t.outOfTime
}

func (t *tuner) plan(candidates []*candidate) (*sweep.Plan, error) {
	list := make([]map[string]string, len(candidates))
	for i, c := range candidates {
		list[i] = c.choices
	}
	return sweep.NewListPlan(t.Kernel.Name, t.axes, t.names, list)
}

// collect gives the candidates of a plan the rows that the journal has for them.
func (t *tuner) collect(plan *sweep.Plan) {
	for _, row := range plan.Table(t.Journal, sweep.Shard{}).Rows {
		if c := t.byKey[t.key(row.Params)]; c != nil && c.row == nil {
			c.row, t.tried = row, append(t.tried, c)
		}
	}
}

// simulate runs the candidates that the journal has no row for. Only a failure of the default is an error.
func (t *tuner) simulate(ctx context.Context, candidates []*candidate) error {
	plan, err := t.plan(candidates)
	if err != nil {
		return err
	}
	var fresh []*sweep.Row
	if err := plan.Run(ctx, t.Journal, sweep.Shard{}, t.Settings.Options.Threads, func(row *sweep.Row) { fresh = append(fresh, row) }); err != nil {
		return err
	}
	done, bestUS := len(t.ranked()), math.Inf(1)
	if done > 0 {
		bestUS = t.best().row.TimeUS
	}
	t.collect(plan)
	if base := t.candidates[0].row; base.Result == nil {
		return &DefaultError{base}
	}
	for _, c := range candidates {
		if c.ran() {
			done, bestUS = done+1, min(bestUS, c.row.TimeUS)
		}
		if t.Progress != nil && slices.Contains(fresh, c.row) {
			t.Progress(done, t.label(c.choices), c.row, bestUS)
		}
	}
	return nil
}

// DefaultError says that the kernel does not run with its default choices.
type DefaultError struct{ Row *sweep.Row }

func (e *DefaultError) Error() string { return "with its default choices: " + e.Row.Error }

func (t *tuner) label(c choices) (text string) {
	for _, name := range t.names {
		if c[name] != "" {
			text += fmt.Sprintf(" --%s %s", name, c[name])
		}
	}
	return cmp.Or(text, " the default")[1:]
}

// ranked returns the candidates that ran, fastest first.
func (t *tuner) ranked() []*candidate {
	ranked := slices.DeleteFunc(slices.Clone(t.tried), func(c *candidate) bool { return !c.ran() })
	slices.SortStableFunc(ranked, func(a, b *candidate) int { return cmp.Compare(a.row.TimeUS, b.row.TimeUS) })
	return ranked
}

func (t *tuner) best() *candidate { return t.ranked()[0] }
