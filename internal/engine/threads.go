package engine

import (
	"sync"
	"sync/atomic"
)

// minParallelWork is the instructions or requests below which waking other threads costs more than it saves.
const minParallelWork = 2000

// each calls do for every index below count, which is at most 64. Calls must be independent, as they may run on several threads.
func (r *run) each(count int, work int64, do func(i int)) {
	threads := min(r.Threads, count)
	if work < minParallelWork || threads <= 1 {
		for i := range count {
			do(i)
		}
		return
	}
	var taken atomic.Uint64
	try := func(i int) {
		if taken.Or(1<<i)&(1<<i) == 0 {
			do(i)
		}
	}
	// A thread starts with the same indices every time, whose state its core may still hold, and then helps the others.
	share := func(thread int) {
		for i := thread; i < count; i += threads {
			try(i)
		}
		for i := count - 1; i >= 0; i-- {
			try(i)
		}
	}
	var others sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		others.Go(func() { share(thread) })
	}
	share(0)
	others.Wait()
}
