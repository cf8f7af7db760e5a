package cu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// issueLog ties a wave to its last entry in the trace, and holds the longest stall since.
type issueLog struct {
	last    int32
	longest int64
}

// observeIssue records the instruction that a wave has just spent its slot on.
func (c *CU) observeIssue(w *waveSlot) {
	o, t := w.op, w.ready-simd.Slot
	if profile := c.shared.Profile; profile != nil {
		p := &profile[o.index]
		p.Executions++
		p.ActiveLanes, p.SeenLanes = p.ActiveLanes+int64(bits.OnesCount64(w.state.Exec())), p.SeenLanes+wave.Lanes
	}
	if c.trace == nil {
		return
	}
	if w.log.last >= 0 {
		c.trace.Entries[w.log.last].Next = t
	}
	w.log = issueLog{last: c.trace.Append(stats.Issue{
		Index: o.index, Workgroup: w.group.id, Wave: int(w.index), SIMD: int(w.simd), Slot: int(w.slot),
		Start: t, End: t + max(int64(o.timing.Cycles), simd.Slot), Next: w.ready, Unit: c.kernel.tolls[o.toll].unit, Stall: stats.Stalls,
	})}
}

func (c *CU) observeStall(w *waveSlot, cycles int64, cause stats.Counter) {
	if profile := c.shared.Profile; profile != nil {
		profile[w.op.index].Stalls[cause] += cycles
	}
	if w.log.last >= 0 && cycles > w.log.longest {
		w.log.longest, c.trace.Entries[w.log.last].Stall = cycles, cause
	}
}

// observeEnd records when a traced memory instruction completes.
func (c *CU) observeEnd(event int32, done int64) {
	if event >= 0 {
		c.trace.Entries[event].End = done
	}
}

func (c *CU) observeLevel(o *op, level stats.Level) {
	if c.observed && c.shared.Profile != nil {
		c.shared.Profile[o.index].Served[level]++
	}
}
