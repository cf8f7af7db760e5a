package memop

import (
	"errors"
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Op is a compiled memory instruction. It never changes, so threads may share it.
type Op struct {
	Shape
	locate  locator
	execute executor
}

type (
	locator  func(s *wave.State, a *Access)
	executor func(s *wave.State, a *Access, mem Memory) error
)

// Locate works out where the instruction goes. It changes nothing but a, and leaves
// stale values in the lanes that it does not list.
func (op *Op) Locate(s *wave.State, a *Access) {
	a.Global, a.LDS, a.Scratch, a.Dropped = 0, 0, 0, 0
	op.locate(s, a)
}

// Execute moves the data of an access that Locate has just found for the same state.
// It uses s.Temp. Out-of-range LDS reads give zero and such writes are dropped.
func (op *Op) Execute(s *wave.State, a *Access, mem Memory) error { return op.execute(s, a, mem) }

var errUnknown = errors.New("its meaning is not implemented")

// Compile prepares an SMEM, DS, MUBUF, MTBUF, FLAT, GLOBAL or SCRATCH instruction.
func Compile(inst *isa.Inst, layout wave.Layout) (*Op, error) {
	if inst == nil || inst.Op == nil {
		return nil, errors.New("the instruction has no opcode")
	}
	c := &compiler{inst: inst, layout: layout}
	var op *Op
	switch inst.Op.Encoding {
	case isa.SMEM:
		op = c.scalar()
	case isa.DS:
		op = c.dataShare()
	case isa.MUBUF, isa.MTBUF:
		op = c.buffer()
	case isa.FLAT, isa.GLOBAL, isa.SCRATCH:
		op = c.flat()
	default:
		c.fail(errors.New("it is not a memory instruction"))
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s cannot be executed: %w", inst.Op.Name, c.err)
	}
	return op, nil
}

// compiler resolves operands and keeps the first error, so that nothing needs checking at run time.
type compiler struct {
	inst   *isa.Inst
	layout wave.Layout
	err    error
}

func (c *compiler) fail(err error) *Op {
	if c.err == nil {
		c.err = err
	}
	return nil
}

// vector returns the place in State.VGPR of an operand that is count registers wide.
func (c *compiler) vector(o isa.Operand, count int) int {
	index := c.layout.Index(o)
	switch {
	case o.Kind != isa.VGPR && o.Kind != isa.AGPR:
		c.fail(errors.New("a vector register operand is missing"))
	case index < 0 || index+count > c.layout.Registers:
		c.fail(fmt.Errorf("an operand lies outside the kernel's %d vector registers", c.layout.Registers))
	}
	return index
}

// scalars returns the first of count scalar registers.
func (c *compiler) scalars(o isa.Operand, count int) int {
	if o.Kind != isa.SGPR || int(o.Reg)+count > len(wave.State{}.SGPR) {
		c.fail(fmt.Errorf("an operand must be %d scalar registers", count))
	}
	return int(o.Reg)
}

// scalarSource is a 32-bit scalar operand. One that is absent reads as zero.
type scalarSource struct {
	kind  isa.Kind
	value uint32
}

func (c *compiler) source(o isa.Operand) scalarSource {
	switch o.Kind {
	case isa.SGPR:
		return scalarSource{isa.SGPR, uint32(c.scalars(o, 1))}
	case isa.None, isa.Const:
		return scalarSource{isa.Const, uint32(o.Value)}
	case isa.Special:
		if o.Reg >= isa.VCCZ && o.Reg <= isa.SCC {
			return scalarSource{isa.Special, uint32(o.Reg)}
		}
	}
	c.fail(errors.New("its offset must be a scalar register or a constant"))
	return scalarSource{}
}

func (o scalarSource) read(s *wave.State) uint32 {
	switch o.kind {
	case isa.SGPR:
		return s.SGPR[o.value&127]
	case isa.Special:
		return condition(s, o.value)
	}
	return o.value
}

func condition(s *wave.State, reg uint32) uint32 {
	if reg == isa.SCC && s.SCC || reg == isa.VCCZ && s.Pair(isa.VCC) == 0 || reg == isa.EXECZ && s.Exec() == 0 {
		return 1
	}
	return 0
}

// m0Mask covers the bits of M0 that can hold an LDS offset.
func (c *compiler) m0Mask() uint32 {
	if c.layout.Arch == isa.GFX942 {
		return 1<<16 - 1
	}
	return 1<<18 - 1
}

// control is an instruction that only the timing model acts on.
func control(space Space) *Op {
	return &Op{Shape{Space: space, Action: Control}, nowhere, func(*wave.State, *Access, Memory) error { return nil }}
}

func nowhere(*wave.State, *Access) {}
