package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/memop"
)

// partners looks for the workgroups that take tickets from the same counter as the first one that took any.
// What the last of them does, such as the sum of a split-K tile, runs only if the sample holds them all.
// Kernels place them at a fixed stride, so a few guesses find the stride and the rest follow.
type partners struct {
	first   int64
	counter uint64
	// stride divides the distances of all those found.
	stride int64
	// guesses are the workgroups to try, the most promising last.
	guesses []int64
	// awaited says that tickets have been taken, and no workgroup has yet done anything new with one.
	awaited bool
}

// noteTicket is told of a workgroup that has taken a ticket from a counter.
func (s *sample) noteTicket(number int64, counter uint64) {
	p := &s.partners
	if p.counter == 0 {
		p.first, p.counter = number, counter
		const dies = 8
		s.guessFractions(s.total)
		for _, stride := range []int64{dies, s.grid[0] * s.grid[1], s.grid[0], 1} {
			p.guesses = append(p.guesses, number+stride)
		}
	}
	if counter != p.counter || number == p.first {
		return
	}
	stride, from := gcd(p.stride, number-p.first), number
	if stride != p.stride {
		from = p.first
	}
	next := from + stride
	for next < s.total && !s.isLeft(next) {
		next = max(next+stride, s.lowest-(s.lowest-from)%stride)
	}
	if p.guesses = append(p.guesses, next); stride != p.stride {
		p.stride = stride
		s.guessFractions(stride)
	}
}

// guessFractions tries the strides that divide a distance into a few equal parts.
func (s *sample) guessFractions(distance int64) {
	for _, parts := range []int64{31, 29, 23, 19, 17, 13, 11, 7, 5, 3, 2} {
		if distance%parts == 0 {
			s.partners.guesses = append(s.partners.guesses, s.partners.first+distance/parts)
		}
	}
}

// noteFlagAccess steers the order of execution after a wave has written a flag or read one. It never makes a finding.
func (w *waveRun) noteFlagAccess(e *event, learned *view) {
	c, g, st := w.checker, w.group, e.step
	// Workgroups take turns at flags, so that a waiting one sees the first value that lets it go.
	// A later value would order it after more than the program does.
	if st.Mem.Action != memop.Load {
		g.wroteFlag, st.raisesFlag, w.delays = true, st.dst.empty(), 0
	}
	if len(c.resident) > 1 && learned != nil && learned != w.view {
		w.yields, g.yields = true, true
	}
	if st.Mem.Action != memop.Atomic || learned == nil || !e.single {
		return
	}
	c.sample.noteTicket(g.number, c.access.Addr[firstLane(c.access.Global)])
	if !c.ticketSteps[st] {
		c.ticketSteps[st], c.sample.partners.awaited, g.tookFirstTicket = true, true, true
	}
	// Left alone, the first workgroup would empty a work queue, and nobody would ever find a lock taken.
	const mostTogether = 4
	if g.tookTicket = true; len(c.resident) == 1 && c.sample.count < min(cmp.Or(c.sample.wanted, mostTogether), mostTogether) {
		w.yields, g.yields, c.wantsAnother = true, true, true
	}
}

// givesWayBefore ends a workgroup's run before it can write a second flag, so that the others see the first.
// The second pass also holds each flag back for a few rounds, so that waiting loops get to run.
func (w *waveRun) givesWayBefore(st *step) bool {
	g := w.group
	if st.scope != deviceScope || st.Mem.Action != memop.Store && st.Mem.Action != memop.Atomic || len(w.checker.resident) == 1 {
		return false
	}
	const rounds = 4
	if w.checker.reversed && st.raisesFlag && w.delays < rounds {
		w.delays++
	} else if !g.wroteFlag {
		return false
	}
	g.yields = true
	return true
}

// noteFirstRun is told when an instruction first accesses device memory.
func (w *waveRun) noteFirstRun(st *step) {
	c, g := w.checker, w.group
	c.accessesRun[st.index] = true
	if g.tookTicket && !g.tookFirstTicket && st.Mem.Action == memop.Load {
		c.sample.partners.awaited = false
	}
}

// awaitsLastArrival reports whether the kernel takes tickets and has loads that no workgroup has reached.
func (c *checker) awaitsLastArrival() bool {
	return c.sample.partners.awaited && slices.ContainsFunc(c.code.steps, func(st *step) bool {
		return st.Mem != nil && st.Mem.Action == memop.Load && st.Mem.Space != memop.LDS && st.Mem.Space != memop.Scratch && !c.accessesRun[st.index]
	})
}

// noteOrderedGroups remembers a few workgroups whose accesses a flag has ordered, perhaps only because of which came first.
func (c *checker) noteOrderedGroups(earlier, later *event) {
	const most = 8
	if pair := [2]*step{earlier.step, later.step}; len(c.orderedGroups) < most && !c.orderedSteps[pair] {
		c.orderedSteps[pair], c.orderedGroups[earlier.group], c.orderedGroups[later.group] = true, true, true
	}
}

// reversedGroups lists the remembered workgroups, the last to have started first.
func (c *checker) reversedGroups() (numbers []int64) {
	for _, g := range slices.SortedFunc(maps.Keys(c.orderedGroups), func(a, b *groupHistory) int { return cmp.Compare(b.serial, a.serial) }) {
		numbers = append(numbers, g.number)
	}
	return numbers
}
