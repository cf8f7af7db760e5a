package locality

import (
	"math/bits"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cache/llc"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/launch"
)

// caches passes accesses through the simulator's own L2 and Infinity Cache, without their timing. The L2s hold the
// sampled sets as they are. The Infinity Cache indexes by other bits, so it shrinks by the same factor and takes the
// sampled lines renumbered without gaps.
type caches struct {
	l2s        []l2.Contents
	slices     []llc.Contents
	sets       uint64
	interleave hbm.Interleave
	// counters has an entry for each of the buffers, and one for other memory.
	counters []stats.Counters
	buffers  buffers
	hash     cache.Hash
	period   int
}

func newCaches(d *device.Device, period int, all buffers) *caches {
	c := &caches{
		sets: uint64(l2Sets(d) / period), interleave: hbm.NewInterleave(d),
		counters: make([]stats.Counters, len(all)+1), buffers: all, hash: cache.NewHash(l2Sets(d)), period: period,
	}
	for range d.XCDs {
		c.l2s = append(c.l2s, l2.NewContents(d, l2Sets(d)/period))
	}
	for range d.HBM.Stacks {
		c.slices = append(c.slices, llc.NewContents(d, llcSets(d)/period))
	}
	return c
}

var requestKinds = map[launch.Access]fabric.Kind{launch.Load: fabric.Read, launch.Store: fabric.Write, launch.Atomic: fabric.Atomic}

// touch sends one block's lines to a die's L2, and adds its reads to a tile's.
func (c *caches) touch(xcd int, lines []line, tile *reads) {
	for _, l := range lines {
		r, counters := &l.request, &c.counters[l.buffer]
		_, evicted, effect := c.l2s[xcd].Access(int(l.set), l.tag, r)
		effect.Count(counters, r)
		if countBursts(counters, l); r.Kind == fabric.Read {
			tile.all += uint32(l.requests)
		}
		if effect.Evicted != 0 {
			// The write-back belongs to the buffer of the line that leaves.
			counters[stats.FabricWrites] -= int64(bits.OnesCount8(effect.Evicted))
			c.evict(l.set, evicted, effect.Evicted)
		}
		if effect.Fetch {
			counters[stats.FabricReads]++
			tile.missed++
		}
		if effect.Fetch || effect.Written != 0 {
			c.fromL2(l.set, l.tag, r.Onward(), counters)
		}
	}
}

// countBursts adds the further requests of a line that a kernel goes through in small pieces. They find it in L2, unless they are atomics.
func countBursts(counters *stats.Counters, l line) {
	if l.request.Kind == fabric.Read {
		counters[stats.L2Reads] += int64(l.requests) - 1
		return
	}
	further := int64(l.requests) - int64(bits.OnesCount8(l.request.Halves))
	counters[stats.L2Writes] += further
	if counters[stats.L1WriteBytes] += int64(l.request.Bytes); l.request.Kind == fabric.Atomic {
		counters[stats.L2Misses] += further
	}
}

// writeBack ends a launch.
func (c *caches) writeBack() {
	for i := range c.l2s {
		c.l2s[i].Clean(func(set int, tag uint32, halves uint8) { c.evict(uint32(set), tag, halves) })
	}
}

// evict writes some halves of a line of L2 back.
func (c *caches) evict(l2Set, l2Tag uint32, halves uint8) {
	counters := &c.counters[c.buffers.of(c.hash.Join(int(l2Set)*c.period, l2Tag))]
	counters[stats.FabricWrites] += int64(bits.OnesCount8(halves))
	c.fromL2(l2Set, l2Tag, fabric.Write, counters)
}

// fromL2 serves a request at the Infinity Cache.
func (c *caches) fromL2(l2Set, l2Tag uint32, kind fabric.Kind, counters *stats.Counters) {
	number := uint64(l2Tag)*c.sets + uint64(l2Set)
	c.slices[c.interleave.Stack(number)].Access(c.interleave.Local(number), kind, counters)
}
