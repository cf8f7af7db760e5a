// Package ir holds a kernel as machine instructions on virtual registers, and the passes that turn
// them into a code object. Compile lists the passes.
package ir

import (
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// Program is one kernel.
type Program struct {
	Name string
	Arch isa.Arch
	Code []*Inst
	// Args lists the explicit arguments, which the wave finds through s[0:1].
	Args              []hsaco.Arg
	Threads, LDSBytes int
	// VectorBudget is how many VGPRs and AGPRs together one wave may have.
	VectorBudget int

	// owners holds the owner of each virtual register.
	owners []*Owner
	// The registers in use, known after allocation.
	registerCounts
}

// Inst is an instruction or, if Op is nil, the place of a label.
type Inst struct {
	isa.Inst
	// Label names this place, and Target the place that a branch goes to. Zero is none.
	Label, Target int
	Source        hsaco.Position
	// LDS says what the instruction does to the LDS, if anything.
	LDS     *Access
	Barrier Barrier
	// Masked means that some lanes may be off, so the destination partly keeps its value.
	Masked bool
	// Manual turns off the automatic waits and wait states before this instruction.
	Manual bool
	// KeepWithNext keeps the next instruction directly after this one when streams are interleaved.
	KeepWithNext bool
}

// Access is a read or a write of the LDS bytes from Start up to End.
type Access struct {
	Start, End int
	Write      bool
	// Lag is how many barriers other waves may be behind the one that makes the access.
	Lag int
}

// Conflicts reports whether the order of two accesses matters. Either may be nil.
func (a *Access) Conflicts(b *Access) bool {
	return a != nil && b != nil && (a.Write || b.Write) && a.Start < b.End && b.Start < a.End
}

// Barrier says which waves execute an s_barrier.
type Barrier uint8

const (
	// NoBarrier marks every other instruction.
	NoBarrier Barrier = iota
	// Common is executed by every wave.
	Common
	// Shift is executed by some waves only, to put them one barrier behind the rest or to let them catch up.
	Shift
	// Divergent pairs with a barrier elsewhere in the code, so what the other waves do next is unknown.
	Divergent
)

// Owner is what a range of virtual registers belongs to.
type Owner struct {
	Name   string
	Source hsaco.Position
	// Pin is the physical register that the range must start at, or negative.
	Pin   int
	kind  isa.Kind
	first int
}

// Error is a fault in a kernel's source.
type Error struct {
	Source  hsaco.Position
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s", e.Source.File, e.Source.Line, e.Message)
}

// Every dword of register has one number, its slot: the three physical files, then the virtual
// registers. A virtual operand holds its slot in Reg.
const (
	fileSize     = 256
	firstVirtual = 3 * fileSize
)

// NewRegisters returns the first of count consecutive virtual registers. They stay together only
// where an instruction names them as one range. It fails when the numbers run out.
func (p *Program) NewRegisters(kind isa.Kind, count int, owner *Owner) (isa.Operand, bool) {
	owner.kind, owner.first = kind, p.slots()
	if owner.first+count > math.MaxUint16 {
		return isa.Operand{}, false
	}
	for range count {
		p.owners = append(p.owners, owner)
	}
	return isa.Operand{Kind: kind, Reg: uint16(owner.first), Count: 1}, true
}

// MoveTo puts an owner's registers in another file. Operands made earlier keep the old one.
func (o *Owner) MoveTo(kind isa.Kind) { o.kind = kind }

func (p *Program) slots() int { return firstVirtual + len(p.owners) }

func fileOf(kind isa.Kind) int {
	switch kind {
	case isa.VGPR:
		return 0
	case isa.AGPR:
		return 1
	default:
		return 2
	}
}

// span is a range of slots.
type span struct{ start, end int }

func (s span) overlaps(t span) bool { return s.start < t.end && t.start < s.end }

func spanOf(o isa.Operand) (span, bool) {
	if o.Kind != isa.VGPR && o.Kind != isa.AGPR && o.Kind != isa.SGPR {
		return span{}, false
	}
	start := int(o.Reg)
	if start < firstVirtual {
		start += fileOf(o.Kind) * fileSize
	}
	return span{start, start + int(o.Count)}, true
}

func spansOf(operands []isa.Operand) []span {
	spans := make([]span, 0, len(operands))
	for _, o := range operands {
		if s, ok := spanOf(o); ok {
			spans = append(spans, s)
		}
	}
	return spans
}

func anyOverlap(a, b []span) bool {
	for _, s := range a {
		for _, t := range b {
			if s.overlaps(t) {
				return true
			}
		}
	}
	return false
}

// effect lists the registers that an instruction reads and writes.
type effect struct{ reads, writes []span }

func (in *Inst) effect() effect {
	if in.Op == nil {
		return effect{}
	}
	return effect{spansOf(in.Reads()), spansOf(in.Writes())}
}

func effectsOf(code []*Inst) []effect {
	effects := make([]effect, len(code))
	for i, in := range code {
		effects[i] = in.effect()
	}
	return effects
}

// Operands returns every operand field, used or not.
func (in *Inst) Operands() []*isa.Operand {
	return []*isa.Operand{
		&in.Dst, &in.Carry, &in.Src[0], &in.Src[1], &in.Src[2], &in.Scale[0], &in.Scale[1],
		&in.Addr, &in.Data, &in.Data1, &in.Base, &in.SOffset,
	}
}

func (in *Inst) is(name string) bool { return in.Op != nil && in.Op.Name == name }

// control returns a SOPP instruction that a pass inserts before another.
func (p *Program) control(name string, imm uint16, before *Inst) *Inst {
	op, _ := isa.Lookup(p.Arch, name)
	return &Inst{Inst: isa.Inst{Op: op, Imm: imm}, Source: before.Source}
}
