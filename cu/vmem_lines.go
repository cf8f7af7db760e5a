package cu

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// An instruction's lines go to L2 in batches. A batch ends where a line would wait for the answer to an earlier one of the same batch.

// batch is a die's working space for one batch.
type batch struct {
	l2.Batch
	// places has each request's entry of inFlight, and known the credits' bucket at its time.
	places  [cache.MaxLookups]uint16
	known   [cache.MaxLookups]int64
	lookups [cache.MaxLookups]cache.Lookup
}

// lookUp sends as many of an instruction's remaining lines through L1 and L2 as can go before the horizon.
func (c *CU) lookUp(t *transfer) {
	v, b, l, m := &c.vmem, &c.die.batch, t.launch, t.op.Mem
	v.credits.catchUp(v.now)
	r := m.Request(0, 0, l.Owner)
	r.Reader = uint8(uint(c.index) % scalarReader)
	latency := v.missLatency
	if m.Action == memop.Store {
		latency = v.ackLatency
	}
	for t.lines > 0 {
		if v.checked == v.taken {
			c.checkL1(t)
		}
		first := v.looked
		c.admit(b, m.Action == memop.Load, latency)
		lines := v.lines[first:v.looked]
		if len(lines) == 0 {
			return
		}
		t.lines -= int32(len(lines))
		if m.Action == memop.Load {
			c.load(t, b, lines, &r)
		} else {
			c.store(t, b, lines, &r)
		}
		v.await(t, b, latency)
	}
}

// checkL1 looks an instruction's next lines up in L1. No other access reaches L1 until they have gone,
// so doing that ahead of their time changes no hit. If L1 is invalidated meanwhile, they are looked up again.
func (c *CU) checkL1(t *transfer) {
	v, m := &c.vmem, t.op.Mem
	lines, geometry := v.lines[v.looked:][:min(t.lines, cache.MaxLookups)], v.l1.Geometry
	lookups := c.die.batch.lookups[:len(lines)]
	for i, line := range lines {
		set, tag := geometry.Split(line.Number())
		lookups[i].Set, lookups[i].Tag, v.sets[i%cache.MaxLookups] = uint32(set), tag, uint16(set)
	}
	v.taken, v.checked, v.hits = 0, uint8(len(lines)), 0
	switch isLoad := m.Action == memop.Load; {
	case c.die.Ideal.L1:
		// An old value is known only when the quantum ends, so even a perfect L1 cannot supply it.
		if !m.Returns {
			v.hits = ^uint64(0)
		}
	case isLoad && !m.Bits.BypassesL1():
		v.hits = v.l1.LoadAll(lookups)
		// A line that comes back into L1 must not revive the old values that it had there before.
		for i := 0; len(v.stale.copies) > 0 && i < len(lines); i++ {
			if v.hits>>i&1 == 0 {
				v.stale.forget(lines[i].Number() << cache.LineShift)
			}
		}
	}
}

// admit takes the checked lines that can go, and puts those that need L2 in a batch. Answers take some latency from there.
func (c *CU) admit(b *batch, isLoad bool, latency int64) {
	v, horizon, cycles := &c.vmem, c.horizon, int64(0)
	if b.Count = 0; isLoad {
		cycles = int64(v.l1.TransferCycles(2))
	}
	for v.taken < v.checked {
		if v.credits.free > 0 {
			if v.admitSome(b, c.horizon, cycles) {
				continue
			}
			return
		}
		place := v.inFlight[v.oldest[v.sets[v.taken%cache.MaxLookups]]]
		if uint64(place) >= uint64(c.horizon) {
			return
		}
		if b.Count > 0 {
			// The batch's own credits may be the next to come back.
			horizon = min(c.horizon, returnBucket(b.Times[0]+latency-v.hitLatency, b.known[0])<<creditShift)
		}
		if v.now = max(v.now, place); !v.credits.wait(horizon) {
			return
		}
	}
}

// admitSome admits as many lines as there are credits, each of which takes the link to L2 for some cycles.
// It reports false if one finds no free place in its set. Then the path stands still, even for a line that would hit.
func (v *vectorPath) admitSome(b *batch, horizon, cycles int64) bool {
	first, offered := b.Count, min(int(v.checked-v.taken), int(v.credits.free))
	hits := v.hits >> (v.taken & 63)
	taken := v.takePlaces(b, v.sets[v.taken:][:offered], hits, horizon)
	if taken == 0 {
		return false
	}
	lines, link, known := v.lines[v.looked:][:taken], v.linkFree, v.credits.bucket
	for i, misses := uint(first), ^hits; i < uint(b.Count); i, misses = i+1, misses&(misses-1) {
		at := max(b.Times[i%cache.MaxLookups], link)
		b.Lines[i%cache.MaxLookups], b.Times[i%cache.MaxLookups], b.known[i%cache.MaxLookups] = lines[bits.TrailingZeros64(misses|1<<63)].Number(), at, known
		link = at + cycles
	}
	v.linkFree, v.looked, v.taken, v.credits.free = link, v.looked+taken, v.taken+uint8(taken), v.credits.free-int32(b.Count-first)
	return taken == offered
}

// takePlaces gives each miss among some lines the oldest place of its set, which it keeps until its answer is back at L1.
// It adds the places and their times to a batch, and returns how many lines have gone by the horizon.
func (v *vectorPath) takePlaces(b *batch, sets []uint16, hits uint64, horizon int64) int {
	now, count := max(v.now, v.credits.now()), uint(b.Count)
	for i, set := range sets {
		oldest := &v.oldest[set]
		index := *oldest
		place := &v.inFlight[index]
		if uint64(*place) >= uint64(horizon) {
			return i
		}
		now = max(now, *place)
		if v.now = now; hits&1 == 0 {
			next := index + uint16(len(v.oldest))
			if int(next) >= len(v.inFlight) {
				next = set
			}
			*place, *oldest, b.Times[count%cache.MaxLookups], b.places[count%cache.MaxLookups] = -1, next, now, index
			count++
			b.Count = int(count)
		}
		hits >>= 1
	}
	return len(sets)
}

// load asks L2 for those of some lines that have missed L1.
func (c *CU) load(t *transfer, b *batch, lines []address.Line, r *l2.Request) {
	v, l, hits, bytes := &c.vmem, t.launch, len(lines)-b.Count, 0
	for _, line := range lines {
		bytes += line.Bytes()
	}
	l.Counters[stats.L1ReadBytes] += int64(bytes)
	l.Counters[stats.L1Hits] += int64(hits)
	l.Counters[stats.L1Misses] += int64(b.Count)
	for i := 0; len(v.stale.copies) > 0 && !r.Bits.BypassesL1() && i < b.Count; i++ {
		v.stale.forget(b.Lines[i] << cache.LineShift)
	}
	if c.die.L2.ReadAll(&b.Batch, r); l.Profile != nil {
		served := &l.Profile[t.op.Index].Served
		served[stats.L1] += int64(hits)
		served[stats.L2] += int64(b.Count - bits.OnesCount64(b.Fetched))
	}
}

// store sends some lines of a store or an atomic through to L2. All are in the batch, or with a perfect L1 none.
func (c *CU) store(t *transfer, b *batch, lines []address.Line, r *l2.Request) {
	v, l, atomic := &c.vmem, t.launch, r.Kind == fabric.Atomic
	l.Counters[stats.L1Writes] += int64(len(lines))
	b.Fetched = 0
	link := int64(0)
	for i, line := range lines {
		if l.Counters[stats.L1WriteBytes] += int64(line.Bytes()); i >= b.Count {
			continue
		}
		halves := cache.CountHalves(line.Halves())
		if atomic || line.Bytes() < halves*cache.LineBytes/2 {
			v.l1.Invalidate(line.Number())
		}
		r.Part = l2.Part{Halves: line.Halves(), Bytes: uint8(line.Bytes()), Repeats: t.takeRepeats(line)}
		at := max(b.Times[i%cache.MaxLookups], link)
		if link = at + int64(v.l1.TransferCycles(int32(halves)+int32(r.Repeats))); atomic {
			b.Times[i%cache.MaxLookups] = c.die.L2.Atomic(line.Number(), r, at)
		} else {
			b.Times[i%cache.MaxLookups] = c.die.L2.Write(line.Number(), r, at)
		}
	}
	v.linkFree = max(v.linkFree, link)
}

// await takes in L2's answers to a batch, which reach the wave after some latency, and keeps its tickets.
func (v *vectorPath) await(t *transfer, b *batch, latency int64) {
	count, held, latest := min(uint(b.Count), cache.MaxLookups), 0, int64(-Never)
	v.awaited = slices.Grow(v.awaited, int(count))
	tickets, way := v.awaited[len(v.awaited):cap(v.awaited)], latency-v.hitLatency
	for i := range count {
		if ready := b.Times[i]; ready < 0 {
			tickets[held] = awaitedLine{ticket: int32(ready), place: b.places[i]}
			held++
		} else {
			latest, v.inFlight[b.places[i]] = max(latest, ready), max(ready+way, 0)
			v.credits.giveBack(max(ready+way, 0), b.known[i])
		}
	}
	if t.launch.Profile != nil {
		markFetched(tickets, b)
	}
	t.done, t.unanswered, v.awaited = max(t.done, latest+latency), t.unanswered+int32(held), v.awaited[:len(v.awaited)+held]
}

// markFetched notes which of a batch's tickets are for lines that it has fetched itself.
func markFetched(tickets []awaitedLine, b *batch) {
	for i, ready := range b.Times[:b.Count] {
		if ready < 0 {
			tickets[0].missed, tickets = b.Fetched>>i&1 != 0, tickets[1:]
		}
	}
}
