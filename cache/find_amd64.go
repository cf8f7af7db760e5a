//go:build !purego

package cache

import "github.com/cdnasim/cdnasim/internal/hostcpu"

// findTagAVX2 needs 16, 32, 48 or 64 tags.
//
//go:noescape
func findTagAVX2(tags []uint32, tag uint32) int

func findTag(tags []uint32, tag uint32) int {
	if hostcpu.AVX2 && uint(len(tags)-16)&^48 == 0 {
		return findTagAVX2(tags, tag)
	}
	return findTagPortable(tags, tag)
}
