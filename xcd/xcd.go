// Package xcd is an accelerator die: its compute units, their L2, and the dispatcher that places workgroups on them.
package xcd

import (
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/fabric"
	"github.com/cdnasim/cdnasim/internal/stats"
)

// Die is one die during one launch.
type Die struct {
	*cu.Shared
	units []*cu.CU
	dispatcher
}

// New returns a die that takes its workgroups from a queue.
func New(shared *cu.Shared, k *cu.Kernel, queue Queue) *Die {
	shared.L2.Restart()
	units := shared.NewUnits(k)
	return &Die{Shared: shared, units: units, dispatcher: newDispatcher(k.Device, k.Dispatch.WavesPerGroup, units, queue)}
}

// Trace records the instructions of one compute unit.
func (d *Die) Trace(unit int, log *stats.Log[stats.Issue]) { d.units[unit].Trace(log) }

// Run simulates a quantum, and returns what the die asks of the memory side.
// The last quantum's requests must have been answered. writesFrom is when each stack has room for writes.
func (d *Die) Run(from, until int64, writesFrom *[fabric.MaxStacks]int64) *fabric.Mailbox {
	d.L2.Receive(writesFrom)
	for _, unit := range d.units {
		if unit.Busy() {
			unit.Collect()
		}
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
	return d.L2.Send()
}

func (d *Die) step(from, until int64) {
	d.dispatch(from, until)
	for _, unit := range d.units {
		if unit.Busy() {
			unit.Run(until)
		}
	}
}

// Next returns the earliest time at which the die has something to do, or cu.Never when it has finished.
func (d *Die) Next() int64 {
	next := d.nextDispatch()
	for _, unit := range d.units {
		if unit.Busy() {
			next = min(next, unit.Next())
		}
	}
	return next
}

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
