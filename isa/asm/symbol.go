package asm

import (
	"errors"
	"fmt"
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
}

type undefinedError struct{ name string }

func (e undefinedError) Error() string {
	if number, _, numeric := strings.Cut(e.name, ":"); numeric {
		return fmt.Sprintf("label %s: is not defined", number)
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
	return c.expectEnd()
}

func (a *assembler) expression(c *cursor) (expression, error) {
	c.rest()
	at := *c
	node, length, err := expr.Parse(c.rest(), false)
	c.at += length
	if err != nil {
		return expression{}, c.errorf("%v", err)
	}
	return a.bind(node, at), nil
}

func (a *assembler) bind(node *expr.Node, at cursor) expression {
	e := expression{node: node, at: at}
	var walk func(n *expr.Node)
	walk = func(n *expr.Node) {
		if n.Kind == expr.Symbol {
			if e.symbols == nil {
				e.symbols = map[*expr.Node]*symbol{}
			}
			e.symbols[n] = a.reference(n.Text)
		}
		for _, arg := range n.Args {
			walk(arg)
		}
	}
	walk(node)
	return e
}

func (a *assembler) reference(name string) *symbol {
	number, direction := name[:len(name)-1], name[len(name)-1]|0x20
	switch numeric := number != "" && strings.Trim(number, "0123456789") == ""; {
	case name == ".":
		s := a.newSymbol(name)
		s.value, s.known = a.here(), true
		return s
	case numeric && direction == 'b':
		name = numericName(number, a.numericLabels[number])
	case numeric && direction == 'f':
		name = numericName(number, a.numericLabels[number]+1)
	}
	return a.lookup(name)
}

// evaluate gives an address with a variant as an offset from its symbol, whose id is then -Base.
func (a *assembler) evaluate(e expression) (expr.Value, error) {
	return e.node.Eval(func(n *expr.Node) (expr.Value, error) {
		s := e.symbols[n]
		value, err := a.valueOf(s)
		switch {
		case err != nil || n.Variant == "":
			return value, err
		case value.Base > 0:
			return expr.Value{Base: -s.id, Variant: n.Variant}, nil
		case value.Base == 0 && n.Variant == "abs32@lo":
			return expr.Value{Int: int64(uint32(value.Int))}, nil
		case value.Base == 0 && n.Variant == "abs32@hi":
			return expr.Value{Int: int64(uint32(value.Int >> 32))}, nil
		}
		return value, fmt.Errorf("@%s needs a label, and %s is not one", n.Variant, s.name)
	})
}

func (a *assembler) valueOf(s *symbol) (expr.Value, error) {
	switch {
	case s.known:
		return s.value, nil
	case s.pending == nil:
		return expr.Value{}, undefinedError{s.name}
	case s.evaluating:
		return expr.Value{}, fmt.Errorf("%s is defined in terms of itself", s.name)
	case a.evaluating == MaxNesting:
		return expr.Value{}, fmt.Errorf("symbols that are used before their definition nest deeper than the limit of %d", MaxNesting)
	}
	s.evaluating = true
	a.evaluating++
	value, err := a.evaluate(*s.pending)
	s.evaluating = false
	a.evaluating--
	if err == nil {
		s.value, s.known, s.pending = value, true, nil
	}
	return value, err
}

// number evaluates an expression that must not be an address.
func (a *assembler) number(e expression) (int64, error) {
	value, err := a.evaluate(e)
	switch {
	case err != nil:
		return 0, e.at.errorf("%v", err)
	case value.Base != 0:
		return 0, e.at.errorf("expected a number, not an address")
	}
	return value.Int, nil
}

func (a *assembler) integer(c *cursor) (int64, error) {
	e, err := a.expression(c)
	if err != nil {
		return 0, err
	}
	return a.number(e)
}

func (a *assembler) bounded(c *cursor, what string, lowest, highest int64) (int64, error) {
	at := *c
	n, err := a.integer(c)
	if err == nil && (n < lowest || n > highest) {
		return 0, at.errorf("%s is %d, and the limit is %d to %d", what, n, lowest, highest)
	}
	return n, err
}
