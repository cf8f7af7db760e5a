package isa

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/suggest"
)

// SyntaxError says what is wrong with the text of an instruction.
type SyntaxError struct {
	// Column counts bytes from 1.
	Column  int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("column %d: %s", e.Column, e.Message) }

// Resolver gives the value of an expression that has symbols. It may put off the answer by returning
// known as false: the instruction then gets a literal or a branch offset of 0, for the caller to patch.
type Resolver func(expression string) (value int64, known bool, err error)

// Parse reads one instruction in LLVM's syntax, with numbers for its operands.
// The result has its form and size, and Encode accepts it. An error is a *SyntaxError.
func Parse(arch Arch, text string) (Inst, error) {
	return ParseWith(arch, text, func(expression string) (int64, bool, error) {
		return 0, true, fmt.Errorf("%q is not a register or a number", expression)
	})
}

// ParseWith is Parse for text that may use symbols.
func ParseWith(arch Arch, text string, resolve Resolver) (Inst, error) {
	p := parser{text: strings.TrimRight(text, " \t\r\n"), resolve: resolve}
	p.mnemonic(arch)
	if p.err == nil {
		p.operands()
		p.modifiers()
	}
	if p.err != nil {
		return Inst{}, p.err
	}
	if folded := p.inst; folded.Form <= Form32 && folded.Op.has(Form32) && folded.foldConstantModifiers() {
		if e, err := encodeAs(&folded, Form32); err == nil {
			return e.Inst, nil
		}
	}
	e, err := encode(&p.inst)
	if err != nil {
		column := len(text) - len(strings.TrimLeft(text, " \t"))
		if culprit := (operandError{}); errors.As(err, &culprit) {
			column = max(column, p.places[culprit.item])
		}
		return Inst{}, &SyntaxError{Column: column + 1, Message: p.inst.Op.Name + ": " + err.Error()}
	}
	return e.Inst, nil
}

// aliases are other names that LLVM accepts.
var aliases = map[string]string{
	"v_accvgpr_read": "v_accvgpr_read_b32", "v_accvgpr_write": "v_accvgpr_write_b32", "v_mul_lo_i32": "v_mul_lo_u32",
}

func (p *parser) mnemonic(arch Arch) {
	written := p.word()
	name := strings.ToLower(written)
	for form := Form32; form <= FormSDWA; form++ {
		if short, ok := strings.CutSuffix(name, form.suffix()); ok {
			name, p.inst.Form = short, form
			break
		}
	}
	op, ok := lookupSpelling(arch, name)
	if !ok {
		p.fail("%v", unknownMnemonic(arch, name))
		return
	}
	p.inst.Op = op
	// LLVM lets a suffix name the only form that an opcode has.
	long := op.Encoding == VOP3 || op.Encoding == VOP3P
	if p.inst.Form == Form64 && long || p.inst.Form == Form32 && op.Encoding <= SOPP {
		p.inst.Form = FormAuto
	}
	if !op.has(p.inst.Form) {
		p.fail("%s has no %s form", name, p.inst.Form.suffix()[1:])
	}
}

func lookupSpelling(arch Arch, name string) (*Op, bool) {
	if op, ok := Lookup(arch, name); ok {
		return op, true
	}
	if op, ok := Lookup(arch, aliases[name]); ok || !strings.Contains(name, "mfma") {
		return op, ok
	}
	// Older text runs the shape and the type of an MFMA together and leaves out the blocks.
	for _, op := range opcodesOf(arch).all {
		if m, ok := op.Matrix(); ok {
			shape := fmt.Sprintf("%dx%dx%d", m.M, m.N, m.K)
			old := op.Name[:strings.Index(op.Name, shape)] + shape + m.A
			if m.A != "fp8" && m.A != "bf8" && (name == old || m.A == "bf16" && name == old+"_1k") {
				return op, true
			}
		}
	}
	return nil, false
}

func unknownMnemonic(arch Arch, name string) error {
	if name == "" {
		return errors.New("expected an instruction")
	}
	for _, other := range []Arch{GFX942, GFX950} {
		if _, ok := lookupSpelling(other, name); ok {
			return fmt.Errorf("%s is a %v instruction, and this code is for %v", name, other, arch)
		}
	}
	var names []string
	for _, op := range opcodesOf(arch).all {
		names = append(names, op.Name)
	}
	return suggest.Unknown("instruction", name, names)
}

func (p *parser) operands() {
	slots := p.inst.Op.slots
	for i := range slots {
		s := &slots[i]
		if s.role == dst && p.omitsDst() {
			continue
		}
		if p.omitsVCC(s) {
			*p.inst.operand(s.role) = S(VCC, 2)
			continue
		}
		p.rest()
		p.token, p.places[s.role] = p.at, p.at
		switch {
		case s.role == imm:
			p.inst.Imm = p.immediate(s.kind)
		case s.role == soffset && p.inst.Op.Encoding == SMEM:
			p.scalarOffset()
		case p.atEnd():
			p.fail("%s needs more operands: %s is missing", p.inst.Op.Name, roleNames[s.role])
		default:
			*p.inst.operand(s.role) = p.operand(s)
		}
		p.accept(",")
	}
}

// omitsVCC looks ahead to see if a short compare leaves out its result, or a short select its mask.
func (p *parser) omitsVCC(s *slot) bool {
	op := p.inst.Op
	if p.inst.Form > Form32 {
		return false
	}
	return op.Encoding == VOPC && s.role == dst && strings.Count(p.rest(), ",") == 1 && !strings.HasPrefix(strings.ToLower(p.rest()), "vcc,") ||
		op.Name == "v_cndmask_b32" && s.role == src2 && p.atEnd()
}

// omitsDst looks ahead to see if this is an atomic that returns nothing or a buffer load to LDS.
func (p *parser) omitsDst() bool {
	op := p.inst.Op
	if !op.is(atomic | hasLDS) {
		return false
	}
	ahead, vectors := *p, 0
	for ; vectors < 3; vectors++ {
		if o, ok := ahead.register(); !ok || o.Kind == SGPR || o.Kind == None && op.is(atomic) {
			break
		}
		ahead.accept(",")
	}
	return op.is(hasLDS) && vectors < 2 || op.is(atomic) && vectors < 3
}

func (p *parser) scalarOffset() {
	const limit = 1 << 30
	if p.atEnd() {
		return
	}
	var ok bool
	if p.inst.SOffset, ok = p.register(); ok {
		if !strings.EqualFold(p.peekWord(), "offset") {
			return
		}
		p.word()
		p.expect(":")
	}
	p.inst.Offset = int32(p.bounded("the offset", -limit, limit))
	if ok && p.inst.Offset == 0 {
		p.inst.Flags |= ZeroOffset
	}
}

func (p *parser) modifiers() {
	inst := &p.inst
	if inst.Form == FormAuto && inst.Op.Encoding.hasForms() {
		inst.Form = p.impliedForm()
	}
	form := inst.Form
	if form == FormAuto && inst.Op.is(has64) {
		form = Form64
	}
	allowed := inst.Op.modifiers(nil, form)
	for _, m := range allowed {
		inst.set(m.item, m.initial)
	}
	if form == FormSDWA && !inst.Op.is(hasDstSel) {
		inst.SDWA.DstSel = selectDword
	}
	var seen [itemCount]bool
	for ; !p.atEnd(); p.accept(",") {
		name := strings.ToLower(p.word())
		i := slices.IndexFunc(allowed, func(m modifier) bool { return m.answersTo(name) })
		if i < 0 {
			p.unknownModifier(name, allowed)
			return
		}
		m := &allowed[i]
		if seen[m.item] {
			p.fail("%s is given twice", m.name)
		}
		seen[m.item], p.places[m.item] = true, p.token
		value := p.modifierValue(m, name)
		if err := m.check(value); err != nil {
			p.token = p.places[m.item]
			p.fail("%v", err)
		}
		inst.set(m.item, int32(value))
	}
	if form == FormDPP && !seen[dppCtrl] {
		p.fail("a DPP instruction needs a control such as quad_perm:[0,1,2,3] or row_shr:1")
	}
}

// impliedForm tells DPP and SDWA by their modifiers, when the mnemonic has no suffix.
func (p *parser) impliedForm() Form {
	rest := strings.ToLower(p.rest())
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(rest, part) })
	}
	switch {
	case p.inst.Op.is(hasDPP) && has("quad_perm", "row_", "wave_"):
		return FormDPP
	case p.inst.Op.is(hasSDWA) && (has("dst_sel", "dst_unused", "src0_sel", "src1_sel") || p.inst.Src[0].Sext || p.inst.Src[1].Sext):
		return FormSDWA
	}
	return FormAuto
}

func (m *modifier) answersTo(name string) bool {
	switch m.syntax {
	case omodSyntax:
		return name == "mul" || name == "div"
	case dppSyntax:
		return isDPPControl(name)
	case flagSyntax:
		return strings.TrimPrefix(name, "no") == m.name
	}
	return name == m.name
}

func (p *parser) unknownModifier(name string, allowed []modifier) {
	var names []string
	for _, m := range allowed {
		if m.syntax == omodSyntax {
			m.name = "mul, div"
		}
		names = append(names, m.name)
	}
	p.at = p.token
	takes := "takes nothing more"
	if len(names) > 0 {
		takes = "takes " + strings.Join(names, ", ")
	}
	if name == "" {
		name = p.rest()
	}
	p.fail("unexpected %.40q: after its operands, %s %s", name, p.inst.Op.Name+p.inst.Form.suffix(), takes)
}

func (p *parser) modifierValue(m *modifier, name string) int64 {
	switch m.syntax {
	case flagSyntax:
		return int64(bit(name == m.name))
	case dppSyntax:
		return p.dppControl(name)
	}
	p.expect(":")
	switch m.syntax {
	case omodSyntax:
		factor := p.integer()
		i := slices.Index(omodNames, fmt.Sprintf("%s:%d", name, factor))
		if i < 0 && factor != 1 {
			p.fail("expected mul:2, mul:4 or div:2")
		}
		return int64(max(i, 0))
	case listSyntax:
		return p.bitList(m)
	case selectSyntax:
		return p.named("", selectNames)
	case unusedSyntax:
		return p.named("", unusedNames)
	case swizzleSyntax:
		return p.swizzle()
	case formatSyntax:
		return p.bufferFormat()
	}
	if m.item == boundCtrl { // For historical reasons bound_ctrl:0 also sets the bit.
		p.bounded(m.name, 0, 1)
		return 1
	}
	return p.integer()
}

func (p *parser) bitList(m *modifier) (value int64) {
	p.expect("[")
	for i, more := 0, true; more; i, more = i+1, p.accept(",") {
		set := p.bounded("an entry of "+m.name, 0, 1)
		if i < len(m.bits) {
			value |= set << (m.bits[i] - '0')
		} else if i > 3 || set != 0 && m.item != opSelHi {
			p.fail("%s has %d entries here", m.name, len(m.bits))
		}
	}
	p.expect("]")
	return value
}
