// Package expr parses and evaluates the expressions of assembly text.
package expr

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Node is an expression.
type Node struct {
	Kind Kind
	// Text is the symbol, the operator or the function.
	Text string
	// Variant is what follows a symbol's "@", such as "rel32@lo".
	Variant string
	Int     int64
	Float   float64
	Args    []*Node
}

// Kind is the kind of a node.
type Kind uint8

// The kinds. A reference to a numeric label, such as 1b, is a Symbol.
const (
	Integer Kind = iota
	Real
	Symbol
	Unary
	Binary
	Call
)

// MaxNodes bounds the size of an expression, and with it the depth of recursion.
const MaxNodes = 2000

// operators lists longer spellings first. The precedences are the GNU assembler's, in which | & ^ bind tighter than + and -.
var operators = []struct {
	text       string
	precedence int
}{
	{"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<>", 3}, {"<=", 3}, {">=", 3}, {"<<", 6}, {">>", 6}, {"<", 3}, {">", 3},
	{"+", 4}, {"-", 4}, {"|", 5}, {"&", 5}, {"^", 5}, {"!", 5}, {"*", 6}, {"/", 6}, {"%", 6},
}

type parser struct {
	text      string
	at, nodes int
}

// Parse reads the longest expression at the start of text and returns its length,
// or on failure the place of the fault. With primary set, it stops before any binary operator.
func Parse(text string, primary bool) (*Node, int, error) {
	p := parser{text: text}
	precedence := 1
	if primary {
		precedence = 7
	}
	n, err := p.binary(precedence)
	return n, p.at, err
}

// WordLength returns the length of the name or number at the start of text.
func WordLength(text string) int {
	for i := range len(text) {
		c := text[i]
		if (c|0x20 < 'a' || c|0x20 > 'z') && !isDigit(c) && c != '_' && c != '.' && c != '$' {
			return i
		}
	}
	return len(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// next returns what follows any blanks.
func (p *parser) next() string { return strings.TrimLeft(p.text[p.at:], " \t") }

func (p *parser) accept(token string) bool {
	rest, ok := strings.CutPrefix(p.next(), token)
	if ok {
		p.at = len(p.text) - len(rest)
	}
	return ok
}

func (p *parser) binary(lowest int) (*Node, error) {
	left, err := p.primary()
	for err == nil {
		text, precedence := p.operator()
		if precedence < lowest {
			break
		}
		p.accept(text)
		var right *Node
		right, err = p.binary(precedence + 1)
		left = &Node{Kind: Binary, Text: text, Args: []*Node{left, right}}
	}
	return left, err
}

func (p *parser) operator() (string, int) {
	if rest := p.next(); rest != "" && rest[0] != ',' {
		for _, o := range operators {
			if strings.HasPrefix(rest, o.text) {
				return o.text, o.precedence
			}
		}
	}
	return "", 0
}

func (p *parser) primary() (*Node, error) {
	if p.nodes++; p.nodes > MaxNodes {
		return nil, fmt.Errorf("the expression has more than %d terms", MaxNodes)
	}
	rest := p.next()
	p.at = len(p.text) - len(rest)
	switch {
	case rest == "":
		return nil, errors.New("expected a value")
	case p.accept("("):
		n, err := p.binary(1)
		return n, p.closing(err)
	case strings.IndexByte("-+~!", rest[0]) >= 0:
		p.at++
		n, err := p.primary()
		return &Node{Kind: Unary, Text: rest[:1], Args: []*Node{n}}, err
	case isDigit(rest[0]) || len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]):
		return p.number(rest)
	case rest[0] == '\'' && len(rest) > 2 && rest[2] == '\'':
		p.at += 3
		return &Node{Int: int64(rest[1])}, nil
	}
	return p.symbol(rest)
}

func (p *parser) closing(err error) error {
	if err == nil && !p.accept(")") {
		return errors.New(`expected ")"`)
	}
	return err
}

func (p *parser) number(rest string) (*Node, error) {
	word := rest[:WordLength(rest)]
	isHex := len(word) > 2 && word[1]|0x20 == 'x'
	last := word[len(word)-1] | 0x20
	if (last == 'e' && !isHex || last == 'p') && len(rest) > len(word) && strings.IndexByte("+-", rest[len(word)]) >= 0 {
		word = rest[:len(word)+1+WordLength(rest[len(word)+1:])]
	}
	var n Node
	if value, err := strconv.ParseUint(strings.TrimRight(word, "uUlL"), 0, 64); err == nil {
		n.Int = int64(value)
	} else if strings.Trim(word[:len(word)-1], "0123456789") == "" && (last == 'b' || last == 'f') {
		n.Kind, n.Text = Symbol, word
	} else if n.Float, err = strconv.ParseFloat(word, 64); err == nil && strings.ContainsAny(word, ".eEpP") {
		n.Kind = Real
	} else {
		return nil, fmt.Errorf("%q is not a number of at most 64 bits", word)
	}
	p.at += len(word)
	return &n, nil
}

// Name reads a plain or quoted symbol at the start of text, and returns it with its length there.
func Name(text string) (string, int) {
	if strings.HasPrefix(text, `"`) {
		if name, _, ok := strings.Cut(text[1:], `"`); ok && name != "" {
			return name, len(name) + 2
		}
	}
	return text[:WordLength(text)], WordLength(text)
}

func (p *parser) symbol(rest string) (*Node, error) {
	name, length := Name(rest)
	if length == 0 {
		return nil, fmt.Errorf("expected a value, not %.12q", rest)
	}
	p.at += length
	n := &Node{Kind: Symbol, Text: name}
	for start := p.at; strings.HasPrefix(p.text[p.at:], "@"); n.Variant = strings.ToLower(p.text[start+1 : p.at]) {
		p.at += 1 + WordLength(p.text[p.at+1:])
	}
	if _, ok := functions[name]; !ok || !p.accept("(") {
		return n, nil
	}
	n.Kind = Call
	for more := true; more; more = p.accept(",") {
		arg, err := p.binary(1)
		if err != nil {
			return nil, err
		}
		n.Args = append(n.Args, arg)
	}
	return n, p.closing(nil)
}
