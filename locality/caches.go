package locality

import (
	"math/bits"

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
	counters   stats.Counters
}

func newCaches(d *device.Device, period int) *caches {
	c := &caches{sets: uint64(l2Sets(d) / period), interleave: hbm.NewInterleave(d)}
	for range d.XCDs {
		c.l2s = append(c.l2s, l2.NewContents(d, l2Sets(d)/period))
	}
	for range d.HBM.Stacks {
		c.slices = append(c.slices, llc.NewContents(d, llcSets(d)/period))
	}
	return c
}

var requestKinds = map[launch.Access]fabric.Kind{launch.Load: fabric.Read, launch.Store: fabric.Write, launch.Atomic: fabric.Atomic}

// touch sends one block's lines to a die's L2.
func (c *caches) touch(xcd int, kind fabric.Kind, lines []line) {
	for _, l := range lines {
		r := l2.Request{Kind: kind, Part: l2.Part{Halves: l.halves, Bytes: l.bytes}}
		_, evicted, effect := c.l2s[xcd].Access(int(l.set), l.tag, r)
		effect.Count(&c.counters, r)
		c.countBursts(kind, l)
		if effect.Evicted != 0 {
			c.fromL2(l.set, evicted, fabric.Write)
		}
		if effect.Fetch {
			c.counters[stats.FabricReads]++
		}
		if effect.Fetch || effect.Written != 0 {
			c.fromL2(l.set, l.tag, r.Onward())
		}
	}
}

// countBursts adds the further requests of a line that a kernel goes through in small pieces. They find it in L2, unless they are atomics.
func (c *caches) countBursts(kind fabric.Kind, l line) {
	if kind == fabric.Read {
		c.counters[stats.L2Reads] += int64(l.requests) - 1
		return
	}
	further := int64(l.requests) - int64(bits.OnesCount8(l.halves))
	c.counters[stats.L2Writes] += further
	if c.counters[stats.L1WriteBytes] += int64(l.bytes); kind == fabric.Atomic {
		c.counters[stats.L2Misses] += further
	}
}

// writeBack ends a launch.
func (c *caches) writeBack() {
	for i := range c.l2s {
		c.l2s[i].Clean(&c.counters, func(set int, tag uint32, _ uint8) { c.fromL2(uint32(set), tag, fabric.Write) })
	}
}

// fromL2 serves a request at the Infinity Cache.
func (c *caches) fromL2(l2Set, l2Tag uint32, kind fabric.Kind) {
	number := uint64(l2Tag)*c.sets + uint64(l2Set)
	c.slices[c.interleave.Stack(number)].Access(c.interleave.Local(number), kind, &c.counters)
}
