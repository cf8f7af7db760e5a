package gpu

import (
	"context"
	"errors"

	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/untimed"
	"github.com/cdnasim/cdnasim/internal/untimed/values"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// coherentCost is the most instructions and cache lines of a launch that is simulated with its values, so that they
// follow the caches, if it reads what it writes. That takes a few seconds.
const coherentCost = 20_000_000

// Compute runs a kernel for its values alone, on a GPU with Options.ValuesFirst. No time passes, and the caches are left
// alone. It reports false, and has changed nothing, if only a simulation can run the launch: if it reads a clock, prints,
// or waits for another launch, or if launches are in flight. Its errors are those of Dispatch.
func (g *GPU) Compute(ctx context.Context, m *Module, k *hsaco.Kernel, d Dispatch) (done bool, err error) {
	p, err := g.newPending(m, k, d)
	if err != nil || g.computer == nil || g.machine.InFlight() > 0 {
		return false, err
	}
	_, err = p.computeValues(ctx)
	if errors.Is(err, values.ErrNeedsTiming) {
		return false, nil
	}
	return err == nil, err
}

// dispatchValuesFirst computes a launch's values untimed, which also shows what it asks of the GPU. Only then is it timed:
// not at all if that has settled, and otherwise as a launch whose values are left out is, unless it needs them.
func (p *Pending) dispatchValuesFirst(ctx context.Context) (*Result, error) {
	g := p.module.gpu
	out, err := p.computeValues(ctx)
	if errors.Is(err, values.ErrNeedsTiming) {
		return p.simulate(ctx)
	} else if err != nil {
		return nil, err
	}
	s := g.timings.shape(p.shapeKey())
	c := s.classOf(out)
	if settled := g.timings.settled(c); settled != nil {
		r := *settled
		r.Reused, r.StartUS = true, g.NowUS()
		g.machine.PassIdle(r.Cycles, int64(r.TimeUS*1e6))
		return &r, nil
	}
	before := g.timings.previous
	r, err := p.time(ctx, s, out)
	if err != nil {
		return nil, err
	}
	if c == nil {
		c = s.place(out, r.TimeUS)
	}
	if g.timings.note(before, c, r); ignoresCaches(g.device, r, out) {
		c.always = r
	}
	return r, nil
}

func (p *Pending) shapeKey() shapeKey {
	return shapeKey{p.module, p.kernel, p.config.Grid, p.config.Block, p.config.LDS, p.config.Stack}
}

// time simulates a launch whose values have just been computed.
func (p *Pending) time(ctx context.Context, s *shape, out *values.Outcome) (*Result, error) {
	g, w := p.module.gpu, &out.Work
	readsOwn := out.InTurn || out.ReadsAny(out.Written)
	small := w[untimed.Instructions]+w[untimed.LoadedLines]+w[untimed.StoredLines] <= coherentCost
	if !s.needsValues && (!readsOwn || !small) && !p.module.code[p.kernel].timingSlice(p.fullWaves()).All {
		// Memory already holds the launch's results, so the simulation must stop if it depends on any of them.
		g.machine.Forget(out.Written...)
		p.timingOnly = true
		r, err := p.simulate(ctx)
		if p.exact = err == nil && r.tooUncertain(); p.exact {
			// The caches cannot be put back as they were, but they matter little to a launch that is long enough to extrapolate.
			r, err = p.simulate(ctx)
		}
		p.timingOnly = false
		g.machine.KnowAll()
		if s.needsValues = errors.Is(err, engine.ErrNeedsValues); !s.needsValues {
			return r, err
		}
	}
	g.computer.Undo()
	return p.simulate(ctx)
}

// noteWrites is called when a simulated launch starts or ends. Unless it leaves its values out, it may change any buffer.
func (p *Pending) noteWrites() {
	if c := p.module.gpu.computer; c != nil && !p.timingOnly {
		c.NoteAnyChange()
	}
}

func (p *Pending) simulate(ctx context.Context) (*Result, error) {
	if err := p.start(p.module.gpu.machine); err != nil {
		return nil, err
	}
	return p.finish(ctx)
}

// computeValues brings memory to what the launch leaves there.
func (p *Pending) computeValues(ctx context.Context) (*values.Outcome, error) {
	g := p.module.gpu
	var k *kernel.Kernel
	out, err := g.computer.Run(ctx, values.Key{Shape: p.shapeKey(), Args: string(p.config.Args)}, func() (l values.Launch, err error) {
		if k, err = p.prepare(g.machine); err != nil {
			return l, err
		}
		return values.Launch{Kernel: k, RingsHost: p.dispatch.CallsHostAt, Release: p.dispatch.Release}, nil
	})
	if wave, faulted := errors.AsType[*kernel.Fault](err); faulted {
		p.launch = &engine.Launch{Kernel: k}
		return nil, p.explain(wave)
	}
	return out, err
}
