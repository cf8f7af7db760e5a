package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long a thread looks out for work, or for others to finish, before it sleeps. Waking it takes a good part of that.
const patience = 200 * time.Microsecond

// Crew runs short jobs one after another, on threads that stay for a moment after each. The zero value is ready for use.
type Crew struct {
	job atomic.Pointer[job]
	// present says which helpers are running.
	present [64]atomic.Bool
	// brief has the threads leave as soon as the job is done.
	brief bool
}

type job struct {
	do             func(i int)
	count, threads int
	taken          atomic.Uint64
	left           atomic.Int32
	done           sync.WaitGroup
}

// Pinned is Crew.Run for a job on its own.
func Pinned(count, threads int, do func(i int)) { (&Crew{brief: true}).Run(count, threads, do) }

// Run calls do for every index below count, which is at most 64, on up to so many threads.
// A thread starts with the same indices every time, whose state its core may still hold.
func (c *Crew) Run(count, threads int, do func(i int)) {
	if threads = min(threads, count); threads <= 1 {
		for i := range count {
			do(i)
		}
		return
	}
	j := &job{do: do, count: count, threads: threads}
	j.left.Store(int32(count))
	j.done.Add(count)
	c.job.Store(j)
	for thread := 1; thread < threads; thread++ {
		if !c.present[thread].Swap(true) {
			go c.help(thread)
		}
	}
	j.share(0)
	c.await(func() bool { return j.left.Load() == 0 })
	j.done.Wait()
}

func (c *Crew) help(thread int) {
	for j := (*job)(nil); c.await(func() bool { return c.job.Load() != j }); {
		if j = c.job.Load(); thread < j.threads {
			j.share(thread)
		}
	}
	// A job that is posted just now gets done by the others.
	c.present[thread].Store(false)
}

// await reports whether something comes true before the thread's patience ends.
func (c *Crew) await(happened func() bool) bool {
	for start := time.Now(); !happened(); runtime.Gosched() {
		if c.brief || time.Since(start) > patience {
			return false
		}
	}
	return true
}

func (j *job) share(thread int) {
	for i := thread; i < j.count; i += j.threads {
		j.try(i)
	}
	// A thread that has finished its own indices helps the others.
	for i := j.count - 1; i >= 0; i-- {
		j.try(i)
	}
}

func (j *job) try(i int) {
	if j.taken.Or(1<<i)&(1<<i) == 0 {
		j.do(i)
		j.done.Done()
		j.left.Add(-1)
	}
}
