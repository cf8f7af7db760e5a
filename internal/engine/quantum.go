package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/stats"
)

const (
	// MaxQuantum is the most cycles of a Step. Half of it is less than the time that a freed wave slot takes to start again.
	MaxQuantum = 360
	// epochCycles is the time between two settings of the clock.
	epochCycles = 1024
	// minParallelWork is the instructions or requests below which waking other threads costs more than it saves.
	minParallelWork = 2000
)

// ErrNeedsValues ends a launch whose timing depends on bytes that have not been computed.
var ErrNeedsValues = errors.New("the launch depends on values that were not computed")

// Step simulates one quantum of a machine that has launches in flight. It runs the dies for no longer than the
// shortest trip past L2, settles what they have in common, and ends the launches that have finished or failed.
func (m *Machine) Step(ctx context.Context) {
	d := m.Device
	trip := int64(d.L2.LatencyCycles) + int64(d.LLC.LatencyNS*m.mhz/1000)
	from := m.now
	until := from + min(trip, MaxQuantum)&^7
	changed := false
	for _, l := range m.launches {
		changed = l.releaseFinishedDies() || changed
	}
	m.each(len(m.dies), m.work, func(i int) { m.mailboxes[i] = m.dies[i].Run(from, until, &m.writesFrom) })
	m.serve(m.clock.Picos(from - 2*MaxQuantum))
	m.now, m.work = until, 0
	changed = m.commit() || changed
	for _, l := range m.launches {
		m.work += l.noteProgress()
	}
	next := m.finishLaunches()
	if len(m.launches) == 0 {
		return
	}
	for _, die := range m.dies {
		next = min(next, die.Next())
	}
	if m.now = max(next&^7, until); m.now-m.epoch >= epochCycles {
		m.endEpoch()
	}
	m.watch(ctx, changed)
}

// each makes independent calls, on several threads if there is enough work for that to pay.
func (m *Machine) each(count int, work int64, do func(i int)) {
	threads := m.Threads
	if work < minParallelWork {
		threads = 1
	}
	m.crew.Run(count, threads, do)
}

// serve lets the memory side answer the dies. No later request will be earlier than a time.
func (m *Machine) serve(earliest int64) {
	requests := 0
	for _, mailbox := range m.mailboxes {
		for stack := range m.slices {
			requests += len(mailbox[stack])
		}
	}
	if requests == 0 {
		return
	}
	m.each(len(m.slices), int64(requests), func(stack int) {
		slice := m.slices[stack]
		slice.Forget(earliest)
		// The die that goes first changes, so that none is favoured when channels are full.
		for i := range m.mailboxes {
			die := (i + int(m.now/MaxQuantum)) % len(m.mailboxes)
			slice.Serve(die, m.mailboxes[die][stack])
		}
		m.writesFrom[stack] = slice.WritesFrom()
	})
}

// commit makes what has left the L2s visible and stops the launches that have failed. It reports whether memory may have changed.
func (m *Machine) commit() (changed bool) {
	for _, l := range m.launches {
		for i := 0; i < len(l.Parts) && !l.Kernel.Slice.All; i++ {
			m.Forget(l.Parts[i].Written...)
			l.Parts[i].Written = l.Parts[i].Written[:0]
		}
	}
	changed, failed := m.settle()
	for _, l := range m.launches {
		if err := cmp.Or(l.failure(), failed); err != nil {
			l.Stop(err)
		}
	}
	return changed
}

func (l *Launch) failure() error {
	// A fault that comes of reading unknown bytes is not the kernel's.
	for _, part := range l.Parts {
		if slices.ContainsFunc(part.Read, func(buffer uint64) bool { return l.machine.unknown[buffer] }) {
			return ErrNeedsValues
		}
	}
	for _, part := range l.Parts {
		if part.Fault != nil {
			return part.Fault
		}
	}
	return nil
}

// noteProgress notes when the launch's first wave started, and returns its instructions since the last call.
func (l *Launch) noteProgress() int64 {
	before, start := l.issued, l.start
	l.issued = 0
	for _, part := range l.Parts {
		l.issued, start = l.issued+part.Counters.Instructions(), min(start, part.Start)
	}
	if start < l.start {
		l.start, l.startPicos = start, l.machine.clock.Picos(start)
	}
	return l.issued - before
}

// total returns the counters of all launches since time zero.
func (m *Machine) total() *stats.Counters {
	sum := m.finished
	for _, l := range m.launches {
		sum.Add(l.Counters())
	}
	return &sum
}

func (m *Machine) endEpoch() {
	if m.governor != nil {
		m.mhz = m.governor.Update(m.total(), m.now-m.epoch)
	}
	m.clock.SetMHz(m.now, m.mhz)
	if m.epoch = m.now; m.Progress != nil {
		m.Progress(m.launches[0].progress())
	}
}
