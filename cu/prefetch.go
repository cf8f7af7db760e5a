package cu

import (
	"math/bits"
	"unsafe"

	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
)

// All the other units have run since this one last did, so none of its state is in the host's
// cache. The functions here ask for what the next steps will touch. They change no result.

func (c *CU) prefetchFields() {
	hostcpu.PrefetchPart(c, 0, unsafe.Offsetof(c.vmem)+unsafe.Offsetof(c.vmem.credits)+unsafe.Offsetof(c.vmem.credits.returning))
	hostcpu.PrefetchPart(c, unsafe.Offsetof(c.simds), unsafe.Sizeof(c.simds))
}

func (c *CU) prefetchQueues() {
	v := &c.vmem
	hostcpu.PrefetchPart(c.front, 0, 1)
	hostcpu.Prefetch(c.launches)
	hostcpu.PrefetchValue(&v.starts[v.begins%uint32(len(v.starts))])
	if hostcpu.Prefetch(v.oldest); len(c.scalar) > 0 {
		hostcpu.Prefetch(c.scalar)
	}
	if v.busy() {
		first, count := int(v.retired)&(len(v.queue)-1), int(v.started-v.retired+min(v.enqueued-v.started, 3))
		if hostcpu.Prefetch(v.queue[first:min(first+count, len(v.queue))]); first+count > len(v.queue) {
			hostcpu.Prefetch(v.queue[:first+count-len(v.queue)])
		}
		hostcpu.Prefetch(v.awaited)
		hostcpu.Prefetch(v.lines[v.looked:min(v.looked+2*linesAhead, len(v.lines))])
		hostcpu.Prefetch(c.queued)
		v.credits.prefetch()
	}
}

// waking returns a bit for the slot of each wave that may become ready before a time, without being parked.
func (s *simdUnit) waking(end int64) uint16 {
	slots := s.held
	for place := range simd.MaxWaves {
		slot, ready := s.queue.At(place)
		if ready >= end {
			break
		}
		slots |= 1 << slot
	}
	return slots
}

func (c *CU) prefetchWaiting(end int64) {
	v := &c.vmem
	var last *residentWave
	for number := v.retired; number != v.started; number++ {
		if t := v.transfer(number); t.wave != last {
			last = t.wave
			last.prefetchHeader()
			hostcpu.PrefetchPart(last, unsafe.Offsetof(last.vm)+uintptr((t.place-1)&isa.MaxVM)*8, 16)
		}
	}
	for i := range c.scalar {
		w := c.scalar[i].wave
		w.prefetchHeader()
		hostcpu.PrefetchPart(w, unsafe.Offsetof(w.lgkm), unsafe.Sizeof(w.lgkm))
	}
	for _, w := range c.queued[:min(len(c.queued), leavingQueue)] {
		w.prefetchHeader()
	}
	for i := range c.simds {
		s := &c.simds[i]
		s.soon = s.waking(end)
		for slots := s.soon; slots != 0; slots &= slots - 1 {
			s.slots[bits.TrailingZeros16(slots)%simd.MaxWaves].prefetchHeader()
		}
	}
	if len(v.awaited) > 0 {
		hostcpu.Prefetch(v.inFlight[v.awaited[0].place:min(int(v.awaited[0].place)+len(v.awaited), len(v.inFlight))])
	}
}

// leavingQueue is about how many waves find a place on a busy vector path in a quantum.
const leavingQueue = 3

// prefetchWork prepares the host for what the unit will do until the end of the quantum.
func (c *CU) prefetchWork() {
	v := &c.vmem
	for _, w := range c.woken {
		w.prefetch()
	}
	for _, w := range c.queued[:min(len(c.queued), leavingQueue)] {
		w.prefetch()
	}
	for i := range c.simds {
		s := &c.simds[i]
		for slots := s.soon; slots != 0; slots &= slots - 1 {
			s.slots[bits.TrailingZeros16(slots)%simd.MaxWaves].prefetch()
		}
	}
	v.prefetched = 0
	c.prefetchNextLines()
}

// prefetchPaths prepares the host for the L1 and the LDS, if they were used in the last quantum.
func (c *CU) prefetchPaths() {
	v := &c.vmem
	if begun := v.begins - v.begunBefore; begun > 0 {
		v.begunBefore = v.begins
		v.l1.Prefetch()
		const linesEach = 10
		hostcpu.Prefetch(v.inFlight[v.oldest[0]:min(int(v.oldest[0])+int(begun)*linesEach, len(v.inFlight))])
		hostcpu.Prefetch(v.lines[len(v.lines):min(len(v.lines)+int(begun)*linesEach, cap(v.lines))])
		for i := range min(begun, 8) {
			hostcpu.PrefetchValue(v.transfer(v.enqueued + i))
		}
	}
	if c.usesLDS {
		c.lds.Prefetch()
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
	var line uint64
	hash, count := c.Hash(), min(len(lines), linesAhead)
	for i := range count {
		line = lines[i].Number()
		set, _ := hash.Split(line)
		sets[i] = int32(set)
	}
	c.Prefetch(sets[:count], line)
}

func (w *residentWave) prefetchHeader() {
	hostcpu.PrefetchPart(w, 0, unsafe.Offsetof(w.Wave)+unsafe.Offsetof(w.Wave.State))
}

func (w *residentWave) prefetch() {
	hostcpu.PrefetchTwo(w, unsafe.Offsetof(w.lgkm)+uintptr(w.lgkmKnown&isa.MaxLGKM)*8, unsafe.Offsetof(w.vm)+uintptr((w.vmKnown-1)&isa.MaxVM)*8)
	if w.scripted {
		w.script.Prefetch()
		return
	}
	const usualSGPRs = 32
	hostcpu.Prefetch(w.State.SGPR[:usualSGPRs])
	hostcpu.Prefetch(w.State.SGPR[isa.M0:])
	w.PrefetchPatterns()
	for _, reg := range w.launch.Kernel.HotVGPRs {
		hostcpu.PrefetchValue(&w.State.VGPR[reg])
	}
}
