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

// waitCounts and completions stand for vmcnt and lgkmcnt. Each counter keeps the latest completions in time order,
// so a wait for at most n outstanding ends with the one that is n places from the last.
type waitCounts struct {
	// Instructions whose time is not known yet complete after all the known ones.
	vmUnknown, lgkmUnknown uint16
	vmKnown, lgkmKnown     uint8
}

type completions struct {
	lgkm [isa.MaxLGKM + 1]completion
	vm   [isa.MaxVM + 1]completion
}

// completeVM gives the time of the oldest unknown vector memory instruction. These complete in order.
func (w *residentWave) completeVM(done completion) {
	w.vm[w.vmKnown&isa.MaxVM] = max(done, w.vm[(w.vmKnown-1)&isa.MaxVM])
	w.vmKnown++
	w.vmUnknown--
}

// completeLGKM adds an LDS or scalar instruction. Scalar loads complete in any order.
func (w *residentWave) completeLGKM(done completion) {
	at := w.lgkmKnown
	for ; w.lgkmKnown-at < isa.MaxLGKM && w.lgkm[(at-1)&isa.MaxLGKM] > done; at-- {
		w.lgkm[at&isa.MaxLGKM] = w.lgkm[(at-1)&isa.MaxLGKM]
	}
	w.lgkm[at&isa.MaxLGKM] = done
	w.lgkmKnown++
}

// knowsWait reports whether the end of an s_waitcnt is known. s_endpgm waits for both counters to reach zero.
func (w *residentWave) knowsWait(o *kernel.Op) bool {
	return (w.vmUnknown <= uint16(o.VM) || o.VM == isa.MaxVM) && (w.lgkmUnknown <= uint16(o.LGKM) || o.LGKM == isa.MaxLGKM)
}

// drainedLGKM reports whether all of a wave's LDS and scalar instructions are complete at a time.
func (w *residentWave) drainedLGKM(t int64) bool {
	return w.lgkmUnknown == 0 && w.lgkm[(w.lgkmKnown-1)&isa.MaxLGKM].time() <= t
}

// awaited returns the completion that ends an s_waitcnt whose end is known.
func (w *residentWave) awaited(o *kernel.Op) (last completion) {
	if o.VM != isa.MaxVM {
		last = w.vm[(w.vmKnown+uint8(w.vmUnknown)+^o.VM)&isa.MaxVM]
	}
	if o.LGKM != isa.MaxLGKM {
		last = max(last, w.lgkm[(w.lgkmKnown+uint8(w.lgkmUnknown)+^o.LGKM)&isa.MaxLGKM])
	}
	return last
}

// waitStall returns what the wait at an instruction for a completion counts as.
func (l *Launch) waitStall(o *kernel.Op, last completion) stats.Counter {
	cause := l.Kernel.WaitCauses[last.index()]
	if o.Class == program.End && cause != stats.StallFence {
		return stats.StallDrain
	}
	return cause
}

// wait charges a wave for the wait at its instruction and reports true, or parks it.
func (c *CU) wait(w *residentWave) bool {
	o := w.op
	if !w.knowsWait(o) {
		c.advancePath()
	}
	if !w.knowsWait(o) {
		w.parked = true
		w.park()
		return false
	}
	last := w.awaited(o)
	until := simd.NextSlot(last.time())
	if until <= w.ready {
		return true
	}
	cause := w.launch.waitStall(o, last)
	if w.launch.Profile != nil {
		w.observeWait(last.index(), until-w.ready, cause)
	}
	c.stall(w, until, cause)
	return true
}
