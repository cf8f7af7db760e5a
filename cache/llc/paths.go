package llc

import (
	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/meter"
)

const (
	// The time of the paths is booked in buckets of 16 ns.
	pathBucketShift = 14
	// The dies of one half of the GPU pool their shares of reads, in a path that their writes take too.
	halfDies = 4
	// pathSlackPicos is how far writes may queue for a path. It outlasts two quanta, or the path would run dry.
	pathSlackPicos = 500_000
)

// sharedPaths are the parts of the fabric that dies have in common. They matter only if a die's own link is faster than
// its share. Addresses are spread evenly over the slices, so each slice times an equal part of every path.
type sharedPaths struct {
	limiting                       bool
	halfGPU, pairWrites, allWrites path
}

// path has a channel for each group of dies, and the time that half a line takes of one.
type path struct {
	meter.Bank
	halfPicos int32
}

// pass returns when some halves of a line can go.
func (p *path) pass(group int, at int64, halves uint8) int64 {
	return p.Reserve(group, at, p.halfPicos*int32(halves))
}

func newSharedPaths(d *device.Device) sharedPaths {
	newPath := func(gbps float64) path {
		return path{meter.New(d.XCDs/2+1, pathBucketShift), int32(float64(cache.LineBytes*500*d.HBM.Stacks)/gbps + 0.5)}
	}
	f := &d.Fabric
	return sharedPaths{
		limiting: f.LinkFactor > 1, halfGPU: newPath(f.ReadGBps * float64(min(halfDies, d.XCDs))),
		pairWrites: newPath(f.PairWriteGBps), allWrites: newPath(f.WriteGBps * float64(d.XCDs)),
	}
}

func (p *sharedPaths) forget(before int64) {
	p.halfGPU.Forget(before)
	p.pairWrites.Forget(before)
	p.allWrites.Forget(before)
}

func (p *sharedPaths) restart() {
	p.halfGPU.Reset()
	p.pairWrites.Reset()
	p.allWrites.Reset()
}

// cross delays a die's request until its paths have room. Nobody waits for a write, so a backlog of them holds the dies back.
func (s *Slice) cross(die int, r *fabric.Request) {
	p := &s.paths
	if r.Kind.Reads() {
		r.Time = p.halfGPU.pass(die/halfDies, r.Time, 2)
		return
	}
	start := p.halfGPU.pass(die/halfDies, p.pairWrites.pass(die/2, r.Time, r.Halves), r.Halves)
	if start = p.allWrites.pass(0, start, r.Halves); start-r.Time > pathSlackPicos {
		s.lastWrite = max(s.lastWrite, start+s.writeBuffer-pathSlackPicos)
	}
	r.Time = start
}
