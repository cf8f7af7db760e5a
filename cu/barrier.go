package cu

import "github.com/cdnasim/cdnasim/internal/model/stats"

// arrive holds a wave at s_barrier. Barriers pair up by the count of arrivals, not by their address.
func (c *CU) arrive(w *residentWave) {
	c.issue(w, w.op)
	g := w.group
	g.waiting, g.lastArrival = append(g.waiting, w), max(g.lastArrival, w.ready)
	w.suspend()
	c.openBarrier(g)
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
		w.wake()
		c.stall(w, until, stats.StallBarrier)
		c.advance(w, w.op.Next)
		c.schedule(w)
	}
	g.waiting = g.waiting[:0]
}
