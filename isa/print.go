package isa

import (
	"fmt"
	"strconv"
	"strings"
)

var (
	formSuffixes = []string{"", "_e32", "_e64", "_dpp", "_sdwa"}
	omodNames    = []string{"", "mul:2", "mul:4", "div:2"}
	selectNames  = []string{"BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"}
	unusedNames  = []string{"UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"}
)

func (f Form) suffix() string { return nameOf(formSuffixes, int32(f)) }

func nameOf(names []string, value int32) string {
	if value < 0 || int(value) >= len(names) {
		return strconv.Itoa(int(value))
	}
	return names[value]
}

// String returns the instruction in LLVM's syntax.
func (inst Inst) String() string {
	op := inst.Op
	if op == nil {
		return "(no instruction)"
	}
	if inst.Form == FormAuto && op.Encoding.hasForms() {
		if e, err := encode(&inst); err == nil {
			inst = e.Inst
		}
	}
	var b strings.Builder
	b.Grow(64)
	b.WriteString(op.Name)
	if op.is(hasSuffix) {
		b.WriteString(inst.Form.suffix())
	}
	separator := " "
	for i := range op.slots {
		if text := inst.slotText(&op.slots[i]); text != "" {
			b.WriteString(separator)
			b.WriteString(text)
			separator = ", "
		}
	}
	var room [maxModifiers]modifier
	for _, m := range op.modifiers(room[:0], inst.Form) {
		if value := inst.get(m.item); value != m.initial || m.always {
			b.WriteByte(' ')
			b.WriteString(m.text(value))
		}
	}
	return b.String()
}

func (inst *Inst) slotText(s *slot) string {
	switch {
	case s.role == imm:
		return immediateText(s.kind, inst.Imm)
	case s.role == dst && inst.width(s) == 0:
		return ""
	case s.role == soffset && inst.Op.Encoding == SMEM:
		return inst.scalarOffsetText()
	}
	o := *inst.operand(s.role)
	text := o.String()
	if o.Kind == Const {
		text = s.constantText(s.constantValue(o), o.Literal)
	}
	if o.Abs {
		text = "|" + text + "|"
	}
	switch {
	case o.Sext:
		return "sext(" + text + ")"
	case o.Neg && o.Kind == Const && !o.Abs:
		return "neg(" + text + ")"
	case o.Neg:
		return "-" + text
	}
	return text
}

func (inst *Inst) scalarOffsetText() string {
	distance := fmt.Sprintf("%#x", inst.Offset)
	switch {
	case inst.SOffset.Kind == None:
		return distance
	case inst.Offset == 0 && !inst.Flags.Has(ZeroOffset):
		return inst.SOffset.String()
	}
	return inst.SOffset.String() + " offset:" + distance
}

func (s *slot) constantText(value uint64, literal bool) string {
	k := s.kind
	if s.takes(literalOnly) && s.role != src0 {
		return hex(value)
	}
	seen := value
	if k == f16 || k == bf16 {
		seen &= 0xffff
	}
	code, inline := k.inlineCode(seen)
	switch {
	case inline && literal && !s.takes(literalOnly) && (k != i64 || int64(value) >= 0) && k != f64:
		return "lit(" + hex(uint64(k.literal(value))) + ")"
	case k.isHalf() && k != bf16 && !inline:
		return hex(value & 0xffff)
	case !inline || literal && k == i64:
		return hex(uint64(k.literal(value)))
	case code < floatCode:
		return strconv.FormatInt(k.signed(seen), 10)
	case k == i16: // As LLVM disassembles it, although it assembles that as a literal.
		return hex(inlineF16[code-floatCode])
	case k.isWide() && value == inlineF64[len(inlineF64)-1]:
		return "0.15915494309189532"
	}
	return inlineFloatNames[code-floatCode]
}

func (m *modifier) text(value int32) string {
	var argument string
	switch m.syntax {
	case flagSyntax:
		return m.name
	case omodSyntax:
		return nameOf(omodNames, value)
	case dppSyntax:
		return dppText(uint16(value))
	case decimalSyntax:
		argument = strconv.Itoa(int(value))
	case hexSyntax:
		argument = hex(uint64(value))
	case tableSyntax:
		argument = smallOrHex(value, 10)
	case listSyntax:
		bits := make([]string, len(m.bits))
		for i, digit := range m.bits {
			bits[i] = strconv.Itoa(int(value >> (digit - '0') & 1))
		}
		argument = "[" + strings.Join(bits, ",") + "]"
	case selectSyntax:
		argument = nameOf(selectNames, value)
	case unusedSyntax:
		argument = nameOf(unusedNames, value)
	case swizzleSyntax:
		argument = swizzleText(value)
	case formatSyntax:
		argument = formatText(value)
	}
	return m.name + ":" + argument
}

func smallOrHex(value, small int32) string {
	if value <= small {
		return strconv.Itoa(int(value))
	}
	return hex(uint64(value))
}
