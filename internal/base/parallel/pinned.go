package parallel

import (
	"sync"
	"sync/atomic"
)

// Pinned calls do for every index below count, which is at most 64, on up to so many threads. It is for short jobs
// that are run again and again: a thread starts with the same indices every time, whose state its core may still hold.
func Pinned(count, threads int, do func(i int)) {
	if threads = min(threads, count); threads <= 1 {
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
	share := func(thread int) {
		for i := thread; i < count; i += threads {
			try(i)
		}
		// A thread that has finished its own indices helps the others.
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
