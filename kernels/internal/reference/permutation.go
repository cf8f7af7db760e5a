package reference

import "math/bits"

const feistelRounds = 4

// Permutation is a fixed pseudo-random order of the numbers below its value, computed without a table.
// It is a Feistel network on the enclosing power of four, repeated until the result is in range.
type Permutation int64

// At returns the number at position i.
func (n Permutation) At(i int64) int64 {
	half := n.halfBits()
	for {
		left, right := i>>half, i&(1<<half-1)
		for round := range feistelRounds {
			left, right = right, left^scramble(right, round, half)
		}
		if i = left<<half | right; i < int64(n) {
			return i
		}
	}
}

// Position is the inverse of At.
func (n Permutation) Position(number int64) int64 {
	half := n.halfBits()
	for {
		left, right := number>>half, number&(1<<half-1)
		for round := feistelRounds - 1; round >= 0; round-- {
			left, right = right^scramble(left, round, half), left
		}
		if number = left<<half | right; number < int64(n) {
			return number
		}
	}
}

func (n Permutation) halfBits() int { return (bits.Len64(uint64(n-1)) + 1) / 2 }

func scramble(x int64, round, width int) int64 {
	const golden = 0x9e3779b97f4a7c15
	h := (uint64(x)*feistelRounds + uint64(round) + 1) * golden
	h = (h ^ h>>32) * golden
	return int64(h >> 32 & (1<<width - 1))
}
