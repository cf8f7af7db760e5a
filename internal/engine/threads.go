package engine

import "sync"

// minParallelWork is the instructions or requests below which waking other threads costs more than it saves.
const minParallelWork = 2000

// each calls do for every index below count. Calls must be independent, as they may run on several threads.
func (r *run) each(count int, work int64, do func(i int)) {
	threads := min(r.Threads, count)
	if work < minParallelWork {
		threads = 1
	}
	share := func(thread int) {
		for i := thread; i < count; i += threads {
			do(i)
		}
	}
	if threads == 1 {
		share(0)
		return
	}
	var others sync.WaitGroup
	for thread := 1; thread < threads; thread++ {
		others.Go(func() { share(thread) })
	}
	share(0)
	others.Wait()
}
