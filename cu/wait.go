package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd"
)

// completion packs the time at which a memory instruction completes above its index, so that completions order by time.
type completion int64

const indexBits = 22

func newCompletion(t int64, index int32) completion { return completion(t<<indexBits | int64(index)) }

func (c completion) time() int64 { return int64(c >> indexBits) }

func (c completion) index() int32 { return int32(c & (1<<indexBits - 1)) }

// waitCounters stand for vmcnt and lgkmcnt. Each keeps the latest completions in time order,
// so a wait for at most n outstanding ends with the one that is n places from the last.
type waitCounters struct {
	vmKnown, lgkmKnown uint32
	// Instructions whose time is not known yet complete after all the known ones.
	vmUnknown, lgkmUnknown uint32
	lgkm                   [isa.MaxLGKM + 1]completion
	vm                     [isa.MaxVM + 1]completion
}

// completeVM gives the time of the oldest unknown vector memory instruction. These complete in order.
func (w *waitCounters) completeVM(done completion) {
	w.vm[w.vmKnown&isa.MaxVM] = max(done, w.vm[(w.vmKnown-1)&isa.MaxVM])
	w.vmKnown++
	w.vmUnknown--
}

// completeLGKM adds an LDS or scalar instruction. Scalar loads complete in any order.
func (w *waitCounters) completeLGKM(done completion) {
	at := w.lgkmKnown
	for ; w.lgkmKnown-at < isa.MaxLGKM && w.lgkm[(at-1)&isa.MaxLGKM] > done; at-- {
		w.lgkm[at&isa.MaxLGKM] = w.lgkm[(at-1)&isa.MaxLGKM]
	}
	w.lgkm[at&isa.MaxLGKM] = done
	w.lgkmKnown++
}

// knowsWait reports whether the end of an s_waitcnt is known. s_endpgm waits for both counters to reach zero.
func (w *waitCounters) knowsWait(o *kernel.Op) bool {
	return (w.vmUnknown <= uint32(o.VM) || o.VM == isa.MaxVM) && (w.lgkmUnknown <= uint32(o.LGKM) || o.LGKM == isa.MaxLGKM)
}

// wait charges a wave for the wait at its instruction and reports true, or parks it.
func (c *CU) wait(w *residentWave) bool {
	o := w.op
	if !w.knowsWait(o) {
		c.advancePath()
	}
	if !w.knowsWait(o) {
		w.parked = true
		c.park(w)
		return false
	}
	var last completion
	if o.VM != isa.MaxVM {
		last = w.vm[(w.vmKnown+w.vmUnknown-1-uint32(o.VM))&isa.MaxVM]
	}
	if o.LGKM != isa.MaxLGKM {
		last = max(last, w.lgkm[(w.lgkmKnown+w.lgkmUnknown-1-uint32(o.LGKM))&isa.MaxLGKM])
	}
	until := simd.NextSlot(last.time())
	if until <= w.ready {
		return true
	}
	cause := stats.StallVMEMWait
	switch awaited := &w.launch.Kernel.Ops[last.index()]; {
	case awaited.Mem != nil && awaited.Mem.Fences:
		cause = stats.StallFence
	case o.Class == program.End:
		cause = stats.StallDrain
	case awaited.Class == program.LDS:
		cause = stats.StallLDSWait
	case awaited.Class == program.SMEM:
		cause = stats.StallScalarWait
	}
	if w.launch.Profile != nil {
		w.observeWait(last.index(), until-w.ready, cause)
	}
	c.stall(w, until, cause)
	return true
}
