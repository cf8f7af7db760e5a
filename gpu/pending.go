package gpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/sampling"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// MaxInFlight is how many launches a GPU runs at once.
const MaxInFlight = stats.MaxLaunches

// Pending is a launch that has been started on a GPU.
type Pending struct {
	module *Module
	kernel *hsaco.Kernel
	config abi.Config
	// values has the launch compute all of them, and exact is set once extrapolating it has proved too uncertain.
	values, exact bool
	// description, if set, is the launch that was bound, and buffers holds the addresses of its arguments.
	description *launch.Launch
	buffers     []uint64
	verifiable  bool
	attempt
	// timingOnly leaves the values out on a GPU that has them. firstFree is where the arguments were put.
	timingOnly bool
	firstFree  uint64

	waited bool
	result *Result
	err    error
}

// attempt is a launch on one machine. Computing values puts the launch on a new machine, as another attempt.
type attempt struct {
	dispatch *abi.Dispatch
	launch   *engine.Launch
}

// Start puts a kernel of a module in flight, beside any launches that already are, as another stream would.
// Simulated time passes only in Wait and RunUntil, so launches that are started with neither in between start together.
// Up to MaxInFlight can be in flight. A launch is extrapolated only if it has the GPU to itself.
func (g *GPU) Start(m *Module, k *hsaco.Kernel, d Dispatch) (*Pending, error) {
	return g.start(m, k, d, false)
}

// start is Start for a launch that may have to compute all of its values.
func (g *GPU) start(m *Module, k *hsaco.Kernel, d Dispatch, values bool) (*Pending, error) {
	p, err := g.newPending(m, k, d)
	if err != nil {
		return nil, err
	}
	p.values = values
	if err := g.do(p.start); err != nil {
		return nil, err
	}
	g.pending = append(g.pending, p)
	return p, nil
}

func (g *GPU) newPending(m *Module, k *hsaco.Kernel, d Dispatch) (*Pending, error) {
	if m == nil || m.gpu != g || !slices.Contains(abi.ModuleOf(m).Object.Kernels, k) {
		return nil, errors.New("the kernel is not from a module of this GPU: Load its code object first")
	}
	return &Pending{module: m, kernel: k, config: abi.Config{Grid: d.Grid, Block: d.Block, LDS: d.LDS, Args: bytes.Clone(d.Args), Stack: d.Stack}}, nil
}

// prepare writes the launch's arguments to memory, and returns its kernel. A second time they go where they went before.
func (p *Pending) prepare(machine *engine.Machine) (k *kernel.Kernel, err error) {
	p.attempt = attempt{}
	if p.firstFree != 0 && p.module.gpu.computer != nil {
		machine.Memory.SetNext(p.firstFree)
	}
	p.firstFree = machine.Memory.Next()
	if p.dispatch, err = abi.NewDispatch(machine.Memory, abi.ModuleOf(p.module), p.kernel, p.config); err != nil {
		return nil, err
	}
	if k, err = p.compile(); err != nil {
		p.dispatch.Release()
	}
	return k, err
}

func (p *Pending) start(machine *engine.Machine) error {
	k, err := p.prepare(machine)
	if err != nil {
		return err
	}
	if p.launch, err = machine.Start(k, p.dispatch.Host); err != nil {
		p.dispatch.Release()
		return err
	}
	p.module.gpu.timings.noteCaches(0)
	p.noteWrites()
	return nil
}

// NowUS returns how far the GPU has been simulated, on the clock of Result.StartUS.
func (g *GPU) NowUS() float64 { return float64(g.machine.ElapsedPicos()) / 1e6 }

// RunUntil simulates the launches in flight until one of them is Done, NowUS has reached a time, or ctx is done.
func (g *GPU) RunUntil(ctx context.Context, timeUS float64) {
	for ctx.Err() == nil && g.machine.InFlight() > 0 && g.NowUS() < timeUS && !slices.ContainsFunc(g.pending, (*Pending).Done) {
		g.machine.Step(ctx)
		g.record(func(ctx context.Context) error {
			if g.machine.InFlight() > 0 {
				g.machine.Step(ctx)
			}
			return ctx.Err()
		})
	}
}

// Done reports whether the launch has ended, so that Wait has nothing left to simulate.
func (p *Pending) Done() bool { return p.waited || p.launch == nil || p.launch.Done() }

// Stop ends the launch early. Wait must still be called, and returns err.
func (p *Pending) Stop(err error) {
	_ = p.module.gpu.do(func(*engine.Machine) error {
		if p.launch != nil {
			p.launch.Stop(err)
		}
		return nil
	})
}

// Wait simulates the GPU until the launch has ended; the other launches in flight go on for as long.
// Its errors are those of Dispatch, and concern this launch alone. Another call gives the same answer.
func (p *Pending) Wait(ctx context.Context) (*Result, error) {
	if p.waited {
		return p.result, p.err
	}
	g := p.module.gpu
	p.result, p.err = p.finish(ctx)
	if p.exact = p.err == nil && p.result.tooUncertain() && !g.options.Values; p.exact {
		if p.result, p.err = nil, g.repeat(ctx, false); p.err == nil {
			p.result, p.err = p.finish(ctx)
		}
	}
	if errors.Is(p.err, engine.ErrNeedsValues) {
		if p.err = g.computeValues(ctx); p.err == nil {
			p.result, p.err = p.finish(ctx)
		}
	}
	p.noteWrites()
	p.waited, g.pending = true, slices.DeleteFunc(g.pending, func(other *Pending) bool { return other == p })
	g.record(p.repeatWait)
	return p.result, p.err
}

// tooUncertain reports whether the result is an extrapolation that an exact run has to replace.
func (r *Result) tooUncertain() bool {
	return r.Sampled && r.Sampling.ExpectedError > sampling.MostError
}

// repeatWait is the step that repeats Wait when values are computed.
func (p *Pending) repeatWait(ctx context.Context) error {
	if p.launch == nil {
		return fmt.Errorf("the values of kernel %s cannot be computed, since its scratch would not fit the host: use a smaller grid", p.kernel.DisplayName())
	}
	fault, faulted := errors.AsType[*Fault](p.err)
	if p.err != nil && (!faulted || fault.Kind != MemoryFault && fault.Kind != Trap) {
		// A launch that was cut short might never end if repeated, so it only uses up its addresses again.
		p.launch.Stop(p.err)
	}
	if _, err := p.finish(ctx); p.err == nil {
		return err
	}
	return ctx.Err()
}

func (p *Pending) finish(ctx context.Context) (*Result, error) {
	g := p.module.gpu
	if p.launch == nil {
		return nil, p.repeatWait(ctx)
	}
	defer p.dispatch.Release()
	var (
		outcome  *engine.Outcome
		estimate *sampling.Estimate
		err      error
	)
	if alone := g.machine.InFlight() == 1 && g.machine.Now() == 0 && !p.launch.Done(); alone && !g.options.Exact && !p.exact && (!g.options.Values && !p.values || p.timingOnly) {
		outcome, estimate, err = sampling.Run(ctx, g.machine, p.launch, p.config.Args)
	} else {
		outcome, err = p.launch.Wait(ctx)
	}
	if wave, faulted := errors.AsType[*kernel.Fault](err); faulted {
		return nil, p.explain(wave)
	} else if err != nil {
		return nil, err
	}
	return p.summarize(outcome, estimate), nil
}
