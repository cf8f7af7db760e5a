package cu

import (
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
	"github.com/cdnasim/cdnasim/simd"
)

// Ideal names the limits of a compute unit that are lifted, to see what they cost.
type Ideal struct {
	address.Ideal
	L1, LoadsInFlight bool
}

// Die is the hardware that the compute units of one die share. One host thread uses it at a time.
type Die struct {
	Device *device.Device
	Index  int
	L2     *l2.Cache
	Clock  *fabric.Clock
	// Stores is the die's view of device memory: it holds the values of L2's dirty lines.
	Stores *storebuf.Buffer
	Ideal  Ideal
	// Watch, if not 0, numbers a period in which waves look out for loops that change nothing.
	Watch int

	// writesValues says that a launch has computed its stores here, so what a wave loads may depend on when it does.
	writesValues bool

	units []*CU
	batch batch
	// scripted is the pattern that was last taken from a script.
	scripted address.Pattern
	// These are the device's issue times, in whole slots.
	branchTaken, branchNotTaken, barrierRelease int64
}

// NewUnits returns the die's compute units, idle.
func (d *Die) NewUnits() []*CU {
	issue := d.Device.Issue
	d.branchTaken, d.branchNotTaken = simd.NextSlot(int64(issue.BranchTakenCycles)), simd.NextSlot(int64(issue.BranchNotTakenCycles))
	d.barrierRelease = simd.NextSlot(int64(issue.BarrierCycles))
	units := make([]*CU, d.Device.CUsPerXCD)
	var pair *frontCaches
	for i := range units {
		if i%2 == 0 {
			pair = newFrontCaches(d.Device)
		}
		units[i] = &CU{die: d, front: pair, index: i}
		units[i].Restart()
	}
	d.units = units
	return units
}
