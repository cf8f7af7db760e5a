package locality

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/kernels/grid"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
)

// maxWorkgroups bounds the table that holds an order for the full simulator.
const maxWorkgroups = 1 << 24

// Study compares orders for one launch.
type Study struct {
	// Settings are for the full simulator. The quick model takes only the threads and the number of launches.
	Settings report.Settings
	// Rebuild, if set, generates the kernel anew for an order. Otherwise the full simulator reorders the
	// launch's workgroup ids, and any remap inside the kernel applies on top of that.
	Rebuild func(grid.Order) (*launch.Launch, error)
	// Progress, if set, is called from any thread with the fraction of a comparison or search that is done.
	Progress func(done float64)

	dev    *device.Device
	launch *launch.Launch
	// model is nil for a launch without a footprint.
	model            *quickModel
	rows, cols       int
	rowName, colName string
	// resident is how many workgroups the GPU holds at once.
	resident int
}

// New prepares a study. A launch with a footprint knows its tiles. For any other, workgroup id
// row*cols + col takes the tile at (row, col); with 0 rows and columns, x is the column and y and z are the row.
func New(dev *device.Device, l *launch.Launch, rows, cols int) (*Study, error) {
	groups, err := groupsPerCU(dev, l)
	if err != nil {
		return nil, err
	}
	s := &Study{dev: dev, launch: l, rows: rows, cols: cols, rowName: "tile row", colName: "tile column", resident: groups * dev.CUs()}
	if f := l.Footprint; f != nil {
		if rows != 0 || cols != 0 {
			return nil, fmt.Errorf("--tiles is for your own code: this kernel has %dx%d tiles, which its options set", f.Rows, f.Cols)
		}
		s.rows, s.cols, s.rowName, s.colName = f.Rows, f.Cols, f.RowName, f.ColName
		s.model, err = newQuickModel(dev, l, samplingPeriod)
		return s, err
	}
	workgroups := float64(l.Grid[0]) * float64(l.Grid[1]) * float64(l.Grid[2])
	switch {
	case workgroups > maxWorkgroups:
		return nil, fmt.Errorf("%s workgroups are past the limit of %s that can be reordered", plain.Number(workgroups), plain.Count(maxWorkgroups))
	case rows == 0 && cols == 0 && l.Grid[1]*l.Grid[2] == 1:
		return nil, fmt.Errorf("the grid has one dimension: say how its %d workgroups form tiles with --tiles ROWSxCOLUMNS, such as --tiles 1x%[1]d", l.Grid[0])
	case rows == 0 && cols == 0:
		s.rows, s.cols = l.Grid[1]*l.Grid[2], l.Grid[0]
	case rows < 1 || cols < 1 || float64(rows)*float64(cols) != workgroups:
		return nil, fmt.Errorf("--tiles %dx%d does not match the grid's %s workgroups", rows, cols, plain.Count(int64(workgroups)))
	}
	return s, nil
}

// Tiles returns the size of the grid that the orders walk.
func (s *Study) Tiles() (rows, cols int) { return s.rows, s.cols }

// Quick reports whether the study has the quick model. Without it every order is simulated in full.
func (s *Study) Quick() bool { return s.model != nil }

// Usual returns the orders worth a first look, among them the kernel's own.
func (s *Study) Usual() []grid.Order {
	orders := []grid.Order{grid.Row(), grid.Window(8), grid.Contiguous(8), grid.Chiplet(8, 64)}
	if f := s.launch.Footprint; f != nil {
		if own, err := grid.Parse(f.Choices["order"]); err == nil && !slices.Contains(orders, own) {
			orders = append(orders, own)
		}
	}
	return slices.DeleteFunc(orders, func(o grid.Order) bool { return o.Warning(s.rows, s.cols, s.dev.XCDs) != "" })
}

// Compare evaluates orders on the quick model, or on the full simulator if there is no model or timed is set.
func (s *Study) Compare(ctx context.Context, orders []grid.Order, timed bool) ([]*Result, error) {
	for _, order := range orders {
		if err := order.Check(s.rows, s.cols, s.dev.XCDs); err != nil {
			return nil, err
		}
	}
	results := make([]*Result, len(orders))
	var done atomic.Int64
	err := parallel.Each(ctx, len(orders), s.Settings.Options.Threads, func(ctx context.Context, i, threads int) (err error) {
		r := &Result{Order: orders[i].String(), order: orders[i]}
		if s.Quick() {
			r, err = s.model.replay(ctx, orders[i], s.Settings.Launches)
		}
		if err == nil && (timed || !s.Quick()) {
			err = s.simulate(ctx, r, threads)
		}
		if results[i] = r; s.Progress != nil {
			s.Progress(float64(done.Add(1)) / float64(len(orders)))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// simulate replaces a result's figures with the full simulator's.
func (s *Study) simulate(ctx context.Context, r *Result, threads int) (err error) {
	l, settings := s.launch, s.Settings
	settings.Options.Threads = threads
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
	run, err := report.Simulate(ctx, s.dev, steps[len(l.Before)], settings)
	if err != nil {
		return fmt.Errorf("order %s: %w", r.Order, err)
	}
	r.L2HitRate, r.LLCHitRate, r.L2, r.LLC, r.HBM = run.L2.HitRate, run.LLC.HitRate, run.L2.Traffic, run.LLC.Traffic, run.HBM
	r.TimeUS, r.TFLOPS, r.Sampled = run.TimeUS, run.TFLOPS, run.Sampled
	r.setMissTime(s.dev)
	return nil
}

func (s *Study) reorder(order grid.Order, options *gpu.Options) error {
	table, err := order.Table(s.rows, s.cols, s.dev.XCDs)
	options.Order = func(i int64) int64 { return int64(table[2*i])*int64(s.cols) + int64(table[2*i+1]) }
	return err
}
