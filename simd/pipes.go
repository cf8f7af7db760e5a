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

// Backlog packs how far past some time each part of the pipes is taken.
type Backlog uint64

// Vector returns the vector ALU's part.
func (b Backlog) Vector() uint16 { return uint16(b) }

// Backlog returns the state of the pipes at a time.
func (p *Pipes) Backlog(t int64) Backlog {
	return Backlog(max(p.valu-t, 0) | max(p.matrix-t, 0)<<16 | max(p.open[0]-t, 0)<<32 | max(p.open[1]-t, 0)<<48)
}

// SetBacklog gives the pipes a state at a time.
func (p *Pipes) SetBacklog(t int64, b Backlog) {
	p.valu, p.matrix, p.open[0], p.open[1] = t+int64(uint16(b)), t+int64(uint16(b>>16)), t+int64(uint16(b>>32)), t+int64(b>>48)
}

// StartMatrix occupies the matrix unit.
func (p *Pipes) StartMatrix(timing *Timing, t int64) {
	p.matrix = t + int64(timing.Cycles)
	p.open = [2]int64{t + int64(timing.closed[0]), t + int64(timing.closed[1])}
}
