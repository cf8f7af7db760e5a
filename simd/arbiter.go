package simd

import "math"

// MaxWaves bounds the device's cu.wave_slots.
const MaxWaves = 16

// turn packs when a wave is ready above its rank, so that turns order as numbers.
// The rank is the wave's priority, inverted, above its age, above its wave slot.
type turn int64

const (
	ageShift      = 4
	ages          = 1 << 8
	priorityShift = 12
	timeShift     = 14
	rankMask      = 1<<timeShift - 1
	never         = math.MaxInt64 &^ (Slot<<timeShift - 1)
)

// Never is later than any time at which a wave is ready.
const Never = never >> timeShift

// Queue orders the waves of a SIMD that know when they are next ready. Of those that are ready for the same slot,
// the one of highest priority goes first, and among equals the oldest. Waves are known by their wave slots.
type Queue struct {
	count uint8
	// started is the age of the next wave.
	started uint16
	ranks   [MaxWaves]uint16
	// turns is sorted, and holds never from count on.
	turns [MaxWaves + 1]turn
}

// NewQueue returns an empty queue.
func NewQueue() (q Queue) {
	for i := range q.turns {
		q.turns[i] = never
	}
	return q
}

// Start makes a new wave the youngest, at priority 0. It is not in the queue yet.
func (q *Queue) Start(wave uint8) {
	if q.started == ages {
		q.renumber()
	}
	q.ranks[wave%MaxWaves] = 3<<priorityShift | q.started<<ageShift | uint16(wave)
	q.started++
}

// renumber closes the gaps between the ages.
func (q *Queue) renumber() {
	const ageMask = (ages - 1) << ageShift
	before := q.ranks
	for wave, rank := range before {
		q.ranks[wave] &^= ageMask
		for _, other := range before {
			if other&ageMask < rank&ageMask {
				q.ranks[wave] += 1 << ageShift
			}
		}
	}
	for i, t := range q.turns[:q.count] {
		q.turns[i] = t&^rankMask | turn(q.ranks[t%MaxWaves])
	}
	q.started = MaxWaves
}

// SetPriority does what s_setprio does, for the first wave.
func (q *Queue) SetPriority(wave, priority uint8) {
	rank := &q.ranks[wave%MaxWaves]
	*rank = *rank&(1<<priorityShift-1) | uint16(^priority&3)<<priorityShift
}

// Priority returns a wave's priority.
func (q *Queue) Priority(wave uint8) uint8 { return uint8(^q.ranks[wave%MaxWaves]>>priorityShift) & 3 }

// First is At(0).
func (q *Queue) First() (wave uint8, ready int64) { return q.At(0) }

// At returns the wave in a place, counted from the first, and when it is ready. Past the last, that is Never.
func (q *Queue) At(place int) (wave uint8, ready int64) {
	t := q.turns[place]
	return uint8(t) % MaxWaves, int64(t >> timeShift)
}

// Outranks reports whether one wave goes before another when both are ready.
func (q *Queue) Outranks(wave, other uint8) bool {
	return q.ranks[wave%MaxWaves] < q.ranks[other%MaxWaves]
}

// FirstUntil returns the time before which the first wave stays the first.
func (q *Queue) FirstUntil(wave uint8) int64 {
	return int64(q.turns[1]-turn(q.ranks[wave%MaxWaves])+rankMask) >> timeShift
}

func (q *Queue) turnOf(wave uint8, ready int64) turn {
	return turn(ready<<timeShift) | turn(q.ranks[wave%MaxWaves])
}

// Add puts a wave in the queue.
func (q *Queue) Add(wave uint8, ready int64) {
	t, i := q.turnOf(wave, ready), q.count%MaxWaves
	for ; i > 0 && q.turns[(i-1)%MaxWaves] > t; i-- {
		q.turns[i%MaxWaves] = q.turns[(i-1)%MaxWaves]
	}
	q.turns[i%MaxWaves] = t
	q.count++
}

// PostponeIfFirst is a quicker Postpone, which does nothing and reports false unless the wave stays the first.
func (q *Queue) PostponeIfFirst(wave uint8, ready int64) bool {
	t := q.turnOf(wave, ready)
	if t > q.turns[1] {
		return false
	}
	q.turns[0] = t
	return true
}

// Postpone moves the first wave to a later time.
func (q *Queue) Postpone(wave uint8, ready int64) { q.sink(0, q.turnOf(wave, ready)) }

// sink puts a turn in a place, or as far behind that as the order requires.
func (q *Queue) sink(place int, t turn) {
	for ; place < MaxWaves && q.turns[place+1] < t; place++ {
		q.turns[place] = q.turns[place+1]
	}
	q.turns[place] = t
}

// Delay moves the wave in a place on by some time. The queue is then out of order until Sort.
func (q *Queue) Delay(place int, by int64) { q.turns[place] += turn(by << timeShift) }

// Sort puts the first few waves, which have been delayed, in their places.
func (q *Queue) Sort(delayed int) {
	for first := min(delayed, MaxWaves) - 1; first >= 0; first-- {
		q.sink(first, q.turns[first])
	}
}

// RemoveFirst takes the first wave out of the queue.
func (q *Queue) RemoveFirst() {
	q.sink(0, never)
	q.count--
}

// Port is a class of instructions of which a SIMD issues at most one in a slot.
// Vector and matrix instructions are held apart by their Pipes.
type Port uint8

// The ports.
const (
	ScalarPort Port = iota
	MemoryPort
	LDSPort
	BranchPort
	BarrierPort
)

// Ports holds the slot in which each port last issued.
type Ports [BarrierPort + 1]int64

// Claim takes a port for the slot at t, and reports whether it was still free.
func (p *Ports) Claim(port Port, t int64) bool {
	// Storing the slot's end lets the zero value stand for never.
	taken := p[port] == t+Slot
	p[port] = t + Slot
	return !taken
}
