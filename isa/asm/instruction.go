package asm

import (
	"errors"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

func (a *assembler) instruction(c cursor) error {
	switch {
	case a.open != nil:
		return c.errorf("expected an .amdhsa_ directive or .end_amdhsa_kernel")
	case a.current.kind != hsaco.Text:
		return c.errorf("an instruction cannot be in section %s: put .text before it", a.current.name)
	case len(a.current.bytes)%4 != 0:
		return c.errorf("an instruction must start at a multiple of 4 bytes: put .p2align 2 before it")
	}
	symbols := &operandSymbols{assembler: a, at: c}
	inst, err := isa.ParseWith(a.arch, c.rest(), symbols)
	if syntax := (*isa.SyntaxError)(nil); errors.As(err, &syntax) {
		a.refusedInstruction = true
		return a.explain(c, syntax, symbols.late)
	}
	return a.emitInstruction(c, &inst, symbols.late)
}

// explain words a syntax error. An undefined symbol is the likelier cause if there is one.
func (a *assembler) explain(c cursor, syntax *isa.SyntaxError, late []expression) error {
	c.at += syntax.Column - 1
	for _, e := range late {
		if _, err := a.evaluate(e); errors.As(err, new(undefinedError)) {
			return e.at.errorf("%v before this line", err)
		}
	}
	return c.errorf("%s", syntax.Message)
}

// operandSymbols evaluates the expressions of one instruction, and keeps those that have to wait.
type operandSymbols struct {
	*assembler
	at   cursor
	late []expression
}

func (o *operandSymbols) Defined(name string) bool {
	s := o.symbols[name]
	return s != nil && s.defined()
}

func (o *operandSymbols) Value(text string) (int64, bool, error) {
	at := o.at
	offset := max(0, strings.Index(at.rest(), text))
	at.at += offset
	node, _, _ := expr.Parse(text, false)
	e := o.bind(node, at)
	value, err := o.evaluate(e)
	if errors.As(err, new(undefinedError)) || err == nil && value.Base != 0 {
		o.late = append(o.late, e)
		return 0, false, nil
	}
	return value.Int, true, err
}

func (a *assembler) emitInstruction(c cursor, inst *isa.Inst, late []expression) error {
	s := a.current
	code, err := isa.Encode(make([]byte, 0, inst.Size), inst)
	if err != nil {
		return c.errorf("%v", err)
	}
	if len(late) > 1 {
		return late[1].at.errorf("only one operand can use labels, or symbols that are defined later")
	}
	for _, e := range late {
		f := fixup{expression: a.keep(e), section: s, offset: len(s.bytes) + len(code) - 4, size: 4, literal: true}
		if _, f.branch = inst.BranchOffset(); f.branch {
			f.size = 2
		}
		a.fixups = append(a.fixups, f)
	}
	position := a.location
	if position.Line == 0 {
		position = hsaco.Position{File: c.file, Line: c.number}
	}
	s.sources, a.hasCode = append(s.sources, source{len(s.bytes), position}), true
	a.countRegisters(inst)
	return a.emit(c, code)
}
