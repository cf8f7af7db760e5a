package asm

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// Limits on input.
const (
	// maxSourceBytes and maxSourceLines bound a file with its includes. Blank lines and comments are no lines.
	maxSourceBytes = 64 << 20
	maxSourceLines = 1 << 21
	// maxExpandedLines and maxExpandedBytes bound the text that macros and repetitions produce.
	maxExpandedLines = 1 << 20
	maxExpandedBytes = 64 << 20
	// maxNesting is how deep macros, repetitions, includes and definitions of symbols may nest.
	maxNesting = 100
	// maxSymbols bounds the labels, the values given to symbols, and the terms that wait for later symbols, together.
	maxSymbols = 1 << 21
	// maxEvaluatedTerms stops text that makes the same unfinished definitions be tried over and over.
	maxEvaluatedTerms = 1 << 27
	// maxOutputBytes is the most code and initialised data that a file may produce.
	maxOutputBytes = 64 << 20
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
	arch                          isa.Arch
	hasTarget, refusedInstruction bool
	// xnack says that .amdgcn_target names xnack+.
	xnack bool
	// version is the code object version that the text asks for.
	version int

	symbols                   map[string]*symbol
	symbolList                []*symbol
	numericLabels             map[string]int
	evaluating                int
	keptTerms, evaluatedTerms int

	sections          []*section
	sectionsByName    map[string]*section
	current, previous *section
	sectionStack      []*section
	outputBytes       int64
	fixups            []fixup

	macros                                           map[string]*macro
	expansions, depth                                int
	sourceBytes, sourceLines, grownLines, grownBytes int

	files    map[int64]string
	location hsaco.Position
	hasCode  bool

	kernels  []*kernel
	open     *kernel
	metadata []kernelMetadata
}

// Assemble builds a code object from assembly text, for arch unless the text has an .amdgcn_target.
// An arch of 0 stands for the first of gfx942 and gfx950 that takes the text.
// It also returns the source of the instruction at each address: the place that .loc gives, or else
// the line of the text itself. A fault in the text is an *Error.
func Assemble(filename string, src []byte, arch isa.Arch) (*hsaco.Object, map[uint64]hsaco.Position, error) {
	a := newAssembler(cmp.Or(arch, isa.GFX942))
	obj, sources, err := a.assemble(filename, src)
	if err == nil || arch != 0 || !a.refusedInstruction || a.hasTarget {
		return obj, sources, err
	}
	// gfx950 has nearly every gfx942 instruction, so its error is the real one unless it comes sooner.
	newer := newAssembler(isa.GFX950)
	obj, sources, newerErr := newer.assemble(filename, src)
	if newerErr != nil && newer.outputBytes < a.outputBytes {
		return nil, nil, err
	}
	return obj, sources, newerErr
}

func newAssembler(arch isa.Arch) *assembler {
	a := &assembler{
		arch: arch, symbols: map[string]*symbol{}, numericLabels: map[string]int{},
		sectionsByName: map[string]*section{}, macros: map[string]*macro{}, files: map[int64]string{},
	}
	a.enter(".text", "")
	a.predefine()
	return a
}

func (a *assembler) assemble(filename string, src []byte) (*hsaco.Object, map[uint64]hsaco.Position, error) {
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
	if name = strings.ToLower(name); name == ".end" {
		*rest = nil
		return nil
	}
	if handled, err := a.block(name, start, c, rest); handled {
		return err
	}
	return a.directive(name, start, &c)
}
