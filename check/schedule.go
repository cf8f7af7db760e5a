package check

import (
	"context"
	"slices"
)

// pass is the state of one run through a sample of the grid, from the launch's first memory.
type pass struct {
	sample   *sample
	memory   *overlay
	history  *history
	resident []*group
	// running holds the numbers of the resident workgroups.
	running map[int64]bool
	// work weighs the instructions by what they cost to check.
	work, instructions int64
	dropped            map[*step]*Dropped
	// stopped is set by a deadlock or a fault.
	stopped bool
	// mustRestart says that the pass has learned something that it needed from the start, so its findings do not count.
	mustRestart bool
	// wantsAnother asks for a second workgroup beside the one that is running.
	wantsAnother bool
	serials      uint32
	// advances counts the workgroups started and the rounds in which one did more than wait.
	advances int64

	// accessesRun marks, by index, the instructions that have reached device memory.
	accessesRun    []bool
	ticketSteps    map[*step]bool
	repeatedStores map[groupStore]bool
	// orderMatters says that a flag or an atomic has ordered two waves, which another order of their turns may not.
	// orderedGroups holds workgroups of which the same is true.
	orderMatters  bool
	orderedGroups map[*groupHistory]bool
	orderedSteps  map[[2]*step]bool
}

// runPass checks the workgroups of a sample, and starts again as often as it must.
func (c *checker) runPass(ctx context.Context, choose func() *sample) error {
	before := c.copyLog()
	for {
		c.idle = append(c.idle, c.resident...)
		c.pass = pass{
			sample: choose(), memory: newOverlay(c.memory.base, c.dispatch.Host), history: newHistory(c.xcds), dropped: map[*step]*Dropped{},
			accessesRun: make([]bool, len(c.code.steps)), ticketSteps: map[*step]bool{}, repeatedStores: map[groupStore]bool{},
			running: map[int64]bool{}, orderedGroups: map[*groupHistory]bool{}, orderedSteps: map[[2]*step]bool{},
		}
		for _, b := range c.buffers {
			b.missedReads, b.missedAtomics = false, false
		}
		if err := c.schedule(ctx); err != nil || !c.mustRestart {
			return err
		}
		c.findingLog, c.restarts = before.copyLog(), c.restarts+1
	}
}

// schedule takes workgroups one at a time. While those that are running only wait, it starts others
// in the GPU's own order, and as many as the GPU would hold.
func (c *checker) schedule(ctx context.Context) error {
	// A poll that sees no change may still be a loop that ends by itself, so more start only after some rounds.
	const quietLimit, quietRound = 256, 16
	waited, batch, guessed := 0, 1, false
	for !c.stopped && !c.mustRestart {
		if len(c.resident) == 0 {
			number, ok := c.sample.next(c.work, c.awaitsLastArrival)
			if !ok {
				break
			}
			c.start(number)
			waited, batch, guessed = 0, 1, false
		}
		version, running := c.memory.version, len(c.resident)
		busy, err := c.round(ctx)
		if err != nil {
			return err
		}
		// While workgroups end, few need to be in flight, and each one that polls costs time in every round.
		if len(c.resident) < running {
			batch = 1
		}
		if c.wantsAnother {
			c.wantsAnother = false
			c.admit(1)
			slices.Reverse(c.resident) // The newcomer goes first, while the other still holds what it took.
		}
		if busy {
			c.advances++
			continue
		}
		if waited++; version == c.memory.version {
			waited += quietRound
		}
		stuck := !slices.ContainsFunc(c.resident, func(g *group) bool { return !g.stuck() })
		switch {
		case len(c.resident) == 0 || c.stopped || c.mustRestart || !stuck && waited < quietLimit:
			continue
		case c.givesUpWaiting():
			return nil
		case !guessed && c.startLineStarts():
		case c.admit(batch) == 0 && stuck:
			c.noteStuck()
		default:
			batch = min(2*batch, c.capacity)
		}
		waited, guessed = quietLimit-2*quietRound, true
	}
	return nil
}

// round runs each resident workgroup until it ends, only waits, or gives way. It reports whether any gave way with more to do.
func (c *checker) round(ctx context.Context) (busy bool, err error) {
	for _, g := range c.resident {
		progress, err := g.run(ctx)
		if err != nil {
			return false, err
		}
		busy = busy || progress && g.live > 0
	}
	c.resident = slices.DeleteFunc(c.resident, func(g *group) bool {
		if g.live == 0 {
			c.idle = append(c.idle, g)
			delete(c.running, g.number)
		}
		return g.live == 0
	})
	if c.options.Progress != nil {
		c.options.Progress(c.sample.progress(c.work))
	}
	return busy, nil
}

// startLineStarts starts the first workgroup of each line of the grid through a waiting one. Split-K kernels wait for those,
// and starting all that come before them could cost the whole budget.
func (c *checker) startLineStarts() (started bool) {
	number, stride := c.resident[0].number, int64(1)
	for _, size := range c.sample.grid {
		if first := number - number/stride%size*stride; !c.inOrder && c.sample.isLeft(first) {
			c.start(first)
			started = true
		}
		stride *= size
	}
	return started
}

// givesUpWaiting leaves workgroups out of the sample once starting all that they may be waiting for has cost too much.
func (c *checker) givesUpWaiting() bool {
	if c.reversed {
		return c.work > workBudget/2
	}
	inTurn := func(g *group) bool { return g.number < c.sample.lowest }
	if c.sample.wanted != 0 || c.work < sharedBudget || slices.ContainsFunc(c.resident, inTurn) {
		return false
	}
	for _, g := range c.resident {
		c.sample.giveBack(g.number)
	}
	return true
}

// noteStuck reports a deadlock, unless it could come from running workgroups ahead of their turn.
// Then the check starts again in the GPU's own order.
func (c *checker) noteStuck() {
	switch full := c.sample.count < c.sample.total; {
	case full && c.reversed:
		c.resident = c.resident[:0]
		clear(c.running)
	case full && c.sample.ranAhead:
		c.inOrder, c.mustRestart = true, true
	default:
		c.reportStuck()
	}
}

// admit starts up to count of the lowest workgroups not yet run.
func (c *checker) admit(count int) (started int) {
	for ; started < count && c.mayAdmit(); started++ {
		c.start(c.sample.lowest)
	}
	return started
}

// mayAdmit reports whether a workgroup is left and the GPU has room for it. Those that the sample ran ahead of their turn take no room.
func (c *checker) mayAdmit() bool {
	if c.sample.lowest >= c.sample.total {
		return false
	} else if len(c.resident) < c.capacity {
		return true
	}
	inTurn := len(c.resident)
	for number := range c.sample.taken {
		if c.running[number] {
			inTurn--
		}
	}
	return inTurn < c.capacity
}

func (c *checker) start(number int64) {
	var g *group
	if last := len(c.idle) - 1; last >= 0 {
		g, c.idle = c.idle[last], c.idle[:last]
	} else {
		g = newGroup(c)
	}
	c.advances++
	g.reset(number)
	c.sample.take(number)
	c.resident, c.running[number] = append(c.resident, g), true
}
