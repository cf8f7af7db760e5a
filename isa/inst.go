package isa

// Inst is one instruction. Fields that its opcode does not use are zero.
type Inst struct {
	Op   *Op
	Form Form
	// Size is the encoded length in bytes. Decode sets it and Encode ignores it.
	Size int

	// Dst is the result: an ALU destination, a compare's lane mask (VCC is spelled out in
	// the 32-bit form), or the registers that a load or a returning atomic fills.
	Dst Operand
	// Carry is a second, scalar result: a carry-out or the flag of v_div_scale.
	Carry Operand
	// Src holds the ALU sources in the order in which assembly text lists them, including
	// the VCC that the 32-bit forms of v_cndmask_b32 and v_addc_co_u32 read.
	Src [3]Operand
	// Scale holds the scales of A and B in a scaled MFMA.
	Scale [2]Operand

	// Addr is the per-lane address, index or offset of a memory instruction.
	Addr Operand
	// Data and Data1 are the values that a store or an atomic sends.
	Data, Data1 Operand
	// Base is the scalar base address or the buffer descriptor.
	Base Operand
	// SOffset is the scalar offset of a buffer or scalar memory instruction.
	SOffset Operand
	// Offset is the immediate offset as printed. Offset1 is the second one of a two-address LDS instruction.
	Offset, Offset1 int32

	// Imm is the 16-bit immediate of a SOPP or SOPK instruction.
	Imm   uint16
	Flags Flags

	// OMod scales the result: 1 by 2, 2 by 4, 3 by one half.
	OMod uint8
	// OpSel, OpSelHi, NegLo and NegHi have bit i for source i. Bit 3 of OpSel is for the destination.
	// In a scaled MFMA, bits 0 and 1 of OpSel and OpSelHi choose the bytes of the two scales.
	OpSel, OpSelHi, NegLo, NegHi uint8
	// CBSZ, ABID and BLGP are the MFMA broadcast controls, which some opcodes reuse as formats or negations.
	CBSZ, ABID, BLGP uint8
	// BitOp is the truth table of v_bitop3.
	BitOp uint8
	// Format is the data format (low four bits) and number format of a typed buffer instruction.
	Format uint8
	DPP    DPP
	SDWA   SDWA
}

// Form is one of the encodings of a vector ALU opcode. Opcodes with a single encoding use FormAuto.
type Form uint8

// The forms. Encode turns FormAuto into the shortest form that holds the operands.
const (
	FormAuto Form = iota
	Form32
	Form64
	FormDPP
	FormSDWA
)

// Flags are the one-bit modifiers of an instruction.
type Flags uint16

// The flags, named as in assembly text.
const (
	Clamp Flags = 1 << iota
	OffEn
	IdxEn
	ToLDS
	SC0
	SC1
	NT
	GLC
	GDS
	// ZeroOffset keeps the "offset:0x0" of a scalar access that also has an offset register. It changes only the encoding.
	ZeroOffset
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// DPP holds the lane shuffle of a FormDPP instruction.
type DPP struct {
	Ctrl              uint16
	RowMask, BankMask uint8
	BoundCtrl         bool
}

// SDWA holds the sub-dword selections of a FormSDWA instruction, in their hardware numbering:
// 0 to 3 are bytes, 4 and 5 are words and 6 is the dword.
type SDWA struct {
	DstSel uint8
	// DstUnused is 0 to pad with zeros, 1 to extend the sign and 2 to preserve.
	DstUnused uint8
	SrcSel    [2]uint8
}
