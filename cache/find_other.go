//go:build !amd64 || purego

package cache

func findTag(tags []uint32, tag uint32) int { return findTagPortable(tags, tag) }
