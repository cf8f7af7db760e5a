package sweep

import (
	"context"
	"sync"

	"github.com/cdnasim/cdnasim/internal/base/parallel"
)

// pending returns the points of a shard for which the journal has no row.
func (p *Plan) pending(j *Journal, shard Shard) (points []point) {
	for i, pt := range p.points {
		if shard.Has(i) && j.byKey[pt.key] == nil {
			points = append(points, pt)
		}
	}
	return points
}

// Pending counts the configurations of a shard for which the journal has no row.
func (p *Plan) Pending(j *Journal, shard Shard) int { return len(p.pending(j, shard)) }

// Run simulates a shard's pending configurations on so many host threads, or on every core for 0.
// Each row goes to the journal as it finishes, and then to finished, which may be nil and is never called concurrently.
func (p *Plan) Run(ctx context.Context, j *Journal, shard Shard, threads int, finished func(*Row)) error {
	points := p.pending(j, shard)
	var mutex sync.Mutex
	return parallel.Each(ctx, len(points), threads, func(ctx context.Context, i, threads int) error {
		row, err := p.measure(ctx, points[i], threads)
		if err != nil {
			return err
		}
		if row.Result == nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if err := j.add(row); err != nil || finished == nil {
			return err
		}
		mutex.Lock()
		defer mutex.Unlock()
		finished(row)
		return nil
	})
}

// Table gathers the rows that the journal has for a shard, in the plan's order.
func (p *Plan) Table(j *Journal, shard Shard) *Table {
	t := &Table{Schema: schema, Varied: append([]string{}, p.Varied()...), Rows: []*Row{}, settings: []string{targetAxis}}
	for _, axis := range p.axes {
		t.settings = append(t.settings, axis.Name)
	}
	for i, pt := range p.points {
		if row := j.byKey[pt.key]; row != nil && shard.Has(i) {
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}
