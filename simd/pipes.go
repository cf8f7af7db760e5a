// Package simd models one SIMD of a compute unit: which wave may issue, and how long
// instructions hold the vector ALU and the matrix unit.
package simd

// Slot is the time between two visits of the scheduler to a SIMD, and so between two instructions of a wave.
const Slot = 4

// NextSlot rounds a time up to one at which instructions issue.
func NextSlot(t int64) int64 { return (t + Slot - 1) &^ (Slot - 1) }

// Pipes holds the times from which a SIMD's arithmetic units take new work.
type Pipes struct {
	valu, matrix int64
	// An MFMA keeps vector instructions out for a while, and packed F32 ones until it has ended.
	open [2]int64
	// An MFMA of a wave with priority claimant is waiting for the slot at claimed.
	claimed  int64
	claimant uint8
}

// VectorReady returns the first slot in which a vector instruction can start,
// and whether it is an MFMA that keeps it waiting.
func (p *Pipes) VectorReady(timing *Timing) (slot int64, behindMFMA bool) {
	free, open := NextSlot(p.valu-int64(timing.slack)), p.open[timing.packed&1]
	return max(free, open), open > free
}

// StartVector occupies the vector ALU.
func (p *Pipes) StartVector(timing *Timing, t int64) { p.valu = max(p.valu, t) + int64(timing.Cycles) }

// BusyUntil reports whether no vector instruction, however short, can start before a slot.
func (p *Pipes) BusyUntil(slot int64) bool { return p.valu >= slot }

// MatrixReady returns the first slot in which an MFMA can start, and whether it is another that keeps it waiting.
func (p *Pipes) MatrixReady() (slot int64, behindMFMA bool) {
	free := NextSlot(p.valu)
	return max(free, p.matrix), p.matrix >= free
}

// Claim notes that an MFMA waits for a slot, which vector instructions of no higher priority then leave to it.
func (p *Pipes) Claim(slot int64, priority uint8) {
	if slot != p.claimed || priority > p.claimant {
		p.claimed, p.claimant = slot, priority
	}
}

// IsClaimed reports whether an MFMA waits for a slot.
func (p *Pipes) IsClaimed(slot int64) bool { return slot == p.claimed && slot > 0 }

// Yields reports whether a wave of some priority must leave a claimed slot to the MFMA.
func (p *Pipes) Yields(priority uint8) bool { return priority <= p.claimant }

// Snapshot is the state of the pipes in a short schedule of their own, which starts at time zero.
type Snapshot struct {
	Vector, matrix uint16
	open           [2]uint16
}

// Snapshot returns the state of pipes that have followed such a schedule.
func (p *Pipes) Snapshot() Snapshot {
	return Snapshot{uint16(p.valu), uint16(p.matrix), [2]uint16{uint16(p.open[0]), uint16(p.open[1])}}
}

// Matches reports whether the pipes behave from time t on as those of a snapshot, whose schedule has been moved by an offset.
func (p *Pipes) Matches(s *Snapshot, offset, t int64) bool {
	differs := func(own int64, scheduled uint16) int64 { return max(own, t) ^ max(int64(scheduled)+offset, t) }
	return differs(p.valu, s.Vector)|differs(p.matrix, s.matrix)|differs(p.open[0], s.open[0])|differs(p.open[1], s.open[1]) == 0
}

// Follow takes pipes that match one snapshot on to a later one.
func (p *Pipes) Follow(from, to *Snapshot, offset int64) {
	if to.Vector != from.Vector {
		p.valu = int64(to.Vector) + offset
	}
	if to.matrix != from.matrix {
		p.matrix, p.open[0], p.open[1] = int64(to.matrix)+offset, int64(to.open[0])+offset, int64(to.open[1])+offset
	}
}

// StartMatrix occupies the matrix unit.
func (p *Pipes) StartMatrix(timing *Timing, t int64) {
	p.matrix = t + int64(timing.Cycles)
	p.open = [2]int64{t + int64(timing.closed[0]), t + int64(timing.closed[1])}
}
