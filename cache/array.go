// Package cache is the set-associative tag array on which every cache level is built.
package cache

import "math/bits"

// A line is 128 bytes at every level of the vector memory hierarchy.
const (
	LineShift = 7
	LineBytes = 1 << LineShift
)

// Array holds tags in sets, each with least-recently-used replacement. A slot is set*ways + way.
// A tag is any non-zero value that tells the lines of one set apart.
type Array struct {
	ways int
	tags []uint32
	// links chains the ways of a set into a ring, newest to oldest, so that replacing costs one step.
	links []link
	sets  []ring
}

type link struct{ older, newer uint8 }

type ring struct{ newest, used uint8 }

// NewArray returns an empty array. ways is at most 128.
func NewArray(sets, ways int) Array {
	return Array{ways: ways, tags: make([]uint32, sets*ways), links: make([]link, sets*ways), sets: make([]ring, sets)}
}

// Slots returns the number of lines that the array holds when full.
func (a *Array) Slots() int { return len(a.tags) }

// Find returns the slot that holds a tag, or -1, and leaves the replacement order alone.
func (a *Array) Find(set int, tag uint32) int {
	first := set * a.ways
	if way := findTag(a.tags[first:first+a.ways], tag); way >= 0 {
		return first + way
	}
	return -1
}

// Access makes a tag the newest of its set. It returns the tag's slot and what the slot held before:
// the tag itself on a hit, otherwise the tag that it replaced, or 0.
func (a *Array) Access(set int, tag uint32) (slot int, previous uint32) {
	first := set * a.ways
	tags, links, r := a.tags[first:first+a.ways], a.links[first:first+a.ways], &a.sets[set]
	found := findTag(tags, tag)
	way := uint8(found)
	switch {
	case found >= 0:
		if way != r.newest {
			l := links[way]
			links[l.newer].older, links[l.older].newer = l.older, l.newer
			insertBefore(links, way, r.newest)
		}
	case int(r.used) == a.ways:
		way = links[r.newest].newer
	default:
		way = r.used
		r.used++
		insertBefore(links, way, r.newest)
	}
	r.newest = way
	previous, tags[way] = tags[way], tag
	return first + int(way), previous
}

func insertBefore(links []link, way, newest uint8) {
	oldest := links[newest].newer
	links[way] = link{older: newest, newer: oldest}
	links[oldest].older, links[newest].newer = way, way
}

// Tag returns what a slot holds, and its set.
func (a *Array) Tag(slot int) (set int, tag uint32) { return slot / a.ways, a.tags[slot] }

// Drop empties a slot. The slot is reused when it has become the oldest.
func (a *Array) Drop(slot int) { a.tags[slot] = 0 }

// Clear empties the array.
func (a *Array) Clear() {
	clear(a.tags)
	clear(a.links)
	clear(a.sets)
}

func findTagPortable(tags []uint32, tag uint32) int {
	for way, held := range tags {
		if held == tag {
			return way
		}
	}
	return -1
}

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
