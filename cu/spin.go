package cu

import (
	"encoding/binary"
	"hash/fnv"
	"slices"
)

// spinWatch finds out whether a wave is in a loop that changes nothing: one that comes back
// to the same branch with the same registers. Such a wave can be freed only by another.
type spinWatch struct {
	// loop is the last backward branch taken, or -1.
	loop int32
	// During Shared.Watch period, the wave had state at branch. It looks a few more times for the same again.
	period   int
	branch   int32
	state    uint64
	looks    int
	spinning bool
}

const maxLooks = 4

func (c *CU) watch(w *waveSlot) {
	s := &w.spin
	switch {
	case s.period != c.shared.Watch:
		*s = spinWatch{loop: s.loop, period: c.shared.Watch, branch: w.op.index, state: w.fingerprint()}
	case s.branch == w.op.index && !s.spinning && s.looks < maxLooks:
		s.looks++
		s.spinning = s.state == w.fingerprint()
	}
}

func (w *waveSlot) fingerprint() uint64 {
	hash := fnv.New64a()
	// A hash takes every write.
	_ = binary.Write(hash, binary.LittleEndian, w.state.SGPR[:])
	for i := range w.state.VGPR {
		_ = binary.Write(hash, binary.LittleEndian, w.state.VGPR[i][:])
	}
	_, _ = hash.Write(w.state.LDS)
	_, _ = hash.Write(w.state.Scratch)
	return hash.Sum64()
}

// Stuck returns a resident wave, at the branch that closes its loop if one is looping, or nil if the unit is empty.
// It also reports whether every wave has been seen to spin, or waits at a barrier for one that does.
func (c *CU) Stuck() (example *Fault, spinning bool) {
	spinning = true
	looping := false
	for _, w := range c.waves {
		if w.group != nil {
			atBarrier := slices.Contains(w.group.waiting, w)
			watched := w.spin.period == c.shared.Watch
			spinning = spinning && (watched && w.spin.spinning || !watched && atBarrier)
			if example == nil || !looping && !atBarrier && w.spin.loop >= 0 {
				example = w.fault(Spinning, nil)
				if looping = !atBarrier && w.spin.loop >= 0; w.spin.loop >= 0 {
					example.Index = w.spin.loop
				}
			}
		}
	}
	return example, spinning
}
