// Package untimed runs waves without timing them. It executes only a kernel's slice, the instructions that
// addresses and branches depend on, and so finds out what a launch will do at a fraction of the cost of simulating it.
package untimed

import (
	"math"
	"slices"
	"sync"

	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
	"github.com/cdnasim/cdnasim/simd/alu"
)

// Executor runs waves of one launch on one die. One host thread uses it at a time.
type Executor struct {
	// The Unit holds the first fault, and the buffers that the waves have read and written.
	*address.Unit
	// Memory takes the needed accesses. By default stores are held back in it, and never reach the device.
	Memory memop.Backed
	// Visit, if set, is shown each vector memory access that is located: a pattern, and how far that has moved.
	// The work then has no sample of them.
	Visit func(m *kernel.MemoryOp, p *address.Pattern, shift uint64)
	// VisitScalar, if set, is shown the first address of each scalar load.
	VisitScalar func(m *kernel.MemoryOp, addr uint64)
	// Polled says that a wave has run an instruction by which it could see what another one stores.
	Polled bool
	// Rough, for a kernel whose slice is everything, saves the sorting of lanes into cache lines and banks. The work then
	// has a guess at the lines of loads and stores, and neither their sample nor any cycles in the LDS.
	Rough bool

	kernel *kernel.Kernel
	memory *hbm.Memory
	die    int
	// blocks holds those that have been needed so far, by their first instruction.
	blocks []*block
	// joins holds, by joinKey, functions that return joined steps.
	joins *sync.Map
	// ran and parts list the whole blocks and the parts of blocks that have run since the last TakeWork.
	ran   []*block
	parts []blockPart
	tally
	// One in sampled accesses is followed: those whose hash is no more than sampledBelow.
	sampled      int
	sampledBelow uint64
	seen         []seenKey
	period       uint32
	// The first queued entries of chosen have yet to be followed.
	chosen [64]chosenAccess
	queued int
	// switches says that the kernel may turn its vector instructions off.
	switches bool
	lines    []address.Line
	group    *Workgroup
	// For a Rough executor, buffers holds the one that each memory instruction touched last.
	buffers []hbm.Region
	extent  memop.Extent
}

type blockPart struct{ first, end int32 }

// NewExecutor returns an executor for a die.
func NewExecutor(k *kernel.Kernel, die int, memory *hbm.Memory) *Executor {
	return &Executor{
		Unit: address.NewUnit(k, memory, address.Ideal{}), Memory: storebuf.New(memory),
		sampled: SampledAccesses(k.Device), sampledBelow: math.MaxUint64 / uint64(SampledAccesses(k.Device)),
		joins: new(sync.Map), kernel: k, memory: memory, buffers: make([]hbm.Region, k.MemoryOps), die: die, blocks: make([]*block, len(k.Ops)), seen: make([]seenKey, seenKeys), period: 1,
		switches: k.Slice.All && slices.ContainsFunc(k.Program.Insts, func(inst program.Inst) bool { return inst.Op != nil && inst.SwitchesVectors() }),
	}
}

// Reset prepares the executor for another launch of its kernel.
func (e *Executor) Reset() {
	e.Unit.Reset()
	clear(e.buffers)
	e.TakeWork(nil)
	e.Polled = false
}

// WorthRunning reports whether running a kernel untimed tells what it will do, for much less than simulating it. That is not so
// if its path depends on the time, on an atomic's result or on the products of MFMAs, or if its slice cannot be found.
func WorthRunning(k *kernel.Kernel) bool {
	return !k.Slice.All && !ReadsClock(k) && !slices.ContainsFunc(k.Ops, func(o kernel.Op) bool { return o.Class == program.MFMA && o.Run != nil })
}

// Depth says how much of a wave's work an executor does.
type Depth uint8

// The depths.
const (
	// Values executes the slice, which takes the wave where it would go.
	Values Depth = iota
	// Lines also locates every vector and scalar memory instruction.
	Lines
	// Addresses also locates every other memory instruction, checks its bounds and counts its lines and bank conflicts.
	Addresses
	// roughAddresses is what a Rough executor does in place of Addresses.
	roughAddresses
)

// Cursor is a wave's place in its program, and how it got there.
type Cursor struct {
	Wave *address.Wave
	// At is the index of the next instruction.
	At int32
	// Blocks counts the straight runs of instructions so far, Trips the backward branches, and Barriers the barriers passed.
	Blocks, Trips, Barriers int64
	// LeastCycles is that feature for this wave alone, and Length is its Work.Length.
	LeastCycles, Length int64
	// Ended says that the wave has ended or faulted. AtBarrier is set after a barrier if the contents of LDS are needed.
	Ended, AtBarrier bool
}

// RunBlock takes a wave through its next branch or, if the contents of LDS are needed, its next barrier.
func (e *Executor) RunBlock(c *Cursor, depth Depth) {
	b, k := e.blockAt(c.At), e.kernel
	if b.runs++; b.runs == 1 {
		e.ran, e.Polled = append(e.ran, b), e.Polled || b.polls
	}
	c.Blocks, c.Barriers, c.LeastCycles, c.Length = c.Blocks+1, c.Barriers+b.barriers, c.LeastCycles+b.cycles, c.Length+b.cycles
	if e.Rough && !e.switches {
		depth = roughAddresses
	}
	steps := b.joined[depth]
	if steps == nil {
		steps = e.earlySteps(b, depth)
	}
	if c.Ended = !e.run(c, steps); c.Ended {
		return
	}
	switch o := b.last; o.Class {
	case program.Branch:
		next, _, err := k.Program.Branch(&k.Program.Insts[o.Index], &c.Wave.State)
		if c.At, c.Ended = next, err != nil; err != nil {
			e.Fail(c.Wave, o.Index, kernel.MemoryFault, err)
		} else if next <= o.Index {
			c.Trips++
		}
	case program.End:
		c.Ended = true
	case program.Trap, program.Invalid:
		kind, err := k.Stop(o)
		e.Fail(c.Wave, o.Index, kind, err)
		c.Ended = true
	default:
		c.At, c.AtBarrier = o.Next.Index, o.Class == program.Barrier && k.Slice.LDS
	}
}

// Reaches reports whether an instruction lies in the wave's next block, and if so how many barriers it will then have passed.
func (e *Executor) Reaches(c *Cursor, index int32) (barriers int64, ok bool) {
	b := e.blockAt(c.At)
	if c.Ended || index < b.first || index > b.last.Index {
		return 0, false
	}
	return c.Barriers + b.barriers - e.blockAt(index).barriers, true
}

// RunTo takes a wave up to an instruction that it Reaches.
func (e *Executor) RunTo(c *Cursor, index int32, depth Depth) {
	steps := e.blockAt(c.At).steps[depth]
	for i := range steps {
		if steps[i].index < index && !c.Ended {
			c.Ended = !e.run(c, steps[i:i+1])
		}
	}
	e.parts, c.At = append(e.parts, blockPart{c.At, index}), index
}

// run executes some steps, and reports whether that worked.
func (e *Executor) run(c *Cursor, steps []step) bool {
	w := c.Wave
	for i := range steps {
		s := &steps[i]
		switch {
		case s.run != nil:
			s.run(&w.State)
		case s.direct != nil:
			if !e.accessDirectly(c, s) {
				return false
			}
		case !e.access(c, s):
			return false
		}
		w.Invalidate(s.clobbers)
	}
	return true
}

// access locates a memory instruction and executes it if it is needed. It reports whether that worked.
func (e *Executor) access(c *Cursor, s *step) bool {
	w, m := c.Wave, s.mem
	if e.switches && w.State.Mode&alu.SkipsVectors != 0 && s.class.IsVector() {
		return true
	}
	if e.Rough && e.locateRoughly(c, s) {
		return e.Execute(w, m, e.Memory)
	}
	execute := m.Needed
	switch s.class {
	case program.VMEM:
		p, shift, ok := e.Vector(w, m)
		if !ok {
			return false
		}
		c.Length += e.countVector(m, p, shift)
	case program.LDS:
		var p *address.Pattern
		p, execute = e.LDS(w, m)
		cycles := int64(p.Cycles) * s.times
		e.ldsCycles, c.Length = e.ldsCycles+cycles, c.Length+cycles
	default:
		start, end, ok := e.Scalar(w, m)
		if !ok {
			return false
		}
		if start < end && !e.Rough {
			if e.sample(start, 1); e.VisitScalar != nil && m.Action == memop.Load {
				e.VisitScalar(m, start)
			}
		}
	}
	return !execute || e.Execute(w, m, e.Memory)
}

// countVector adds a vector memory access to the work, and returns what it adds to the wave's length.
func (e *Executor) countVector(m *kernel.MemoryOp, p *address.Pattern, shift uint64) (length int64) {
	if m.Space == memop.Flat && e.Access.LDS != 0 {
		length = int64(e.LocatedBankCost(m).Cycles)
		e.ldsCycles += length
	}
	e.addressCycles += int64(p.Cycles)
	first, lines := p.Extent(shift)
	if lines == 0 {
		return length
	}
	if m.Action == memop.Load {
		e.loaded += int64(lines)
	} else if e.stored += int64(lines); m.Action == memop.Atomic {
		e.countAtomic(p, shift)
	}
	if e.Visit != nil {
		e.Visit(m, p, shift)
	} else {
		e.sample(first, lines)
	}
	return length + lineCycles*int64(lines)
}
