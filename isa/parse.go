package isa

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
)

// SyntaxError says what is wrong with the text of an instruction.
type SyntaxError struct {
	// Column counts bytes from 1.
	Column  int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("column %d: %s", e.Column, e.Message) }

// Symbols gives meaning to the names in the text of an instruction.
type Symbols interface {
	// Defined reports whether a name is a symbol. A symbol such as M0 hides the register in that letter case.
	Defined(name string) bool
	// Value evaluates an expression that has symbols. It may put off the answer by returning known
	// as false: the instruction then gets a literal or a branch offset of 0, for the caller to patch.
	Value(expression string) (value int64, known bool, err error)
}

type noSymbols struct{}

func (noSymbols) Defined(string) bool { return false }

func (noSymbols) Value(expression string) (int64, bool, error) {
	return 0, true, fmt.Errorf("%q is not a register or a number", expression)
}

// Parse reads one instruction in LLVM's syntax, with numbers for its operands.
// The result has its form and size, and Encode accepts it. An error is a *SyntaxError.
func Parse(arch Arch, text string) (Inst, error) { return ParseWith(arch, text, noSymbols{}) }

// ParseWith is Parse for text that may use symbols.
func ParseWith(arch Arch, text string, symbols Symbols) (Inst, error) {
	p := parser{text: strings.TrimRight(text, " \t\r\n"), symbols: symbols}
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
			prefix, _, _ := strings.Cut(op.Name, shape)
			old := prefix + shape + m.A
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

// omitsVCC looks ahead to see if a short compare leaves out its result, an addition its carry or a select its mask.
func (p *parser) omitsVCC(s *slot) bool {
	op := p.inst.Op
	if p.inst.Form > Form32 {
		return false
	}
	if op.Encoding == VOPC && s.role == dst || op.Encoding == VOP2 && s.role == carry && op.sources() == 2 {
		return strings.Count(p.rest(), ",") == 1 && !strings.HasPrefix(strings.ToLower(p.rest()), "vcc,")
	}
	return op.Name == "v_cndmask_b32" && s.role == src2 && p.atEnd()
}

// omitsDst looks ahead to see if this is an atomic that returns nothing or a buffer load to LDS.
func (p *parser) omitsDst() bool {
	op := p.inst.Op
	if op.Encoding == MUBUF && !op.is(hasLDS) && strings.Contains(strings.ToLower(p.rest())+" ", " lds ") {
		p.token = p.at
		p.fail("%s cannot load to LDS on %v", op.Name, op.arch)
	}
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
