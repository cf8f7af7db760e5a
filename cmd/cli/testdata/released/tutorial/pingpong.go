package main

import (
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/kernels/tile"
	"github.com/cdnasim/cdnasim/launch"
)

func pingPong(dev *device.Device, size int) (*launch.Launch, error) {
	tiles := size / 256
	return tile.Build(dev, tile.Spec{Name: "pingpong", Grid: tiles * tiles, Waves: 8}, func(k *tile.Kernel) {
		w := newWorkgroup(k, size)
		stages := 2
		if k.DirectLoads() {
			stages = 3 // A fetch lands in the LDS at once, so it needs a free stage.
		}
		var a, b []tile.Shared
		for range stages {
			a = append(a, k.Shared("a", tile.BF16, 256, 32, w.x.Layout()))
			b = append(b, k.Shared("b", tile.BF16, 256, 32, w.y.Layout()))
		}
		fetch := func(step tile.Value, stage int) {
			k.Fetch(a[stage%stages], w.a.At(0, step.Mul(32)))
			k.Fetch(b[stage%stages], w.b.At(0, step.Mul(32)))
		}
		commit := func(stage int) {
			k.Commit(a[stage%stages])
			k.Commit(b[stage%stages])
		}

		fetch(k.Int(0), 0)
		fetch(k.Int(1), 1)
		k.Zero(w.sum)
		commit(0)
		k.Barrier()
		k.Stagger(k.Wave().Less(4).Not())
		k.Pipeline(size/32, stages, 2, func(s tile.Step) {
			// The memory cluster.
			k.Load(w.x, a[s.Stage].At(w.row, 0))
			k.Load(w.y, b[s.Stage].At(w.col, 0))
			if s.Left >= 1 {
				commit(s.Stage + 1)
			}
			if s.Left >= 2 {
				fetch(s.Index.Add(2), s.Stage+2)
			}
			k.Barrier()

			// The compute cluster.
			k.Priority(1)
			k.MMA(w.sum, w.x, w.y.T())
			k.Priority(0)
			k.Barrier()
		})
		k.Unstagger()
		k.Store(w.c.At(w.row, w.col), w.sum)
	})
}
