package stats

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
)

// HBMPicos returns the least time in which HBM can move some bytes.
func HBMPicos(d *device.Device, read, written int64) float64 {
	h := &d.HBM
	return (float64(read)/h.ReadEfficiency + float64(written)/h.WriteEfficiency) * 1000 / h.PeakGBps
}

// FabricPicos returns the time that some bytes take on the fabric, summed over the dies.
func FabricPicos(d *device.Device, read, written int64) float64 {
	linkRead, linkWrite := d.LinkGBps()
	r, w := float64(read), float64(written)
	shared := (r + w) / max(d.Fabric.ReadGBps, d.Fabric.WriteGBps)
	return max(shared, w/d.Fabric.WriteGBps, r/linkRead+w/linkWrite) * 1000
}

// HBMPicos is the function of that name for the counted traffic.
func (c *Counters) HBMPicos(d *device.Device) float64 {
	return HBMPicos(d, c.At(HBM).ReadBytes, c.At(HBM).WriteBytes)
}

// FabricPicos is the function of that name for the counted traffic.
func (c *Counters) FabricPicos(d *device.Device) float64 {
	return FabricPicos(d, c.At(LLC).ReadBytes, c.At(LLC).WriteBytes)
}

// Served is what one level of the memory hierarchy has been asked for.
type Served struct {
	// Requests counts those of the Reads and Writes that can hit or miss.
	Requests, Misses, Reads, Writes int64
	ReadBytes, WriteBytes           int64
}

// HitRate returns the share of the requests that hit, or 0 if there were none.
func (s Served) HitRate() float64 { return float64(s.Requests-s.Misses) / float64(max(s.Requests, 1)) }

// At returns what a level has served.
func (c *Counters) At(level Level) Served {
	const line = cache.LineBytes
	switch level {
	case L1:
		// L1 allocates nothing on a write, so only loads can hit or miss there.
		reads := c[L1Hits] + c[L1Misses]
		return Served{reads, c[L1Misses], reads, c[L1Writes], c[L1ReadBytes], c[L1WriteBytes]}
	case L2:
		return Served{c[L2Reads] + c[L2Writes], c[L2Misses], c[L2Reads], c[L2Writes], line * c[L2Reads], c[L1WriteBytes]}
	case LLC:
		return Served{c[LLCReads] + c[LLCWrites], c[LLCMisses], c[LLCReads], c[LLCWrites], line * c[FabricReads], line / 2 * c[FabricWrites]}
	default:
		return Served{Reads: c[HBMReads], Writes: c[HBMWrites], ReadBytes: line * c[HBMReads], WriteBytes: line * c[HBMWrites]}
	}
}
