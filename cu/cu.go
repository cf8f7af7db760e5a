// Package cu is a compute unit: four SIMDs, the LDS, barriers, wait counters and the scalar and vector memory paths.
//
// Nothing ticks. Each wave knows when it can next try to issue, and the unit jumps from one such time to the next.
// Whenever that time moves, the difference is charged to one cause.
package cu

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/lds"
	"github.com/cdnasim/cdnasim/simd"
)

// Never is the time of an event that is not known to be coming.
const Never = simd.Never

// lead is the part of a published load-to-use latency that the wave itself spends:
// the slot of its s_waitcnt and, on average, half a slot to reach it.
const lead = simd.Slot + simd.Slot/2

// CU is one compute unit. It lives as long as its GPU, and may hold workgroups of several launches at once.
// The fields that every quantum uses come first.
type CU struct {
	// next holds, for each SIMD, the earliest time at which one of its waves is ready, and first that wave.
	next  [device.SIMDs]int64
	first [device.SIMDs]*residentWave
	die   *Die
	index int
	// horizon is the time up to which the unit is being run.
	horizon int64
	// ordered is the time up to which the SIMD that is being run comes before all others.
	ordered int64
	// issuing is the SIMD that is being run, or device.SIMDs. Its entry of next is Never meanwhile.
	issuing uint8
	// vectorOnly says that every kernel so far has been VectorOnly, and none has been observed.
	vectorOnly bool
	// mfmaFirst is a copy of the device's issue.mfma_first. usesLDS says that the last workgroup to start has LDS.
	mfmaFirst, usesLDS bool
	// Parked waves wait for something whose time is not known yet, and are left out of their SIMD's queue.
	// queued holds those that wait for a place on the vector path, and woken those whose wait has become known.
	queued, woken []*residentWave
	// leaving counts the first of queued that have been prefetched.
	leaving int
	front   *frontCaches
	scalar  []scalarMiss
	// launches lists those that have a workgroup here.
	launches []*Launch
	vmem     vectorPath
	simds    [device.SIMDs]simdUnit
	lds      lds.Unit
	resources
	// spareGroups holds the storage of workgroups that have ended.
	spareGroups []*workgroup
	// serial counts the waves that have started, which turns the SIMD that a workgroup starts with.
	serial int64
	view   view
}

// Restart empties the unit and sets its time to zero.
func (c *CU) Restart() {
	d := c.die.Device
	*c = CU{next: [device.SIMDs]int64{Never, Never, Never, Never}, die: c.die, front: c.front, lds: lds.New(d, lead), index: c.index}
	c.issuing, c.vectorOnly, c.mfmaFirst = device.SIMDs, true, d.Issue.MFMAFirst
	c.front.collected = 0
	for i := range c.simds {
		c.simds[i].queue = simd.NewQueue()
	}
	c.reset(d)
}

// BeginLaunch does what the start of a kernel does to a unit: it invalidates L1 and the scalar cache.
func (c *CU) BeginLaunch(l *Launch) {
	c.vmem.invalidate()
	if c.index%2 == 0 {
		c.front.beginLaunch(l.Kernel)
	}
}

// Busy reports whether the unit holds a workgroup.
func (c *CU) Busy() bool { return len(c.launches) > 0 }

// Next returns the earliest time at which the unit has something to do.
func (c *CU) Next() int64 {
	if c.vmem.busy() || len(c.queued) > 0 || len(c.scalar) > 0 {
		return c.horizon
	}
	return min(c.next[0], c.next[1], c.next[2], c.next[3])
}
