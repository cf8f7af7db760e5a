package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// checker holds what the workgroups of one launch share.
type checker struct {
	options     Options
	module      *abi.Module
	kernel      *hsaco.Kernel
	dispatch    *abi.Dispatch
	code        *code
	memory      *overlay
	sources     map[uint64]hsaco.Position
	bufferNames map[uint64]string

	sample *sample
	// capacity is how many workgroups the GPU holds at once.
	capacity, xcds int
	resident, idle []*group
	// work weighs the instructions by what they cost to check.
	work, instructions int64
	// stopped is set by a deadlock or a fault.
	stopped bool
	// orderMatters says that a flag or an atomic has excused two accesses, which another order of the waves may not.
	orderMatters, reversed bool

	findings  []Finding
	causes    map[cause]bool
	stretches map[raceStretch]bool
	dropped   map[*step]*Dropped
	// unwrittenLDS indexes the findings that a race explains, if racedUnwritten is set.
	unwrittenLDS   []int
	racedUnwritten bool

	// Working space for the running instruction.
	access    memop.Access
	footprint footprint
	temp      wave.Temp
	prober    prober
	sink      taintSink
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
	return &checker{
		options: options, module: m, kernel: k, dispatch: d, code: program, memory: newOverlay(mem, d.Host),
		bufferNames: map[uint64]string{d.Kernarg: "the kernel's arguments", m.Base: "the code object's code and variables"},
		sample:      newSample(config.Grid, options.Workgroups), xcds: dev.XCDs, capacity: dev.CUs() * occupancy.GroupsPerCU,
		causes: map[cause]bool{}, stretches: map[raceStretch]bool{}, dropped: map[*step]*Dropped{}, footprint: newFootprint(d.LDSBytes),
	}, nil
}

func (c *checker) run(ctx context.Context) (*Report, error) {
	defer c.dispatch.Release()
	if err := c.pass(ctx); err != nil {
		return nil, err
	}
	r := c.coverage()
	if c.orderMatters && !c.stopped {
		const workgroups = 4
		c.sample, c.memory = newSample(c.dispatch.Config.Grid, min(r.Covered, workgroups)), newOverlay(c.memory.base, c.dispatch.Host)
		c.reversed, c.options.Progress = true, nil
		if err := c.pass(ctx); err != nil {
			return nil, err
		}
	}
	r.Findings, r.Stopped = c.distinctFindings(), c.stopped
	return r, nil
}

// pass takes workgroups one at a time. While those that are running only wait, it starts others
// in the GPU's own order, and as many as the GPU would hold.
func (c *checker) pass(ctx context.Context) error {
	// A poll that sees no change may still be a loop that ends by itself, so more start only after some rounds.
	const patience, quietRound = 256, 16
	waited, batch := 0, 1
	for !c.stopped {
		if len(c.resident) == 0 {
			number, ok := c.sample.next(c.work)
			if !ok {
				break
			}
			c.start(number)
			waited, batch = 0, 1
		}
		version := c.memory.version
		if err := c.round(ctx); err != nil {
			return err
		}
		if waited++; version == c.memory.version {
			waited += quietRound
		}
		stuck := !slices.ContainsFunc(c.resident, func(g *group) bool { return !g.stuck() })
		if len(c.resident) == 0 || c.stopped || !stuck && waited < patience {
			continue
		}
		if c.admit(batch) == 0 && stuck {
			c.reportStuck()
		}
		waited, batch = patience-2*quietRound, min(2*batch, c.capacity)
	}
	return nil
}

// round runs each resident workgroup until it ends or only waits.
func (c *checker) round(ctx context.Context) error {
	waiting := c.resident[:0]
	for _, g := range c.resident {
		if err := g.run(ctx); err != nil {
			return err
		}
		if g.live > 0 {
			waiting = append(waiting, g)
		} else {
			c.idle = append(c.idle, g)
		}
	}
	c.resident = waiting
	if c.options.Progress != nil {
		c.options.Progress(c.sample.progress(c.work))
	}
	return nil
}

// admit starts up to count of the lowest workgroups not yet run. Those that the sample ran ahead of their turn take no room.
func (c *checker) admit(count int) (started int) {
	for ; started < count; started++ {
		number, ok := c.sample.lowestLeft()
		ahead := 0
		for _, g := range c.resident {
			if g.number > number {
				ahead++
			}
		}
		if !ok || len(c.resident)-ahead >= c.capacity {
			break
		}
		c.start(number)
	}
	return started
}

func (c *checker) start(number int64) {
	var g *group
	if last := len(c.idle) - 1; last >= 0 {
		g, c.idle = c.idle[last], c.idle[:last]
	} else {
		g = newGroup(c)
	}
	g.reset(number)
	c.sample.take(number)
	c.resident = append(c.resident, g)
}

func (c *checker) distinctFindings() []Finding {
	if c.racedUnwritten {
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
	}
	for _, d := range c.dropped {
		r.Dropped = append(r.Dropped, *d)
	}
	slices.SortFunc(r.Dropped, func(a, b Dropped) int { return cmp.Compare(a.PC, b.PC) })
	return r
}
