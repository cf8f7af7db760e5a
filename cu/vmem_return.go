package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// collectVector takes in the answers to the requests that missed L2 in the last quantum.
func (c *CU) collectVector() {
	v := &c.vmem
	if len(v.awaited) == 0 {
		return
	}
	for _, line := range v.awaited {
		ready, level := c.die.L2.Answer(fabric.Time(line.ticket))
		t, freed := v.transfer(uint32(line.transfer)), ready+v.missLatency-v.hitLatency
		t.done, t.unanswered, v.inFlight[line.place] = max(t.done, ready+v.missLatency), t.unanswered-1, freed
		if v.credits.giveBack(freed); t.launch.observed && line.missed {
			t.launch.observeLevel(t.op, level)
		}
	}
	v.awaited = v.awaited[:0]
	c.retire()
}

// retire tells the waves when their instructions complete, as far as that is known.
func (c *CU) retire() {
	v := &c.vmem
	for ; v.retired != v.started && v.transfer(v.retired).unanswered == 0; v.retired++ {
		t := v.transfer(v.retired)
		if t.op.Mem.Action == memop.Load {
			t.done = max(t.done, v.returnFree+int64(t.dataCycles))
			v.returnFree = t.done
		}
		t.wave.completeVM(newCompletion(t.done, t.op.Index))
		c.notify(t.wave)
		t.launch.Counters[stats.VMEMLatency] += t.done + lead - t.issued
		t.launch.observeCompletion(t.event, t.done)
	}
	if left := len(v.lines) - v.looked; left <= v.looked/2 {
		v.lines, v.looked, v.prefetched = v.lines[:copy(v.lines, v.lines[v.looked:])], 0, max(v.prefetched-v.looked, 0)
	}
}
