// Package xcd is an accelerator die: its compute units, their L2, and the dispatcher that places workgroups on them.
package xcd

import (
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
)

// Die is one die. It lives as long as its GPU.
type Die struct {
	*cu.Die
	// launches lists those in flight.
	launches []*cu.Launch
	// busy lists the units that hold a workgroup, and order has them as they run.
	units, busy, order []*cu.CU
	dispatcher
	next  int64
	steps uint32
	// awaitsAnswers says that the last quantum left requests, whose answers have yet to be taken in.
	awaitsAnswers bool
}

// nothing is what an idle die asks for.
var nothing fabric.Mailbox

// New returns an idle die.
func New(hardware *cu.Die) *Die {
	d := &Die{Die: hardware, units: hardware.NewUnits(), next: cu.Never}
	d.dispatcher = newDispatcher(d.Device, d.units)
	return d
}

// Restart drops all work and sets the die's time to zero. The contents of its L2 stay.
func (d *Die) Restart() {
	d.L2.Restart()
	for _, unit := range d.units {
		unit.Restart()
	}
	*d = Die{Die: d.Die, units: d.units, dispatcher: newDispatcher(d.Device, d.units), next: cu.Never}
	d.Watch = 0
}

// Begin takes on a launch whose first wave can start at a cycle. next is nil if none of its workgroups is for this die.
func (d *Die) Begin(l *cu.Launch, next Next, start int64) {
	for _, unit := range d.units {
		unit.BeginLaunch(l)
	}
	if d.launches = append(d.launches, l); next != nil {
		d.add(l, next, start)
		d.next = min(d.next, start)
	}
}

// Holds reports whether a launch has workgroups on the die or in its queue.
func (d *Die) Holds(l *cu.Launch) bool {
	return l.Resident() > 0 || slices.ContainsFunc(d.queues, func(q queue) bool { return q.launch == l })
}

// Kill drops a launch's queue and ends its waves, which takes until their memory operations have drained.
func (d *Die) Kill(l *cu.Launch, now int64) {
	d.queues = slices.DeleteFunc(d.queues, func(q queue) bool { return q.launch == l })
	for _, unit := range d.units {
		unit.Kill(l)
	}
	d.next = min(d.next, now)
}

// End forgets a launch that the die no longer holds, and writes back L2 at a time. No later request will be earlier than earliest.
// It returns what it asks of the memory side, and the result of l2.Cache.WriteBack.
func (d *Die) End(l *cu.Launch, at, earliest int64, writesFrom *[fabric.MaxStacks]int64) (mailbox *fabric.Mailbox, waiting int) {
	d.launches = slices.DeleteFunc(d.launches, func(other *cu.Launch) bool { return other == l })
	d.L2.Receive(writesFrom)
	d.L2.Advance(earliest)
	cu.Collect(d.busy)
	waiting = d.L2.WriteBack(at, l.Owner)
	return d.L2.Send(), waiting
}

// Waves returns a launch's resident waves.
func (d *Die) Waves(l *cu.Launch) (waves []cu.Wave) {
	for _, unit := range d.busy {
		waves = unit.AppendWaves(waves, l)
	}
	return waves
}

// Run simulates a quantum, and returns what the die asks of the memory side.
// The last quantum's requests must have been answered. writesFrom is when each stack has room for writes.
func (d *Die) Run(from, until int64, writesFrom *[fabric.MaxStacks]int64) *fabric.Mailbox {
	if d.next >= until && !d.awaitsAnswers {
		return &nothing
	}
	d.L2.Receive(writesFrom)
	d.L2.Advance(from - 2*(until-from))
	d.L2.PrefetchTimes(from, until)
	// While workgroups come and go, half steps let a freed slot be refilled before its next wave is due to start.
	if middle := (from + until) / 2; d.turningOver() {
		cu.Begin(d.prepare(from, middle), middle, until)
		cu.Run(d.prepare(middle, until), until)
	} else {
		cu.Begin(d.prepare(from, until), until, until)
	}
	d.busy = slices.DeleteFunc(d.busy, idle)
	for _, l := range d.launches {
		l.Tally()
	}
	d.next, _ = d.nextDispatch()
	for _, unit := range d.busy {
		d.next = min(d.next, unit.Next())
	}
	mailbox := d.L2.Send()
	d.awaitsAnswers = !mailbox.Empty()
	return mailbox
}

func idle(unit *cu.CU) bool { return !unit.Busy() }

// prepare starts the workgroups of a step, and returns the units that are to run in it, in their order.
func (d *Die) prepare(from, until int64) []*cu.CU {
	if d.dispatch(from, until) {
		d.busy = append(d.busy[:0], d.units...)
	}
	d.busy = slices.DeleteFunc(d.busy, idle)
	// The unit that runs first gets the pick of L2 and the fabric. If it were always the same, it would pull ahead round after round.
	d.steps++
	first := int(uint64(d.steps*0x9e3779b9) * uint64(len(d.busy)) >> 32)
	d.order = append(append(d.order[:0], d.busy[first:]...), d.busy[:first]...)
	return d.order
}

// Next returns the earliest time at which the die has something to do, or cu.Never if it is idle.
func (d *Die) Next() int64 { return d.next }

// Spinning reports whether no workgroup can start, and every wave has been seen to spin or waits for one that does.
func (d *Die) Spinning() bool {
	at, _ := d.nextDispatch()
	return at == cu.Never && !slices.ContainsFunc(d.busy, func(unit *cu.CU) bool { return !unit.Spinning() })
}

// Starved is cu.CU.Starved for all of the die's units.
func (d *Die) Starved(l *cu.Launch, why func(cu.Poll) error) *kernel.Fault {
	for _, unit := range d.busy {
		if wave := unit.Starved(l, why); wave != nil {
			return wave
		}
	}
	return nil
}

// Stuck returns one of a launch's resident waves as a fault of some kind, or nil if the die has none.
func (d *Die) Stuck(l *cu.Launch, kind kernel.FaultKind) *kernel.Fault {
	for _, unit := range d.busy {
		if wave := unit.Stuck(l, kind); wave != nil {
			return wave
		}
	}
	return nil
}
