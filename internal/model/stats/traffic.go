package stats

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
)

// HBMPicos returns the least time in which HBM can move the counted lines.
func (c *Counters) HBMPicos(d *device.Device) float64 {
	h := &d.HBM
	return (float64(c[HBMReads])/h.ReadEfficiency + float64(c[HBMWrites])/h.WriteEfficiency) * cache.LineBytes * 1000 / h.PeakGBps
}

// FabricPicos returns the time that the counted requests take on the dies' links, summed over the dies.
func (c *Counters) FabricPicos(d *device.Device) float64 {
	return (float64(c[FabricReads])/d.Fabric.ReadGBps + float64(c[FabricWrites])/2/d.Fabric.WriteGBps) * cache.LineBytes * 1000
}
