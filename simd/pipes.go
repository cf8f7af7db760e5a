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
	// An MFMA of a wave with rank claimant is waiting for the slot at claimed.
	claimed  int64
	claimant Rank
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
func (p *Pipes) Claim(slot int64, rank Rank) {
	if slot != p.claimed || rank > p.claimant {
		p.claimed, p.claimant = slot, rank
	}
}

// Claimed reports whether a wave must leave a slot to another's MFMA.
func (p *Pipes) Claimed(slot int64, rank Rank) bool {
	return slot == p.claimed && slot > 0 && rank>>ageBits <= p.claimant>>ageBits
}

// StartMatrix occupies the matrix unit.
func (p *Pipes) StartMatrix(timing *Timing, t int64) {
	p.matrix = t + int64(timing.Cycles)
	p.open = [2]int64{t + int64(timing.closed[0]), t + int64(timing.closed[1])}
}
