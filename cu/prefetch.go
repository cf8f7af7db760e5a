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
	hostcpu.PrefetchBetween(&c.next, &c.vmem.credits.due)
	for i := range c.simds {
		hostcpu.PrefetchBetween(&c.simds[i].pipes, &c.simds[i].slots[3])
	}
}

func (c *CU) prefetchQueues() {
	v := &c.vmem
	hostcpu.PrefetchValue(&c.front.collected)
	hostcpu.Prefetch(c.launches)
	hostcpu.Prefetch(c.scalar)
	hostcpu.PrefetchValue(&v.starts[v.begins%uint32(len(v.starts))])
	hostcpu.Prefetch(v.oldest)
	if v.busy() {
		for number := v.retired; number != v.started+min(v.enqueued-v.started, 3); number++ {
			hostcpu.PrefetchValue(v.transfer(number))
		}
		hostcpu.Prefetch(v.awaited)
		hostcpu.Prefetch(v.lines[v.looked:min(v.looked+linesAhead, len(v.lines))])
		hostcpu.Prefetch(c.queued)
		v.credits.prefetch()
	}
}

func (c *CU) prefetchWaiting(end int64) {
	v := &c.vmem
	for number := v.retired; number != v.started; number++ {
		t := v.transfer(number)
		hostcpu.PrefetchPair(&t.wave.ready, &t.wave.vm[t.place&isa.MaxVM])
	}
	for i := range c.scalar {
		hostcpu.PrefetchPair(&c.scalar[i].wave.ready, &c.scalar[i].wave.lgkm[0])
	}
	for _, w := range c.queued[:min(len(c.queued), 4)] {
		hostcpu.PrefetchValue(&w.ready)
	}
	for i := range c.simds {
		s := &c.simds[i]
		for place := 0; ; place++ {
			slot, ready := s.queue.At(place)
			if ready >= end {
				break
			}
			hostcpu.PrefetchValue(&s.slots[slot].ready)
		}
	}
	if len(v.awaited) > 0 {
		hostcpu.Prefetch(v.inFlight[v.awaited[0].place:min(int(v.awaited[0].place)+len(v.awaited)+24, len(v.inFlight))])
	}
}

// prefetchWork prepares the host for what the unit will do until the end of the quantum.
func (c *CU) prefetchWork(end int64) {
	v := &c.vmem
	if v.begins != v.begunBefore {
		v.begunBefore = v.begins
		v.l1.Prefetch()
	}
	v.prefetched = 0
	c.prefetchNextLines()
	c.lds.Prefetch()
	for _, w := range c.woken {
		w.prefetch()
	}
	for _, w := range c.queued[:min(len(c.queued), 3)] {
		w.prefetch()
	}
	for i := range c.simds {
		s := &c.simds[i]
		for place := 0; ; place++ {
			slot, ready := s.queue.At(place)
			if ready >= end {
				break
			}
			s.slots[slot].prefetch()
		}
		for _, w := range s.slots {
			if s.held == 0 || w == nil {
				break
			}
			if !w.listed && !w.away {
				w.prefetch()
			}
		}
	}
}

// linesAhead is how far ahead of their look-ups the sets of lines are fetched.
const linesAhead = 16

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
	hash, count := c.Hash(), min(len(lines), linesAhead)
	for i := range count {
		set, _ := hash.Split(lines[i].Number())
		sets[i] = int32(set)
	}
	c.Prefetch(sets[:count])
}

func (w *residentWave) prefetch() {
	const usualSGPRs = 32
	hostcpu.PrefetchBetween(&w.lgkm, &w.State.SGPR[usualSGPRs-1])
	hostcpu.PrefetchPair(&w.State.SGPR[isa.M0], &w.vm[w.vmKnown&isa.MaxVM])
	w.PrefetchPatterns()
	for _, reg := range w.launch.Kernel.HotVGPRs {
		hostcpu.PrefetchValue(&w.State.VGPR[reg])
	}
}
