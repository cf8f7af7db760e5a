package locality

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/launch"
)

// counts are those of the simulator's counters that do not depend on time.
type counts struct {
	l2Reads, l2Writes, l2Misses, l2WriteBytes int64
	llcReads, llcWrites, llcMisses            int64
	fabricWriteHalves, hbmReads, hbmWrites    int64
}

// level is a tag array with the dirty halves of each slot, and the bytes that stores have brought to it.
type level struct {
	tags           cache.Array
	dirty, written []uint8
}

func newLevels(n, sets, ways int) []level {
	levels := make([]level, n)
	for i := range levels {
		levels[i] = level{cache.NewArray(sets, ways), make([]uint8, sets*ways), make([]uint8, sets*ways)}
	}
	return levels
}

// caches has the policies of packages l2 and llc without their timing. The L2s hold the sampled sets as they are.
// The Infinity Cache indexes by other bits, so it shrinks by the same factor and takes the sampled lines renumbered without gaps.
type caches struct {
	l2s, slices    []level
	sets           uint64
	interleave     hbm.Interleave
	sliceHash      cache.Hash
	earlyWriteBack bool
	counts
}

func newCaches(d *device.Device, period int) *caches {
	sets, sliceSets := l2Sets(d)/period, llcSets(d)/period
	return &caches{
		l2s: newLevels(d.XCDs, sets, d.L2.Ways), slices: newLevels(d.HBM.Stacks, sliceSets, d.LLC.Ways),
		sets: uint64(sets), interleave: hbm.NewInterleave(d), sliceHash: cache.NewHash(sliceSets), earlyWriteBack: d.L2.EarlyWriteBack,
	}
}

// touch sends one block's lines to a die's L2.
func (c *caches) touch(xcd int, access launch.Access, lines []line) {
	l2 := &c.l2s[xcd]
	if access == launch.Load {
		for _, l := range lines {
			c.l2Reads += int64(l.requests)
			if slot, previous := l2.tags.Access(int(l.set), l.tag); previous != l.tag {
				c.replace(l2, slot, l.set, previous)
				c.fromL2(l.set, l.tag, launch.Load)
			}
		}
		return
	}
	for _, l := range lines {
		c.l2Writes += int64(l.requests)
		c.l2WriteBytes += int64(l.bytes)
		if access == launch.Atomic {
			c.l2Misses += int64(l.requests)
			c.fabricWriteHalves += int64(bits.OnesCount8(l.halves))
			c.fromL2(l.set, l.tag, launch.Atomic)
			continue
		}
		slot, previous := l2.tags.Access(int(l.set), l.tag)
		if previous != l.tag {
			c.replace(l2, slot, l.set, previous)
		}
		l2.dirty[slot] |= l.halves
		if l2.written[slot] += l.bytes; c.earlyWriteBack && l2.written[slot] >= cache.LineBytes {
			c.clean(l2, slot, l.set, l.tag)
		}
	}
}

func (c *caches) replace(l2 *level, slot int, set, previous uint32) {
	c.l2Misses++
	if l2.dirty[slot] != 0 {
		c.clean(l2, slot, set, previous)
	}
}

func (c *caches) clean(l2 *level, slot int, set, tag uint32) {
	c.fabricWriteHalves += int64(bits.OnesCount8(l2.dirty[slot]))
	l2.dirty[slot], l2.written[slot] = 0, 0
	c.fromL2(set, tag, launch.Store)
}

// writeBack ends a launch.
func (c *caches) writeBack() {
	for i := range c.l2s {
		l2 := &c.l2s[i]
		for slot, dirty := range l2.dirty {
			if dirty != 0 {
				set, tag := l2.tags.Tag(slot)
				c.clean(l2, slot, uint32(set), tag)
			}
		}
	}
}

// fromL2 serves a request at the Infinity Cache.
func (c *caches) fromL2(l2Set, l2Tag uint32, access launch.Access) {
	number := uint64(l2Tag)*c.sets + uint64(l2Set)
	slice := &c.slices[c.interleave.Stack(number)]
	set, tag := c.sliceHash.Split(c.interleave.Local(number))
	slot, previous := slice.tags.Access(set, tag)
	if previous != tag {
		c.llcMisses++
		c.hbmWrites += int64(slice.dirty[slot])
		slice.dirty[slot] = 0
		if access != launch.Store {
			c.hbmReads++
		}
	}
	if access == launch.Load {
		c.llcReads++
	} else {
		c.llcWrites++
		slice.dirty[slot] = 1
	}
}
