package xcd

import (
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/device"
)

// Next gives the ids of a die's workgroups in launch order, each at its start, and reports whether another follows.
type Next func() (id int64, more bool)

// The dispatcher's time is kept in fractions of a cycle.
const tickShift = 8

// dispatcher starts each launch's workgroups in order. Each goes to the next shader engine, which picks its next
// compute unit with room. A full engine holds the launch's whole queue up, but not the queues of other launches.
type dispatcher struct {
	// queues holds the launches that have workgroups left to start. The one that has waited longest is first.
	queues  []queue
	engines []engine
	// turn counts through the compute units, which are dealt to the engines in rotation,
	// so an engine with fewer of them is offered fewer workgroups.
	turn, units int
	// now is when the dispatcher is free, in ticks.
	now          int64
	waveInterval float64
	// idleSteps counts the steps since a workgroup last started.
	idleSteps int
}

type queue struct {
	launch *cu.Launch
	next   Next
	// from is the cycle at which the launch reached the die, and groupTicks the time that a workgroup takes the dispatcher.
	from, groupTicks int64
}

type engine struct {
	units []*cu.CU
	next  int
}

func newDispatcher(d *device.Device, units []*cu.CU) dispatcher {
	p := dispatcher{
		engines: make([]engine, min(d.EnginesPerXCD, len(units))), units: len(units),
		now: -int64(d.Dispatch.TurnoverCycles) << tickShift, waveInterval: d.Dispatch.WaveCycles * float64(d.EnginesPerXCD),
	}
	for i, unit := range units {
		e := &p.engines[i%len(p.engines)]
		e.units = append(e.units, unit)
	}
	return p
}

// add queues a launch whose first wave can start at a cycle.
func (p *dispatcher) add(l *cu.Launch, next Next, start int64) {
	timing := l.Kernel.Device.Dispatch
	cycles := l.Kernel.Device.DispatchCycles(l.Kernel.WavesPerGroup)
	p.queues = append(p.queues, queue{launch: l, next: next, from: start - int64(timing.TurnoverCycles), groupTicks: int64(cycles * (1 << tickShift))})
	p.idleSteps = 0
}

// turningOver reports whether workgroups have started lately and more are to come.
func (p *dispatcher) turningOver() bool { return len(p.queues) > 0 && p.idleSteps < 16 }

// nextDispatch returns when the next workgroup is known to fit, or cu.Never, and the index of its queue.
func (p *dispatcher) nextDispatch() (at int64, index int) {
	at = cu.Never
	for i := range p.queues {
		q, fits := &p.queues[i], int64(cu.Never)
		for _, unit := range p.engines[p.turn%len(p.engines)].units {
			fits = min(fits, unit.FitsAt(q.launch.Kernel))
		}
		if fits = max(fits, q.from, p.now>>tickShift); fits < at {
			at, index = fits, i
		}
	}
	return at, index
}

// dispatch starts the workgroups that fit by the time from. A later place is not used yet, as an earlier may still come free.
func (p *dispatcher) dispatch(from, until int64) (started bool) {
	p.idleSteps++
	for {
		at, index := p.nextDispatch()
		if at >= until || at > max(from, p.now>>tickShift) {
			return started
		}
		q, e := p.queues[index], &p.engines[p.turn%len(p.engines)]
		for e.units[e.next].FitsAt(q.launch.Kernel) > at {
			e.next = (e.next + 1) % len(e.units)
		}
		id, more := q.next()
		e.units[e.next].Start(q.launch, id, at, p.waveInterval)
		e.next, p.turn = (e.next+1)%len(e.units), (p.turn+1)%p.units
		p.now, p.idleSteps, started = max(p.now, at<<tickShift)+q.groupTicks, 0, true
		if !more {
			p.queues = slices.Delete(p.queues, index, index+1)
		} else if len(p.queues) > 1 {
			p.queues = append(slices.Delete(p.queues, index, index+1), q)
		}
	}
}
