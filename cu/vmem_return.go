package cu

import (
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// collectVector takes in the answers to the requests that missed L2 in the last quantum.
func (c *CU) collectVector() {
	v := &c.vmem
	for _, line := range v.awaited {
		ready, level := c.die.L2.Answer(line.ticket)
		t := &v.queue[line.transfer]
		t.done = max(t.done, ready+v.missLatency)
		t.unanswered--
		v.inFlight[line.place] = ready + v.missLatency - v.hitLatency
		v.credits.giveBack(v.inFlight[line.place])
		if line.missed {
			t.launch.observeLevel(t.op, level)
		}
	}
	v.awaited = v.awaited[:0]
	c.retire()
	if v.retired > 0 {
		v.queue = v.queue[:copy(v.queue, v.queue[v.retired:])]
		v.started, v.retired = v.started-v.retired, 0
	}
	if v.prefetched = 0; v.looked > 0 {
		v.lines, v.looked = v.lines[:copy(v.lines, v.lines[v.looked:])], 0
	}
}

// retire tells the waves when their instructions complete, as far as that is known.
func (c *CU) retire() {
	v := &c.vmem
	for ; v.retired < v.started && v.queue[v.retired].unanswered == 0; v.retired++ {
		t := &v.queue[v.retired]
		if t.op.Mem.Action == memop.Load {
			t.done = max(t.done, v.returnFree+int64(t.dataCycles))
			v.returnFree = t.done
		}
		t.wave.completeVM(newCompletion(t.done, t.op.Index))
		c.notify(t.wave)
		t.launch.Counters[stats.VMEMLatency] += t.done + lead - t.issued
		t.launch.observeCompletion(t.event, t.done)
	}
	if v.looked == len(v.lines) {
		v.lines, v.looked, v.prefetched = v.lines[:0], 0, 0
	}
	if v.retired == len(v.queue) {
		v.queue, v.retired, v.started = v.queue[:0], 0, 0
	}
}
