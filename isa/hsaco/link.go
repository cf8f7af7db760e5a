package hsaco

import (
	"fmt"
	"slices"
	"strings"
)

// linker holds a unit on its way to becoming a code object.
type linker struct {
	unit    *Unit
	version int
	kernels []*Kernel
	symbols map[string]Symbol
	// locals and globals are the symbols that are written.
	locals, globals []Symbol
	contents        [BSS + 1][]byte
	// got gives the offset in Data of the pointer to each symbol that code reaches through one.
	got map[string]uint64
	// static relocations are applied here, and dynamic ones by the loader.
	static, dynamic []Relocation

	sections []*outputSection
	placed   [BSS + 1]*outputSection
	segments []segment
}

func (l *linker) define(s Symbol) error {
	if _, taken := l.symbols[s.Name]; taken {
		return fmt.Errorf("symbol %q is defined twice", s.Name)
	}
	if s.Section > BSS || s.Kind > Function || s.Name == "" || strings.Contains(s.Name, "\x00") {
		return fmt.Errorf("symbol %q has no valid name, kind or section", s.Name)
	}
	l.symbols[s.Name] = s
	if s.Global {
		l.globals = append(l.globals, s)
	} else if !strings.HasPrefix(s.Name, ".L") {
		l.locals = append(l.locals, s)
	}
	return nil
}

func (l *linker) defineSymbols() error {
	isKernel := map[string]bool{}
	for _, k := range l.unit.Kernels {
		l.kernels, isKernel[k.Name] = append(l.kernels, k.completed()), true
		rodata := padTo(l.contents[ROData], descriptorBytes)
		l.contents[ROData] = append(rodata, make([]byte, descriptorBytes)...)
		for _, s := range []Symbol{
			{Name: k.Name, Kind: Function, Section: Text, Address: k.Entry, Size: int64(len(k.Code)), Global: true},
			{Name: k.Name + descriptorSuffix, Kind: Variable, Section: ROData, Address: uint64(len(rodata)), Size: descriptorBytes, Global: true},
		} {
			if err := l.define(s); err != nil {
				return err
			}
		}
	}
	for _, s := range l.unit.Symbols {
		if isKernel[s.Name] {
			continue
		}
		if err := l.define(s); err != nil {
			return err
		}
	}
	return nil
}

func (l *linker) planRelocations() error {
	for _, r := range l.unit.Relocations {
		if _, ok := l.symbols[r.Symbol]; !ok {
			return fmt.Errorf("symbol %q is used but not defined", r.Symbol)
		}
		if r.Section >= BSS {
			return fmt.Errorf("the address of %q cannot be stored in a section that holds no bytes", r.Symbol)
		}
		if _, has := l.got[r.Symbol]; !has && (r.Type == GOTPCRel32Lo || r.Type == GOTPCRel32Hi) {
			data := padTo(l.contents[Data], 8)
			l.got[r.Symbol], l.contents[Data] = uint64(len(data)), le.AppendUint64(data, 0)
			l.dynamic = append(l.dynamic, Relocation{Section: Data, Offset: uint64(len(data)), Type: Abs64, Symbol: r.Symbol})
		}
		switch {
		case !r.Type.absolute():
			l.static = append(l.static, r)
		case r.Type == Abs64 || l.symbols[r.Symbol].Global:
			l.dynamic = append(l.dynamic, r)
		default:
			return fmt.Errorf("a 32-bit absolute address of the local symbol %q cannot be loaded: use @rel32, or make it global", r.Symbol)
		}
	}
	return nil
}

func (l *linker) address(section Section, offset uint64) uint64 {
	return l.placed[section].addr + offset
}

func (l *linker) addressOf(name string) uint64 {
	return l.address(l.symbols[name].Section, l.symbols[name].Address)
}

func (l *linker) relocate() error {
	for _, r := range l.static {
		target := l.addressOf(r.Symbol)
		if r.Type == GOTPCRel32Lo || r.Type == GOTPCRel32Hi {
			target = l.address(Data, l.got[r.Symbol])
		}
		if err := r.Type.patch(l.contents[r.Section], r.Offset, target+uint64(r.Addend)-l.address(r.Section, r.Offset)); err != nil {
			return err
		}
	}
	for _, r := range l.dynamic {
		if err := r.Type.patch(l.contents[r.Section], r.Offset, 0); err != nil {
			return err
		}
	}
	return nil
}

func (l *linker) writeDescriptors() error {
	for _, k := range l.kernels {
		name := k.Name + descriptorSuffix
		raw := l.contents[ROData][l.symbols[name].Address:]
		if err := k.Descriptor.encode(raw, l.addressOf(k.Name)-l.addressOf(name)); err != nil {
			return fmt.Errorf("kernel %q: %w", k.Name, err)
		}
	}
	return nil
}

// dynamicRelocations encodes .rela.dyn.
func (l *linker) dynamicRelocations() []byte {
	var table []byte
	for _, r := range l.dynamic {
		info, addend := uint64(relative64), l.addressOf(r.Symbol)+uint64(r.Addend)
		if r.Type != Abs64 {
			index := 1 + slices.IndexFunc(l.globals, func(s Symbol) bool { return s.Name == r.Symbol })
			info, addend = uint64(index)<<32|uint64(r.Type), uint64(r.Addend)
		}
		table = appendQuads(table, l.address(r.Section, r.Offset), info, addend)
	}
	return table
}

func appendQuads(dst []byte, quads ...uint64) []byte {
	for _, quad := range quads {
		dst = le.AppendUint64(dst, quad)
	}
	return dst
}
