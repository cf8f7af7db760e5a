package asm

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/cdnasim/cdnasim/isa/hsaco"
)

var le = binary.LittleEndian

// discarded is the kind of a section that is not loaded, such as debugging information.
const discarded = hsaco.BSS + 1

const (
	sNop         = 0xbf800000
	maxAlignment = 1 << 16
)

type section struct {
	name  string
	id    int
	kind  hsaco.Section
	bytes []byte
	// zeros is the size of a section that holds no bytes.
	zeros     int64
	alignment int64
	sources   []source
	// start is where linking puts the section among those of its kind.
	start int64
}

type source struct {
	offset   int
	position hsaco.Position
}

func (s *section) size() int64 { return int64(len(s.bytes)) + s.zeros }

func sectionKind(name, flags string) hsaco.Section {
	is := func(standard string) bool { return name == standard || strings.HasPrefix(name, standard+".") }
	switch {
	case is(".text") || strings.Contains(flags, "x"):
		return hsaco.Text
	case is(".bss"):
		return hsaco.BSS
	case is(".data") || strings.Contains(flags, "w"):
		return hsaco.Data
	case is(".note") || is(".eh_frame"):
		return discarded
	case is(".rodata") || strings.Contains(flags, "a"):
		return hsaco.ROData
	}
	return discarded
}

func (a *assembler) enter(name, flags string) {
	s := a.sectionsByName[name]
	if s == nil {
		s = &section{name: name, id: len(a.sections) + 1, kind: sectionKind(name, flags), alignment: 1}
		a.sections, a.sectionsByName[name] = append(a.sections, s), s
	}
	a.previous, a.current = a.current, s
}

func (a *assembler) sectionDirective(c *cursor) error {
	name, rest, _ := strings.Cut(c.rest(), ",")
	if name = strings.Trim(name, "\" \t"); name == "" {
		return c.errorf("expected the name of a section")
	}
	flags, _, _ := strings.Cut(rest, ",")
	if strings.Contains(rest, "#") {
		flags = strings.NewReplacer("#alloc", "a", "#write", "w", "#execinstr", "x", "#progbits", "", "#exclude", "").Replace(rest)
	}
	a.enter(name, flags)
	c.skipRest()
	return nil
}

func (a *assembler) pushSection(c *cursor) error {
	a.sectionStack = append(a.sectionStack, a.current)
	return a.sectionDirective(c)
}

func (a *assembler) popSection(c *cursor) error {
	if len(a.sectionStack) == 0 {
		return c.errorf(".popsection has no .pushsection")
	}
	last := len(a.sectionStack) - 1
	a.current, a.sectionStack = a.sectionStack[last], a.sectionStack[:last]
	return nil
}

func (a *assembler) previousSection(c *cursor) error {
	if a.previous == nil {
		return c.errorf("there is no previous section")
	}
	a.current, a.previous = a.previous, a.current
	return nil
}

func (a *assembler) emit(at cursor, data []byte) error { return a.emitRepeated(at, data, 1) }

func (a *assembler) emitRepeated(at cursor, pattern []byte, count int64) error {
	s, size := a.current, count*int64(len(pattern))
	switch {
	case s.kind == discarded:
	case s.kind == hsaco.BSS && len(bytes.Trim(pattern, "\x00")) > 0:
		return at.errorf("section %s can hold only zeros", s.name)
	case s.kind == hsaco.BSS:
		if s.zeros += size; s.zeros > hsaco.MaxImageBytes {
			return at.errorf("the variables take more than the limit of %d MiB", hsaco.MaxImageBytes>>20)
		}
	case a.outputBytes+size > maxOutputBytes:
		return at.errorf("the code and data take more than the limit of %d MiB", maxOutputBytes>>20)
	default:
		a.outputBytes += size
		s.bytes = append(s.bytes, bytes.Repeat(pattern, int(count))...)
	}
	return nil
}
