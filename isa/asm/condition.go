package asm

import "strings"

// condition is an .if whose .endif has not come yet.
type condition struct {
	at cursor
	// active says that lines are being assembled, and settled that no later branch can be.
	active, settled, sawElse bool
}

// run assembles a file or one expansion. Conditions must close within it.
func (a *assembler) run(lines []line) error {
	var conditions []condition
	for len(lines) > 0 {
		c := cursor{line: lines[0]}
		lines = lines[1:]
		active := len(conditions) == 0 || conditions[len(conditions)-1].active
		if err := a.labels(&c, active); err != nil {
			return err
		}
		handled, err := a.conditional(c, &conditions, active)
		if !handled && active && !c.atEnd() {
			err = a.statement(c, &lines)
		}
		if err != nil {
			return err
		}
	}
	if len(conditions) > 0 {
		return conditions[len(conditions)-1].at.errorf(".if has no .endif")
	}
	return nil
}

func (a *assembler) labels(c *cursor, active bool) error {
	for {
		at := *c
		if err := a.checkSymbols(at); err != nil {
			return err
		}
		name, ok := c.label()
		if !ok {
			return nil
		}
		if active {
			if err := a.defineLabel(at, name); err != nil {
				return err
			}
		}
	}
}

func (a *assembler) conditional(c cursor, stack *[]condition, active bool) (handled bool, err error) {
	if !c.hasPrefix(".") {
		return false, nil
	}
	at := c
	name := strings.ToLower(c.name())
	if isTest(name) {
		*stack = append(*stack, condition{at: at, settled: !active})
	} else if name != ".else" && name != ".elseif" && name != ".endif" {
		return false, nil
	}
	if len(*stack) == 0 {
		return true, at.errorf("%s has no .if", name)
	}
	top := &(*stack)[len(*stack)-1]
	switch {
	case name == ".endif":
		*stack = (*stack)[:len(*stack)-1]
		return true, c.expectEnd()
	case top.sawElse:
		return true, at.errorf("%s comes after .else", name)
	case name == ".else":
		top.active, top.sawElse, err = !top.settled, true, c.expectEnd()
	case top.settled:
		top.active = false
	default:
		top.active, err = a.test(name, &c)
	}
	top.settled = top.settled || top.active
	return true, err
}

// signTests say whether a test holds for a negative, a zero and a positive value.
var signTests = map[string][3]bool{
	".if": {true, false, true}, ".elseif": {true, false, true}, ".ifne": {true, false, true}, ".ifeq": {false, true, false},
	".iflt": {true, false, false}, ".ifle": {true, true, false}, ".ifgt": {false, false, true}, ".ifge": {false, true, true},
}

// textTests say whether a test holds when its subject is defined, blank or equal.
var textTests = map[string]bool{
	".ifdef": true, ".ifndef": false, ".ifnotdef": false, ".ifb": true, ".ifnb": false,
	".ifc": true, ".ifnc": false, ".ifeqs": true, ".ifnes": false,
}

func isTest(name string) bool {
	_, sign := signTests[name]
	_, text := textTests[name]
	return text || sign && name != ".elseif"
}

func (a *assembler) test(name string, c *cursor) (bool, error) {
	if signs, ok := signTests[name]; ok {
		n, err := a.integer(c)
		if err != nil {
			return false, err
		}
		return signs[max(-1, min(n, 1))+1], c.expectEnd()
	}
	switch {
	case strings.HasSuffix(name, "def"):
		s := a.symbols[c.name()]
		return (s != nil && s.defined()) == textTests[name], c.expectEnd()
	case strings.HasSuffix(name, "b"):
		return c.atEnd() == textTests[name], nil
	}
	left, right, ok := strings.Cut(c.rest(), ",")
	if !ok {
		return false, c.errorf("expected two texts with a comma between them")
	}
	return (strings.TrimSpace(left) == strings.TrimSpace(right)) == textTests[name], nil
}
