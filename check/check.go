package check

import (
	"context"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// DefaultMaxCycles lets a wave run five million instructions.
const DefaultMaxCycles = 20_000_000

// AllWorkgroups as Options.Workgroups covers the whole grid.
const AllWorkgroups = -1

// Options adjust a check. The zero value is a good default.
type Options struct {
	// Workgroups is how many to cover. With 0, the grid's corners are covered, and then
	// as many more as a fixed amount of work allows.
	Workgroups int64
	// MaxCycles is how long a wave may run before it counts as a deadlock; 0 means DefaultMaxCycles.
	// Only the cycles that its instructions take to issue are counted.
	MaxCycles int64
	// Progress, if set, is called now and then with the fraction that is done.
	Progress func(done float64)
}

// Run checks one launch. A kernel's faults are findings; an error means that it could not be checked.
func Run(ctx context.Context, dev *device.Device, l *launch.Launch, options Options) (*Report, error) {
	if err := l.Validate(); err != nil {
		return nil, err
	}
	if l.IsSequence() {
		return runSequence(ctx, dev, l, options)
	}
	mem := hbm.NewMemory(dev.HBM.Bytes)
	mem.SetNext(l.Layout.Code)
	module, err := abi.LoadModule(mem, l.Code)
	if err != nil {
		return nil, err
	}
	args, buffers, err := abi.Bind(mem, l)
	if err != nil {
		return nil, err
	}
	c, err := newChecker(dev, mem, module, l.Kernel, abi.Config{Grid: l.Grid, Block: l.Block, LDS: l.LDS, Args: args}, options)
	if err != nil {
		return nil, err
	}
	c.sources = l.Sources
	for i, addr := range buffers {
		if addr == 0 {
			continue
		}
		b := c.bufferAt(addr)
		b.name = fmt.Sprintf("the buffer of argument %d", i)
		if name := l.Args[i].Name; name != "" {
			b.name += " (" + name + ")"
		}
		b.undefined = l.Args[i].Buffer.Undefined
		b.recorded = b.undefined
	}
	return c.run(ctx)
}

// Dispatch checks a launch on memory that is already set up, and leaves that memory as it was.
// It serves this module's HIP runtime; other programs call Run.
func Dispatch(ctx context.Context, dev *device.Device, mem *hbm.Memory, m *abi.Module, k *hsaco.Kernel, config abi.Config, options Options) (*Report, error) {
	trial := *m
	trial.Heap = m.Heap.Borrow()
	defer trial.Heap.Return()
	c, err := newChecker(dev, mem, &trial, k, config, options)
	if err != nil {
		return nil, err
	}
	return c.run(ctx)
}
