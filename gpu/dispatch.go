package gpu

import (
	"context"
	"fmt"
	"sync"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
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
	if g.computer != nil && len(g.pending) == 0 {
		p, err := g.newPending(m, k, d)
		if err != nil {
			return nil, err
		}
		return p.dispatchValuesFirst(ctx)
	}
	p, err := g.Start(m, k, d)
	if err != nil {
		return nil, err
	}
	return p.Wait(ctx)
}

// decoded is a kernel's program, which all its launches share.
type decoded struct {
	*program.Program
	// slices holds the timing slices that have been needed, by whether every wave is full.
	slices map[bool]*program.Slice
	// whole gives the slice of everything, and prepared holds the first launch with each slice.
	whole    func() *program.Slice
	prepared map[*program.Slice]*kernel.Kernel
}

func (d *decoded) timingSlice(fullWaves bool) *program.Slice {
	if d.slices[fullWaves] == nil {
		d.slices[fullWaves] = d.TimingSlice(fullWaves)
	}
	return d.slices[fullWaves]
}

func (p *Pending) threads() int    { return p.config.Block[0] * p.config.Block[1] * p.config.Block[2] }
func (p *Pending) fullWaves() bool { return p.threads()%wave.Lanes == 0 }

func (p *Pending) compile() (*kernel.Kernel, error) {
	g, m, k, prepared := p.module.gpu, p.module, p.kernel, p.dispatch
	occupancy, err := g.device.Occupancy(device.ResourcesOf(k, p.threads(), p.config.LDS))
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", k.DisplayName(), err)
	}
	if m.code[k] == nil {
		loaded, err := program.Load(abi.ModuleOf(m).Object, prepared.Layout, prepared.Entry, abi.ModuleOf(m).Base)
		if err != nil {
			return nil, fmt.Errorf("kernel %s: %w", k.DisplayName(), err)
		}
		m.code[k] = &decoded{loaded, map[bool]*program.Slice{}, sync.OnceValue(loaded.Everything), map[*program.Slice]*kernel.Kernel{}}
	}
	code := m.code[k]
	var slice *program.Slice
	if !g.options.Values && !p.values || p.timingOnly {
		slice = code.timingSlice(p.fullWaves())
	} else {
		slice = code.whole()
	}
	waves := min(prepared.Workgroups*int64(prepared.WavesPerGroup), int64(occupancy.SlotsPerSIMD*device.SIMDs*g.device.CUs()))
	if held := waves * int64(wave.Lanes*prepared.ScratchBytes); slice.Scratch && held > maxScratchBytes {
		return nil, fmt.Errorf("kernel %s: the scratch of its %d resident waves takes %d bytes on the host, past the limit of %d: use a smaller grid or less scratch",
			k.DisplayName(), waves, held, int64(maxScratchBytes))
	}
	if code.prepared[slice] == nil {
		code.prepared[slice] = kernel.New(g.device, code.Program, slice, occupancy, prepared.Shape())
	}
	return code.prepared[slice].For(occupancy, prepared.Shape()), nil
}
