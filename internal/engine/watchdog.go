package engine

import (
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
	"github.com/cdnasim/cdnasim/xcd"
)

// Waves are watched for watchCycles, after firstWatch cycles in which none has ended, and then at growing intervals.
const (
	firstWatch  = 1 << 20
	watchCycles = 1 << 15
)

// watchdog tells a deadlock from a long kernel. It is one when, for a whole period, memory stays
// as it is, no wave ends, and every wave goes round a loop that leaves its registers as they were.
type watchdog struct {
	period   int
	watching bool
	due      int64
	// waves had ended when the watchdog last looked, and disturbed says that memory has changed since.
	waves     int64
	disturbed bool
}

func newWatchdog() watchdog { return watchdog{due: firstWatch} }

// watch stops the launches that are deadlocked or past their cycle limits, or that are bound to pass them.
func (m *Machine) watch(ctx context.Context, memoryChanged bool) {
	m.disturbed = m.disturbed || memoryChanged
	for _, l := range m.launches {
		if m.now > l.limit {
			l.stopAtWave(kernel.CycleLimit)
		}
	}
	if m.now < m.due {
		return
	}
	waves := m.total()[stats.Waves]
	quiet, period := waves == m.waves, 0
	deadlocked := m.watching && quiet && !m.disturbed && !slices.ContainsFunc(m.dies, func(die *xcd.Die) bool { return !die.Spinning() })
	for _, l := range m.launches {
		if deadlocked {
			l.stopAtStalePoll()
			l.stopAtWave(kernel.Deadlock)
		} else if m.watching && quiet {
			l.stopIfEndless(ctx)
		}
	}
	m.waves, m.disturbed, m.watching, m.due = waves, false, quiet && !m.watching, m.now+max(m.now/2, firstWatch)
	if m.watching {
		m.period++
		period, m.due = m.period, m.now+watchCycles
	}
	for _, die := range m.dies {
		die.Watch = period
	}
}

// stopAtWave stops the launch with a fault that names one of its resident waves, if it has any.
func (l *Launch) stopAtWave(kind kernel.FaultKind) {
	for i, die := range l.machine.dies {
		if wave := die.Stuck(l.Parts[i], kind); wave != nil {
			l.Stop(wave)
			return
		}
	}
}

// stopIfEndless looks ahead along the path of one wave that has not been looked at before. Simulating a whole GPU up to the
// cycle limit could take hours, while one wave without timing takes seconds.
func (l *Launch) stopIfEndless(ctx context.Context) {
	m := l.machine
	written := func(buffer uint64) bool {
		return m.unknown[buffer] || slices.ContainsFunc(l.Parts, func(part *cu.Launch) bool { return slices.Contains(part.Written, buffer) })
	}
	for die := range m.dies {
		for _, w := range l.Waves(die) {
			if id := [2]int64{w.Workgroup, int64(w.Index)}; w.Trips > 0 && !l.cleared[id] && !w.Waits {
				if fault := untimed.Endless(ctx, l.Kernel, m.Memory, die, w.Wave, m.MaxCycles, written); fault != nil {
					l.Stop(fault)
				}
				l.cleared[id] = true
				return
			}
		}
	}
}
