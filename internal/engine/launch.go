package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/engine/hostcall"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/xcd"
)

// Launch is one dispatch of a kernel. It owns its queue of workgroups, its counters and its fault.
type Launch struct {
	Kernel *kernel.Kernel
	// Parts and Queues have an entry for each die.
	Parts  []*cu.Launch
	Queues []Queue

	machine *Machine
	owner   stats.Owner
	host    *hostcall.Host
	traces  []*cu.Trace
	// limit is the cycle past which the launch is stopped.
	limit int64
	// start is the cycle at which the first wave started, or cu.Never, and startPicos its time.
	start, startPicos int64
	fixedOverheadUS   float64
	// issued counts the instructions so far.
	issued int64
	// released has a bit for each die that has finished its workgroups and made their stores visible.
	released uint32
	// cleared holds the waves, by workgroup and index, that the watchdog has not found to be endless.
	cleared map[[2]int64]bool

	done    bool
	err     error
	outcome Outcome
}

// Start puts a launch in flight, beside any that already are. host answers its calls, and may be nil.
// Nothing is simulated until Step is called.
func (m *Machine) Start(k *kernel.Kernel, host *hostcall.Host) (*Launch, error) {
	if len(m.launches) == stats.MaxLaunches {
		return nil, fmt.Errorf("%d launches are in flight, which is the limit: wait for one of them first", len(m.launches))
	}
	l := &Launch{Kernel: k, machine: m, host: host, start: cu.Never, fixedOverheadUS: m.fixedOverheadUS(k), cleared: map[[2]int64]bool{}}
	for slices.ContainsFunc(m.launches, func(other *Launch) bool { return other.owner == l.owner }) {
		l.owner++
	}
	if len(m.launches) == 0 {
		m.restart(l.fixedOverheadUS)
	}
	m.launches, l.limit = append(m.launches, l), m.now+m.MaxCycles
	for _, slice := range m.slices {
		slice.ResetCounters(l.owner)
	}
	dies := int64(len(m.dies))
	l.Queues = make([]Queue, dies)
	for i, die := range m.dies {
		die.L2.Counters[l.owner] = stats.Counters{}
		part := die.NewLaunch(k, l.owner, m.Memory)
		if host != nil {
			part.HostMemory, _ = m.Memory.Find(host.Buffer)
		}
		part.Observe(m.Profile, l.newTrace(i))
		l.Parts, l.Queues[i].Places = append(l.Parts, part), (k.Workgroups-int64(i)+dies-1)/dies
		var next xcd.Next
		if l.Queues[i].Places > 0 {
			next = func() (int64, bool) {
				place, more := l.Queues[i].take()
				return l.Workgroup(i, place), more
			}
		}
		die.Begin(part, next, m.now)
	}
	return l, nil
}

func (l *Launch) newTrace(die int) *cu.Trace {
	m := l.machine
	if m.TraceEvents == 0 {
		return nil
	}
	t := &cu.Trace{CU: -1}
	if t.Spans.Limit = max(m.TraceEvents/len(m.dies), 1); die == m.TraceDie {
		t.CU, t.Issues.Limit = m.TraceCU, m.TraceEvents
	}
	l.traces = append(l.traces, t)
	return t
}

// Workgroup returns the id of the workgroup in one of a die's places.
func (l *Launch) Workgroup(die int, place int64) int64 {
	m := l.machine
	if place = place*int64(len(m.dies)) + int64(die); m.Order != nil {
		return m.Order(place)
	}
	return place
}

// Done reports whether the launch has ended, well or not.
func (l *Launch) Done() bool { return l.done }

// Wait steps the machine until the launch has ended. An error of type *kernel.Fault is a wave's.
func (l *Launch) Wait(ctx context.Context) (*Outcome, error) {
	for !l.done {
		if err := ctx.Err(); err != nil {
			l.Stop(err)
		}
		if !l.done {
			l.machine.Step(ctx)
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	return &l.outcome, nil
}

// Stop ends the launch with an error. Beside other launches it stays in flight until its memory operations have drained.
// Otherwise it ends at once and leaves the L2s empty, as they may hold lines that will never arrive.
func (l *Launch) Stop(err error) {
	m := l.machine
	if l.done || l.err != nil {
		return
	}
	if l.err = err; len(m.launches) == 1 {
		l.done, m.launches = true, nil
		m.writeBackValues()
		m.FlushL2()
		return
	}
	for i, die := range m.dies {
		die.Kill(l.Parts[i], m.now)
	}
}

// Counters returns what the launch has counted so far.
func (l *Launch) Counters() *stats.Counters {
	var sum stats.Counters
	for i, die := range l.machine.dies {
		sum.Add(&l.Parts[i].Counters)
		sum.Add(die.L2.Counters.Of(l.owner))
	}
	for _, slice := range l.machine.slices {
		sum.Add(slice.Counters(l.owner))
	}
	return &sum
}

// RunsOn reports whether a die holds workgroups of the launch, or has some left to start.
func (l *Launch) RunsOn(die int) bool { return !l.done && l.machine.dies[die].Holds(l.Parts[die]) }

// Waves returns the launch's resident waves on a die.
func (l *Launch) Waves(die int) []cu.Wave { return l.machine.dies[die].Waves(l.Parts[die]) }

// Spend counts cycles that passed outside the simulation towards the launch's cycle limit, and towards the watchdog's next look.
func (l *Launch) Spend(cycles int64) {
	if l.limit -= cycles; !l.machine.watching {
		l.machine.due -= cycles
	}
}

// Extend adds time that passed outside the simulation to a launch that has ended, and to the clocks that later kernels read.
func (l *Launch) Extend(cycles, picos int64) {
	clock := &l.machine.clock
	l.outcome.Cycles, l.outcome.Picos = l.outcome.Cycles+cycles, l.outcome.Picos+picos
	clock.EarlierCycles, clock.EarlierPicos = clock.EarlierCycles+cycles, clock.EarlierPicos+picos
}
