package abi

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/hostcall"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Limits on a dispatch.
const (
	// MaxThreads is the largest workgroup.
	MaxThreads = 1024
	// MaxGridThreads is the most threads along one dimension of the grid: the dispatch packet holds 32 bits.
	MaxGridThreads = math.MaxUint32
	// MaxWaves is the most waves in a launch. The hardware takes more, but even looking at each of them would take hours.
	MaxWaves = 1 << 30
	// MaxScratchBytes is the most scratch for one lane: a wave may have 8,191 KiB.
	MaxScratchBytes = 8191 * 1024 / wave.Lanes
	// DynamicStackBytes is what a kernel with recursion or indirect calls gets beyond its fixed scratch, by default.
	DynamicStackBytes = 4096

	// maxLDSBytes only keeps sums small; the device sets the real limit.
	maxLDSBytes = 1 << 24
	// preloadPrologue is the code that loads preloaded arguments where firmware cannot, and is skipped here.
	preloadPrologue = 256
)

// Config is what the host gives to a dispatch.
type Config struct {
	// Grid counts workgroups and Block counts threads.
	Grid, Block [3]int
	// LDS is the dynamic LDS of a workgroup, in bytes.
	LDS int
	// Args holds the explicit arguments. Missing bytes are zero.
	Args []byte
	// Stack, if not 0, replaces DynamicStackBytes.
	Stack int
}

// Dispatch is one launch, ready for its waves to start.
type Dispatch struct {
	Config Config
	Layout wave.Layout
	// Entry is the address in the code object of the first instruction to run.
	Entry         uint64
	Workgroups    int64
	WavesPerGroup int
	// LDSBytes is for a workgroup, static and dynamic together. ScratchBytes is for one lane.
	LDSBytes, ScratchBytes int
	// Kernarg is the device address of the arguments.
	Kernarg uint64
	// InitialSGPRs counts the SGPRs, from s0, that hold a value when a wave starts.
	InitialSGPRs int
	// Host is nil unless the kernel may print or allocate.
	Host *hostcall.Host

	// printBuffer is nil unless the kernel may use buffered printf.
	printBuffer *hostcall.PrintBuffer

	mem    *hbm.Memory
	kernel *hsaco.Kernel
	packet uint64
	start  waveStart
}

// NewDispatch checks a launch against its kernel, and writes its arguments and dispatch packet to device memory.
func NewDispatch(mem *hbm.Memory, m *Module, k *hsaco.Kernel, c Config) (*Dispatch, error) {
	workgroups, err := countWorkgroups(c)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkBlock(k, c.Block), checkResources(k, c)); err != nil {
		return nil, err
	}
	kd := k.Descriptor
	d := &Dispatch{
		Config: c, Entry: k.Entry, Workgroups: workgroups, mem: mem, kernel: k,
		Layout:        wave.Layout{Arch: m.Object.Arch, AccumOffset: kd.AccumOffset, Registers: kd.VectorRegisters},
		WavesPerGroup: (c.Block[0]*c.Block[1]*c.Block[2] + wave.Lanes - 1) / wave.Lanes,
		LDSBytes:      kd.LDSBytes + c.LDS,
		ScratchBytes:  (kd.ScratchBytes + 3) &^ 3,
	}
	if kd.DynamicStack {
		d.ScratchBytes = min(d.ScratchBytes+(cmp.Or(c.Stack, DynamicStackBytes)+3)&^3, MaxScratchBytes)
	}
	if kd.PreloadDwords > 0 {
		d.Entry += preloadPrologue
	}
	args, err := d.writeArguments(m)
	if err != nil {
		d.Release()
		return nil, err
	}
	d.prepareWaves(args)
	return d, nil
}

// GridBarrier returns the address of the state that the runtime gives to a cooperative launch's grid.sync().
func (d *Dispatch) GridBarrier() uint64 { return d.packet + gridSyncOffset }

// Shape returns what the hardware needs to know about the launch.
func (d *Dispatch) Shape() kernel.Shape {
	block := d.Config.Block
	return kernel.Shape{
		Workgroups: d.Workgroups, WavesPerGroup: d.WavesPerGroup, FullWaves: block[0]*block[1]*block[2]%wave.Lanes == 0,
		LDSBytes: d.LDSBytes, ScratchBytes: d.ScratchBytes, InitWave: d.InitWave,
	}
}

// TimingKernel decodes the launch's kernel from its module, to be run without the values that timing does not need.
func (d *Dispatch) TimingKernel(m *Module, dev *device.Device, occupancy device.Occupancy) (*kernel.Kernel, error) {
	code, err := program.Load(m.Object, d.Layout, d.Entry, m.Base)
	if err != nil {
		return nil, err
	}
	shape := d.Shape()
	return kernel.New(dev, code, code.TimingSlice(shape.FullWaves), occupancy, shape), nil
}

// StackAdvice says how to get more scratch, or nothing if the kernel's need is fixed.
func (d *Dispatch) StackAdvice() string {
	if !d.kernel.Descriptor.DynamicStack {
		return ""
	}
	return "if the stack has overflowed, recurse less deeply, or raise hipLimitStackSize in a program under cdnasim exec"
}

// Output returns what the launch has printed. It must be called before Release.
func (d *Dispatch) Output() []hostcall.Message {
	return append(d.printBuffer.Output(d.mem), d.Host.Output()...)
}

// CallsHostAt reports whether an atomic at an address prints, or asks the host for memory.
func (d *Dispatch) CallsHostAt(addr uint64) bool {
	return d.Host.RingsAt(addr) || d.printBuffer.TakesRoomAt(addr)
}

// IsHostBuffer reports whether the allocation that starts at an address is one that the kernel shares with the runtime.
func (d *Dispatch) IsHostBuffer(start uint64) bool {
	return d.Host != nil && start == d.Host.Buffer || d.printBuffer != nil && start == d.printBuffer.Address
}

// Release frees the arguments, the dispatch packet and the host's buffers.
func (d *Dispatch) Release() {
	if d.printBuffer != nil {
		free(d.mem, d.printBuffer.Address)
	}
	if d.Host != nil {
		free(d.mem, d.Host.Buffer)
	}
	free(d.mem, d.Kernarg, d.packet)
	d.Kernarg, d.packet = 0, 0
}

// free ignores addresses that are zero or repeated, which are the only ones that Free refuses here.
func free(mem *hbm.Memory, addresses ...uint64) {
	for _, addr := range addresses {
		_ = mem.Free(addr)
	}
}

func countWorkgroups(c Config) (int64, error) {
	count, threads := int64(1), int64(1)
	for i, axis := range "xyz" {
		grid, block := int64(c.Grid[i]), int64(c.Block[i])
		switch {
		case grid < 1 || block < 1:
			return 0, fmt.Errorf("the grid is %s and the block is %s: every dimension must be at least 1", shape(c.Grid), shape(c.Block))
		case block > MaxThreads:
			return 0, fmt.Errorf("the block is %s: a workgroup has at most %d threads", shape(c.Block), MaxThreads)
		case grid > MaxGridThreads/block:
			return 0, fmt.Errorf("%d workgroups of %d threads along %c pass the limit of %d threads; the grid counts workgroups, not threads", grid, block, axis, int64(MaxGridThreads))
		}
		count, threads = min(count*grid, MaxWaves+1), threads*block
	}
	if waves := (min(threads, MaxThreads) + wave.Lanes - 1) / wave.Lanes; count*waves > MaxWaves {
		return 0, fmt.Errorf("the grid %s of blocks %s has more than %d waves, which is the most that can be simulated: use a smaller grid, "+
			"which counts workgroups and not threads", shape(c.Grid), shape(c.Block), MaxWaves)
	}
	return count, nil
}

func checkBlock(k *hsaco.Kernel, block [3]int) error {
	threads := block[0] * block[1] * block[2]
	switch {
	case threads > MaxThreads:
		return fmt.Errorf("the block %s has %d threads: a workgroup has at most %d", shape(block), threads, MaxThreads)
	case k.RequiredBlock != [3]int{} && block != k.RequiredBlock:
		return fmt.Errorf("kernel %s requires --block %s, not %s", k.DisplayName(), shape(k.RequiredBlock), shape(block))
	case k.MaxThreads > 0 && threads > k.MaxThreads:
		return fmt.Errorf("the block %s has %d threads, but kernel %s was compiled for at most %d: use a smaller block or raise its launch bounds", shape(block), threads, k.DisplayName(), k.MaxThreads)
	}
	return nil
}

func checkResources(k *hsaco.Kernel, c Config) error {
	kd := k.Descriptor
	switch {
	case c.LDS < 0 || c.LDS > maxLDSBytes || kd.LDSBytes > maxLDSBytes:
		return fmt.Errorf("no GPU has %d bytes of static and %d of dynamic LDS for a workgroup", kd.LDSBytes, c.LDS)
	case kd.ScratchBytes > MaxScratchBytes:
		return fmt.Errorf("kernel %s needs %d bytes of scratch for each lane; the limit is %d", k.DisplayName(), kd.ScratchBytes, MaxScratchBytes)
	case c.Stack < 0 || c.Stack > MaxScratchBytes:
		return fmt.Errorf("a stack of %d bytes for each lane is out of range: give 0 to %d", c.Stack, MaxScratchBytes)
	case len(c.Args) > hsaco.MaxKernargBytes:
		return fmt.Errorf("the arguments take %d bytes; the limit is %d", len(c.Args), hsaco.MaxKernargBytes)
	case kd.EnabledUserSGPRs() > kd.UserSGPRs:
		return fmt.Errorf("the descriptor of kernel %s enables %d user SGPRs but reserves %d", k.DisplayName(), kd.EnabledUserSGPRs(), kd.UserSGPRs)
	case kd.PreloadDwords > 0 && len(k.Code) <= preloadPrologue:
		return fmt.Errorf("kernel %s preloads arguments, so it starts %d bytes past its entry, but its code is only %d bytes long", k.DisplayName(), preloadPrologue, len(k.Code))
	}
	return nil
}

func shape(dims [3]int) string { return fmt.Sprintf("%d,%d,%d", dims[0], dims[1], dims[2]) }
