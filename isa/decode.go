package isa

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// prefixes identify an encoding by the bits of the first dword. The first match counts.
var prefixes = []struct {
	mask     uint32
	encoding Encoding
}{
	{0xfe000000, VOP1}, {0xfe000000, VOPC}, {0x80000000, VOP2},
	{0xff800000, SOP1}, {0xff800000, SOPC}, {0xff800000, SOPP}, {0xf0000000, SOPK}, {0xc0000000, SOP2},
	{0xff800000, VOP3P}, {0xfc000000, VOP3}, {0xfc000000, DS}, {0xfc000000, SMEM}, {0xfc000000, MUBUF}, {0xfc000000, MTBUF},
	{0xfc00c000, FLAT}, {0xfc00c000, GLOBAL}, {0xfc00c000, SCRATCH},
}

var errTruncated = errors.New("the code ends in the middle of an instruction")

// Decode reads the instruction at the start of code.
func Decode(arch Arch, code []byte) (Inst, error) {
	var w words
	if len(code) < 4 {
		return Inst{}, errTruncated
	}
	for i := range min(len(w), len(code)/4) {
		w[i] = binary.LittleEndian.Uint32(code[4*i:])
	}
	var inst Inst
	if inst.Op, inst.Form = identify(arch, &w); inst.Op == nil {
		return Inst{}, fmt.Errorf("0x%08x does not start a %v instruction", w[0], arch)
	}
	err := inst.unpack(&w)
	if inst.Size > len(code) {
		return Inst{}, errTruncated
	}
	if err != nil {
		return Inst{}, fmt.Errorf("0x%08x is not a valid %s: %w", w[0], inst.Op.Name, err)
	}
	return inst, nil
}

func identify(arch Arch, w *words) (*Op, Form) {
	set := opcodesOf(arch)
	if w[0]&0xffff0000 == scalePrefix && w[2]&0xff800000 == formats[VOP3P].fixed[0] {
		if op := set.find(VOP3P, w[2]>>16&0x7f+scaledNumber); op != nil {
			return op, FormAuto
		}
	}
	for _, p := range prefixes {
		if f := formats[p.encoding]; w[0]&p.mask == f.fixed[0] {
			op := set.find(p.encoding, f.unpack(w)[opcode])
			if op == nil || !op.Encoding.hasForms() {
				return op, FormAuto
			}
			if form := formOf(p.encoding, w[0]); op.has(form) {
				return op, form
			}
			break
		}
	}
	return nil, FormAuto
}

func formOf(encoding Encoding, first uint32) Form {
	switch {
	case encoding == VOP3:
		return Form64
	case first&0x1ff == sdwaCode:
		return FormSDWA
	case first&0x1ff == dppCode:
		return FormDPP
	}
	return Form32
}

func (op *Op) has(form Form) bool {
	switch form {
	case Form32:
		return op.Encoding.hasForms()
	case Form64:
		return op.is(has64)
	case FormDPP:
		return op.is(hasDPP)
	case FormSDWA:
		return op.is(hasSDWA)
	}
	return form == FormAuto
}

func (inst *Inst) unpack(w *words) error {
	op := inst.Op
	f := op.format(inst.Form)
	v := f.unpack(w)
	inst.Size = 4 * f.dwords
	if err := inst.unpackModifiers(&v); err != nil {
		return err
	}
	absent := inst.unpackAddressing(&v)
	if inst.Form == FormSDWA && op.Encoding == VOPC && v[hasDst] == 0 {
		v[dst] = VCC
	}
	// The width of a global address depends on the base, so go backwards.
	for i := len(op.slots) - 1; i >= 0; i-- {
		s := &op.slots[i]
		if s.role == imm {
			inst.Imm = uint16(v[imm])
			continue
		}
		if absent&(1<<s.role) != 0 || inst.width(s) == 0 {
			continue
		}
		code := v[s.role] | f.implied(s)
		if s.takes(literalOnly) {
			code = literalCode
		}
		if err := inst.unpackOperand(s, code, f, w); err != nil {
			return err
		}
		if s.role.isSource() {
			inst.unpackInputModifiers(s, &v)
		}
	}
	inst.complete()
	return nil
}

// unpackAddressing reads the offset, and returns a bit for each optional operand that is left out.
func (inst *Inst) unpackAddressing(v *values) (absent uint32) {
	switch op := inst.Op; {
	case op.Encoding == SMEM && op.slot(soffset) == nil:
	case op.Encoding == SMEM && v[hasOffset] != 0:
		inst.Offset = int32(v[offset]<<11) >> 11
		if v[hasSOffset] == 0 {
			return 1 << soffset
		}
		if inst.Offset == 0 {
			inst.Flags |= ZeroOffset
		}
	case op.Encoding == SMEM && v[hasSOffset] == 0:
		v[soffset] = v[offset] % scalarCodes
	case op.Encoding == GLOBAL || op.Encoding == SCRATCH:
		inst.Offset = int32(v[offset]<<19) >> 19
		return bit(v[base] == noBase)<<base | bit(op.Encoding == SCRATCH && v[hasAddr] == 0)<<addr
	}
	return 0
}

func (inst *Inst) unpackOperand(s *slot, code uint32, f *format, w *words) error {
	o := inst.operand(s.role)
	*o = Operand{Count: inst.width(s)}
	value, inline := s.kind.inlineValue(code & 0x1ff)
	switch {
	case code&vectorBit != 0:
		o.Kind, o.Reg = VGPR+Kind(code/accumulatorBit), uint16(code%vectorFile)
	case inline:
		o.Kind, o.Value = Const, value
	case code == literalCode && f.dwords == 1:
		o.Kind, o.Value, o.Literal = Const, s.kind.literalValue(w[1]), true
		inst.Size = 8
	case code < scalarCodes:
		o.Kind, o.Reg = SGPR, uint16(code)
	default:
		o.Kind, o.Reg = Special, uint16(code)
	}
	if !s.admits(o.Kind) || !o.exists() {
		return fmt.Errorf("operand code %d cannot be its %s", code, roleNames[s.role])
	}
	return nil
}

func (s *slot) admits(kind Kind) bool {
	switch kind {
	case VGPR:
		return s.takes(vgprs)
	case AGPR:
		return s.takes(agprs)
	case SGPR:
		return s.takes(sgprs)
	case Const:
		return s.takes(constants | literalOnly)
	case Special:
		return s.takes(sgprs) && (s.takes(constants) || s.role.isSource() && (s.count == 1 || s.role == src2))
	}
	return false
}

func (inst *Inst) unpackInputModifiers(s *slot, v *values) {
	o, mask := inst.operand(s.role), uint32(1)<<(s.role-src0)
	canNeg, canAbs, canSext := inst.inputModifiers(s)
	o.Neg, o.Abs, o.Sext = canNeg && v[neg]&mask != 0, canAbs && v[abs]&mask != 0, canSext && v[sext]&mask != 0
}

// inputModifiers says which of Neg, Abs and Sext a slot takes in this form.
func (inst *Inst) inputModifiers(s *slot) (canNeg, canAbs, canSext bool) {
	switch inst.Form {
	case Form32:
		return false, false, false
	case FormDPP:
		return s.takes(dppFloatModifiers), s.takes(dppFloatModifiers), false
	case FormSDWA:
		float := s.takes(sdwaFloatModifiers)
		return float, float, !float && (s.role == src0 || s.role == src1)
	}
	return s.takes(negation), s.takes(absolute), false
}

// complete fills in what text and encoding leave unsaid.
func (inst *Inst) complete() {
	switch op := inst.Op; {
	case op.is(alwaysLDS):
		inst.Flags |= ToLDS
	case op.Encoding == SOPK && op.is(keepsDst):
		inst.Src[0] = inst.Dst
	case op.is(atomic) && !op.Encoding.isFlat() && inst.Flags.Has(SC0|GLC):
		inst.Dst = inst.Data
		if strings.Contains(op.Name, "cmpswap") {
			inst.Dst.Count /= 2
		}
	}
}
