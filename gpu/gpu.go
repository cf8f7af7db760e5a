// Package gpu is the front door to the simulator for Go programs.
//
// Run simulates one launch on a fresh GPU. For several launches that share memory and caches,
// make a GPU, then either Bind a launch description, or Alloc, Load and Dispatch as a HIP program would.
// Start in place of Run or Dispatch lets launches share the GPU.
package gpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/untimed/values"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// GPU is a simulated device. It is not safe for concurrent use.
type GPU struct {
	device  *device.Device
	options Options
	machine *engine.Machine
	// journal holds every step since the start, for as long as some values are being left out.
	// Addresses and timing are deterministic, so repeating the steps with all values leads to the same state.
	journal []step
	// pending lists the launches that have started and have not been waited for.
	pending []*Pending
	// computer is nil without Options.ValuesFirst.
	computer *values.Computer
	timings  timings
}

type step func(ctx context.Context) error

// New returns a GPU with empty memory and cold caches.
func New(d *device.Device, options Options) (*GPU, error) {
	if d == nil {
		return nil, errors.New("no device was given: get one from device.Load")
	}
	if err := errors.Join(d.Validate(), options.validate(d)); err != nil {
		return nil, err
	}
	options.Values = options.Values || options.ValuesFirst
	g := &GPU{device: d, options: options}
	if g.reset(); options.ValuesFirst {
		g.computer, g.timings.shapes = values.New(g.machine.Memory), map[shapeKey]*shape{}
		g.computer.Threads, g.computer.Progress = g.machine.Threads, options.ValuesProgress
	}
	return g, nil
}

func (g *GPU) reset() {
	g.machine = engine.NewMachine(g.device, g.settings())
}

// record notes a step that has been taken.
func (g *GPU) record(s step) {
	if !g.options.Values {
		g.journal = append(g.journal, s)
	}
}

// do takes a step that needs no context, and notes it. One that fails does so again when repeated, to the same effect.
func (g *GPU) do(action func(m *engine.Machine) error) error {
	g.record(func(context.Context) error {
		_ = action(g.machine)
		return nil
	})
	return action(g.machine)
}

// computeValues repeats everything so far with all values, and keeps computing them from then on.
func (g *GPU) computeValues(ctx context.Context) error { return g.repeat(ctx, true) }

// repeat takes every step so far again, on a new machine.
func (g *GPU) repeat(ctx context.Context, withValues bool) error {
	before := *g
	attempts := make([]attempt, len(g.pending))
	for i, p := range g.pending {
		attempts[i] = p.attempt
	}
	if withValues {
		g.options.Values, g.journal = true, nil
	}
	g.reset()
	for _, s := range before.journal {
		if err := s(ctx); err != nil {
			*g = before
			for i, p := range g.pending {
				p.attempt = attempts[i]
			}
			return err
		}
	}
	return nil
}

// Alloc reserves zeroed device memory and returns its address. Memory that is never touched costs nothing.
func (g *GPU) Alloc(bytes int64) (addr uint64, err error) {
	err = g.do(func(m *engine.Machine) (err error) {
		addr, err = m.Memory.Alloc(bytes, nil)
		return err
	})
	return addr, err
}

// Free releases what Alloc returned.
func (g *GPU) Free(addr uint64) error {
	if g.computer != nil {
		g.computer.NoteFree(addr)
	}
	return g.do(func(m *engine.Machine) error { return m.Memory.Free(addr) })
}

// Share makes the caller's own memory the contents of what Alloc has just returned, on a GPU with Options.Values.
// It must hold whole pages of 4 KiB, and last until the buffer is freed. The caller may use it between launches.
func (g *GPU) Share(addr uint64, pages []byte) {
	if g.machine.Memory.Attach(addr, pages); g.computer != nil {
		g.computer.NoteShared(addr)
	}
}

// Write copies data to device memory. It takes no simulated time and leaves the caches alone.
func (g *GPU) Write(addr uint64, data []byte) error {
	if !g.options.Values {
		data = bytes.Clone(data)
	}
	if g.computer != nil {
		g.computer.NoteWrite(addr, data)
	}
	return g.do(func(m *engine.Machine) error { return m.Memory.Write(addr, data) })
}

// Read copies device memory to dst. If a launch left those values out, the launches so far are first repeated with them.
func (g *GPU) Read(addr uint64, dst []byte) error {
	if !g.machine.Known(addr) {
		if err := g.computeValues(context.Background()); err != nil {
			return err
		}
	}
	return g.machine.Memory.Read(addr, dst)
}

// Memory returns the device's memory, for tools that inspect it. Its contents are complete only with Options.Values.
func (g *GPU) Memory() *hbm.Memory { return g.machine.Memory }

// FlushL2 empties the L2 caches, as collecting counters does before each launch. It does nothing while launches are in flight.
func (g *GPU) FlushL2() {
	g.timings.noteCaches(1)
	_ = g.do(func(m *engine.Machine) error {
		m.FlushL2()
		return nil
	})
}

// FlushCaches is FlushL2 that also empties the Infinity Cache.
func (g *GPU) FlushCaches() {
	g.timings.noteCaches(2)
	_ = g.do(func(m *engine.Machine) error {
		m.FlushL2()
		m.FlushLLC()
		return nil
	})
}

// Module is a code object that has been loaded on a GPU.
type Module struct {
	gpu *GPU
	handle
	code map[*hsaco.Kernel]*decoded
}

type handle = abi.Handle

// Load copies a code object and its variables to the device.
func (g *GPU) Load(obj *hsaco.Object) (*Module, error) {
	if obj == nil {
		return nil, errors.New("no code object was given: get one from hsaco.Parse")
	}
	if obj.Arch != g.device.Arch {
		return nil, fmt.Errorf("the code is for %s, but %s runs %s: choose another GPU or compile for %[3]s", obj.Arch, g.device.Name, g.device.Arch)
	}
	module := &Module{gpu: g, code: map[*hsaco.Kernel]*decoded{}}
	err := g.do(func(m *engine.Machine) error {
		loaded, err := abi.LoadModule(m.Memory, obj)
		if module.handle = loaded.Handle(); err == nil && g.computer != nil {
			g.computer.Preload(loaded.Base)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return module, nil
}

// Symbol returns the device address and size of a variable.
func (m *Module) Symbol(name string) (addr uint64, size int64, err error) {
	offset, size, ok := abi.ModuleOf(m).Object.Symbol(name)
	if !ok {
		return 0, 0, fmt.Errorf("the code object has no symbol %q", name)
	}
	return abi.ModuleOf(m).Base + offset, size, nil
}
