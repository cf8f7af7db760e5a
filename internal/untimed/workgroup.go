package untimed

import (
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
)

// Workgroup is the storage of a workgroup's waves, which an executor can start again and again.
type Workgroup struct {
	Waves []Cursor
	lds   []byte
}

// NewWorkgroup returns storage for one workgroup.
func (e *Executor) NewWorkgroup() *Workgroup {
	g := &Workgroup{Waves: make([]Cursor, e.kernel.WavesPerGroup), lds: e.NewLDS()}
	for i := range g.Waves {
		w := e.NewWave()
		w.Place(e.kernel.Device, address.Place{Die: e.die, SIMD: i % device.SIMDs, Slot: i / device.SIMDs}, e.kernel.ScratchBytes)
		g.Waves[i].Wave = &w
	}
	return g
}

// Begin puts the waves of the workgroup with an id at the start of the kernel.
func (e *Executor) Begin(g *Workgroup, id int64) {
	clear(g.lds)
	for i := range g.Waves {
		c := &g.Waves[i]
		*c = Cursor{Wave: c.Wave, At: e.kernel.Program.Entry}
		e.Start(c.Wave, id, i, g.lds)
	}
	e.waves += int64(len(g.Waves))
}

// Turn runs each wave until its Length has grown by some amount, or it ends or has to wait at a barrier.
// It reports whether the workgroup can go on: it has not ended, and none of its waves has faulted.
func (e *Executor) Turn(g *Workgroup, depth Depth, length int64) (live bool) {
	moving, before := false, e.Fault
	for i := range g.Waves {
		c := &g.Waves[i]
		for until := c.Length + length; c.Length < until && !c.Ended && !c.AtBarrier; {
			e.RunBlock(c, depth)
		}
		live, moving = live || !c.Ended, moving || !c.Ended && !c.AtBarrier
	}
	for i := 0; !moving && i < len(g.Waves); i++ {
		g.Waves[i].AtBarrier = false
	}
	return live && e.Fault == before
}

// turnLength bounds a wave's turn, so that one which polls another of its workgroup lets that run.
const turnLength = 1 << 16

// maxWaveCycles is the LeastCycles past which Run gives a wave up.
const maxWaveCycles = 1 << 26

// Run runs a whole workgroup, and returns the Length of its longest wave. It reports false if the workgroup
// faults, if it polls for long, since it may be waiting for another, or if it seems never to end.
func (e *Executor) Run(id int64, depth Depth) (longest int64, ended bool) {
	if e.group == nil {
		e.group = e.NewWorkgroup()
	}
	e.Begin(e.group, id)
	for live := true; live; {
		live = e.Turn(e.group, depth, turnLength)
		for i := range e.group.Waves {
			c := &e.group.Waves[i]
			if longest = max(longest, c.Length); c.LeastCycles > maxWaveCycles || e.Polled && c.LeastCycles > maxWaveCycles/64 {
				return longest, false
			}
		}
	}
	return longest, e.Fault == nil
}
