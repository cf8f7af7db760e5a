package isa

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

// parser reads one instruction. After the first failure it behaves as if the text had ended.
type parser struct {
	text string
	// at is the next byte to read, and token is where the last thing read began.
	at, token int
	symbols   Symbols
	err       *SyntaxError
	inst      Inst
	// places holds where each operand and modifier began.
	places [itemCount]int
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = &SyntaxError{Column: p.token + 1, Message: fmt.Sprintf(format, args...)}
	}
}

// rest skips blanks and returns the text that is left.
func (p *parser) rest() string {
	if p.err != nil {
		return ""
	}
	for p.at < len(p.text) && (p.text[p.at] == ' ' || p.text[p.at] == '\t') {
		p.at++
	}
	return p.text[p.at:]
}

func (p *parser) atEnd() bool { return p.rest() == "" }

func (p *parser) accept(token string) bool {
	ok := strings.HasPrefix(p.rest(), token)
	if ok {
		p.at += len(token)
	}
	return ok
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.token = p.at
		p.fail("expected %q", token)
	}
}

func (p *parser) peekWord() string {
	rest := p.rest()
	return rest[:expr.WordLength(rest)]
}

func (p *parser) word() string {
	word := p.peekWord()
	p.token, p.at = p.at, p.at+len(word)
	return word
}

// afterWord returns what follows the next word and any blanks.
func (p *parser) afterWord() string {
	return strings.TrimLeft(p.rest()[len(p.peekWord()):], " \t")
}

func (p *parser) callFollows() bool { return strings.HasPrefix(p.afterWord(), "(") }

// acceptCall reads a name and its opening parenthesis.
func (p *parser) acceptCall(name string) bool {
	if !strings.EqualFold(p.peekWord(), name) || !p.callFollows() {
		return false
	}
	p.word()
	return p.accept("(")
}

// numeral is the value of an expression.
type numeral struct {
	integer          int64
	float            float64
	isReal, deferred bool
}

var errSymbolic = errors.New("the expression has symbols")

func (p *parser) number(primary bool) numeral {
	rest := p.rest()
	p.token = p.at
	node, length, err := expr.Parse(rest, primary)
	p.at += length
	if err != nil {
		p.token = p.at
		p.fail("%v", err)
		return numeral{}
	}
	if x, ok := node.Real(); ok {
		return numeral{float: x, isReal: true}
	}
	value, err := node.Eval(func(*expr.Node) (expr.Value, error) { return expr.Value{}, errSymbolic })
	known := true
	if errors.Is(err, errSymbolic) {
		value.Int, known, err = p.symbols.Value(rest[:length])
	}
	if err != nil {
		p.fail("%v", err)
	}
	return numeral{integer: value.Int, deferred: !known}
}

func (p *parser) integer() int64 {
	n := p.number(false)
	switch {
	case n.isReal:
		p.fail("expected an integer")
	case n.deferred:
		p.fail("%s must be a number that is defined before this line", p.text[p.token:p.at])
	}
	return n.integer
}

func (p *parser) bounded(what string, lowest, highest int64) int64 {
	n := p.integer()
	if n < lowest || n > highest {
		p.fail("%s must be from %d to %d, not %d", what, lowest, highest, n)
		return lowest
	}
	return n
}

// named reads prefix and one of the names, or an index into them.
func (p *parser) named(prefix string, names []string) int64 {
	name, ok := strings.CutPrefix(strings.ToUpper(p.peekWord()), prefix)
	if i := slices.Index(names, name); ok && name != "" && i >= 0 {
		p.word()
		return int64(i)
	}
	return p.bounded("the value", 0, int64(len(names)-1))
}
