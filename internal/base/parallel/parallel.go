// Package parallel shares the host's threads among independent jobs.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each runs jobs 0 to n-1 on so many threads, or on every core for 0, and stops at the first error.
// A job is told how many threads it may use itself, which is more than one when jobs are few.
func Each(ctx context.Context, n, threads int, job func(ctx context.Context, i, threads int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	threads = cmp.Or(max(threads, 0), runtime.GOMAXPROCS(0))
	workers := min(n, threads)
	var taken atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for i := int(taken.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				if err := job(ctx, i, threads/workers); err != nil {
					stop(err)
				}
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}
