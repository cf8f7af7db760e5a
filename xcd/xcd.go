// Package xcd is an accelerator die: its compute units, their L2, and the dispatcher that places workgroups on them.
package xcd

import (
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// Die is one die during one launch.
type Die struct {
	*cu.Shared
	// busy lists the units that hold a workgroup.
	units, busy []*cu.CU
	dispatcher
	next  int64
	steps uint32
	// mailed says that the last quantum left requests, whose answers have yet to be taken in.
	mailed bool
}

// nothing is what an idle die asks for.
var nothing fabric.Mailbox

// New returns a die that takes its workgroups from a queue, which is nil if it has none.
func New(shared *cu.Shared, k *cu.Kernel, queue Queue) *Die {
	shared.L2.Restart()
	units := shared.NewUnits(k)
	return &Die{Shared: shared, units: units, dispatcher: newDispatcher(k.Device, k.Dispatch.WavesPerGroup, units, queue)}
}

// Units returns the die's compute units.
func (d *Die) Units() []*cu.CU { return d.units }

// Trace records the instructions of one compute unit.
func (d *Die) Trace(unit int, log *stats.Log[stats.Issue]) { d.units[unit].Trace(log) }

// Run simulates a quantum, and returns what the die asks of the memory side.
// The last quantum's requests must have been answered. writesFrom is when each stack has room for writes.
func (d *Die) Run(from, until int64, writesFrom *[fabric.MaxStacks]int64) *fabric.Mailbox {
	if d.next >= until && !d.mailed {
		return &nothing
	}
	d.L2.Receive(writesFrom)
	for _, unit := range d.busy {
		unit.Collect()
	}
	d.L2.Advance(from - 2*(until-from))
	// While workgroups come and go, half steps let a freed place be refilled before its turnover has passed.
	if d.turningOver() {
		middle := (from + until) / 2
		d.step(from, middle)
		from = middle
	}
	d.step(from, until)
	d.Tally()
	d.next = d.nextDispatch()
	for _, unit := range d.busy {
		d.next = min(d.next, unit.Next())
	}
	mailbox := d.L2.Send()
	d.mailed = !mailbox.Empty()
	return mailbox
}

func (d *Die) step(from, until int64) {
	if d.dispatch(from, until) {
		d.busy = append(d.busy[:0], d.units...)
	}
	d.busy = slices.DeleteFunc(d.busy, func(unit *cu.CU) bool { return !unit.Busy() })
	// The unit that runs first gets the pick of L2 and the fabric. If it were always the same, it would pull ahead round after round.
	d.steps++
	first := int(uint64(d.steps*0x9e3779b9) * uint64(len(d.busy)) >> 32)
	for _, unit := range d.busy[first:] {
		unit.Run(until)
	}
	for _, unit := range d.busy[:first] {
		unit.Run(until)
	}
	d.busy = slices.DeleteFunc(d.busy, func(unit *cu.CU) bool { return !unit.Busy() })
}

// Next returns the earliest time at which the die has something to do, or cu.Never when it has finished.
func (d *Die) Next() int64 { return d.next }

// Stuck returns one of the die's waves, or nil, and reports whether all of them have been seen to spin.
func (d *Die) Stuck() (example *cu.Fault, spinning bool) {
	spinning = d.nextDispatch() == cu.Never
	for _, unit := range d.units {
		wave, spins := unit.Stuck()
		if spinning = spinning && spins; example == nil {
			example = wave
		}
	}
	return example, spinning
}
