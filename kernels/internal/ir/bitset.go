package ir

import (
	"iter"
	"math/bits"
)

// bitset is a set of small numbers. Sets that meet have the same length.
type bitset []uint64

func newBitset(size int) bitset { return make(bitset, (size+63)/64) }

func (b bitset) has(i int) bool { return b[i/64]>>(i%64)&1 != 0 }
func (b bitset) add(i int)      { b[i/64] |= 1 << (i % 64) }

func (b bitset) addSpans(spans []span) {
	for _, s := range spans {
		for i := s.start; i < s.end; i++ {
			b.add(i)
		}
	}
}

func (b bitset) removeSpans(spans []span) {
	for _, s := range spans {
		for i := s.start; i < s.end; i++ {
			b[i/64] &^= 1 << (i % 64)
		}
	}
}

// merge adds the members of other and reports whether any was new.
func (b bitset) merge(other bitset) bool {
	var added uint64
	for i, word := range other {
		added |= word &^ b[i]
		b[i] |= word
	}
	return added != 0
}

func (b bitset) intersects(other bitset) bool {
	for i, word := range other {
		if b[i]&word != 0 {
			return true
		}
	}
	return false
}

func (b bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// first returns the smallest member, or -1.
func (b bitset) first() int {
	for i := range b.all() {
		return i
	}
	return -1
}
