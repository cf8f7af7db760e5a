package isa

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Encode appends an instruction's bytes to dst. It refuses what the hardware cannot express:
// wrong operand kinds and widths, misaligned ranges, offsets out of range, too many scalar inputs.
func Encode(dst []byte, inst *Inst) ([]byte, error) {
	if inst.Op == nil || inst.Op.arch == 0 {
		return dst, errors.New("the instruction has no opcode: get one from Lookup")
	}
	e, err := encode(inst)
	if err != nil {
		return dst, fmt.Errorf("%s: %w", inst.Op.Name, err)
	}
	for _, word := range e.words[:e.Size/4] {
		dst = binary.LittleEndian.AppendUint32(dst, word)
	}
	return dst, nil
}

// encoder holds a copy of an instruction while it is encoded in one form.
type encoder struct {
	Inst
	format     *format
	values     values
	words      words
	literal    uint32
	hasLiteral bool
}

// operandError lets the parser point at the operand or modifier at fault.
type operandError struct {
	item item
	error
}

func blame(i item, format string, args ...any) error {
	return operandError{i, fmt.Errorf(format, args...)}
}

func encode(inst *Inst) (*encoder, error) {
	if !inst.Op.has(inst.Form) {
		return nil, fmt.Errorf("the opcode has no %s form", strings.TrimPrefix(inst.Form.suffix(), "_"))
	}
	if inst.Form != FormAuto || !inst.Op.Encoding.hasForms() {
		return encodeAs(inst, inst.Form)
	}
	e, err := encodeAs(inst, Form32)
	if err != nil && inst.Op.is(has64) {
		return encodeAs(inst, Form64)
	}
	return e, err
}

func encodeAs(inst *Inst, form Form) (*encoder, error) {
	op := inst.Op
	e := &encoder{Inst: *inst, format: op.format(form)}
	e.Form = form
	e.values[opcode] = uint32(op.number)
	if form == Form64 {
		e.values[opcode] += uint32(vop3Base[op.Encoding])
	}
	for _, step := range []func() error{e.packModifiers, e.packOperands, e.packAddressing, e.checkRules} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	e.words, e.Size = e.format.pack(&e.values), 4*e.format.dwords
	if e.hasLiteral {
		e.words[1], e.Size = e.literal, 8
	}
	e.complete()
	return e, nil
}

func (e *encoder) packOperands() error {
	op := e.Op
	for role := range roleCount {
		s, o := op.slot(role), e.operand(role)
		switch {
		case o.Kind == None && (s == nil || e.width(s) == 0 || op.isOptional(role)):
		case s == nil && e.isEcho(role):
		case s == nil:
			return blame(role, "the opcode has no %s operand", roleNames[role])
		case e.width(s) == 0:
			return blame(role, "%v is not used: %s", o, e.whyUnused(role))
		default:
			if err := e.packOperand(s, o); err != nil {
				return operandError{role, err}
			}
		}
	}
	if op.slot(imm) != nil {
		if e.values[imm] = uint32(e.Imm); e.values[imm] > e.format.holds(imm) {
			return blame(imm, "%d is out of range: the most is %d", e.Imm, e.format.holds(imm))
		}
	}
	if e.Form == FormSDWA && op.Encoding == VOPC {
		e.values[hasDst] = bit(e.Dst.Reg != VCC)
		e.values[dst] *= e.values[hasDst]
	}
	return nil
}

// isEcho reports whether an operand only repeats a register that is both read and written.
func (e *encoder) isEcho(role item) bool {
	o := e.operand(role)
	if role == dst {
		return e.Op.is(atomic) && e.Flags.Has(SC0|GLC) && o.Kind == e.Data.Kind && o.Reg == e.Data.Reg
	}
	return role.isSource() && e.Op.is(keepsDst) && *o == e.Dst
}

func (e *encoder) whyUnused(role item) string {
	switch {
	case role == addr:
		return "add offen or idxen, or write off"
	case e.Op.is(atomic):
		return "an atomic returns a value only with sc0"
	}
	return "a load to LDS has no destination register"
}

func (e *encoder) packOperand(s *slot, o *Operand) error {
	if !s.admits(o.Kind) || o.Kind == Special && e.format.holds(s.role) < 0xff {
		return fmt.Errorf("%s must be %s, not %v", roleNames[s.role], s.describe(e.width(s)), o)
	}
	code, err := e.operandCode(s, o)
	if err != nil {
		return err
	}
	if s.takes(literalOnly) {
		return nil
	}
	if held := e.format.holds(s.role); code&^held != e.format.implied(s) {
		wanted := "a VGPR"
		if held == 0 {
			wanted = "vcc"
		}
		return fmt.Errorf("%s must be %s in the %s form, not %v", roleNames[s.role], wanted, strings.TrimPrefix(e.Form.suffix(), "_"), o)
	}
	e.values[s.role] = code
	return e.packInputModifiers(s, o)
}

func (s *slot) describe(width uint8) string {
	var choices []string
	for i, name := range []string{"VGPR", "AGPR", "SGPR"} {
		switch {
		case !s.takes(vgprs << i):
		case width == 1:
			choices = append(choices, "one "+name)
		default:
			choices = append(choices, fmt.Sprintf("%d %ss", width, name))
		}
	}
	if s.takes(constants | literalOnly) {
		choices = append(choices, "a constant")
	}
	return strings.Join(choices, " or ")
}

func (e *encoder) operandCode(s *slot, o *Operand) (uint32, error) {
	width := e.width(s)
	switch {
	case o.Kind == Const:
		o.Value, o.Count = s.constantValue(*o), width
		return e.constantCode(s, o)
	case o.Kind == Special:
		o.Count = width
	case o.Count != width:
		return 0, fmt.Errorf("%s must be %s, not %v", roleNames[s.role], s.describe(width), o)
	}
	if !o.exists() {
		return 0, fmt.Errorf("register %v does not exist", o)
	}
	code := uint32(o.Reg) | bit(o.Kind == VGPR || o.Kind == AGPR)*vectorBit | bit(o.Kind == AGPR)*accumulatorBit
	return code, o.checkAlignment()
}

func (e *encoder) constantCode(s *slot, o *Operand) (uint32, error) {
	if code, ok := s.kind.inlineCode(o.Value); ok && !o.Literal && !s.takes(literalOnly) && (s.kind.isWide() || o.Value <= math.MaxUint32) {
		o.Value, _ = s.kind.inlineValue(code)
		return code, nil
	}
	literal := s.kind.literal(o.Value)
	switch {
	case e.format.dwords != 1:
		return 0, fmt.Errorf("%v is not an inline constant, and this instruction has no room for a literal: put it in a register", o)
	case s.kind.literalValue(literal) != o.Value:
		return 0, fmt.Errorf("%v does not fit in a 32-bit literal", o)
	case e.hasLiteral && e.literal != literal:
		return 0, errors.New("an instruction can have only one literal")
	}
	e.literal, e.hasLiteral, o.Literal = literal, true, true
	return literalCode, nil
}

func (e *encoder) packInputModifiers(s *slot, o *Operand) error {
	canNeg, canAbs, canSext := e.inputModifiers(s)
	switch {
	case o.Neg && !canNeg:
		return fmt.Errorf("%s cannot be negated here", roleNames[s.role])
	case o.Abs && !canAbs:
		return fmt.Errorf("%s cannot take abs here", roleNames[s.role])
	case o.Sext && !canSext:
		return fmt.Errorf("%s cannot take sext here", roleNames[s.role])
	case s.role.isSource():
		e.values[neg] |= bit(o.Neg) << (s.role - src0)
		e.values[abs] |= bit(o.Abs) << (s.role - src0)
		e.values[sext] |= bit(o.Sext) << (s.role - src0)
	}
	return nil
}

func (e *encoder) packAddressing() error {
	op, v := e.Op, &e.values
	switch {
	case op.Encoding == GLOBAL || op.Encoding == SCRATCH:
		v[hasAddr] = bit(op.Encoding == SCRATCH && e.Addr.Kind != None)
		if e.Base.Kind == None {
			v[base] = noBase
		}
	case op.Encoding == SMEM && op.slot(soffset) != nil:
		return e.packScalarOffset()
	}
	return nil
}

func (e *encoder) packScalarOffset() error {
	const limit = 1 << 20
	v, lowest := &e.values, int32(-limit)
	if e.Base.Count == 4 {
		lowest = 0
	}
	if e.Offset < lowest || e.Offset >= limit {
		return blame(soffset, "offset %d is out of range: use %d to %d", e.Offset, lowest, limit-1)
	}
	register := e.SOffset.Kind != None
	if register && e.Offset == 0 && !e.Flags.Has(ZeroOffset) {
		v[offset], v[soffset] = v[soffset], 0
		return nil
	}
	v[offset], v[hasOffset], v[hasSOffset] = uint32(e.Offset), 1, bit(register)
	return nil
}
