// Package cache is the set-associative tag array on which every cache level is built.
package cache

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
)

// A line is 128 bytes at every level of the vector memory hierarchy.
const (
	LineShift = 7
	LineBytes = 1 << LineShift
)

// CountHalves returns how many halves of a line are in a set that has a bit for each.
func CountHalves(halves uint8) int { return int(halves - halves>>1) }

// Array holds tags in sets, each with least-recently-used replacement. A slot is set*ways + way.
// A tag is any non-zero value that tells the lines of one set apart.
type Array struct {
	ways, stride int
	// vectorised is the number of ways if vector code keeps their order, and otherwise 0.
	vectorised int
	// blocks keeps everything about a set together for the host's cache: its tags, their order, and its marks.
	blocks []uint32
}

// ring chains the ways of a set, newest to oldest and round again, so that replacing one costs a single step.
type ring struct {
	newest, used uint8
	links        [maxWays]link
}

type link struct{ older, newer uint8 }

const maxWays, markWords = 64, 2

// NewArray returns an empty array. ways is at most 64.
func NewArray(sets, ways int) Array { return newChosenArray(sets, ways, 0) }

// NewMarkedArray returns an empty array that has Marks.
func NewMarkedArray(sets, ways int) Array { return newChosenArray(sets, ways, markWords) }

func newChosenArray(sets, ways, marks int) Array {
	if hostcpu.AVX2 && (ways == 16 || ways == 64) {
		a := newArray(sets, ways, ways/4+marks)
		a.vectorised = ways
		return a
	}
	return newRingArray(sets, ways)
}

func newRingArray(sets, ways int) Array { return newArray(sets, ways, ways/2+1+markWords) }

// newArray leaves some words in each set for the order of its ways and its marks.
func newArray(sets, ways, words int) Array {
	const hostLineWords = hostcpu.LineBytes / 4
	stride := (ways + words + hostLineWords - 1) &^ (hostLineWords - 1)
	// Only the links of real ways are used, but the last set's whole ring must lie inside the allocation.
	return Array{ways: ways, stride: stride, blocks: make([]uint32, sets*stride, sets*stride+maxWays)}
}

func (a *Array) block(set int) ([]uint32, *ring) {
	block := a.blocks[set*a.stride:][:a.ways+1]
	return block[:a.ways], (*ring)(unsafe.Pointer(&block[a.ways]))
}

// Marks returns a word that lies with a set of a marked array, for its owner to keep a bit for each way in. Clear zeroes it.
func (a *Array) Marks(set int) *uint64 {
	return (*uint64)(unsafe.Pointer(&a.blocks[(set+1)*a.stride-markWords]))
}

// Sets returns the number of sets.
func (a *Array) Sets() int { return len(a.blocks) / a.stride }

// Prefetch prepares the host for accesses to some sets.
func (a *Array) Prefetch(sets []int32) { hostcpu.PrefetchRows(a.blocks, a.stride, sets) }

// PrefetchAll prepares the host for accesses all over a small array.
func (a *Array) PrefetchAll() { hostcpu.Prefetch(a.blocks) }

// Find returns the slot that holds a tag, or -1, and leaves the replacement order alone.
func (a *Array) Find(set int, tag uint32) int {
	tags, _ := a.block(set)
	if a.vectorised == 0 {
		if way := slices.Index(tags, tag); way >= 0 {
			return set*a.ways + way
		}
		return -1
	}
	if way := find(&tags[0], len(tags), tag); way >= 0 {
		return set*a.ways + way
	}
	return -1
}

// Access makes a tag the newest of its set. It returns the tag's slot and what the slot held before:
// the tag itself on a hit, otherwise the tag that it replaced, or 0.
func (a *Array) Access(set int, tag uint32) (slot int, previous uint32) {
	return access(a, set, tag)
}

// Lookup is one Access of several: Set and Tag are its arguments, and Slot and Previous its results.
type Lookup struct{ Set, Tag, Slot, Previous uint32 }

// MaxLookups is the most that AccessAll takes.
const MaxLookups = 64

// AccessAll makes some accesses in order, and returns a bit for each that was a hit.
func (a *Array) AccessAll(lookups []Lookup) (hits uint64) {
	if a.vectorised != 0 && len(lookups) > 0 {
		return accessAll(a, lookups)
	}
	for i := range lookups {
		l := &lookups[i]
		slot, previous := accessRing(a, int(l.Set), l.Tag)
		if l.Slot, l.Previous = uint32(slot), previous; previous == l.Tag {
			hits |= 1 << i
		}
	}
	return hits
}

// AccessDistinct is AccessAll for lookups that all differ, but need not set their results.
func (a *Array) AccessDistinct(lookups []Lookup) (hits uint64) {
	if a.vectorised == 64 && len(lookups) > 0 && insertIfAbsent(a, lookups) {
		return 0
	}
	return a.AccessAll(lookups)
}

func accessRing(a *Array, set int, tag uint32) (slot int, previous uint32) {
	tags, r := a.block(set)
	found := slices.Index(tags, tag)
	way := uint8(found)
	switch {
	case found >= 0:
		if way != r.newest {
			l := *r.link(way)
			r.link(l.newer).older, r.link(l.older).newer = l.older, l.newer
			r.insert(way)
		}
		return set*a.ways + found, tag
	case int(r.used) == a.ways:
		way = r.link(r.newest).newer
		r.newest = way
	default:
		way = r.used
		r.used++
		r.insert(way)
	}
	previous, tags[way] = tags[way], tag
	return set*a.ways + int(way), previous
}

func (r *ring) link(way uint8) *link { return &r.links[way%maxWays] }

func (r *ring) insert(way uint8) {
	oldest := r.link(r.newest).newer
	*r.link(way) = link{older: r.newest, newer: oldest}
	r.link(oldest).older, r.link(r.newest).newer = way, way
	r.newest = way
}

// Ages gives each way of a set its place in the replacement order, from 0 for the newest.
func (a *Array) Ages(set int, ages []uint8) {
	_, r := a.block(set)
	// Ways that were never used are the oldest, and are taken from the first on.
	if a.vectorised != 0 {
		for way, stored := range (*[maxWays]uint8)(unsafe.Pointer(r))[:a.ways] {
			ages[way] = uint8(a.ways-1-way) ^ stored
		}
		return
	}
	for way := int(r.used); way < a.ways; way++ {
		ages[way] = r.used + uint8(a.ways-1-way)
	}
	for age, way := uint8(0), r.newest; age < r.used; age, way = age+1, r.link(way).older {
		ages[way] = age
	}
}

// Oldest returns the slot of the oldest among some ways of a set, given as a bit for each.
func (a *Array) Oldest(set int, ways uint64) int {
	_, r := a.block(set)
	if a.vectorised == 0 {
		way := r.link(r.newest).newer
		for ways>>way&1 == 0 {
			way = r.link(way).newer
		}
		return set*a.ways + int(way)
	}
	stored, last, oldest := (*[maxWays]uint8)(unsafe.Pointer(r)), a.ways-1, 0
	for ; ways != 0; ways &= ways - 1 {
		way := bits.TrailingZeros64(ways) & (maxWays - 1)
		oldest = max(oldest, ((last-way)^int(stored[way]))*maxWays+way)
	}
	return set*a.ways + oldest&(maxWays-1)
}

// Demote makes a slot of a set the next to be replaced.
func (a *Array) Demote(set, slot int) {
	_, r := a.block(set)
	last, demoted := uint8(a.ways-1), slot-set*a.ways
	if a.vectorised != 0 {
		stored := (*[maxWays]uint8)(unsafe.Pointer(r))[:a.ways]
		was := (last - uint8(demoted)) ^ stored[demoted]
		for way := range stored {
			first := last - uint8(way)
			age := first ^ stored[way]
			// The borrow is 1 for the ways that were older.
			stored[way] = first ^ (age - (was-age)>>7)
		}
		stored[demoted] = (last - uint8(demoted)) ^ last
		return
	}
	var ages, order [maxWays]uint8
	a.Ages(set, ages[:])
	for way, age := range ages[:a.ways] {
		order[age] = uint8(way)
	}
	copy(order[ages[demoted]:], order[ages[demoted]+1:a.ways])
	order[last] = uint8(demoted)
	for age, way := range order[:a.ways] {
		*r.link(way) = link{older: order[(age+1)%a.ways], newer: order[(age+a.ways-1)%a.ways]}
	}
	r.newest, r.used = order[0], uint8(a.ways)
}

// TagIn returns what a slot of a set holds.
func (a *Array) TagIn(set, slot int) uint32 { return a.blocks[set*(a.stride-a.ways)+slot] }

// Drop empties a slot. The slot is reused when it has become the oldest.
func (a *Array) Drop(slot int) { a.blocks[slot/a.ways*a.stride+slot%a.ways] = 0 }

// Clear empties the array.
func (a *Array) Clear() { clear(a.blocks) }
