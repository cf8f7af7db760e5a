//go:build !purego

package cache

// These keep an age for each way after the tags, in place of the ring. They choose the same ways as it does.

//go:noescape
func access16(block *uint32, tag uint32) (way int, previous uint32)

//go:noescape
func access64(block *uint32, tag uint32) (way int, previous uint32)

// find16 returns a bit for each of 16 tags that is equal to one.
//
//go:noescape
func find16(tags *uint32, tag uint32) uint32
