package cu

import (
	"slices"

	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa"
)

// All the other units have run since this one last did, so none of its state is in the host's
// cache. The functions here ask for what the next steps will touch. They change no result.

func (c *CU) prefetchPath() {
	v := &c.vmem
	if v.enqueued != v.enqueuedBefore {
		v.enqueuedBefore = v.enqueued
		v.l1.Prefetch()
		hostcpu.PrefetchValue(&v.credits)
		hostcpu.Prefetch(v.inFlight[v.oldest:min(v.oldest+64, len(v.inFlight))])
	}
	c.prefetchNextLines()
	for _, w := range c.woken {
		hostcpu.PrefetchValue(&w.lgkm)
	}
}

// linesAhead is how far ahead of their look-ups the sets of lines are fetched.
const linesAhead = 32

func (c *CU) prefetchNextLines() {
	v := &c.vmem
	if from, to := max(v.prefetched, v.looked), min(v.looked+linesAhead, len(v.lines)); from < to {
		c.shared.prefetchLines(v.lines[from:to])
		v.prefetched = to
	}
}

func (sh *Shared) prefetchLines(lines []touch) {
	var sets [linesAhead]int32
	lines = lines[:min(len(lines), linesAhead)]
	for i, touched := range lines {
		sets[i] = sh.L2.Set(touched.line())
	}
	sh.L2.Prefetch(sets[:len(lines)])
}

func (c *CU) prefetchWaves() {
	for i := range c.simds {
		if c.next[i] >= c.horizon {
			continue
		}
		for _, w := range c.simds[i].waves {
			if w.ready < c.horizon || w.ready == Never {
				w.prefetch(c.kernel.hotVGPRs)
			}
		}
	}
}

func (w *waveSlot) prefetch(vgprs []int) {
	const usualSGPRs, usualPatterns = 48, 16
	hostcpu.Prefetch(w.state.SGPR[:usualSGPRs])
	hostcpu.Prefetch(w.state.SGPR[isa.M0:])
	hostcpu.PrefetchValue(&w.lgkm)
	hostcpu.PrefetchValue(&w.vm[w.vmKnown&isa.MaxVM])
	hostcpu.Prefetch(w.patterns[:min(len(w.patterns), usualPatterns)])
	for _, reg := range vgprs {
		hostcpu.PrefetchValue(&w.state.VGPR[reg])
	}
}

// hotVGPRs returns the vector registers that needed instructions write, if they are few enough to fetch every time.
func hotVGPRs(l Launch) []int {
	const few = 6
	var regs []int
	for i := range l.Program.Insts {
		inst := &l.Program.Insts[i]
		if !l.Slice.Needed[i] || inst.Class != program.VALU || inst.Dst.Kind != isa.VGPR {
			continue
		}
		for part := range int(inst.Dst.Count) {
			if reg := int(inst.Dst.Reg) + part; !slices.Contains(regs, reg) {
				regs = append(regs, reg)
			}
		}
		if len(regs) > few {
			return nil
		}
	}
	return regs
}
