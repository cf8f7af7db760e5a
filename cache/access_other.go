//go:build !amd64 || purego

package cache

// No array is vectorised on these hosts.

func access(a *Array, set int, tag uint32) (slot int, previous uint32) {
	return accessRing(a, set, tag)
}

func find16(*uint32, uint32) uint32 { return 0 }
