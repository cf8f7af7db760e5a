package cu

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l1"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// vectorPath is a compute unit's way to memory: a queue, the address unit, L1, and a link to L2.
// Instructions go through it in order, and loads return in order.
type vectorPath struct {
	// queue[retired:started] wait for their data, and queue[started:] for the address unit.
	// lines[looked:] are their lines that have yet to be looked up.
	queue              []transfer
	lines              []address.Line
	retired, started   int
	looked, prefetched int
	// The address unit is at time now. If begun is set, it stopped in the middle of queue[started].
	now   int64
	begun bool
	// stoppedAt is the horizon before which the path has found that it cannot go on.
	stoppedAt int64
	// linkFree and returnFree are when the link to L2 and the way back to the registers are free.
	linkFree, returnFree int64
	// inFlight has a ring for each L1 set, with the time at which each of its last requests to L2 gives up its place.
	// The rings are interleaved, and oldest holds the next place of each.
	inFlight []fabric.Time
	oldest   []int32
	// place is the entry of oldest for the line that is being looked up.
	place   *int32
	awaited []awaitedLine
	l1      l1.Cache
	stale   staleLines

	hitLatency, missLatency, ackLatency int64
	// The queue holds depth instructions. enqueued counts those that have entered it, and begins those that have left it.
	depth, enqueued, enqueuedBefore, begins uint32
	credits                                 credits
	// starts holds when each of the last instructions entered the address unit.
	starts [128]int64
}

// transfer is one instruction on the path.
type transfer struct {
	wave   *residentWave
	launch *Launch
	op     *kernel.Op
	// done is the latest known completion of its lines, and unanswered counts the others.
	issued, done       int64
	lines, unanswered  int32
	cycles, dataCycles int32
	event              int32
	// repeats counts the requests beyond one for each half of a line: the lanes of an atomic that repeat an address,
	// or those of a store that could not be merged. They are shared out over the bytes that have yet to be sent.
	repeats uint8
	bytes   uint16
}

// takeRepeats returns a line's share of the repeats.
func (t *transfer) takeRepeats(line address.Line) uint8 {
	if t.repeats == 0 {
		return 0
	}
	share := uint8((int(t.repeats)*line.Bytes() + int(t.bytes)/2) / max(int(t.bytes), 1))
	t.bytes, t.repeats = t.bytes-uint16(line.Bytes()), t.repeats-share
	return share
}

// awaitedLine is a request that holds a ticket.
type awaitedLine struct {
	ticket          fabric.Time
	transfer, place int32
	missed          bool
}

func (v *vectorPath) reset(die *Die) {
	d := die.Device
	places, requests := d.L1.LinesInFlight, d.L1.RequestsInFlight
	if die.Ideal.LoadsInFlight {
		places, requests = 1<<13, 1<<13
	}
	geometry := l1.NewGeometry(d)
	oldest := make([]int32, geometry.Sets())
	for set := range oldest {
		oldest[set] = int32(set)
	}
	*v = vectorPath{
		inFlight: make([]fabric.Time, max(places/len(oldest), 1)*len(oldest)), oldest: oldest,
		credits: credits{free: int32(requests)}, l1: l1.New(d), depth: uint32(d.L1.Queue),
		hitLatency: int64(d.L1.LatencyCycles) - lead, missLatency: int64(d.L2.LatencyCycles) - lead, ackLatency: int64(d.L2.StoreCycles) - lead,
		stale: staleLines{
			holds:     func(offset uint64) bool { return v.l1.Holds(offset >> cache.LineShift) },
			lineBytes: cache.LineBytes, capacity: d.L1.Bytes / cache.LineBytes,
		},
	}
}

// invalidate empties L1.
func (v *vectorPath) invalidate() {
	v.l1.Clear()
	clear(v.stale.copies)
}

func (v *vectorPath) busy() bool { return v.retired < len(v.queue) }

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
		if m := t.op.Mem; m.Fences {
			t.done = c.die.L2.Fence(m.WritesBack, v.send(1), t.launch.Owner) + v.missLatency
		}
		v.now = max(v.now, v.startOf(v.begins-1)+int64(t.cycles))
		t.done = max(t.done, v.now-1+v.hitLatency)
		t.launch.Counters[stats.VMEMCycles] += int64(t.cycles)
		v.started, v.begun = v.started+1, false
	}
	if v.started < len(v.queue) {
		v.stoppedAt = c.horizon
	}
	c.retire()
}

// lookUp sends an instruction's remaining lines through L1, and reports whether it got to the end.
func (c *CU) lookUp(t *transfer) bool {
	v, m := &c.vmem, t.op.Mem
	v.credits.catchUp(v.now)
	isLoad, r := m.Action == memop.Load, m.Request(0, 0, t.launch.Owner)
	r.Reader = uint8(c.index % scalarReader)
	for ; t.lines > 0; t.lines-- {
		// Without a free place in its set the path stands still, even for a line that would hit.
		line := v.lines[v.looked]
		set := v.l1.Set(line.Number())
		v.place = &v.oldest[set]
		place := v.inFlight[*v.place]
		if place < 0 || place >= c.horizon {
			return false
		}
		var ok bool
		if v.now, ok = v.credits.wait(max(v.now, place), c.horizon); !ok {
			return false
		}
		if isLoad {
			c.load(t, line, set, r)
		} else {
			c.store(t, line)
		}
		v.looked++
	}
	return true
}

// load looks one line up in L1, and asks L2 for it on a miss.
func (c *CU) load(t *transfer, line address.Line, set int, r l2.Request) {
	v, l := &c.vmem, t.launch
	l.Counters[stats.L1ReadBytes] += int64(line.Bytes())
	if c.die.Ideal.L1 || !r.Bits.BypassesL1() && v.l1.Load(set, line.Number()) {
		l.Counters[stats.L1Hits]++
		l.observeLevel(t.op, stats.L1)
		return
	}
	l.Counters[stats.L1Misses]++
	if len(v.stale.copies) > 0 && !r.Bits.BypassesL1() {
		v.stale.forget(line.Number() << cache.LineShift)
	}
	ready, missed := c.die.L2.Read(line.Number(), r, v.send(2))
	if !missed {
		l.observeLevel(t.op, stats.L2)
	}
	v.await(t, ready, v.missLatency, missed)
}

// store sends one line of a store or an atomic through to L2.
func (c *CU) store(t *transfer, line address.Line) {
	v, l, halves := &c.vmem, t.launch, bits.OnesCount8(line.Halves())
	l.Counters[stats.L1Writes]++
	l.Counters[stats.L1WriteBytes] += int64(line.Bytes())
	// An old value is known only when the quantum ends, so even a perfect L1 cannot supply it.
	if c.die.Ideal.L1 && !t.op.Mem.Returns {
		return
	}
	atomic := t.op.Mem.Action == memop.Atomic
	if atomic || line.Bytes() < halves*cache.LineBytes/2 {
		v.l1.Invalidate(line.Number())
	}
	r := t.op.Mem.Request(line.Halves(), line.Bytes(), l.Owner)
	r.Repeats = t.takeRepeats(line)
	if at := v.send(int32(halves) + int32(r.Repeats)); atomic {
		v.await(t, c.die.L2.Atomic(line.Number(), r, at), v.missLatency, false)
	} else {
		v.await(t, c.die.L2.Write(line.Number(), r, at), v.ackLatency, false)
	}
}

// send takes the link to L2 for some halves of a line, and returns when.
func (v *vectorPath) send(halves int32) int64 {
	at := max(v.now, v.linkFree)
	v.linkFree = at + int64(v.l1.TransferCycles(halves))
	return at
}

// await gives a request to L2 the oldest place of its set, which it keeps until its answer is back at L1.
func (v *vectorPath) await(t *transfer, ready fabric.Time, latency int64, missed bool) {
	v.credits.free--
	if ready < 0 {
		t.unanswered++
		v.awaited = append(v.awaited, awaitedLine{ready, int32(v.started), *v.place, missed})
		v.inFlight[*v.place] = ready
	} else {
		t.done = max(t.done, ready+latency)
		v.inFlight[*v.place] = max(ready+latency-v.hitLatency, 0)
		v.credits.giveBack(v.inFlight[*v.place])
	}
	if *v.place += int32(len(v.oldest)); int(*v.place) >= len(v.inFlight) {
		*v.place -= int32(len(v.inFlight))
	}
}
