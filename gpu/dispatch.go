package gpu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/power"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// maxScratchBytes bounds the scratch of all resident waves, when its contents are needed.
const maxScratchBytes = 16 << 30

// Dispatch is what a host gives to one launch.
type Dispatch struct {
	// Grid counts workgroups and Block counts threads. Each dimension is at least 1.
	Grid, Block [3]int
	// LDS is the dynamic LDS of a workgroup, in bytes.
	LDS int
	// Args holds the bytes of the explicit arguments. Hidden ones are filled in.
	Args []byte
	// Stack is the bytes of a lane's stack, for a kernel with recursion, indirect calls or alloca. 0 gives 4,096.
	Stack int
}

// Dispatch runs a kernel of a module to its end. An error of type *Fault is the kernel's.
// The GPU stays usable after any error. What a launch stored before a memory fault or a trap
// can be read; after other errors the buffers that it writes are unspecified.
func (g *GPU) Dispatch(ctx context.Context, m *Module, k *hsaco.Kernel, d Dispatch) (*Result, error) {
	if m == nil || m.gpu != g || !slices.Contains(m.loaded.Object.Kernels, k) {
		return nil, errors.New("the kernel is not from a module of this GPU: Load its code object first")
	}
	config := abi.Config{Grid: d.Grid, Block: d.Block, LDS: d.LDS, Args: bytes.Clone(d.Args), Stack: d.Stack}
	result, err := g.dispatch(ctx, m, k, config)
	if errors.Is(err, engine.ErrNeedsValues) {
		if err = g.computeValues(ctx); err == nil {
			result, err = g.dispatch(ctx, m, k, config)
		}
	}
	g.record(g.repetition(m, k, config, err))
	return result, err
}

// repetition returns the step that repeats a launch, given how it ended.
func (g *GPU) repetition(m *Module, k *hsaco.Kernel, config abi.Config, ended error) step {
	var fault *Fault
	faulted := errors.As(ended, &fault) && (fault.Kind == MemoryFault || fault.Kind == Trap)
	return func(ctx context.Context) error {
		if ended == nil || faulted {
			if _, err := g.dispatch(ctx, m, k, config); !faulted {
				return err
			}
			return ctx.Err()
		}
		// A launch that was cut short might never end if repeated, so it only uses up its addresses again.
		if prepared, err := abi.NewDispatch(g.machine.Memory, m.loaded, k, config); err == nil {
			defer prepared.Release()
			if _, err := g.compile(m, k, prepared); err == nil {
				g.machine.FlushL2()
			}
		}
		return nil
	}
}

func (g *GPU) dispatch(ctx context.Context, m *Module, k *hsaco.Kernel, config abi.Config) (*Result, error) {
	prepared, err := abi.NewDispatch(g.machine.Memory, m.loaded, k, config)
	if err != nil {
		return nil, err
	}
	defer prepared.Release()
	kernel, err := g.compile(m, k, prepared)
	if err != nil {
		return nil, err
	}
	outcome, err := g.machine.Run(ctx, kernel, g.settings())
	if stopped := (*engine.Stopped)(nil); errors.As(err, &stopped) {
		return nil, g.explain(stopped, kernel)
	} else if err != nil {
		return nil, err
	}
	return g.result(k, kernel, outcome), nil
}

func (g *GPU) compile(m *Module, k *hsaco.Kernel, prepared *abi.Dispatch) (*cu.Kernel, error) {
	block := prepared.Config.Block
	threads := block[0] * block[1] * block[2]
	occupancy, err := g.device.Occupancy(device.ResourcesOf(k, threads, prepared.Config.LDS))
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", k.DisplayName(), err)
	}
	code, err := program.Load(m.loaded.Object, prepared.Layout, prepared.Entry, m.loaded.Base)
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", k.DisplayName(), err)
	}
	slice := code.Everything()
	if !g.options.Values {
		slice = code.TimingSlice(threads%wave.Lanes == 0)
	}
	waves := min(prepared.Workgroups*int64(prepared.WavesPerGroup), int64(occupancy.SlotsPerSIMD*device.SIMDs*g.device.CUs()))
	if held := waves * int64(wave.Lanes*prepared.ScratchBytes); slice.Scratch && held > maxScratchBytes {
		return nil, fmt.Errorf("kernel %s: the scratch of its %d resident waves takes %d bytes on the host, past the limit of %d: use a smaller grid or less scratch",
			k.DisplayName(), waves, held, int64(maxScratchBytes))
	}
	lift := g.options.Lift
	return cu.NewKernel(cu.Launch{
		Device: g.device, Dispatch: prepared, Program: code, Slice: slice, Occupancy: occupancy,
		Ideal: cu.Ideal{Banks: lift&LDSConflicts != 0, L1: lift&L1Misses != 0, Coalescing: lift&Coalescing != 0, LoadsInFlight: lift&LoadsInFlight != 0},
	}), nil
}

func (g *GPU) settings() engine.Settings {
	o := &g.options
	s := engine.Settings{
		Threads: cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), ClockMHz: o.ClockMHz, Load: power.Load{ZeroData: o.ZeroData, Sustained: o.Sustained},
		MaxCycles: cmp.Or(o.MaxCycles, DefaultMaxCycles), Order: o.Order, Progress: o.Progress, Profile: o.Profile,
		Sample: !o.Exact && !o.Values,
	}
	if o.Lift&Power != 0 {
		s.ClockMHz = cmp.Or(o.ClockMHz, g.device.BoostMHz)
	}
	if o.Trace != nil {
		s.TraceEvents, s.TraceDie, s.TraceCU = cmp.Or(o.Trace.MaxEvents, defaultTraceEvents), o.Trace.XCD, o.Trace.CU
	}
	return s
}
