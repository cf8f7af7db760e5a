package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// checker holds what the workgroups of one launch share.
type checker struct {
	options   Options
	device    *device.Device
	occupancy device.Occupancy
	// deviceMemory is as the launch finds it. Each pass lays its own stores over it.
	deviceMemory *hbm.Memory
	module       *abi.Module
	kernel       *hsaco.Kernel
	dispatch     *abi.Dispatch
	code         *code
	sources      map[uint64]hsaco.Position
	// capacity is how many workgroups the GPU holds at once.
	capacity, xcds int

	buffers      map[hbm.Region]*buffer
	recentBuffer *buffer
	variables    []extent
	pointees     []pointee
	// mayWrap says that the kernel has a buffer large enough for a 32-bit offset to wrap inside it.
	mayWrap bool
	// usesHeap and mixesPointers say that the kernel has called malloc, and subtracted pointers to different buffers.
	usesHeap, mixesPointers bool
	copyNumbers             map[string]int

	pass
	findingLog
	idle     []*group
	restarts int
	// reversed marks the second pass, which turns the order of waves and workgroups round. inOrder rules out sampling.
	reversed, inOrder bool

	// operations is a stock of unused ones.
	operations []operation

	// Working space for the running instruction.
	access    memop.Access
	footprint footprint
	temp      *wave.Temp
	prober    prober
	sink      taintSink
	// typedPointers reads the debug information when it is first needed.
	typedPointers func() []typedPointer
	pieces        []piece
	// cleared is the last earlier access that it was found to have no conflict with.
	cleared deviceTouch
}

func newChecker(dev *device.Device, mem *hbm.Memory, m *abi.Module, k *hsaco.Kernel, config abi.Config, options Options) (*checker, error) {
	if m.Object.Arch != dev.Arch {
		return nil, fmt.Errorf("the code is for %s, but %s runs %s: choose another --gpu", m.Object.Arch, dev.Name, dev.Arch)
	}
	d, err := abi.NewDispatch(mem, m, k, config)
	if err != nil {
		return nil, err
	}
	occupancy, err := dev.Occupancy(device.ResourcesOf(k, config.Block[0]*config.Block[1]*config.Block[2], config.LDS))
	var program *code
	if err == nil {
		program, err = loadCode(m, d)
	}
	if err != nil {
		d.Release()
		return nil, err
	}
	options.MaxCycles = cmp.Or(options.MaxCycles, DefaultMaxCycles)
	c := &checker{
		device: dev, occupancy: occupancy, deviceMemory: mem,
		options: options, module: m, kernel: k, dispatch: d, code: program, xcds: dev.XCDs, capacity: dev.CUs() * occupancy.GroupsPerCU,
		buffers: map[hbm.Region]*buffer{}, recentBuffer: &noBuffer, variables: variablesOf(m), pointees: make([]pointee, manyPointers+1),
		copyNumbers: map[string]int{}, temp: new(wave.Temp),
		pass: pass{memory: newOverlay(mem, d.Host)}, findingLog: newFindingLog(), footprint: newFootprint(d.LDSBytes),
	}
	c.sink.checker, c.typedPointers = c, sync.OnceValue(c.findTypedPointers)
	c.bufferAt(d.Kernarg).name, c.bufferAt(m.Base).name = "the kernel's arguments", "the code object's code and variables"
	return c, nil
}

func (c *checker) run(ctx context.Context) (*Report, error) {
	defer c.dispatch.Release()
	grid := c.dispatch.Config.Grid
	var suspects []int64
	var bounded bool
	if c.options.Workgroups == 0 && c.dispatch.Workgroups > 2 {
		suspects, bounded = c.screen(ctx)
	}
	err := c.runPass(ctx, func() *sample {
		s := newSample(grid, c.options.Workgroups)
		s.require(suspects)
		s.inOrder = s.inOrder || c.inOrder
		return s
	})
	if err != nil {
		return nil, err
	}
	r := c.coverage()
	r.AllBounded = bounded || r.Covered == r.Workgroups
	if (c.orderMatters || len(c.orderedGroups) > 0) && !c.stopped {
		const workgroups = 4
		first, count := c.reversedGroups(), int64(0)
		if c.orderMatters {
			count = min(r.Covered, workgroups)
		}
		c.reversed, c.options.Progress = true, nil
		err := c.runPass(ctx, func() *sample {
			s := newSample(grid, max(count, int64(len(first))))
			s.planned, s.inOrder = slices.Concat(first, s.planned), false
			return s
		})
		if err != nil {
			return nil, err
		}
	}
	r.Findings, r.Stopped = c.distinctFindings(), c.stopped
	return r, nil
}

func (c *checker) distinctFindings() []Finding {
	if c.raceReadUnwritten {
		for _, i := range slices.Backward(c.unwrittenLDS) {
			c.findings = slices.Delete(c.findings, i, i+1)
		}
	}
	return mergeBySource(c.findings)
}

func (c *checker) coverage() *Report {
	r := &Report{
		Kernel: c.kernel.DisplayName(), Instructions: c.instructions,
		Workgroups: c.dispatch.Workgroups, Covered: c.sample.count, Ranges: c.sample.ranges(), Dropped: []Dropped{},
		OpenCounter: !c.stopped && c.sample.count < c.sample.total && c.awaitsLastArrival(),
	}
	for _, d := range c.dropped {
		r.Dropped = append(r.Dropped, *d)
	}
	slices.SortFunc(r.Dropped, func(a, b Dropped) int { return cmp.Compare(a.PC, b.PC) })
	return r
}
