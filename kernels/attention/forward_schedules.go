package attention

import "github.com/cdnasim/cdnasim/kernels/tile"

// Every schedule is a software pipeline. Step j scores key tile j while it finishes the softmax of
// tile j-1, then adds the values of tile j-1 while it starts the softmax of tile j.

func (f *forward) run() {
	k := f.k
	switch f.Schedule {
	case PingPong:
		f.pingPong()
	case Simple:
		f.lockstep(k.Wave(), roleWork{copies: true, combine: sequential})
	case Interleave:
		f.lockstep(k.Wave(), roleWork{copies: true, combine: k.Interleave})
	case Specialized:
		k.Roles(4,
			func(wave tile.Value) { f.lockstep(wave, roleWork{copies: true}) },
			func(wave tile.Value) { f.lockstep(wave, roleWork{combine: k.Interleave}) })
	}
}

// steps calls step for tiles 1 to the last. Tile j lies in stage j mod 2.
func (f *forward) steps(step func(j tile.Value, stage int, last bool)) {
	f.k.Loop(f.pairs.Sub(1), func(pair tile.Value) {
		step(pair.Mul(2).Add(1), 1, false)
		step(pair.Mul(2).Add(2), 0, false)
	})
	step(f.pairs.Mul(2).Sub(1), 1, true)
}

func (f *forward) copyFirstKeys() {
	for stage := range 2 {
		f.keys.fetch(stage, stage)
	}
	for stage := range 2 {
		f.keys.commit(stage)
	}
}

func (f *forward) firstTile() {
	f.readKeys(0)
	sequential(f.score(0), f.score(1))
	f.readKeys(1)
	f.mask(0)
	f.startSoftmax()
}

func (f *forward) lastTile() {
	f.readValues(1)
	f.finishSoftmax()
	f.decay()
	f.attend()
}

// pingPong has four clusters a step. While one group of waves is in a cluster that computes, the other is in one that loads.
func (f *forward) pingPong() {
	k := f.k
	f.begin(k.Wave())
	f.values.fetch(0, 0)
	f.copyFirstKeys()
	f.values.commit(0)
	k.Barrier()
	f.firstTile()
	k.Barrier()
	f.keys.fetch(0, 2)
	f.values.fetch(1, 1)
	f.keys.commit(0)

	k.Stagger(k.Wave().Less(4).Not())
	f.steps(func(j tile.Value, stage int, last bool) {
		k.Interleave(f.score(0), f.finishSoftmax)
		k.Interleave(f.score(1), f.decay)
		k.Barrier()

		f.values.commit(stage)
		if !last {
			f.keys.fetch(stage, j.Add(2))
		}
		f.readValues(1 - stage)
		f.mask(j)
		k.Barrier()

		k.Priority(1)
		k.Interleave(f.attend, f.startSoftmax)
		k.Priority(0)
		k.Barrier()

		if last {
			return
		}
		f.keys.commit(stage)
		f.values.fetch(1-stage, j.Add(1))
		f.readKeys(1 - stage)
		k.Barrier()
	})
	f.lastTile()
	k.Unstagger()
	f.end()
}

// roleWork says what the waves of one role do.
type roleWork struct {
	copies bool
	// combine arranges independent streams of work. It is nil for waves that do not compute.
	combine func(streams ...func())
}

// lockstep has one barrier a step. What is fetched at the start of a step is read in the next.
func (f *forward) lockstep(wave tile.Value, d roleWork) {
	copying, computing := when(d.copies), when(d.combine != nil)
	computing(func() { f.begin(wave) })
	copying(func() {
		f.values.fetch(0, 0)
		f.copyFirstKeys()
		f.values.commit(0)
	})
	f.k.Barrier()
	computing(f.firstTile)
	f.k.Barrier()
	copying(func() {
		f.keys.fetch(0, 2)
		f.keys.commit(0)
	})
	f.k.Barrier()

	f.steps(func(j tile.Value, stage int, last bool) {
		copying(func() {
			f.values.fetch(stage, j)
			when(!last)(func() { f.keys.fetch(stage, j.Add(2)) })
		})
		computing(func() {
			d.combine(f.finishSoftmax, f.score(0))
			d.combine(f.score(1), f.decay, func() { f.readValues(1 - stage) })
			f.mask(j)
			d.combine(f.attend, f.startSoftmax, func() { when(!last)(func() { f.readKeys(1 - stage) }) })
		})
		copying(func() {
			f.values.commit(stage)
			when(!last)(func() { f.keys.commit(stage) })
		})
		f.k.Barrier()
	})
	computing(f.lastTile, f.end)
}

// when returns a function that runs its steps if a condition holds, and else drops them.
func when(condition bool) func(steps ...func()) {
	if condition {
		return sequential
	}
	return func(...func()) {}
}
