package locality

import (
	"cmp"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/kernels/grid"
)

// Result is what one order does to the caches. Hit rates count requests as the simulator does.
type Result struct {
	Order      string  `json:"order"`
	L2HitRate  float64 `json:"l2_hit_rate"`
	LLCHitRate float64 `json:"llc_hit_rate"`
	// L2, LLC and HBM are the traffic that reaches each level.
	L2  gpu.Traffic `json:"l2"`
	LLC gpu.Traffic `json:"llc"`
	HBM gpu.Traffic `json:"hbm"`
	// MissUS is the time that this traffic keeps the fabric busy, plus the time that it keeps HBM busy.
	// It ranks orders. It is not a run time, since a kernel hides most of it.
	MissUS float64 `json:"miss_us"`
	// TimeUS, TFLOPS and Sampled are set only by the full simulator.
	TimeUS  float64 `json:"time_us,omitempty"`
	TFLOPS  float64 `json:"tflops,omitempty"`
	Sampled bool    `json:"sampled,omitempty"`
	// Buffers splits the figures by the launch's buffer arguments.
	Buffers []BufferResult `json:"buffers"`
	// Simulated says that the figures are the full simulator's. MayDrift says that the quick model's are in doubt: see Study.Confirm.
	Simulated bool `json:"simulated,omitempty"`
	MayDrift  bool `json:"may_drift,omitempty"`
	// SameAs is set for a kernel's own order, if that is one with a name.
	SameAs string `json:"same_as,omitempty"`

	order grid.Order
	// The rest is set only by the quick model. tiles is in row-major order.
	history        []moment
	tiles          []tileRun
	llcReadHitRate float64
}

// tileRun is the step in which a tile began, and what became of its reads.
type tileRun struct {
	start int32
	reads
}

// reads counts those that reach the followed sets of L2, and those of them that miss.
type reads struct{ all, missed uint32 }

func (r *Result) setCounters(d *device.Device, c *stats.Counters) {
	traffic := func(level stats.Level) gpu.Traffic {
		return gpu.Traffic{ReadBytes: c.At(level).ReadBytes, WriteBytes: c.At(level).WriteBytes}
	}
	r.L2HitRate, r.LLCHitRate = c.At(stats.L2).HitRate(), c.At(stats.LLC).HitRate()
	r.L2, r.LLC, r.HBM = traffic(stats.L2), traffic(stats.LLC), traffic(stats.HBM)
	r.setMissTime(d)
}

func (r *Result) setMissTime(d *device.Device) {
	fabric := stats.FabricPicos(d, r.LLC.ReadBytes, r.LLC.WriteBytes) / float64(d.XCDs)
	r.MissUS = (fabric + stats.HBMPicos(d, r.HBM.ReadBytes, r.HBM.WriteBytes)) / 1e6
}

// readBytes is what is read from each level, which gives the same hit rates as counts of lines.
func (r *Result) readBytes() readCounts {
	return readCounts{r.L2.ReadBytes, r.LLC.ReadBytes, r.HBM.ReadBytes}
}

// writesMoveHitRates reports whether a hit rate is far from that of the reads alone.
func (r *Result) writesMoveHitRates() bool {
	const apart = 0.05
	reads := r.readBytes()
	return reads.l2 > 0 && max(math.Abs(reads.l2HitRate()-r.L2HitRate), math.Abs(reads.llcHitRate()-r.LLCHitRate)) > apart
}

func total(t gpu.Traffic) float64 { return float64(t.ReadBytes + t.WriteBytes) }

// Rank returns the results best first: by simulated time where they have one, and then by MissUS.
func Rank(results []*Result) []*Result {
	return slices.SortedStableFunc(slices.Values(results), func(a, b *Result) int {
		return cmp.Or(cmp.Compare(a.TimeUS, b.TimeUS), cmp.Compare(a.MissUS, b.MissUS))
	})
}
