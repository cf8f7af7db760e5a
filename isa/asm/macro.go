package asm

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

type macro struct {
	name       string
	parameters []parameter
	body       []line
	calls      int
}

type parameter struct {
	name, initial      string
	required, variadic bool
}

// exitError unwinds to the macro that an .exitm leaves. If there is none, it is the error to report.
type exitError struct{ error }

func (e exitError) Unwrap() error { return e.error }

// closers gives the directive that ends each kind of block.
var closers = map[string]string{
	".macro": ".endm", ".rept": ".endr", ".rep": ".endr", ".irp": ".endr", ".irpc": ".endr", ".amdgpu_metadata": ".end_amdgpu_metadata",
}

// block handles the directives that take the lines after them, and removes those from rest.
func (a *assembler) block(name string, at, c cursor, rest *[]line) (handled bool, err error) {
	closer, ok := closers[name]
	if !ok {
		return false, nil
	}
	body, ok := takeBlock(rest, closer)
	switch {
	case !ok:
		return true, at.errorf("%s has no %s", name, closer)
	case name == ".macro":
		return true, a.defineMacro(c, body)
	case name == ".amdgpu_metadata":
		return true, a.readMetadata(at, body)
	case name == ".irp" || name == ".irpc":
		return true, a.iterate(at, c, body, name == ".irpc")
	}
	return true, a.repeat(at, c, body)
}

func takeBlock(rest *[]line, closer string) ([]line, bool) {
	depth := 1
	for i, l := range *rest {
		c := cursor{line: l}
		c.label()
		switch name := strings.ToLower(c.name()); {
		case closers[name] == closer:
			depth++
		case name == closer || name == ".endmacro" && closer == ".endm":
			if depth--; depth == 0 {
				body := (*rest)[:i:i]
				if before := l.text[:c.at-len(name)]; strings.Contains(before, ":") {
					l.text = before
					body = append(body, l)
				}
				*rest = (*rest)[i+1:]
				return body, true
			}
		}
	}
	return nil, false
}

func (a *assembler) defineMacro(c cursor, body []line) error {
	at := c
	m := &macro{name: c.name(), body: body}
	if m.name == "" {
		return at.errorf("expected the macro's name")
	}
	if a.macros[m.name] != nil {
		return at.errorf("macro %s is already defined: remove it first with .purgem", m.name)
	}
	const maxParameters = 256
	for c.accept(","); !c.atEnd(); c.accept(",") {
		p := parameter{name: c.name()}
		if p.name == "" || len(m.parameters) == maxParameters {
			return c.errorf("expected the name of one of at most %d parameters", maxParameters)
		}
		p.required, p.variadic = c.accept(":req"), c.accept(":vararg")
		if c.accept("=") {
			p.initial = c.argument()
		}
		m.parameters = append(m.parameters, p)
	}
	a.macros[m.name] = m
	return nil
}

// argument reads up to a comma, or up to a blank that no operator is next to.
func (c *cursor) argument() string {
	const operators = "+-*/%<>|&^=!~"
	text, depth, quoted := c.rest(), 0, false
	end := 0
scan:
	for ; end < len(text); end++ {
		switch b := text[end]; {
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '(' || b == '[':
			depth++
		case b == ')' || b == ']':
			depth--
		case depth > 0:
		case b == ',':
			break scan
		case b == ' ' || b == '\t':
			next := len(text) - len(strings.TrimLeft(text[end:], " \t"))
			if next == len(text) || !strings.ContainsAny(text[end-1:next+1], operators) {
				break scan
			}
			end = next - 1
		}
	}
	c.at += end
	if text = strings.TrimSpace(text[:end]); len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}

func (m *macro) arguments(c cursor) (map[string]string, error) {
	values := map[string]string{}
	for next := 0; !c.atEnd(); next++ {
		ahead := c
		if name := ahead.name(); ahead.accept("=") && !ahead.hasPrefix("=") {
			if next = slices.IndexFunc(m.parameters, func(p parameter) bool { return p.name == name }); next < 0 {
				return nil, c.errorf("macro %s has no parameter %q", m.name, name)
			}
			c = ahead
		}
		if next >= len(m.parameters) {
			return nil, c.errorf("too many arguments: macro %s takes %d", m.name, len(m.parameters))
		}
		if p := m.parameters[next]; p.variadic {
			values[p.name] = c.rest()
			c.skipRest()
		} else {
			values[p.name] = c.argument()
		}
		c.accept(",")
	}
	for _, p := range m.parameters {
		if values[p.name] = cmp.Or(values[p.name], p.initial); p.required && values[p.name] == "" {
			return nil, c.errorf("macro %s needs a value for %s", m.name, p.name)
		}
	}
	return values, nil
}

func (a *assembler) invoke(m *macro, at, c cursor) error {
	values, err := m.arguments(c)
	if err != nil {
		return err
	}
	values["@"], values["+"] = strconv.Itoa(a.expansions), strconv.Itoa(m.calls)
	a.expansions++
	m.calls++
	if err := a.nest(at, m.body, values); !errors.As(err, new(exitError)) {
		return err
	}
	return nil
}

func (a *assembler) repeat(at, c cursor, body []line) error {
	count, err := a.bounded(&c, "the count", 0, int64(maxExpandedLines/max(len(body), 1)))
	if err != nil {
		return err
	}
	for i := range count {
		if err := a.nest(at, body, map[string]string{"+": strconv.FormatInt(i, 10)}); err != nil {
			return err
		}
	}
	return c.expectEnd()
}

func (a *assembler) iterate(at, c cursor, body []line, characters bool) error {
	name := c.name()
	if name == "" {
		return c.errorf("expected the name of a parameter")
	}
	var items []string
	for c.accept(","); !c.atEnd(); c.accept(",") {
		items = append(items, c.argument())
	}
	if characters {
		items = strings.Split(strings.Join(items, ""), "")
	}
	for i, item := range items {
		if err := a.nest(at, body, map[string]string{name: item, "+": strconv.Itoa(i), "@": strconv.Itoa(a.expansions)}); err != nil {
			return err
		}
	}
	return nil
}

// nest assembles lines one level down, with values in place of their parameters, and charges them to the limits.
func (a *assembler) nest(at cursor, body []line, values map[string]string) error {
	if a.depth == maxNesting {
		return at.errorf("macros, repetitions and includes nest deeper than the limit of %d", maxNesting)
	}
	if a.grownLines += max(len(body), 1); a.grownLines > maxExpandedLines {
		return at.errorf("macros and repetitions produce more than the limit of %d lines", maxExpandedLines)
	}
	lines := slices.Clone(body)
	for i := range lines {
		l := &lines[i]
		if text := substitute(l.text, values, maxExpandedBytes-a.grownBytes); text != l.text || values["@"] != "" {
			l.text, l.caller = text, &at.line
		}
		if a.grownBytes += len(l.text); a.grownBytes > maxExpandedBytes {
			return at.errorf("macros and repetitions produce more than the limit of %d MiB", maxExpandedBytes>>20)
		}
	}
	a.depth++
	defer func() { a.depth-- }()
	return a.run(lines)
}

// substitute replaces each \parameter. It gives up soon after the text passes limit.
func substitute(text string, values map[string]string, limit int) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for foreign := false; out.Len() <= limit; {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			break
		}
		name := after[:min(max(expr.WordLength(after), 1), len(after))]
		value, known := values[name]
		// A separator after a name that is not ours belongs to an inner block.
		if strings.HasPrefix(after, "()") && (!foreign || before != "") {
			name, known = "()", true
		}
		if !known {
			value = `\` + name
		}
		out.WriteString(value)
		text, foreign = after[len(name):], !known
	}
	return out.String()
}
