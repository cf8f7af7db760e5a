//go:build !purego

package cache

// access is Array.Access. Vector code keeps an age for each way after the tags, in place of the ring,
// and chooses the same ways as that does. For an array that is not vectorised it jumps to accessRing.
//
//go:noescape
func access(a *Array, set int, tag uint32) (slot int, previous uint32)

// accessAll is Array.AccessAll for a vectorised array and at least one lookup.
//
//go:noescape
func accessAll(a *Array, lookups []Lookup) (hits uint64)

// insertIfAbsent searches an array of 64 ways for at least one tag, and adds them all if it holds none. Searching first
// is quicker, as the host stalls when it loads a set's tags just after storing one of them.
//
//go:noescape
func insertIfAbsent(a *Array, lookups []Lookup) bool

// find returns the place of a tag among a multiple of 16, or -1.
//
//go:noescape
func find(tags *uint32, count int, tag uint32) int
