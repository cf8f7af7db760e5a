package gpu

import (
	"cmp"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/untimed"
	"github.com/cdnasim/cdnasim/internal/untimed/values"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

const (
	// Launches are alike if each measure of their work agrees within workTolerance. So are all between two launches
	// that took the same time, if those agree within widestClass.
	workTolerance, widestClass = 0.01, 0.25
	// A time has settled once it is within timeTolerance of the one before, or has been taken mostTimings times.
	timeTolerance, mostTimings = 0.02, 3
	// mostClasses bounds what is remembered of one kernel and shape.
	mostClasses = 256
)

// timings holds the times that a GPU with Options.ValuesFirst has found, so that it need not simulate a launch again and again.
type timings struct {
	shapes map[shapeKey]*shape
	// previous is what last passed through the caches.
	previous predecessor
}

type shapeKey struct {
	module      *Module
	kernel      *hsaco.Kernel
	grid, block [3]int
	lds, stack  int
}

// shape is what is known of the launches of one kernel with one grid, block and LDS size.
type shape struct {
	needsValues bool
	classes     []*class
}

// measures are the features of a launch's work, and then the length of its longest wave.
type measures [untimed.Features + 1]float64

// class stands for launches that ask about the same of the GPU, and access nearly the same data.
type class struct {
	least, most measures
	footprint   *values.Footprint
	// timings is by what ran before, which sets the state of the caches. lastUS is the latest time of any of them.
	timings map[cause]*timing
	lastUS  float64
	// always is the result of a launch that is too long for the state of the caches to matter, and so is simulated only once.
	always *Result
}

// cause is a launch's class, and how many levels of cache have been emptied since. Its zero value stands for anything else.
type cause struct {
	class   *class
	flushed int
}

type predecessor struct {
	cause
	// reused is set if the launch took a settled time, and so did not leave the caches as it would have.
	reused *timing
}

type timing struct {
	result *Result
	count  int
	// firstUS is the time that was found first.
	firstUS float64
	// wanted asks for the launch to be simulated once more, because the one after it needs the caches as it leaves them.
	settled, wanted bool
}

func (t *timings) shape(key shapeKey) *shape {
	if t.shapes[key] == nil {
		t.shapes[key] = &shape{}
	}
	return t.shapes[key]
}

func measuresOf(out *values.Outcome) (m measures) {
	copy(m[:], out.Work[:])
	// The count of distinct lines is only an estimate, and the footprint says more.
	m[untimed.DistinctLines], m[untimed.Features] = 0, float64(out.Longest)
	return m
}

// margin returns how far a measure may move, as a share of its size. A part of the code counts as a share of all of it.
func (m *measures) margin(i int, share float64) float64 {
	if i > int(untimed.DistinctLines) && i < int(untimed.Features) {
		i = int(untimed.Instructions)
	}
	return float64(share * m[i])
}

func (c *class) holds(m *measures) bool {
	for i := range m {
		if margin := m.margin(i, workTolerance); m[i] < c.least[i]-margin || m[i] > c.most[i]+margin {
			return false
		}
	}
	return true
}

// widen takes in other work, unless the class would become too wide.
func (c *class) widen(m *measures) bool {
	least, most := c.least, c.most
	for i := range m {
		if least[i], most[i] = min(least[i], m[i]), max(most[i], m[i]); most[i]-least[i] > most.margin(i, widestClass) {
			return false
		}
	}
	c.least, c.most = least, most
	return true
}

// classOf returns the class that holds a launch, or nil.
func (s *shape) classOf(out *values.Outcome) *class {
	m := measuresOf(out)
	for _, c := range slices.Backward(s.classes) {
		if c.holds(&m) && c.footprint.Like(&out.Footprint) {
			return c
		}
	}
	return nil
}

// place finds a class for a launch that none holds, now that its time is known.
func (s *shape) place(out *values.Outcome, timeUS float64) *class {
	m := measuresOf(out)
	for _, c := range slices.Backward(s.classes) {
		if sameTime(timeUS, c.lastUS) && c.footprint.Like(&out.Footprint) && c.widen(&m) {
			return c
		}
	}
	if len(s.classes) == mostClasses {
		s.classes = slices.Delete(s.classes, 0, 1)
	}
	s.classes = append(s.classes, &class{least: m, most: m, footprint: &out.Footprint, timings: map[cause]*timing{}})
	return s.classes[len(s.classes)-1]
}

func sameTime(a, b float64) bool { return math.Abs(a-b) <= timeTolerance*a }

// settled returns the result that a launch of a class may take in place of being simulated, or nil.
func (t *timings) settled(c *class) *Result {
	if c == nil {
		return nil
	}
	if c.always != nil {
		t.previous = predecessor{cause: cause{class: c}}
		return c.always
	}
	found, before := c.timings[t.previous.cause], t.previous.class
	// What follows a launch that is never simulated again cannot be timed any better than it was the first time.
	if found == nil || found.wanted || !found.settled && (before == nil || before.always == nil || found.result == nil) {
		return nil
	}
	t.previous = predecessor{cause{class: c}, found}
	return found.result
}

// ignoresCaches reports whether a costly launch would take nearly as long whatever the caches held of its buffers' bytes.
// Fetching those once more is bounded both by the rate of HBM and by its latency, for which the resident waves wait side by side.
func ignoresCaches(d *device.Device, r *Result, out *values.Outcome) bool {
	const mostShare = 0.05
	// Stores fetch nothing, so they count only if they make the Infinity Cache evict.
	held := float64(out.ReadBytes)
	if out.BufferBytes > int64(d.LLC.Bytes) {
		held = float64(int64(d.LLC.Bytes) + int64(d.L2.Bytes)*int64(d.XCDs))
	}
	waves := float64(r.WaveCycles) / float64(max(r.Cycles, 1))
	fetchNS := max(held/(d.HBM.PeakGBps*d.HBM.ReadEfficiency), held/cache.LineBytes*(d.LLC.LatencyNS+d.HBM.LatencyNS)/waves)
	return r.Instructions.Total > coherentCost && fetchNS/1e3 <= mostShare*r.TimeUS
}

// note takes in the result of a launch that has been simulated after another.
func (t *timings) note(before predecessor, c *class, r *Result) {
	if c.timings[before.cause] == nil {
		c.timings[before.cause] = &timing{}
	}
	found := c.timings[before.cause]
	switch found.wanted = false; {
	case found.settled:
	case before.reused != nil:
		before.reused.wanted = true
		c.lastUS = cmp.Or(c.lastUS, r.TimeUS)
	default:
		previous := found.result
		found.result, found.count, found.firstUS = r, found.count+1, cmp.Or(found.firstUS, r.TimeUS)
		if found.count == mostTimings && sameTime(r.TimeUS, found.firstUS) {
			found.result = meanTime(r, previous)
		}
		found.settled, c.lastUS = found.count == mostTimings || sameTime(r.TimeUS, c.lastUS), r.TimeUS
	}
	t.previous = predecessor{cause: cause{class: c}}
}

// meanTime stands for repeats that alternate between two times, as they can when each finds in L2 what the last one stored.
func meanTime(a, b *Result) *Result {
	mean := *a
	mean.TimeUS, mean.OverheadUS = (a.TimeUS+b.TimeUS)/2, (a.OverheadUS+b.OverheadUS)/2
	mean.setFLOPs(mean.FLOPs)
	return &mean
}

// noteCaches notes that some levels of cache have been emptied or, with none, that an unknown launch has passed through them.
func (t *timings) noteCaches(flushed int) {
	if flushed == 1 {
		// The Infinity Cache still holds what the last launch left.
		t.previous.flushed = max(t.previous.flushed, 1)
		return
	}
	t.previous = predecessor{cause: cause{flushed: flushed}}
}
