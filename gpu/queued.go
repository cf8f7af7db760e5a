package gpu

import "github.com/cdnasim/cdnasim/device"

// Queued returns the result of one launch from idle as it would be directly behind another kernel, which has kept
// the dies awake. A result of Options.Sustained is like that already.
func (r *Result) Queued(d *device.Device) *Result {
	queued, spared := *r, min(d.WakeUS(r.Workgroups), r.OverheadUS)
	queued.TimeUS, queued.OverheadUS = r.TimeUS-spared, r.OverheadUS-spared
	queued.setFLOPs(r.FLOPs)
	return &queued
}
