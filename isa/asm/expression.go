package asm

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

// keep charges an expression that stays in memory to the limit.
func (a *assembler) keep(e expression) expression {
	a.keptTerms += e.terms
	return e
}

func (a *assembler) checkSymbols(at cursor) error {
	if len(a.symbolList)+a.keptTerms > maxSymbols {
		return at.errorf("the text has more than the limit of %d symbols and uses of later symbols", maxSymbols)
	}
	return nil
}

func (a *assembler) expression(c *cursor) (expression, error) {
	c.rest()
	at := *c
	node, length, err := expr.Parse(c.rest(), false)
	c.at += length
	if err != nil {
		return expression{}, c.errorf("%v", err)
	}
	return a.bind(node, at), a.checkSymbols(at)
}

func (a *assembler) bind(node *expr.Node, at cursor) expression {
	e := expression{node: node, at: at}
	var walk func(n *expr.Node)
	walk = func(n *expr.Node) {
		if e.terms++; n.Kind == expr.Symbol {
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
	if a.evaluatedTerms += e.terms; a.evaluatedTerms > maxEvaluatedTerms {
		return expr.Value{}, errors.New("the symbols take too long to work out: define them before their use")
	}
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
	case a.evaluating == maxNesting:
		return expr.Value{}, fmt.Errorf("symbols that are used before their definition nest deeper than the limit of %d", maxNesting)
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
