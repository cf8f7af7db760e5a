package cu

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/simd"
)

// arrive holds a wave at s_barrier. Barriers pair up by the count of arrivals, not by their address.
func (c *CU) arrive(w *residentWave) {
	c.issue(w, w.op)
	g := w.group
	g.waiting, g.lastArrival = append(g.waiting, w), max(g.lastArrival, w.ready)
	w.suspend()
	g.held[w.simd&3]++
	c.simds[w.simd&3].held |= 1 << (w.slot % simd.MaxWaves)
	c.leave(g, w.simd)
	c.openBarrier(g)
}

// leave notes that one of a workgroup's waves on a SIMD has arrived at the barrier or ended.
func (c *CU) leave(g *workgroup, index uint8) {
	if g.running[index&3]--; g.running[index&3] == 0 && g.held[index&3] > 0 {
		c.simds[index&3].exposed++
	}
}

// openBarrier lets the waiting waves go on if all that are left of their workgroup have arrived.
func (c *CU) openBarrier(g *workgroup) {
	if len(g.waiting) < g.live {
		return
	}
	if g.launch.Profile != nil {
		g.observeBarrier()
	}
	until := g.lastArrival + c.die.barrierRelease
	for _, w := range g.waiting {
		c.simds[w.simd&3].held &^= 1 << (w.slot % simd.MaxWaves)
		w.wake()
		c.stall(w, until, stats.StallBarrier)
		c.advance(w, w.op.Next)
		c.schedule(w)
	}
	// All the waves were held, so each SIMD that has one was exposed.
	for i, waves := range g.held {
		c.simds[i].exposed -= min(waves, 1)
	}
	g.waiting, g.running, g.held = g.waiting[:0], g.held, [device.SIMDs]uint8{}
}
