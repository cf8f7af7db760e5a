package isa

import (
	"fmt"
	"strconv"
)

const (
	xnackMask     = 104
	firstTrapTemp = 108
	trapTemps     = 16
	exitingWaveID = 239
	null          = 125
	scalarCodes   = 128
	// noBase in the place of a flat instruction's scalar base means "off".
	noBase = 0x7f

	generalSGPRs = 102
	vectorFile   = 256
)

var (
	pairNames    = map[uint16]string{FlatScratch: "flat_scratch", xnackMask: "xnack_mask", VCC: "vcc", EXEC: "exec"}
	specialNames = map[uint16]string{
		SharedBase: "shared_base", SharedLimit: "shared_limit", PrivateBase: "private_base", PrivateLimit: "private_limit",
		exitingWaveID: "pops_exiting_wave_id", VCCZ: "vccz", EXECZ: "execz", SCC: "scc",
	}
)

// String returns a register in LLVM's syntax, or a constant's bits, without modifiers.
func (o Operand) String() string {
	switch o.Kind {
	case VGPR:
		return rangeName("v", o.Reg, o.Count)
	case AGPR:
		return rangeName("a", o.Reg, o.Count)
	case SGPR:
		return o.scalarName()
	case Special:
		return "src_" + specialNames[o.Reg]
	case Const:
		return hex(o.Value)
	}
	return "off"
}

func (o Operand) scalarName() string {
	pair, named := pairNames[o.Reg&^1]
	switch {
	case named && o.Count == 1:
		return pair + [2]string{"_lo", "_hi"}[o.Reg&1]
	case named && o.Count == 2 && o.Reg&1 == 0:
		return pair
	case o.Reg == M0 && o.Count == 1:
		return "m0"
	case o.Reg >= firstTrapTemp && o.Reg < firstTrapTemp+trapTemps:
		return rangeName("ttmp", o.Reg-firstTrapTemp, o.Count)
	}
	return rangeName("s", o.Reg, o.Count)
}

func rangeName(file string, first uint16, count uint8) string {
	if count == 1 {
		return file + strconv.Itoa(int(first))
	}
	return file + "[" + strconv.Itoa(int(first)) + ":" + strconv.Itoa(int(first)+int(count)-1) + "]"
}

func hex(n uint64) string { return "0x" + strconv.FormatUint(n, 16) }

// exists reports whether every register of the operand is one that the hardware has.
func (o Operand) exists() bool {
	end := int(o.Reg) + int(o.Count)
	switch {
	case o.Kind == Special:
		return specialNames[o.Reg] != ""
	case o.Kind != SGPR:
		return end <= vectorFile
	case o.Reg < generalSGPRs:
		return end <= generalSGPRs
	case o.Reg >= firstTrapTemp && o.Reg < M0:
		return end <= M0
	case o.Reg == M0:
		return o.Count == 1
	}
	return o.Reg < scalarCodes && o.Reg != null && end <= int(o.Reg&^1)+2
}

// checkAlignment applies the rule that ranges start at an even register, and long scalar ones at a multiple of 4.
func (o Operand) checkAlignment() error {
	alignment := uint16(min(o.Count, 2))
	if o.Kind == SGPR && o.Count > 2 {
		alignment = 4
	}
	if o.Kind != Special && o.Reg%max(alignment, 1) != 0 {
		return fmt.Errorf("%v must start at a multiple of %d", o, alignment)
	}
	return nil
}

func (inst *Inst) operand(role item) *Operand {
	switch role {
	case dst:
		return &inst.Dst
	case carry:
		return &inst.Carry
	case src0, src1, src2:
		return &inst.Src[role-src0]
	case scale0, scale1:
		return &inst.Scale[role-scale0]
	case addr:
		return &inst.Addr
	case data:
		return &inst.Data
	case data1:
		return &inst.Data1
	case base:
		return &inst.Base
	}
	return &inst.SOffset
}

// width returns the dwords that a slot has in this instruction, or 0 if the instruction leaves it out.
// A scratch address and the scalar base of a flat access are optional whatever it returns.
func (inst *Inst) width(s *slot) uint8 {
	op := inst.Op
	switch {
	case s.role == dst && (op.is(atomic) && !inst.Flags.Has(SC0) || inst.Flags.Has(ToLDS)):
		return 0
	case s.role == addr && op.Encoding.isBuffer():
		return uint8(bit(inst.Flags.Has(OffEn)) + bit(inst.Flags.Has(IdxEn)))
	case s.role == addr && op.Encoding == GLOBAL && inst.Base.Kind != None:
		return 1
	case s.role == src0 && op.is(anyFormat):
		return formatDwords(inst.CBSZ)
	case s.role == src1 && op.is(anyFormat):
		return formatDwords(inst.BLGP)
	}
	return s.count
}

func (op *Op) isOptional(role item) bool {
	return role == base && op.Encoding.isFlat() || role == addr && op.Encoding == SCRATCH || role == soffset && op.Encoding == SMEM
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
