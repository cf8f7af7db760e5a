package cu

import (
	"math/bits"
	"unsafe"

	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
)

// All the other units have run since this one last did, so none of its state is in the host's
// cache. The functions here ask for what the next steps will touch. They change no result.

func (c *CU) prefetchFields() {
	hostcpu.PrefetchPart(c, 0, unsafe.Offsetof(c.vmem)+unsafe.Offsetof(c.vmem.credits)+unsafe.Offsetof(c.vmem.credits.returning))
	// A SIMD's queue is seldom long, and it is followed by the slots, which few devices have more than half of.
	const size, turns, slots = unsafe.Sizeof(simdUnit{}), unsafe.Offsetof(simdUnit{}.queue) + 64, unsafe.Offsetof(simdUnit{}.slots)
	for i := range uintptr(device.SIMDs) {
		hostcpu.PrefetchPart(c, unsafe.Offsetof(c.simds)+i*size, turns)
		hostcpu.PrefetchPart(c, unsafe.Offsetof(c.simds)+i*size+slots, (size-slots)/2)
	}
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
		hostcpu.PrefetchRing(v.queue, int(v.retired)&(len(v.queue)-1), int(v.started-v.retired+min(v.enqueued-v.started, 4)))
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
	for i := range c.simds {
		s := &c.simds[i]
		s.soon = s.waking(end)
		for slots := s.soon; slots != 0; slots &= slots - 1 {
			s.slots[bits.TrailingZeros16(slots)%simd.MaxWaves].prefetchHeader()
		}
	}
	if len(v.awaited) > 0 {
		hostcpu.PrefetchRing(v.inFlight, int(v.awaited[0].place), len(v.awaited))
	}
}

// prefetchWork prepares the host for what the unit will do until the end of the quantum.
func (c *CU) prefetchWork(end int64) {
	issues := len(c.woken) > 0
	for _, w := range c.woken {
		w.prefetch()
	}
	for i := range c.simds {
		s := &c.simds[i]
		for slots := s.soon; slots != 0; slots &= slots - 1 {
			s.slots[bits.TrailingZeros16(slots)%simd.MaxWaves].prefetch()
			issues = true
		}
	}
	if issues && c.usesLDS {
		c.lds.Prefetch()
	}
	// A path that is behind goes as far as its credits allow, and any other about as far as it did in the last quantum.
	v := &c.vmem
	const linesEach = 8
	lines := int(v.begins-v.begunBefore) * linesEach
	if v.begunBefore, v.prefetched = v.begins, 0; v.started != v.enqueued && v.credits.free < linesAhead {
		lines = min(v.credits.expected(end), 4*linesAhead)
	}
	if c.leaving = 0; lines == 0 {
		return
	}
	for _, w := range c.queued[:min(len(c.queued), leavingAhead)] {
		w.prefetchHeader()
	}
	hostcpu.PrefetchRing(v.inFlight, int(v.oldest[0]), lines+linesEach)
	hostcpu.PrefetchRing(v.queue, int(v.enqueued)&(len(v.queue)-1), lines/linesEach+1)
	hostcpu.Prefetch(v.lines[len(v.lines):min(len(v.lines)+lines, cap(v.lines))])
	v.l1.Prefetch()
	c.prefetchLines(min(lines, linesAhead))
}

// leavingAhead is how far ahead the waves that wait for a place on the vector path are fetched.
const leavingAhead = 2

// prefetchLeaving is called as an instruction enters the address unit, which lets the next of those waves go.
func (c *CU) prefetchLeaving() {
	if c.leaving < len(c.queued) {
		c.queued[c.leaving].prefetch()
		if next := c.leaving + leavingAhead; next < len(c.queued) {
			c.queued[next].prefetchHeader()
		}
		c.leaving++
	}
}

// The sets of lines are fetched linesAhead of their look-ups, and further if they are issued to a path that is not far behind.
const linesAhead, issuedLinesAhead = 16, 64

func (c *CU) prefetchLines(ahead int) {
	v := &c.vmem
	if from, to := max(v.prefetched, v.looked), min(v.looked+ahead, len(v.lines)); from < to {
		PrefetchLines(c.die.L2, v.lines[from:to])
		v.prefetched = to
	}
}

// PrefetchLines prepares the host for looking the first of some lines up in an L2.
func PrefetchLines(c *l2.Cache, lines []address.Line) {
	const chunk, most = 16, 80
	for lines = lines[:min(len(lines), most)]; len(lines) > 0; {
		var sets [chunk]int32
		hash, count := c.Hash(), min(len(lines), chunk)
		for i := range count {
			set, _ := hash.Split(lines[i].Number())
			sets[i] = int32(set)
		}
		c.Prefetch(sets[:count], lines[count-1].Number())
		lines = lines[count:]
	}
}

func (w *residentWave) prefetchHeader() {
	hostcpu.PrefetchPart(w, 0, unsafe.Offsetof(w.State))
}

func (w *residentWave) prefetch() {
	if w.scripted {
		hostcpu.Prefetch(w.lgkm[:])
		hostcpu.PrefetchValue(&w.vm[(w.vmKnown-1)&isa.MaxVM])
		w.script.Prefetch()
		return
	}
	const usualSGPRs, usualWait = 32, 12
	hostcpu.Prefetch(w.State.SGPR[:usualSGPRs])
	// This takes in M0, EXEC, the rest of the state and the completions of lgkmcnt.
	const m0 = unsafe.Offsetof(w.State) + unsafe.Offsetof(w.State.SGPR) + 4*isa.M0
	hostcpu.PrefetchPart(w, m0, unsafe.Offsetof(w.vm)-m0)
	hostcpu.PrefetchRing(w.vm[:], int((w.vmKnown-usualWait)&isa.MaxVM), usualWait+4)
	w.PrefetchPatterns()
	for _, reg := range w.launch.Kernel.HotVGPRs {
		hostcpu.PrefetchValue(&w.State.VGPR[reg])
	}
}
