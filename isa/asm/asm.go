// Package asm turns assembly text into code objects and back, with no toolchain.
//
// It reads what clang, hipcc and Triton print, and the macros and expressions of hand-written kernels.
package asm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

// Limits on input.
const (
	// MaxSourceBytes is the most text that a file and its includes may hold.
	MaxSourceBytes = 64 << 20
	// MaxExpandedLines and MaxExpandedBytes bound the text that macros and repetitions produce.
	MaxExpandedLines = 1 << 20
	MaxExpandedBytes = 64 << 20
	// MaxNesting is how deep macros, repetitions, includes and definitions of symbols may nest.
	MaxNesting = 100
	// MaxOutputBytes is the most code and initialised data that a file may produce.
	MaxOutputBytes = 64 << 20
)

// Error is a fault in assembly text.
type Error struct {
	File string
	// Line and Column count from 1.
	Line, Column int
	Message      string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

type assembler struct {
	arch isa.Arch
	// version is the code object version that the text asks for.
	version int

	symbols       map[string]*symbol
	symbolList    []*symbol
	numericLabels map[string]int
	evaluating    int

	sections          []*section
	sectionsByName    map[string]*section
	current, previous *section
	sectionStack      []*section
	outputBytes       int64
	fixups            []fixup

	macros                              map[string]*macro
	expansions, depth                   int
	sourceBytes, grownLines, grownBytes int

	files    map[int64]string
	location hsaco.Position
	hasCode  bool

	kernels  []*kernel
	open     *kernel
	metadata []kernelMetadata
}

// Assemble builds a code object from assembly text, for arch unless the text has an .amdgcn_target.
// It also returns the source of the instruction at each address: the place that .loc gives, or else
// the line of the text itself. A fault in the text is an *Error.
func Assemble(filename string, src []byte, arch isa.Arch) (*hsaco.Object, map[uint64]hsaco.Position, error) {
	a := &assembler{
		arch: arch, symbols: map[string]*symbol{}, numericLabels: map[string]int{},
		sectionsByName: map[string]*section{}, macros: map[string]*macro{}, files: map[int64]string{},
	}
	a.enter(".text", "")
	a.predefine()
	lines, err := a.readSource(filename, src)
	if err == nil {
		err = a.run(lines)
	}
	if err != nil {
		return nil, nil, err
	}
	if a.open != nil {
		return nil, nil, a.open.at.errorf(".amdhsa_kernel has no .end_amdhsa_kernel")
	}
	return a.link(filename)
}

// statement handles what follows a line's labels.
func (a *assembler) statement(c cursor, rest *[]line) error {
	start := c
	name := c.name()
	switch {
	case c.hasPrefix("=") && !c.hasPrefix("=="):
		c.accept("=")
		return a.assign(start, name, &c)
	case a.macros[name] != nil:
		return a.invoke(a.macros[name], start, c)
	case !strings.HasPrefix(name, "."):
		return a.instruction(start)
	}
	name = strings.ToLower(name)
	if handled, err := a.block(name, start, c, rest); handled {
		return err
	}
	return a.directive(name, start, &c)
}

func (a *assembler) instruction(c cursor) error {
	switch {
	case a.open != nil:
		return c.errorf("expected an .amdhsa_ directive or .end_amdhsa_kernel")
	case a.current.kind != hsaco.Text:
		return c.errorf("an instruction cannot be in section %s: put .text before it", a.current.name)
	case len(a.current.bytes)%4 != 0:
		return c.errorf("an instruction must start at a multiple of 4 bytes: put .p2align 2 before it")
	case a.arch == 0:
		return c.errorf(`the architecture is unknown: start the file with .amdgcn_target "amdgcn-amd-amdhsa--gfx942"`)
	}
	var late []expression
	inst, err := isa.ParseWith(a.arch, c.rest(), func(text string) (int64, bool, error) {
		at := c
		at.at += max(0, strings.Index(c.rest(), text))
		e, value, known, err := a.operandValue(at, text)
		if !known {
			late = append(late, e)
		}
		return value, known, err
	})
	if syntax := (*isa.SyntaxError)(nil); errors.As(err, &syntax) {
		return a.explain(c, syntax, late)
	}
	return a.emitInstruction(c, &inst, late)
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

func (a *assembler) operandValue(at cursor, text string) (e expression, value int64, known bool, err error) {
	node, _, _ := expr.Parse(text, false)
	e = a.bind(node, at)
	v, err := a.evaluate(e)
	if errors.As(err, new(undefinedError)) || err == nil && v.Base != 0 {
		return e, 0, false, nil
	}
	return e, v.Int, true, err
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
		f := fixup{expression: e, section: s, offset: len(s.bytes) + len(code) - 4, size: 4, literal: true}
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
