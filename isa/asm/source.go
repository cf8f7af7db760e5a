package asm

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

// line is a line of text whose comments are blanked out.
type line struct {
	text, file string
	number     int
	// caller is the line whose macro produced this one.
	caller *line
}

var preprocessor = regexp.MustCompile(`^\s*#(include\s*["<]|(define|undef|if|ifdef|ifndef)\s)`)

func (a *assembler) readSource(filename string, src []byte) ([]line, error) {
	if a.sourceBytes += len(src); a.sourceBytes > maxSourceBytes {
		return nil, fmt.Errorf("%s: the assembly text is larger than the limit of %d MiB", filename, maxSourceBytes>>20)
	}
	var lines []line
	var comments commentState
	number := 0
	for raw := range strings.SplitSeq(string(textfile.Decode(src)), "\n") {
		number++
		l := line{file: filename, number: number}
		if comments.opened == 0 && strings.Contains(raw, "#") && preprocessor.MatchString(raw) {
			return nil, cursor{line: l}.errorf("the C preprocessor is not supported: run it first, or use .include, .set and .if")
		}
		if l.text = comments.strip(raw, number); l.text != "" {
			lines = append(lines, l)
			if a.sourceLines++; a.sourceLines > maxSourceLines {
				return nil, cursor{line: l}.errorf("the text is longer than the limit of %d lines", maxSourceLines)
			}
		}
	}
	if comments.opened != 0 {
		return nil, cursor{line: line{file: filename, number: comments.opened}}.errorf("the comment has no closing */")
	}
	return lines, nil
}

// commentState remembers the line on which an unfinished block comment began.
type commentState struct{ opened int }

func (s *commentState) strip(raw string, number int) string {
	if s.opened == 0 && strings.HasPrefix(strings.TrimSpace(raw), "#") {
		return ""
	}
	text := []byte(strings.ReplaceAll(raw, "\u00a0", " ")) // Text copied from a web page has no-break spaces.
	quoted := false
	for i := 0; i < len(text); i++ {
		pair := string(text[i:min(i+2, len(text))])
		switch {
		case s.opened != 0 && pair == "*/":
			s.opened, text[i], text[i+1] = 0, ' ', ' '
		case s.opened != 0:
			text[i] = ' '
		case text[i] == '"':
			quoted = !quoted
		case quoted && text[i] == '\\':
			i++
		case quoted:
		case text[i] == ';' || pair == "//":
			text = text[:i]
		case pair == "/*":
			s.opened, text[i], text[i+1] = number, ' ', ' '
		}
	}
	return strings.TrimRight(string(text), " \t\f")
}

func (a *assembler) include(c *cursor) error {
	at := *c
	name, err := c.quoted()
	if err != nil {
		return err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(c.file), name)
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return at.errorf("%s is not a regular file", name)
	}
	src, err := textfile.ReadRaw(name, maxSourceBytes)
	if err != nil {
		return at.errorf("%v", err)
	}
	lines, err := a.readSource(name, src)
	if err != nil {
		return err
	}
	return a.nest(at, lines, nil)
}

// cursor is a place in a line.
type cursor struct {
	line
	at int
}

func (c cursor) errorf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if outermost := c.caller; outermost != nil {
		for outermost.caller != nil {
			outermost = outermost.caller
		}
		message += fmt.Sprintf(" (expanded from %s:%d to %.80q)", outermost.file, outermost.number, strings.TrimSpace(c.text))
	}
	c.rest()
	return &Error{File: c.file, Line: c.number, Column: c.at + 1, Message: message}
}

// rest skips blanks and returns the text that is left.
func (c *cursor) rest() string {
	for c.at < len(c.text) && (c.text[c.at] == ' ' || c.text[c.at] == '\t') {
		c.at++
	}
	return c.text[min(c.at, len(c.text)):]
}

func (c *cursor) atEnd() bool                 { return c.rest() == "" }
func (c *cursor) skipRest()                   { c.at = len(c.text) }
func (c *cursor) hasPrefix(token string) bool { return strings.HasPrefix(c.rest(), token) }

func (c *cursor) accept(token string) bool {
	ok := c.hasPrefix(token)
	if ok {
		c.at += len(token)
	}
	return ok
}

func (c *cursor) expectEnd() error {
	if !c.atEnd() {
		return c.errorf("unexpected %.40q", c.rest())
	}
	return nil
}

// name reads a plain or quoted name, or returns "".
func (c *cursor) name() string {
	name, length := expr.Name(c.rest())
	c.at += length
	return name
}

// label reads a name and its colon, if they come next.
func (c *cursor) label() (string, bool) {
	ahead := *c
	name := ahead.name()
	if name == "" || !ahead.accept(":") {
		return "", false
	}
	*c = ahead
	return name, true
}

// quoted reads a string with C escapes.
func (c *cursor) quoted() (string, error) {
	start := *c
	if !c.accept(`"`) {
		return "", c.errorf("expected a string in double quotes")
	}
	var text []byte
	for c.at < len(c.text) {
		b := c.text[c.at]
		c.at++
		switch {
		case b == '"':
			return string(text), nil
		case b == '\\' && c.at < len(c.text):
			b = c.escape()
		}
		text = append(text, b)
	}
	return "", start.errorf("the string has no closing quote")
}

func (c *cursor) escape() byte {
	digits, base, most := "01234567", 8, 3
	if c.text[c.at] == 'x' {
		digits, base, most = "0123456789abcdefABCDEF", 16, 2
		c.at++
	}
	rest := c.text[c.at:min(c.at+most, len(c.text))]
	if number := rest[:len(rest)-len(strings.TrimLeft(rest, digits))]; number != "" || base == 16 {
		value, _ := strconv.ParseUint(number, base, 16)
		c.at += len(number)
		return byte(value)
	}
	c.at++
	if i := strings.IndexByte("bfnrt", rest[0]); i >= 0 {
		return "\b\f\n\r\t"[i]
	}
	return rest[0]
}
