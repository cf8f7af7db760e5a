package isa

// Kind says where an operand lives.
type Kind uint8

// The operand kinds.
const (
	None Kind = iota
	// SGPR covers the scalar registers in hardware numbering, so also VCC, M0 and EXEC.
	SGPR
	VGPR
	AGPR
	// Const is an inline constant or a literal.
	Const
	// Special is a read-only source such as SCC or src_shared_base; Reg is its hardware number.
	Special
)

// Hardware numbers of the named scalar registers and special sources.
const (
	FlatScratch  = 102
	VCC          = 106
	M0           = 124
	EXEC         = 126
	SharedBase   = 235
	SharedLimit  = 236
	PrivateBase  = 237
	PrivateLimit = 238
	VCCZ         = 251
	EXECZ        = 252
	SCC          = 253
)

// Operand is a range of registers or a constant.
type Operand struct {
	Kind Kind
	// Count is the width in dwords.
	Count uint8
	// Reg is the first register.
	Reg uint16
	// Neg, Abs and Sext are the input modifiers.
	Neg, Abs, Sext bool
	// Literal says that a constant follows the instruction even if an inline form exists.
	Literal bool
	// Value holds a constant's bits as the instruction sees them, at the operand's own type and width.
	Value uint64
}

// S returns count scalar registers starting at reg.
func S(reg, count int) Operand { return Operand{Kind: SGPR, Reg: uint16(reg), Count: uint8(count)} }

// V returns count vector registers starting at reg.
func V(reg, count int) Operand { return Operand{Kind: VGPR, Reg: uint16(reg), Count: uint8(count)} }

// A returns count accumulator registers starting at reg.
func A(reg, count int) Operand { return Operand{Kind: AGPR, Reg: uint16(reg), Count: uint8(count)} }

// Bits returns a 32-bit constant.
func Bits(value uint32) Operand { return Operand{Kind: Const, Count: 1, Value: uint64(value)} }
