package cu

import (
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l1"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// vectorPath is a compute unit's way to memory: a queue, the address unit, L1, and a link to L2.
// Instructions go through it in order, and loads return in order.
type vectorPath struct {
	// queue[retired:started] wait for their data, and queue[started:] for the address unit.
	// lines[looked:] are their lines that have yet to be looked up.
	queue              []transfer
	lines              []touch
	retired, started   int
	looked, prefetched int
	// The address unit is at time now. If begun is set, it stopped in the middle of queue[started].
	now   int64
	begun bool
	// stoppedAt is the horizon before which the path has found that it cannot go on.
	stoppedAt int64
	// linkFree and returnFree are when the link to L2 and the way back to the registers are free.
	linkFree, returnFree int64
	// inFlight is a ring with the time at which each of the last requests to L2 gives up its place.
	inFlight []fabric.Time
	oldest   int
	credits  credits
	awaited  []awaitedLine
	l1       l1.Cache

	// beat is the cycles that 64 bytes take, in sixteenths.
	beat                                    int32
	hitLatency, missLatency, ackLatency     int64
	depth, enqueued, enqueuedBefore, begins uint32
	// starts holds when each of the last instructions entered the address unit.
	starts [128]int64
}

// transfer is one instruction on the path.
type transfer struct {
	wave *waveSlot
	op   *op
	// done is the latest known completion of its lines, and unanswered counts the others.
	issued, done       int64
	lines, unanswered  int32
	cycles, dataCycles int32
	event              int32
	// dwordsPerLine is the mean for an atomic, whose lanes count even where they share an address.
	dwordsPerLine uint8
}

// awaitedLine is a request that holds a ticket.
type awaitedLine struct {
	ticket          fabric.Time
	transfer, place int32
	missed          bool
}

func newVectorPath(k *Kernel) vectorPath {
	d := k.Device
	places, requests := d.L1.LinesInFlight, d.L1.RequestsInFlight
	if k.Ideal.LoadsInFlight {
		places, requests = 1<<13, 1<<13
	}
	return vectorPath{
		inFlight: make([]fabric.Time, places), credits: credits{free: int32(requests)}, l1: l1.New(d), depth: uint32(d.L1.Queue),
		beat:       int32(math.Round(16 * cache.LineBytes / 2 / d.L1.BytesPerCycle)),
		hitLatency: int64(d.L1.LatencyCycles) - lead, missLatency: int64(d.L2.LatencyCycles) - lead, ackLatency: int64(d.L2.StoreCycles) - lead,
	}
}

// beats returns the cycles that some transfers of 64 bytes take.
func (v *vectorPath) beats(count int32) int32 { return (count*v.beat + 15) / 16 }

func (v *vectorPath) busy() bool { return v.retired < len(v.queue) }

// enqueue returns the number of the instruction that must start before this one has a place in the queue.
func (v *vectorPath) enqueue(t transfer) uint32 {
	v.queue = append(v.queue, t)
	v.enqueued++
	return v.enqueued - 1 - v.depth
}

func (v *vectorPath) hasStarted(number uint32) bool { return int32(v.begins-number) > 0 }

func (v *vectorPath) startOf(number uint32) int64 { return v.starts[number%uint32(len(v.starts))] }

// advancePath works through the queue until it reaches the horizon or needs an answer that has not come.
func (c *CU) advancePath() {
	v := &c.vmem
	if v.stoppedAt == c.horizon {
		return
	}
	for v.started < len(v.queue) {
		t := &v.queue[v.started]
		if !v.begun {
			if v.now = max(v.now, t.issued); v.now >= c.horizon {
				break
			}
			v.starts[v.begins%uint32(len(v.starts))] = v.now
			v.begins++
			v.begun = true
			c.prefetchNextLines()
		}
		if !c.lookUp(t) {
			break
		}
		v.now = max(v.now, v.startOf(v.begins-1)+int64(t.cycles))
		t.done = max(t.done, v.now-1+v.hitLatency)
		c.counters[stats.VMEMCycles] += int64(t.cycles)
		v.started, v.begun = v.started+1, false
	}
	if v.started < len(v.queue) {
		v.stoppedAt = c.horizon
	}
	c.retire()
}

// lookUp sends an instruction's remaining lines through L1, and reports whether it got to the end.
func (c *CU) lookUp(t *transfer) bool {
	v, m := &c.vmem, t.op.mem
	v.credits.catchUp(v.now)
	for ; t.lines > 0; t.lines-- {
		// Without a free place the path stands still, even for a line that would hit.
		place := v.inFlight[v.oldest]
		if place < 0 || place >= c.horizon {
			return false
		}
		var ok bool
		if v.now, ok = v.credits.wait(max(v.now, place), c.horizon); !ok {
			return false
		}
		if line := v.lines[v.looked]; m.Action == memop.Load {
			c.load(t, line)
		} else {
			c.store(t, line)
		}
		v.looked++
	}
	return true
}

func (c *CU) load(t *transfer, touched touch) {
	v := &c.vmem
	c.counters[stats.L1ReadBytes] += int64(touched.bytes())
	if c.kernel.Ideal.L1 || !t.op.mem.bypass && v.l1.Load(touched.line()) {
		c.counters[stats.L1Hits]++
		c.observeLevel(t.op, stats.L1)
		return
	}
	c.counters[stats.L1Misses]++
	ready, missed := c.shared.L2.Read(touched.line(), v.send(2))
	if !missed {
		c.observeLevel(t.op, stats.L2)
	}
	v.await(t, ready, v.missLatency, missed)
}

func (c *CU) store(t *transfer, touched touch) {
	v, halves := &c.vmem, bits.OnesCount8(touched.halves())
	c.counters[stats.L1Writes]++
	c.counters[stats.L1WriteBytes] += int64(touched.bytes())
	// An old value is known only once the dies have met, so even a perfect L1 cannot supply it.
	if c.kernel.Ideal.L1 && !t.op.mem.returns {
		return
	}
	atomic := t.op.mem.Action == memop.Atomic
	if atomic || touched.bytes() < halves*cache.LineBytes/2 {
		v.l1.Invalidate(touched.line())
	}
	if at := v.send(int32(halves)); atomic {
		v.await(t, c.shared.L2.Atomic(touched.line(), touched.halves(), t.dwordsPerLine, at), v.missLatency, false)
	} else {
		v.await(t, c.shared.L2.Write(touched.line(), touched.halves(), touched.bytes(), at), v.ackLatency, false)
	}
}

// send takes the link to L2 for some halves of a line, and returns when.
func (v *vectorPath) send(halves int32) int64 {
	at := max(v.now, v.linkFree)
	v.linkFree = at + int64(v.beats(halves))
	return at
}

// await gives a request to L2 the oldest place, which it keeps until its answer is back at L1.
func (v *vectorPath) await(t *transfer, ready fabric.Time, latency int64, missed bool) {
	v.credits.free--
	if ready < 0 {
		t.unanswered++
		v.awaited = append(v.awaited, awaitedLine{ready, int32(v.started), int32(v.oldest), missed})
		v.inFlight[v.oldest] = ready
	} else {
		t.done = max(t.done, ready+latency)
		v.inFlight[v.oldest] = max(ready+latency-v.hitLatency, 0)
		v.credits.giveBack(v.inFlight[v.oldest])
	}
	if v.oldest++; v.oldest == len(v.inFlight) {
		v.oldest = 0
	}
}

// retire tells the waves when their instructions complete, as far as that is known.
func (c *CU) retire() {
	v := &c.vmem
	for ; v.retired < v.started && v.queue[v.retired].unanswered == 0; v.retired++ {
		t := &v.queue[v.retired]
		if t.op.mem.Action == memop.Load {
			t.done = max(t.done, v.returnFree+int64(t.dataCycles))
			v.returnFree = t.done
		}
		t.wave.completeVM(newCompletion(t.done, t.op.index))
		c.notify(t.wave)
		c.counters[stats.VMEMLatency] += t.done + lead - t.issued
		if c.observed {
			c.observeEnd(t.event, t.done)
		}
	}
	if v.looked == len(v.lines) {
		v.lines, v.looked, v.prefetched = v.lines[:0], 0, 0
	}
	if v.retired == len(v.queue) {
		v.queue, v.retired, v.started = v.queue[:0], 0, 0
	}
}

func (c *CU) collectVector() {
	v := &c.vmem
	for _, line := range v.awaited {
		ready, level := c.shared.L2.Answer(line.ticket)
		t := &v.queue[line.transfer]
		t.done = max(t.done, ready+v.missLatency)
		t.unanswered--
		v.inFlight[line.place] = ready + v.missLatency - v.hitLatency
		v.credits.giveBack(v.inFlight[line.place])
		if line.missed {
			c.observeLevel(t.op, level)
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
