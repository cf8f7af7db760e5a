// Package tile builds gfx942 and gfx950 kernels from tiles, in the style of HipKittens.
//
// [Build] runs a Go function once, and each method that it calls appends machine instructions, so Go's
// own loops and conditions unroll at build time. Data lives in [Global], [Shared] and [Reg] tiles.
// [Kernel.Load], [Kernel.Store] and [Kernel.MMA] move and multiply them. [Kernel.Barrier],
// [Kernel.Stagger], [Kernel.Priority], [Kernel.Roles] and [Kernel.Interleave] make the schedule.
// Registers, s_waitcnt, hazard wait states, swizzles and bounds checks are worked out for you.
//
// The methods return no errors. The first mistake ends the function, and Build returns it with the
// line that made it.
package tile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/ir"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/lds/banks"
)

const (
	waveLanes = 64
	maxWaves  = 16
	// A CU has four SIMDs, whose waves share 512 registers a lane.
	simds         = 4
	simdRegisters = 512
	// maxInstructions stops a runaway Go loop early.
	maxInstructions = 200_000
)

// Spec names a kernel and sizes its launch.
type Spec struct {
	// Name is the kernel's symbol.
	Name string
	// Grid counts workgroups, and Waves the waves of each.
	Grid, Waves int
	// NoNaNPayloads promises that the low 16 bits of every F32 NaN are zero, as they are when NaNs come only from
	// arithmetic and from BF16 or narrower inputs. Rounding to BF16 then takes half the instructions on gfx942.
	NoNaNPayloads bool
}

// Kernel is a kernel under construction. It is valid only inside the function given to [Build].
type Kernel struct {
	dev      *device.Device
	spec     Spec
	program  *ir.Program
	args     []launch.Arg
	warnings []string
	// tiles is the grid that Place walks.
	tiles [2]int
	// entry holds the loads of the arguments, which run first.
	entry  []*ir.Inst
	scopes []*scope
	nodes  map[nodeKey]*node
	labels int
	// emitted counts instructions.
	emitted  int
	shared   []ir.Holder
	swizzles map[swizzleKey]banks.Layout
	// helpers holds the names of the functions that have called Helper.
	helpers map[string]bool

	thread, wave, workgroup Value
	// role is the waves that run the current code and share its copies.
	role           waveRange
	stagger        *Cond
	manual, masked bool
}

// Build runs body and returns the launch of the kernel that it describes.
func Build(dev *device.Device, spec Spec, body func(k *Kernel)) (l *launch.Launch, err error) {
	if dev == nil || body == nil {
		return nil, errors.New("tile.Build needs a device and a body")
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *ir.Error:
			l, err = nil, failure
		default:
			panic(failure)
		}
	}()
	k := newKernel(dev, spec)
	body(k)
	return k.finish()
}

var symbolPattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func newKernel(dev *device.Device, spec Spec) *Kernel {
	threads := spec.Waves * waveLanes
	require(symbolPattern.MatchString(spec.Name), "the kernel's name %q must be letters, digits and underscores", spec.Name)
	require(spec.Waves >= 1 && spec.Waves <= maxWaves, "a workgroup has 1 to %d waves, not %d", maxWaves, spec.Waves)
	require(spec.Grid >= 1 && spec.Grid <= math.MaxInt32/threads,
		"a grid of %d-wave workgroups has 1 to %d of them, not %d", spec.Waves, math.MaxInt32/threads, spec.Grid)
	k := &Kernel{
		dev: dev, spec: spec, scopes: []*scope{newScope()}, nodes: map[nodeKey]*node{}, role: waveRange{0, spec.Waves},
		swizzles: map[swizzleKey]banks.Layout{}, helpers: map[string]bool{},
		program: &ir.Program{
			Name: spec.Name, Arch: dev.Arch, Threads: threads,
			VectorBudget: simdRegisters / ceilDiv(spec.Waves, simds) &^ 7,
		},
	}
	k.thread = k.leaf(isa.V(0, 1), perLane, 0, threads-1)
	k.workgroup = k.leaf(isa.S(2, 1), perGroup, 0, spec.Grid-1)
	k.wave = k.uniform(k.thread.Div(waveLanes))
	return k
}

func (k *Kernel) finish() (*launch.Launch, error) {
	require(k.stagger == nil, "Stagger has no matching Unstagger")
	k.control("s_endpgm", 0)
	if k.program.LDSBytes > k.dev.LDS.Bytes {
		return nil, &ir.Error{Source: k.shared[len(k.shared)-1].Source, Message: fmt.Sprintf(
			"the shared tiles need %d bytes of LDS and %s has %d: use smaller tiles or fewer stages%s",
			k.program.LDSBytes, k.dev.Name, k.dev.LDS.Bytes, ir.Table("bytes", k.shared))}
	}
	k.program.Code = slices.Concat(k.entry, k.scopes[0].code)
	object, sources, err := ir.Compile(k.program)
	if err != nil {
		return nil, err
	}
	return &launch.Launch{
		Name: k.spec.Name, Code: object, Kernel: object.Kernels[0], Args: k.args, Sources: sources, Warnings: k.warnings, Tiles: k.tiles,
		Grid: [3]int{k.spec.Grid, 1, 1}, Block: [3]int{k.program.Threads, 1, 1},
	}, nil
}

// Arch returns the instruction set that the kernel is built for.
func (k *Kernel) Arch() isa.Arch { return k.dev.Arch }

// Workgroup returns the workgroup's index in the grid.
func (k *Kernel) Workgroup() Value { return k.workgroup }

// Wave returns the wave's index in its workgroup.
func (k *Kernel) Wave() Value { return k.wave }

// Lane returns the lane's index in its wave.
func (k *Kernel) Lane() Value { return k.thread.Mod(waveLanes) }

func ceilDiv(n, d int) int { return (n + d - 1) / d }
