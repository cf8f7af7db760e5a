package check

import (
	"context"
	"slices"
)

// group is a running workgroup.
type group struct {
	checker *checker
	number  int64
	waves   []*waveRun
	live    int
	// epoch counts the barriers passed. Barriers pair by arrival, not by address, so staggered waves are legal.
	epoch, arrived int
	// version counts the changes to LDS.
	version int64
	history *groupHistory
	// barrierView is what all waves were ordered after at the last barrier.
	barrierView *view
	// yields ends the workgroup's run early, so that others have a turn.
	// wroteFlag says that it has written a flag in this run.
	yields, wroteFlag bool
	// tookFirstTicket says that it was the first to run one of the instructions that take tickets.
	tookTicket, tookFirstTicket bool

	lds []byte
	// ldsTaint shadows lds bit for bit.
	ldsTaint []byte
	chunks   []chunk
}

func newGroup(c *checker) *group {
	size := c.dispatch.LDSBytes
	chunks := (size + chunkBytes - 1) / chunkBytes
	g := &group{checker: c, lds: make([]byte, size, chunks*chunkBytes), ldsTaint: make([]byte, size, chunks*chunkBytes), chunks: make([]chunk, chunks)}
	for index := range c.dispatch.WavesPerGroup {
		g.waves = append(g.waves, newWave(g, index))
	}
	return g
}

func (g *group) reset(number int64) {
	g.number, g.live, g.epoch, g.arrived = number, len(g.waves), 0, 0
	c := g.checker
	g.history = &groupHistory{number: number, serial: c.serials, xcd: int(number % int64(c.xcds))}
	g.tookTicket, g.tookFirstTicket, c.serials = false, false, c.serials+1
	g.barrierView = &emptyView
	clear(g.lds)
	fill(g.ldsTaint, 0xff)
	for i := range g.chunks {
		old := &g.chunks[i]
		*old = chunk{reads: old.reads[:0], writes: old.writes[:0], tainted: allLanes}
	}
	for _, w := range g.waves {
		w.reset()
	}
	c.work += int64(len(g.chunks)/8 + len(g.waves)*(8+c.dispatch.Layout.Registers/8+c.dispatch.ScratchBytes/32))
}

func fill[T any](s []T, value T) {
	if len(s) > 0 {
		s[0] = value
		for done := 1; done < len(s); done *= 2 {
			copy(s[done:], s[:done])
		}
	}
}

// run gives the waves turns until all have ended, none is doing more than wait, or one gives way to other workgroups.
func (g *group) run(ctx context.Context) (progress bool, err error) {
	for progress, g.yields, g.wroteFlag = true, false, false; progress && g.live > 0 && !g.yields && !g.checker.stopped && !g.checker.mustRestart; {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		progress = false
		for i, w := range g.waves {
			if g.checker.reversed {
				w = g.waves[len(g.waves)-1-i]
			}
			if w.ended || w.barrier != nil || w.blocked() || g.checker.stopped {
				continue
			}
			if err := w.turn(); err != nil {
				return false, err
			}
			progress = progress || !w.polled && !w.repeating()
		}
		if g.arrived == g.live {
			g.releaseBarrier()
			progress = !g.stuck() && !g.pollsBetweenBarriers()
		}
	}
	return progress, nil
}

func (g *group) releaseBarrier() {
	g.epoch, g.arrived = g.epoch+1, 0
	g.orderAtBarrier()
	for _, w := range g.waves {
		w.barrier = nil
	}
}

// pollsBetweenBarriers reports whether a wave's last look at a flag saw no change, in a loop that takes the whole workgroup round.
func (g *group) pollsBetweenBarriers() (polls bool) {
	for _, w := range g.waves {
		polls, w.sawNoChange = polls || w.sawNoChange, false
	}
	return polls
}

// stuck reports whether the workgroup is certain to do nothing until another changes device memory.
func (g *group) stuck() bool {
	barrierHeld := slices.ContainsFunc(g.waves, (*waveRun).blocked)
	return !slices.ContainsFunc(g.waves, func(w *waveRun) bool {
		return !w.ended && !w.repeating() && (w.barrier == nil || !barrierHeld)
	})
}
