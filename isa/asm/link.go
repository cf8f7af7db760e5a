package asm

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/isa/internal/expr"
)

// fixup is a place whose value depends on an address or on a later symbol.
type fixup struct {
	expression
	section      *section
	offset, size int
	// branch and literal say which part of an instruction the place is, if any.
	branch, literal bool
}

var relocationTypes = map[string]hsaco.RelocationType{
	"rel32@lo": hsaco.Rel32Lo, "rel32@hi": hsaco.Rel32Hi, "rel32": hsaco.Rel32, "rel64": hsaco.Rel64,
	"gotpcrel32@lo": hsaco.GOTPCRel32Lo, "gotpcrel32@hi": hsaco.GOTPCRel32Hi, "gotpcrel": hsaco.GOTPCRel32Lo,
	"abs32@lo": hsaco.Abs32Lo, "abs32@hi": hsaco.Abs32Hi, "abs64": hsaco.Abs64,
}

const entryAlignment = 256

// linker turns what the assembler gathered into a unit.
type linker struct {
	*assembler
	unit hsaco.Unit
	// anchors holds the names of the symbols that relocations may refer to.
	anchors map[string]bool
}

func (a *assembler) link(filename string) (*hsaco.Object, map[uint64]hsaco.Position, error) {
	l := &linker{assembler: a, unit: hsaco.Unit{Arch: a.arch, Version: a.version}, anchors: map[string]bool{}}
	for _, step := range []func() error{l.layOut, l.addSymbols, l.resolveFixups, l.addKernels} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	if len(a.kernels) == 0 {
		return nil, nil, fmt.Errorf("%s has no kernel: describe one with .amdhsa_kernel NAME, "+
			".amdhsa_next_free_vgpr, .amdhsa_next_free_sgpr, .amdhsa_accum_offset and .end_amdhsa_kernel", filename)
	}
	obj, err := hsaco.Link(&l.unit)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", filename, err)
	}
	obj.XNACK = a.xnack
	text, _ := obj.Text()
	sources := map[uint64]hsaco.Position{}
	for _, s := range a.sections {
		for _, source := range s.sources {
			sources[text+uint64(s.start)+uint64(source.offset)] = source.position
		}
	}
	return obj, sources, nil
}

func (l *linker) contents(kind hsaco.Section) *[]byte {
	return [...]*[]byte{hsaco.Text: &l.unit.Text, hsaco.ROData: &l.unit.ROData, hsaco.Data: &l.unit.Data}[kind]
}

// layOut joins the sections of each kind in their order of appearance.
func (l *linker) layOut() error {
	for _, s := range l.sections {
		switch s.kind {
		case discarded:
		case hsaco.BSS:
			s.start = alignUp(int64(l.unit.BSSBytes), s.alignment)
			l.unit.BSSBytes = int(s.start + s.zeros)
		default:
			all := l.contents(s.kind)
			s.start = alignUp(int64(len(*all)), max(s.alignment, 4))
			if s.start > maxOutputBytes {
				return fmt.Errorf("the aligned sections take more than the limit of %d MiB", maxOutputBytes>>20)
			}
			*all = append(append(*all, make([]byte, s.start-int64(len(*all)))...), s.bytes...)
		}
	}
	return nil
}

// place returns where an address lies in the unit.
func (l *linker) place(address expr.Value) (hsaco.Section, uint64) {
	s := l.sections[address.Base-1]
	return s.kind, uint64(s.start + address.Int)
}

func (l *linker) sizeOf(s *symbol) (int64, error) {
	if s.size == nil {
		return 0, nil
	}
	size, err := l.number(*s.size)
	if err == nil && (size < 0 || s.value.Int+size > l.sections[s.value.Base-1].size() || size > hsaco.MaxImageBytes) {
		return 0, s.size.at.errorf("a size of %d takes %s out of its section", size, s.name)
	}
	return size, err
}

func (l *linker) addSymbols() error {
	for _, s := range l.symbolList {
		// A variable that names an address is an alias. Numeric and .L labels stay private.
		if l.symbols[s.name] != s || strings.HasPrefix(s.name, ".L") || strings.Contains(s.name, ":") || !s.label && !s.global && s.kind == hsaco.Label {
			continue
		}
		value, err := l.valueOf(s)
		if err != nil || !l.isLoaded(value) {
			continue
		}
		size, err := l.sizeOf(s)
		if err != nil {
			return err
		}
		kind, address := l.place(value)
		l.unit.Symbols = append(l.unit.Symbols, hsaco.Symbol{Name: s.name, Kind: s.kind, Section: kind, Address: address, Size: size, Global: s.global && !s.hidden})
		l.anchors[s.name] = true
	}
	return nil
}

func (l *linker) isLoaded(address expr.Value) bool {
	if address.Base <= 0 {
		return false
	}
	s := l.sections[address.Base-1]
	return s.kind != discarded && address.Int >= 0 && address.Int <= s.size()
}

func (l *linker) resolveFixups() error {
	for _, f := range l.fixups {
		value, err := l.evaluate(f.expression)
		switch {
		case err != nil:
			err = l.withSuggestion(err)
		case f.section.kind == hsaco.BSS:
			err = fmt.Errorf("section %s can hold only zeros", f.section.name)
		case f.branch && value.Base != 0:
			err = l.patchBranch(f, value)
		case value.Base != 0:
			err = l.relocate(f, value)
		default:
			err = l.patch(f, value.Int)
		}
		if err != nil {
			return f.at.errorf("%v", err)
		}
	}
	return nil
}

func (l *linker) patch(f fixup, value int64) error {
	if !fits(value, f.size) {
		return fmt.Errorf("%d does not fit in %d bits", value, 8*f.size)
	}
	copy((*l.contents(f.section.kind))[f.section.start+int64(f.offset):], littleEndian(value, f.size))
	return nil
}

func (l *linker) patchBranch(f fixup, target expr.Value) error {
	if target.Base < 0 || l.sections[target.Base-1].kind != hsaco.Text {
		return errors.New("a branch needs a label in the code")
	}
	_, address := l.place(target)
	distance := int64(address) - (f.section.start + int64(f.offset) + 4)
	if distance%4 != 0 || distance/4 < math.MinInt16 || distance/4 > math.MaxInt16 {
		return fmt.Errorf("the target is %d bytes away, and a branch reaches multiples of 4 up to 128 KiB", distance)
	}
	return l.patch(f, distance/4)
}

func (l *linker) relocate(f fixup, target expr.Value) error {
	kind, ok := relocationTypes[target.Variant]
	if target.Variant == "" {
		// As in LLVM, a bare label in an instruction is its distance from the literal.
		if kind, ok = hsaco.Abs64, true; f.literal {
			kind = hsaco.Rel32
		}
	}
	wide := kind == hsaco.Abs64 || kind == hsaco.Rel64
	switch {
	case !ok:
		return fmt.Errorf("@%s is not supported: use @rel32@lo, @rel32@hi, @gotpcrel32@lo or @gotpcrel32@hi", target.Variant)
	case wide != (f.size == 8) || f.size < 4:
		return errors.New("an address takes 64 bits: use .quad, or label@rel32@lo and label@rel32@hi")
	}
	name, origin := "", expr.Value{Base: target.Base}
	if target.Base < 0 {
		name, origin = l.symbolList[-target.Base-1].name, l.symbolList[-target.Base-1].value
	}
	if !l.isLoaded(origin) {
		return errors.New("the address is not in a section that is loaded")
	}
	l.unit.Relocations = append(l.unit.Relocations, hsaco.Relocation{
		Section: f.section.kind, Offset: uint64(f.section.start) + uint64(f.offset), Type: kind, Symbol: l.anchor(name, origin), Addend: target.Int,
	})
	return nil
}

// anchor returns a symbol of the unit at an address: the one with the given name if it is there, or a private one.
func (l *linker) anchor(name string, address expr.Value) string {
	if l.anchors[name] && l.symbols[name].value == address {
		return name
	}
	kind, offset := l.place(address)
	name = fmt.Sprintf(".L%d+%#x", kind, offset)
	if !l.anchors[name] {
		l.anchors[name] = true
		l.unit.Symbols = append(l.unit.Symbols, hsaco.Symbol{Name: name, Section: kind, Address: offset})
	}
	return name
}

func (l *linker) addKernels() error {
	for _, k := range l.kernels {
		out, err := l.describe(k)
		if err != nil {
			return err
		}
		s := l.symbols[k.name]
		entry, err := l.valueOf(s)
		if err != nil || !l.isLoaded(entry) || l.sections[entry.Base-1].kind != hsaco.Text {
			return k.at.errorf("kernel %s has no label in the code", k.name)
		}
		if _, out.Entry = l.place(entry); out.Entry%entryAlignment != 0 {
			return s.at.errorf("kernel %s must start at a multiple of %d bytes: put .p2align 8 before it", k.name, entryAlignment)
		}
		size, err := l.sizeOf(s)
		if err != nil {
			return err
		}
		out.Code = l.unit.Text[out.Entry:][:size]
		l.unit.Kernels = append(l.unit.Kernels, out)
	}
	return l.applyMetadata(l.unit.Kernels)
}

func (l *linker) withSuggestion(err error) error {
	var undefined undefinedError
	if !errors.As(err, &undefined) {
		return err
	}
	var names []string
	for _, s := range l.symbolList {
		if s.defined() && l.symbols[s.name] == s && !strings.Contains(s.name, ":") {
			names = append(names, s.name)
		}
	}
	if nearest := suggest.Nearest(undefined.name, names); nearest != "" {
		return fmt.Errorf("%w: did you mean %s?", err, nearest)
	}
	return err
}
