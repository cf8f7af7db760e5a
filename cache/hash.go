package cache

import "math/bits"

// Hash spreads line numbers over a power-of-two number of sets. Each aligned run of that many lines
// covers every set once, so contiguous data fills a cache evenly and no stride piles onto a few sets.
type Hash struct {
	shift uint8
	mask  uint64
}

// NewHash returns the hash for a number of sets.
func NewHash(sets int) Hash {
	return Hash{shift: uint8(bits.TrailingZeros(uint(sets))), mask: uint64(sets - 1)}
}

// Split returns a line's set and tag. Lines that are 2^31 times the number of sets apart share both.
func (h Hash) Split(line uint64) (set int, tag uint32) {
	tag = uint32(line>>(h.shift&63)) | 1<<31
	return int((line ^ scramble(tag)) & h.mask), tag
}

// Join is the inverse of Split.
func (h Hash) Join(set int, tag uint32) uint64 {
	return uint64(tag&^(1<<31))<<(h.shift&63) | (uint64(set)^scramble(tag))&h.mask
}

func scramble(tag uint32) uint64 { return uint64(tag) * 0x9e3779b97f4a7c15 >> 36 }
