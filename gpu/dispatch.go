package gpu

import (
	"context"
	"fmt"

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
	p, err := g.Start(m, k, d)
	if err != nil {
		return nil, err
	}
	return p.Wait(ctx)
}

func (g *GPU) compile(m *Module, k *hsaco.Kernel, prepared *abi.Dispatch, values bool) (*kernel.Kernel, error) {
	block := prepared.Config.Block
	threads := block[0] * block[1] * block[2]
	occupancy, err := g.device.Occupancy(device.ResourcesOf(k, threads, prepared.Config.LDS))
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", k.DisplayName(), err)
	}
	code, err := program.Load(abi.ModuleOf(m).Object, prepared.Layout, prepared.Entry, abi.ModuleOf(m).Base)
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", k.DisplayName(), err)
	}
	slice := code.Everything()
	if !g.options.Values && !values {
		slice = code.TimingSlice(threads%wave.Lanes == 0)
	}
	waves := min(prepared.Workgroups*int64(prepared.WavesPerGroup), int64(occupancy.SlotsPerSIMD*device.SIMDs*g.device.CUs()))
	if held := waves * int64(wave.Lanes*prepared.ScratchBytes); slice.Scratch && held > maxScratchBytes {
		return nil, fmt.Errorf("kernel %s: the scratch of its %d resident waves takes %d bytes on the host, past the limit of %d: use a smaller grid or less scratch",
			k.DisplayName(), waves, held, int64(maxScratchBytes))
	}
	return kernel.New(g.device, code, slice, occupancy, prepared.Shape()), nil
}
