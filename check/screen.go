package check

import (
	"context"

	"github.com/cdnasim/cdnasim/internal/untimed"
)

// screen bounds-checks the addresses of the whole grid with the untimed executor, which is far faster than a full check.
// It returns the workgroups that deserve one, and whether all addresses were known.
func (c *checker) screen(ctx context.Context) (suspects []int64, whole bool) {
	k, err := c.dispatch.TimingKernel(c.module, c.device, c.occupancy)
	if err != nil {
		return nil, false
	}
	return untimed.Screen(ctx, k, c.deviceMemory)
}
