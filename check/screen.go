package check

import (
	"context"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// screen bounds-checks the addresses of the whole grid with the untimed executor, which is far faster than a full check.
// It returns the workgroups that deserve one, and whether all addresses were known.
func (c *checker) screen(ctx context.Context) (suspects []int64, whole bool) {
	d := c.dispatch
	code, err := program.Load(c.module.Object, d.Layout, d.Entry, c.module.Base)
	if err != nil {
		return nil, false
	}
	shape := d.Shape()
	return untimed.Screen(ctx, kernel.New(c.device, code, code.TimingSlice(shape.FullWaves), c.occupancy, shape), c.deviceMemory)
}
