package cu

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l1"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// vectorPath is a compute unit's way to memory: a queue, the address unit, L1, and a link to L2.
// Instructions go through it in order, and loads return in order.
type vectorPath struct {
	// queue is a ring. Its entries from retired to started wait for their data, and those from there to enqueued
	// for the address unit. lines[looked:] are their lines that have yet to be looked up.
	queue                      []transfer
	retired, started, enqueued uint32
	// depth of those instructions have a place in the hardware's queue, and begins counts all that have left it.
	depth, begins uint32
	lines         []address.Line
	looked        int
	// begunBefore is begins as it was a quantum ago, and the L2 sets of lines[:prefetched] have been prefetched.
	begunBefore uint32
	prefetched  int
	// The address unit is at time now. If begun is set, it stopped in the middle of the instruction numbered started.
	now   int64
	begun bool
	// Some of its lines have been checked in L1, and the first of those taken on to L2. hits has a bit for each, and sets its L1 set.
	checked, taken uint8
	hits           uint64
	// stoppedAt is the horizon before which the path has found that it cannot go on.
	stoppedAt int64
	// linkFree and returnFree are when the link to L2 and the way back to the registers are free.
	linkFree, returnFree int64
	// inFlight has a ring for each L1 set, with the time at which each of its last requests to L2 gives up its place.
	// The rings are interleaved, and oldest holds the next place of each.
	inFlight []fabric.Time
	oldest   []uint16
	awaited  []awaitedLine
	l1       l1.Cache

	hitLatency, missLatency, ackLatency int64
	sets                                [cache.MaxLookups]uint16
	credits                             credits
	// starts holds when each of the last instructions entered the address unit.
	starts [128]int64
	stale  staleLines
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
	// place is where in its wave's completions the instruction will go.
	place uint8
	bytes uint16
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

// awaitedLine is a request that holds a ticket. They are listed in the order of their instructions.
type awaitedLine struct {
	ticket int32
	place  uint16
	missed bool
}

func (v *vectorPath) reset(die *Die) {
	d := die.Device
	places, requests := d.L1.LinesInFlight, d.L1.RequestsInFlight
	if die.Ideal.LoadsInFlight {
		places, requests = 1<<13, 1<<13
	}
	geometry := l1.NewGeometry(d)
	oldest := make([]uint16, geometry.Sets())
	for set := range oldest {
		oldest[set] = uint16(set)
	}
	*v = vectorPath{
		queue: make([]transfer, 4), inFlight: make([]fabric.Time, max(places/len(oldest), 1)*len(oldest)), oldest: oldest,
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
	v.checked, v.taken = 0, 0
	clear(v.stale.copies)
}

func (v *vectorPath) busy() bool { return v.retired != v.enqueued }

func (v *vectorPath) transfer(number uint32) *transfer { return &v.queue[int(number)&(len(v.queue)-1)] }

func (v *vectorPath) hasStarted(number uint32) bool { return int32(v.begins-number) > 0 }

func (v *vectorPath) startOf(number uint32) int64 { return v.starts[number%uint32(len(v.starts))] }

// advancePath works through the queue until it reaches the horizon or needs an answer that has not come.
func (c *CU) advancePath() {
	if v := &c.vmem; v.stoppedAt != c.horizon && v.started != v.enqueued {
		c.workPath()
	}
}

func (c *CU) workPath() {
	v := &c.vmem
	for v.started != v.enqueued {
		t := v.transfer(v.started)
		if !v.begun {
			if v.now = max(v.now, t.issued); v.now >= c.horizon {
				break
			}
			v.starts[v.begins%uint32(len(v.starts))] = v.now
			v.begins++
			v.begun = true
			c.prefetchLeaving()
			c.prefetchLines(int(t.lines) + linesAhead/2)
		}
		if c.lookUp(t); t.lines > 0 {
			break
		}
		if m := t.op.Mem; m.Fences {
			at := max(v.now, v.linkFree)
			t.done, v.linkFree = c.die.L2.Fence(m.WritesBack, at, t.launch.Owner)+v.missLatency, at+int64(v.l1.TransferCycles(1))
		}
		v.now = max(v.now, v.startOf(v.begins-1)+int64(t.cycles))
		t.done = max(t.done, v.now-1+v.hitLatency)
		t.launch.Counters[stats.VMEMCycles] += int64(t.cycles)
		v.started, v.begun = v.started+1, false
	}
	if v.started != v.enqueued {
		v.stoppedAt = c.horizon
	}
	c.retire()
}
