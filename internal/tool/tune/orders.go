package tune

import (
	"context"
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/locality"
)

// tryOrders lets the quick model search the grid orders of the best candidates. The winner is simulated with the best
// few. A runner-up is simulated with its best, if the misses that this saves could make up its distance.
func (t *tuner) tryOrders(ctx context.Context) error {
	if !slices.Contains(t.names, "order") {
		return nil
	}
	ranked := t.ranked()
	for rank, c := range ranked[:min(len(ranked), t.Finalists)] {
		if t.late() {
			return nil
		}
		own, others, err := t.searchOrders(ctx, c, rank == 0)
		if err != nil || own == nil {
			return err
		}
		var trials []*candidate
		for i, r := range others {
			// Orders with the very same traffic are nearly always one walk under two names.
			distinct := r.MissUS != own.MissUS && (i == 0 || r.MissUS != others[i-1].MissUS)
			hopeful := rank == 0 && len(trials) < t.Finalists || i == 0 && c.row.TimeUS-(own.MissUS-r.MissUS) < t.best().row.TimeUS
			if distinct && hopeful {
				ordered := maps.Clone(c.choices)
				ordered["order"] = r.Order
				trials = append(trials, t.add(ordered, kernels.Estimate{}))
			}
		}
		if trials = slices.DeleteFunc(trials, func(c *candidate) bool { return c.row != nil }); len(trials) > 0 {
			if err := t.simulate(ctx, trials); err != nil {
				return err
			}
		}
	}
	return nil
}

// searchOrders returns the quick model's results for a candidate's own order and, best first, for others.
// A wide search tries about a hundred. Without a quick model there are none.
func (t *tuner) searchOrders(ctx context.Context, c *candidate, wide bool) (own *locality.Result, others []*locality.Result, err error) {
	l, err := kernels.Build(t.Kernel.Name, t.Device, t.options(c.choices))
	if err != nil || l.Footprint == nil || l.Choices["order"] == "" {
		return nil, nil, err
	}
	study, err := locality.New(t.Device, l, 0, 0)
	if err != nil {
		return nil, nil, err
	}
	study.Settings = t.Settings
	order, err := grid.Parse(l.Choices["order"])
	if err != nil {
		return nil, nil, err
	}
	results, err := study.Compare(ctx, slices.Concat([]grid.Order{order, grid.Col(), grid.Hilbert()}, study.Usual()), false)
	if err != nil {
		return nil, nil, err
	}
	// Where the usual orders hardly differ, no other will.
	const worthSearching = 0.02
	own, ranked := results[0], locality.Rank(results)
	if wide && ranked[len(ranked)-1].MissUS-ranked[0].MissUS > worthSearching*c.row.TimeUS {
		search, err := study.Search(ctx, nil, nil)
		if err != nil {
			return nil, nil, err
		}
		ranked = locality.Rank(append(ranked, search.Results...))
	}
	t.replayed += len(ranked)
	return own, ranked, nil
}
