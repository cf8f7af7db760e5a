package locality

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/device"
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
	// Rebuild, if set, generates the kernel anew for an order. Otherwise the full simulator hands the launch's
	// workgroups out in that order.
	Rebuild func(grid.Order) (*launch.Launch, error)
	// Progress, if set, is called from any thread with the fraction of a comparison or search that is done.
	Progress func(done float64)

	dev    *device.Device
	launch *launch.Launch
	// model is nil for a launch that has no footprint and cannot be recorded.
	model            *quickModel
	rows, cols       int
	rowName, colName string
	// resident is how many workgroups the GPU holds at once.
	resident int
	// found is set if the launch's addresses show its tiles. own is then its order, and sameAs that order under another name, or itself.
	found       *tiling
	own, sameAs grid.Order
	// untiled says why the tiles are unknown, so that orders can only be applied to workgroup ids.
	untiled error
}

// Options say how to prepare a study of a launch without a footprint.
type Options struct {
	// Rows and Cols give the grid of tiles. They may be 0 where the addresses or the launch's grid show it.
	Rows, Cols int
	// Threads is the number of host threads; 0 uses every core.
	Threads int
	// Progress, if set, is called from any thread with the fraction that is done.
	Progress func(done float64)
}

// New is Prepare with only the tiles as options.
func New(dev *device.Device, l *launch.Launch, rows, cols int) (*Study, error) {
	return Prepare(context.Background(), dev, l, Options{Rows: rows, Cols: cols})
}

// Prepare returns a study of a launch. One with a footprint knows its tiles. Any other is run untimed, and the addresses
// that each workgroup writes show its tile. If they do not, workgroup id row*cols + col stands for the tile at (row, col);
// with 0 rows and columns, x is the column and y and z are the row.
func Prepare(ctx context.Context, dev *device.Device, l *launch.Launch, options Options) (*Study, error) {
	if err := l.Validate(); err != nil {
		return nil, err
	}
	groups, err := groupsPerCU(dev, l)
	if err != nil {
		return nil, err
	}
	rows, cols := options.Rows, options.Cols
	s := &Study{dev: dev, launch: l, rows: rows, cols: cols, rowName: "tile row", colName: "tile column", resident: groups * dev.CUs()}
	if f := l.Footprint; f != nil {
		if rows != 0 || cols != 0 {
			return nil, fmt.Errorf("--tiles is for your own code: this kernel has %dx%d tiles, which its options set", f.Rows, f.Cols)
		}
		s.rows, s.cols, s.rowName, s.colName = f.Rows, f.Cols, f.RowName, f.ColName
		s.model, err = newQuickModel(dev, l, samplingPeriod)
		return s, err
	}
	switch workgroups := float64(l.Grid[0]) * float64(l.Grid[1]) * float64(l.Grid[2]); {
	case workgroups > maxWorkgroups:
		return nil, fmt.Errorf("%s workgroups are past the limit of %s that can be reordered", plain.Number(workgroups), plain.Count(maxWorkgroups))
	case (rows != 0 || cols != 0) && (rows < 1 || cols < 1 || float64(rows)*float64(cols) != workgroups):
		return nil, fmt.Errorf("--tiles %dx%d does not match the grid's %s workgroups", rows, cols, plain.Count(int64(workgroups)))
	}
	if err := s.inspect(ctx, options, groups); err != nil {
		return nil, err
	}
	return s, nil
}

// inspect records the launch, and finds its tiles or settles for its workgroup ids.
func (s *Study) inspect(ctx context.Context, options Options, groupsPerCU int) error {
	l := s.launch
	if l.IsSequence() {
		s.untiled = unrecordable("it takes several launches")
		return s.tileByID()
	}
	r, err := record(ctx, s.dev, l, options)
	if errors.Is(err, errUnrecordable) {
		s.untiled = err
		return s.tileByID()
	} else if err != nil {
		return err
	}
	t, err := r.findTiles(l.Grid, s.rows, s.cols)
	if s.found, s.untiled = t, err; err == nil {
		s.rows, s.cols, s.own = t.rows, t.cols, t.order()
		var named bool
		if s.sameAs, named = t.recognize(s.dev.XCDs); !named {
			s.sameAs = s.own
		}
	} else {
		if err := s.tileByID(); err != nil {
			return err
		}
		t = &tiling{rows: s.rows, cols: s.cols}
		for id := range int32(s.rows * s.cols) {
			t.ids = append(t.ids, id)
		}
	}
	s.model = r.model(s.dev, t, groupsPerCU)
	return nil
}

// tileByID lays the workgroup ids out as a grid, for want of tiles.
func (s *Study) tileByID() error {
	switch l := s.launch; {
	case s.rows != 0:
	case l.Tiles != [2]int{}:
		s.rows, s.cols = l.Tiles[0], l.Tiles[1]
	case l.Grid[1]*l.Grid[2] > 1:
		s.rows, s.cols = l.Grid[1]*l.Grid[2], l.Grid[0]
	default:
		return fmt.Errorf("the kernel's tiles are unknown, since %w.\nTo reorder its %d workgroup ids instead, lay them out with --tiles ROWSxCOLUMNS, such as --tiles 1x%[2]d", s.untiled, l.Grid[0])
	}
	return nil
}

// Tiles returns the size of the grid that the orders walk.
func (s *Study) Tiles() (rows, cols int) { return s.rows, s.cols }

// Untiled returns why the kernel's tiles are unknown, or nil. If they are, orders apply to its workgroup ids,
// and a remap inside the kernel applies on top of them.
func (s *Study) Untiled() error {
	if s.Rebuild != nil {
		return nil
	}
	return s.untiled
}

// Own returns the order, named "own", in which the addresses show that the kernel takes its tiles.
func (s *Study) Own() (order grid.Order, known bool) {
	return s.own, s.found != nil && s.Rebuild == nil
}

// Quick reports whether the study has the quick model. Without it every order is simulated in full.
func (s *Study) Quick() bool {
	// A kernel that is generated anew may mean other rows and columns than its addresses show.
	return s.model != nil && (s.launch.Footprint != nil || s.Rebuild == nil)
}

// Usual returns the orders worth a first look, among them a library kernel's own.
func (s *Study) Usual() []grid.Order {
	orders := []grid.Order{grid.Row(), grid.Window(8), grid.Contiguous(8), grid.Chiplet(8, 64)}
	if s.rows == 1 || s.cols == 1 {
		orders = []grid.Order{grid.Row(), grid.Contiguous(1), grid.Chiplet(1, 64)}
	}
	if f := s.launch.Footprint; f != nil {
		if own, err := grid.Parse(f.Choices["order"]); err == nil && !slices.Contains(orders, own) {
			orders = append(orders, own)
		}
	}
	return slices.DeleteFunc(orders, func(o grid.Order) bool { return o.Warning(s.rows, s.cols, s.dev.XCDs) != "" })
}
