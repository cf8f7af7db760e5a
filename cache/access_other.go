//go:build !amd64 || purego

package cache

// No array is vectorised on these hosts.

func access(a *Array, set int, tag uint32) (slot int, previous uint32) {
	return accessRing(a, set, tag)
}

func accessAll(*Array, []Lookup) (hits uint64) { return 0 }

func find(*uint32, int, uint32) int { return -1 }

func insertIfAbsent(*Array, []Lookup) bool { return false }
