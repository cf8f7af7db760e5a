package cu

import (
	"github.com/cdnasim/cdnasim/cache/l2"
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
	for number, lines := v.retired, v.awaited; len(lines) > 0; number++ {
		t := v.transfer(number)
		own := lines[:t.unanswered]
		if len(own) == 0 {
			continue
		}
		t.done, t.unanswered, lines = max(t.done, v.takeAnswers(own, c.die.L2)+v.missLatency), 0, lines[len(own):]
		for i := 0; t.launch.Profile != nil && i < len(own); i++ {
			if _, level := c.die.L2.Answer(fabric.Time(own[i].ticket)); own[i].missed {
				t.launch.observeLevel(t.op, level)
			}
		}
	}
	v.awaited = v.awaited[:0]
	c.retire()
}

// takeAnswers frees the places and credits of some requests, and returns when the last of their answers passed L2.
func (v *vectorPath) takeAnswers(lines []awaitedLine, from *l2.Cache) (latest int64) {
	way, inFlight, known := v.missLatency-v.hitLatency, v.inFlight, v.credits.bucket
	for _, line := range lines {
		ready, _ := from.Answer(fabric.Time(line.ticket))
		latest, inFlight[line.place] = max(latest, ready), ready+way
		v.credits.giveBack(ready+way, known)
	}
	return latest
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
