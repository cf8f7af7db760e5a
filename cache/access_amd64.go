//go:build !purego

package cache

// access is Array.Access. Vector code keeps an age for each way after the tags, in place of the ring,
// and chooses the same ways as that does. For an array that is not vectorised it jumps to accessRing.
//
//go:noescape
func access(a *Array, set int, tag uint32) (slot int, previous uint32)

// find16 returns a bit for each of 16 tags that is equal to one.
//
//go:noescape
func find16(tags *uint32, tag uint32) uint32
