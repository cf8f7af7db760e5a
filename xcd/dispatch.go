package xcd

import (
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/device"
)

// Queue gives the ids of a die's workgroups in launch order, each at its start, and reports whether another follows.
type Queue func() (id int64, more bool)

// The dispatcher's time is kept in fractions of a cycle.
const tickShift = 8

// dispatcher starts workgroups in order. Each goes to the next shader engine, which
// picks its next compute unit with room. A full engine holds the whole queue up.
type dispatcher struct {
	queue   Queue
	pending bool
	engines []engine
	// turn counts through the compute units, which are dealt to the engines in rotation,
	// so an engine with fewer of them is offered fewer workgroups.
	turn, units int
	// now is when the dispatcher is free, and groupTicks the time that a workgroup takes it.
	now, groupTicks int64
	waveInterval    float64
	// idleSteps counts the steps since a workgroup last started.
	idleSteps int
}

type engine struct {
	units []*cu.CU
	next  int
}

func newDispatcher(d *device.Device, wavesPerGroup int, units []*cu.CU, queue Queue) dispatcher {
	p := dispatcher{
		queue: queue, engines: make([]engine, min(d.EnginesPerXCD, len(units))), units: len(units),
		now:          -int64(d.Dispatch.TurnoverCycles) << tickShift,
		groupTicks:   int64((d.Dispatch.GroupCycles + float64(float64(wavesPerGroup)*d.Dispatch.WaveCycles)) * (1 << tickShift)),
		waveInterval: d.Dispatch.WaveCycles * float64(d.EnginesPerXCD),
	}
	for i, unit := range units {
		e := &p.engines[i%len(p.engines)]
		e.units = append(e.units, unit)
	}
	p.pending = queue != nil
	return p
}

// turningOver reports whether workgroups have started lately and more are to come.
func (p *dispatcher) turningOver() bool { return p.pending && p.idleSteps < 16 }

// nextDispatch returns when the next workgroup is known to have room.
func (p *dispatcher) nextDispatch() int64 {
	if !p.pending {
		return cu.Never
	}
	room := int64(cu.Never)
	for _, unit := range p.engines[p.turn%len(p.engines)].units {
		room = min(room, unit.RoomAt())
	}
	return max(room, p.now>>tickShift)
}

// dispatch starts the workgroups that had room by the time from. A later place is not used yet, as an earlier may still come free.
func (p *dispatcher) dispatch(from, until int64) (started bool) {
	p.idleSteps++
	for {
		at := p.nextDispatch()
		if at >= until || at > max(from, p.now>>tickShift) {
			return started
		}
		e := &p.engines[p.turn%len(p.engines)]
		for e.units[e.next].RoomAt() > at {
			e.next = (e.next + 1) % len(e.units)
		}
		id, more := p.queue()
		e.units[e.next].Start(id, at, p.waveInterval)
		e.next, p.turn = (e.next+1)%len(e.units), (p.turn+1)%p.units
		p.now, p.idleSteps = max(p.now, at<<tickShift)+p.groupTicks, 0
		p.pending = more
		started = true
	}
}
