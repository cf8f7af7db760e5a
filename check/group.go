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
	clear(g.lds)
	fill(g.ldsTaint, 0xff)
	for i := range g.chunks {
		c := &g.chunks[i]
		*c = chunk{reads: c.reads[:0], writes: c.writes[:0], tainted: allLanes}
	}
	for _, w := range g.waves {
		w.reset()
	}
	g.checker.work += int64(len(g.chunks)/8 + len(g.waves)*(8+g.checker.dispatch.Layout.Registers/8+g.checker.dispatch.ScratchBytes/32))
}

func fill[T any](s []T, value T) {
	if len(s) > 0 {
		s[0] = value
		for done := 1; done < len(s); done *= 2 {
			copy(s[done:], s[:done])
		}
	}
}

// run gives the waves turns until all have ended or none is doing more than wait.
func (g *group) run(ctx context.Context) error {
	for progress := true; progress && g.live > 0 && !g.checker.stopped; {
		if err := ctx.Err(); err != nil {
			return err
		}
		progress = false
		for i, w := range g.waves {
			if g.checker.reversed {
				w = g.waves[len(g.waves)-1-i]
			}
			if w.ended || w.barrier != nil || w.asleep() || g.checker.stopped {
				continue
			}
			if err := w.turn(); err != nil {
				return err
			}
			progress = progress || !w.polled && !w.repeating()
		}
		if g.arrived == g.live {
			g.releaseBarrier()
			progress = !g.stuck()
		}
	}
	return nil
}

func (g *group) releaseBarrier() {
	g.epoch, g.arrived = g.epoch+1, 0
	for _, w := range g.waves {
		w.barrier = nil
	}
}

// stuck reports whether the workgroup is certain to do nothing until another changes device memory.
func (g *group) stuck() bool {
	barrierHeld := slices.ContainsFunc(g.waves, (*waveRun).asleep)
	return !slices.ContainsFunc(g.waves, func(w *waveRun) bool {
		return !w.ended && !w.repeating() && (w.barrier == nil || !barrierHeld)
	})
}
