package check

import (
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/simd/wave"
)

const maxWaves = abi.MaxThreads / wave.Lanes

// waveTimes holds a time for each wave of one workgroup. A wave's time advances when it issues
// an access to device memory and when a wait covers one.
type waveTimes [maxWaves]uint32

var noTimes waveTimes

// clock is a vector clock over all the waves of a launch: whatever a wave did up to its time here
// happens before the clock's holder. It is a tree with a node for each workgroup, by order of starting.
// Nodes never change, so clocks share most of them, and a counter that a whole grid passes stays cheap.
// The nil clock knows nothing.
type clock struct {
	times    *waveTimes
	children [clockFanOut]*clock
}

const clockFanOut = 8

func (c *clock) of(serial uint32) *waveTimes {
	for ; c != nil && serial != 0; serial = (serial - 1) / clockFanOut {
		c = c.children[(serial-1)%clockFanOut]
	}
	if c == nil || c.times == nil {
		return &noTimes
	}
	return c.times
}

// with returns the clock with one workgroup's times raised to at least those given.
func (c *clock) with(serial uint32, times *waveTimes) *clock {
	var node clock
	if c != nil {
		node = *c
	}
	if serial == 0 {
		node.times = laterTimes(times, node.times)
	} else {
		child := &node.children[(serial-1)%clockFanOut]
		*child = (*child).with((serial-1)/clockFanOut, times)
	}
	return reuse(node, c, nil)
}

func (c *clock) withWave(serial uint32, wave int, time uint32) *clock {
	times := *c.of(serial)
	if times[wave] >= time {
		return c
	}
	times[wave] = time
	return c.with(serial, &times)
}

// join returns what either clock knows, and adds the nodes that it visits to work.
func (c *clock) join(other *clock, work *int64) *clock {
	if c == nil || c == other {
		return other
	} else if other == nil {
		return c
	}
	*work++
	node := clock{times: laterTimes(other.times, c.times)}
	for i, child := range &c.children {
		if node.children[i] = child; child != other.children[i] {
			node.children[i] = child.join(other.children[i], work)
		}
	}
	return reuse(node, c, other)
}

// reuse prefers an existing node to a copy, so that a clock that has learned nothing stays the same pointer.
func reuse(node clock, a, b *clock) *clock {
	if a != nil && *a == node {
		return a
	} else if b != nil && *b == node {
		return b
	}
	return new(node)
}

// laterTimes returns the later time of each wave. It returns b itself if that will do, or else a.
func laterTimes(a, b *waveTimes) *waveTimes {
	if a == nil || a == b {
		return b
	} else if b == nil {
		return a
	}
	var later waveTimes
	var aLacks, bLacks uint32
	for i := range later {
		later[i] = max(a[i], b[i])
		aLacks, bLacks = aLacks|(later[i]-a[i]), bLacks|(later[i]-b[i])
	}
	if bLacks == 0 {
		return b
	} else if aLacks == 0 {
		return a
	}
	return new(later)
}
