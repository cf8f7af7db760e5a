package cu

import (
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/isa"
)

// All the other units have run since this one last did, so none of its state is in the host's
// cache. The functions here ask for what the next steps will touch. They change no result.

func (c *CU) prefetchFields() {
	hostcpu.PrefetchBetween(&c.next, &c.vmem.credits.bucket)
	hostcpu.PrefetchStart(&c.lds)
}

func (c *CU) prefetchQueues() {
	v := &c.vmem
	c.lds.Prefetch()
	for i := range c.simds {
		hostcpu.Prefetch(c.simds[i].waves)
	}
	hostcpu.Prefetch(v.queue[:min(len(v.queue)+2, cap(v.queue))])
	hostcpu.PrefetchValue(&v.starts[v.begins%uint32(len(v.starts))])
	if v.busy() {
		hostcpu.Prefetch(v.awaited)
		hostcpu.Prefetch(v.lines[v.looked:])
		hostcpu.Prefetch(c.queued)
		hostcpu.Prefetch(v.oldest)
		v.credits.prefetch()
	}
}

func (c *CU) prefetchWaiting() {
	v := &c.vmem
	for i := range v.queue[:min(v.started+2, len(v.queue))] {
		if w := v.queue[i].wave; i == 0 || w != v.queue[i-1].wave {
			hostcpu.PrefetchValue(&w.ready)
			hostcpu.PrefetchValue(&w.vmKnown)
		}
	}
	for _, w := range c.queued[:min(len(c.queued), 4)] {
		hostcpu.PrefetchValue(&w.ready)
	}
	for i := range c.simds {
		for _, w := range c.simds[i].waves {
			hostcpu.PrefetchValue(&w.ready)
		}
	}
	if len(v.awaited) > 0 {
		hostcpu.Prefetch(v.inFlight[v.awaited[0].place:min(int(v.awaited[0].place)+len(v.awaited), len(v.inFlight))])
	}
}

func (c *CU) prefetchCounters() {
	v := &c.vmem
	for i := range v.queue[:v.started] {
		if w := v.queue[i].wave; i == 0 || w != v.queue[i-1].wave {
			hostcpu.PrefetchValue(&w.vm[w.vmKnown&isa.MaxVM])
		}
	}
}

func (c *CU) prefetchPath() {
	v := &c.vmem
	if v.enqueued != v.enqueuedBefore {
		v.enqueuedBefore = v.enqueued
		v.l1.Prefetch()
		hostcpu.Prefetch(v.inFlight[v.oldest[0]:min(int(v.oldest[0])+64, len(v.inFlight))])
	}
	c.prefetchNextLines()
	for _, w := range c.woken {
		hostcpu.PrefetchValue(&w.lgkm)
	}
}

// linesAhead is how far ahead of their look-ups the sets of lines are fetched.
const linesAhead = 32

func (c *CU) prefetchNextLines() {
	v := &c.vmem
	if from, to := max(v.prefetched, v.looked), min(v.looked+linesAhead, len(v.lines)); from < to {
		PrefetchLines(c.die.L2, v.lines[from:to])
		v.prefetched = to
	}
}

// PrefetchLines prepares the host for looking the first of some lines up in an L2.
func PrefetchLines(c *l2.Cache, lines []address.Line) {
	var sets [linesAhead]int32
	lines = lines[:min(len(lines), linesAhead)]
	for i, line := range lines {
		sets[i] = c.Set(line.Number())
	}
	c.Prefetch(sets[:len(lines)])
}

func (c *CU) prefetchWaves() {
	for i := range c.simds {
		if c.next[i] >= c.horizon {
			continue
		}
		for _, w := range c.simds[i].waves {
			if w.ready < c.horizon || w.ready == Never {
				w.prefetch()
			}
		}
	}
}

func (w *residentWave) prefetch() {
	const usualSGPRs = 48
	hostcpu.Prefetch(w.State.SGPR[:usualSGPRs])
	hostcpu.Prefetch(w.State.SGPR[isa.M0:])
	hostcpu.PrefetchValue(&w.lgkm)
	hostcpu.PrefetchValue(&w.vm[w.vmKnown&isa.MaxVM])
	w.PrefetchPatterns()
	for _, reg := range w.launch.Kernel.HotVGPRs {
		hostcpu.PrefetchValue(&w.State.VGPR[reg])
	}
}
