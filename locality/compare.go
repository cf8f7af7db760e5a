package locality

import (
	"context"
	"fmt"
	"sync"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/report"
)

// Compare evaluates orders on the quick model, or on the full simulator if there is no model or timed is set.
func (s *Study) Compare(ctx context.Context, orders []grid.Order, timed bool) ([]*Result, error) {
	results := make([]*Result, len(orders))
	for i, order := range orders {
		if err := order.Check(s.rows, s.cols, s.dev.XCDs); err != nil {
			return nil, err
		}
		if s.Quick() {
			order = order.WithGroup(s.model.group)
		}
		results[i] = &Result{Order: order.String(), order: order}
		if own, known := s.Own(); known && order == own && s.sameAs != own {
			results[i].order, results[i].SameAs = s.sameAs, s.sameAs.String()
		}
	}
	distinct := firstOfEach(results)
	progress := s.sharedProgress(len(distinct))
	err := parallel.Each(ctx, len(distinct), s.Settings.Options.Threads, func(ctx context.Context, i, threads int) error {
		defer progress(i)(1)
		r := distinct[i]
		if s.Quick() {
			quick, err := s.model.replay(ctx, r.order, s.Settings.Launches, 0)
			if err != nil {
				return err
			}
			r.take(quick)
		}
		if timed || !s.Quick() {
			return s.simulate(ctx, r, threads, progress(i))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	copyToTwins(results)
	return results, nil
}

// take gives a result the figures of another, and leaves it its name.
func (r *Result) take(other *Result) {
	name, sameAs := r.Order, r.SameAs
	*r = *other
	r.Order, r.SameAs = name, sameAs
}

// firstOfEach leaves out the results whose order an earlier one has.
func firstOfEach(results []*Result) (first []*Result) {
	seen := map[grid.Order]bool{}
	for _, r := range results {
		if !seen[r.order] {
			first, seen[r.order] = append(first, r), true
		}
	}
	return first
}

// copyToTwins gives the results that firstOfEach leaves out the figures of the first.
func copyToTwins(results []*Result) {
	first := map[grid.Order]*Result{}
	for _, r := range results {
		if twin := first[r.order]; twin != nil {
			r.take(twin)
		} else {
			first[r.order] = r
		}
	}
}

// sharedProgress returns, for each of some jobs, a function that reports its progress as part of the whole.
func (s *Study) sharedProgress(jobs int) func(job int) func(done float64) {
	var lock sync.Mutex
	parts, all := make([]float64, jobs), 0.0
	return func(job int) func(float64) {
		return func(done float64) {
			lock.Lock()
			defer lock.Unlock()
			if all, parts[job] = all+done-parts[job], done; s.Progress != nil {
				s.Progress(all / float64(jobs))
			}
		}
	}
}

// simulate replaces a result's figures with the full simulator's.
func (s *Study) simulate(ctx context.Context, r *Result, threads int, progress func(done float64)) (err error) {
	l, settings := s.launch, s.Settings
	settings.Options.Threads, settings.Options.Profile, settings.Options.Progress = threads, true, progress
	if s.Rebuild != nil {
		l, err = s.Rebuild(r.order)
	} else {
		err = s.reorder(r.order, &settings.Options)
	}
	if err != nil {
		return err
	}
	// An order is for one launch, so of a sequence only the main one is run.
	steps, err := gpu.Separate(ctx, s.dev, l)
	if err != nil {
		return err
	}
	l = steps[len(l.Before)]
	run, err := report.Simulate(ctx, s.dev, l, settings)
	if err != nil {
		return fmt.Errorf("order %s: %w", r.Order, err)
	}
	r.L2HitRate, r.LLCHitRate, r.L2, r.LLC, r.HBM = run.L2.HitRate, run.LLC.HitRate, run.L2.Traffic, run.LLC.Traffic, run.HBM
	r.TimeUS, r.TFLOPS, r.Sampled, r.Simulated = run.TimeUS, run.TFLOPS, run.Sampled, true
	r.setMissTime(s.dev)
	// The profile names buffers by their argument, so their addresses do not matter.
	all := newBuffers(l, make([]uint64, len(l.Args)))
	r.Buffers = all.results(all.split(&run.Result))
	return nil
}

// reorder launches in each place the workgroup that computes the order's tile for it.
func (s *Study) reorder(order grid.Order, options *gpu.Options) error {
	table, err := order.Table(s.rows, s.cols, s.dev.XCDs)
	options.Order = func(i int64) int64 {
		tile := int64(table[2*i])*int64(s.cols) + int64(table[2*i+1])
		if s.found != nil {
			return int64(s.found.ids[tile])
		}
		return tile
	}
	return err
}
