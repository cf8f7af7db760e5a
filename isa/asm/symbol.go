package asm

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

// symbol is a label, or one of the values that a variable takes.
type symbol struct {
	name string
	id   int
	at   cursor
	// value is valid once known. Its Base is 0 or a section's id.
	value expr.Value
	// pending is a definition that waits for later symbols.
	pending                  *expression
	known, label, evaluating bool

	kind                     hsaco.SymbolKind
	global, hidden, isKernel bool
	size                     *expression
}

func (s *symbol) defined() bool { return s.known || s.pending != nil }

// expression is tied to the symbols as they stood on its line, so that it can be evaluated later.
type expression struct {
	node    *expr.Node
	symbols map[*expr.Node]*symbol
	at      cursor
	terms   int
}

type undefinedError struct{ name string }

var registerName = regexp.MustCompile(`^([vsa])(\d+)$`)

func (e undefinedError) Error() string {
	if number, _, numeric := strings.Cut(e.name, ":"); numeric {
		return fmt.Sprintf("label %s: is not defined", number)
	}
	if match := registerName.FindStringSubmatch(e.name); match != nil {
		return fmt.Sprintf("a symbol holds a number, not a register (set it to %s and write %s[symbol]): %q is not defined", match[2], match[1], e.name)
	}
	return fmt.Sprintf("%q is not a register, and is not defined", e.name)
}

// The assembler keeps these symbols one past the highest register used so far.
const (
	nextFreeVGPR = ".amdgcn.next_free_vgpr"
	nextFreeSGPR = ".amdgcn.next_free_sgpr"
)

func (a *assembler) predefine() {
	minor, stepping := int64(4), int64(2)
	if a.arch == isa.GFX950 {
		minor, stepping = 5, 0
	}
	a.setNumber(".amdgcn.gfx_generation_number", 9)
	a.setNumber(".amdgcn.gfx_generation_minor", minor)
	a.setNumber(".amdgcn.gfx_generation_stepping", stepping)
	a.setNumber(nextFreeVGPR, 0)
	a.setNumber(nextFreeSGPR, 0)
}

func (a *assembler) setNumber(name string, n int64) {
	s := a.redefine(name)
	s.value, s.known = expr.Value{Int: n}, true
}

func (a *assembler) countRegisters(inst *isa.Inst) {
	for _, o := range [...]isa.Operand{inst.Dst, inst.Carry, inst.Src[0], inst.Src[1], inst.Src[2], inst.Scale[0], inst.Scale[1],
		inst.Addr, inst.Data, inst.Data1, inst.Base, inst.SOffset} {
		counter := nextFreeVGPR
		if o.Kind == isa.SGPR && o.Reg < isa.FlatScratch {
			counter = nextFreeSGPR
		} else if o.Kind != isa.VGPR {
			continue
		}
		if end := int64(o.Reg) + int64(o.Count); end > a.symbols[counter].value.Int {
			a.setNumber(counter, end)
		}
	}
}

// lookup returns the current symbol of a name, which need not be defined yet.
func (a *assembler) lookup(name string) *symbol {
	s := a.symbols[name]
	if s == nil {
		s = a.newSymbol(name)
		a.symbols[name] = s
	}
	return s
}

func (a *assembler) newSymbol(name string) *symbol {
	a.symbolList = append(a.symbolList, &symbol{name: name, id: len(a.symbolList) + 1})
	return a.symbolList[len(a.symbolList)-1]
}

// redefine returns a symbol for a variable's next value. Earlier expressions keep the old one.
func (a *assembler) redefine(name string) *symbol {
	if a.lookup(name).defined() {
		delete(a.symbols, name)
	}
	return a.lookup(name)
}

func (a *assembler) here() expr.Value { return expr.Value{Int: a.current.size(), Base: a.current.id} }

func numericName(number string, instance int) string { return number + ":" + strconv.Itoa(instance) }

func (a *assembler) defineLabel(at cursor, name string) error {
	if strings.Trim(name, "0123456789") == "" {
		a.numericLabels[name]++
		name = numericName(name, a.numericLabels[name])
	}
	s := a.lookup(name)
	if s.defined() {
		return at.errorf("%s is already defined on line %d", name, s.at.number)
	}
	s.at, s.value, s.known, s.label = at, a.here(), true, true
	return nil
}

func (a *assembler) assign(at cursor, name string, c *cursor) error {
	if name == "" || name == "." {
		return at.errorf("expected the name of a symbol")
	}
	if old := a.lookup(name); old.label {
		return at.errorf("%s is already a label on line %d", name, old.at.number)
	}
	e, err := a.expression(c)
	if err != nil {
		return err
	}
	s := a.redefine(name)
	s.at, s.pending = at, &e
	if _, err := a.valueOf(s); err != nil && !errors.As(err, new(undefinedError)) {
		return e.at.errorf("%v", err)
	}
	if !s.known {
		a.keep(e)
	}
	return c.expectEnd()
}
