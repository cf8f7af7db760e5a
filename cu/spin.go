package cu

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/kernel"
)

// spinWatch finds out whether a wave is in a loop that changes nothing: one that comes back
// to the same branch with the same registers. Such a wave can be freed only by another.
type spinWatch struct {
	// loop is the last backward branch taken, or -1.
	loop int32
	// During the Die.Watch period, the wave had state at branch. It looks a few more times for the same again.
	period   int
	branch   int32
	state    uint64
	looks    int
	spinning bool
	// polls lists what the wave has read in the period.
	polls []Poll
}

// Poll is a read of device memory, within one line, by a wave that is being watched.
type Poll struct {
	Addr  uint64
	Bytes int
	// Stale says that L1, or the scalar cache if Scalar is set, answered with old values.
	Stale, Scalar bool
}

const maxLooks = 4

func (c *CU) watch(w *residentWave) {
	s := &w.spin
	switch {
	case s.period != c.die.Watch:
		*s = spinWatch{loop: s.loop, period: c.die.Watch, branch: w.op.Index, state: w.fingerprint()}
	case s.branch == w.op.Index && !s.spinning && s.looks < maxLooks:
		s.looks++
		s.spinning = s.state == w.fingerprint()
	}
}

func (w *residentWave) fingerprint() uint64 {
	hash := fnv.New64a()
	// A hash takes every write.
	_ = binary.Write(hash, binary.LittleEndian, w.State.SGPR[:])
	for i := range w.State.VGPR {
		_ = binary.Write(hash, binary.LittleEndian, w.State.VGPR[i][:])
	}
	_, _ = hash.Write(w.State.LDS)
	_, _ = hash.Write(w.State.Scratch)
	return hash.Sum64()
}

// Spinning reports whether every wave has been seen to spin, or waits at a barrier for one that does.
func (c *CU) Spinning() bool {
	for w := range c.waves {
		watched := w.spin.period == c.die.Watch
		if watched && !w.spin.spinning || !watched && !slices.Contains(w.group.waiting, w) {
			return false
		}
	}
	return true
}

// Starved returns the deadlock of one of a launch's waves for whose reads why gives a cause, or nil if there is none.
func (c *CU) Starved(l *Launch, why func(Poll) error) *kernel.Fault {
	for w := range c.waves {
		if w.launch != l || w.spin.period != c.die.Watch {
			continue
		}
		for _, p := range w.spin.polls {
			if err := why(p); err != nil {
				return w.FaultAt(w.spin.loop, kernel.Deadlock, err)
			}
		}
	}
	return nil
}

// Stuck returns one of a launch's resident waves as a fault of some kind, or nil if the unit has none.
// It prefers a wave that is looping, and places it at the branch that closes its loop.
func (c *CU) Stuck(l *Launch, kind kernel.FaultKind) (example *kernel.Fault) {
	for w := range c.waves {
		switch {
		case w.launch != l:
		case !w.scripted && w.spin.loop >= 0 && !slices.Contains(w.group.waiting, w):
			return w.FaultAt(w.spin.loop, kind, nil)
		case example == nil:
			example = w.FaultAt(w.op.Index, kind, nil)
		}
	}
	return example
}
