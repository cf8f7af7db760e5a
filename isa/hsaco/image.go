package hsaco

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
)

// RelocationType says how a place is patched. The values are those of R_AMDGPU_*.
type RelocationType uint32

// The relocation types, named after the suffixes of assembly text: GOTPCRel32Lo is sym@gotpcrel32@lo.
const (
	Abs32Lo      RelocationType = 1
	Abs32Hi      RelocationType = 2
	Abs64        RelocationType = 3
	Rel32        RelocationType = 4
	Rel64        RelocationType = 5
	Abs32        RelocationType = 6
	GOTPCRel32Lo RelocationType = 8
	GOTPCRel32Hi RelocationType = 9
	Rel32Lo      RelocationType = 10
	Rel32Hi      RelocationType = 11

	relative64 RelocationType = 13
)

// patch stores a value in the width and half that the type asks for.
func (t RelocationType) patch(section []byte, offset, value uint64) error {
	width := uint64(4)
	switch t {
	case Abs64, Rel64, relative64:
		width = 8
	case Abs32Hi, Rel32Hi, GOTPCRel32Hi:
		value >>= 32
	case Abs32Lo, Abs32, Rel32, Rel32Lo, GOTPCRel32Lo:
	default:
		return fmt.Errorf("relocation type %d is not supported", t)
	}
	if !inside(offset, width, len(section)) {
		return fmt.Errorf("the relocation at 0x%x lies outside its section", offset)
	}
	copy(section[offset:], le.AppendUint64(nil, value)[:width])
	return nil
}

func (t RelocationType) absolute() bool {
	return t == Abs32Lo || t == Abs32Hi || t == Abs64 || t == Abs32
}

func (f *file) checkImage() error {
	var copied uint64
	for _, p := range f.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		if !inside(p.Vaddr, p.Memsz, MaxImageBytes) {
			return fmt.Errorf("the code object's code and variables take more than the limit of %d MiB", MaxImageBytes>>20)
		}
		if copied += p.Filesz; p.Filesz > p.Memsz || copied > 2*uint64(len(f.data)) {
			return errors.New("the ELF file is damaged: its segments overlap or overflow")
		}
	}
	size := f.imageBytes()
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Size > 0 && !inside(s.Addr, s.Size, size) {
			return fmt.Errorf("the ELF file is damaged: section %q is in no loadable segment", s.Name)
		}
	}
	return nil
}

func (f *file) imageBytes() int {
	var size uint64
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			size = max(size, p.Vaddr+p.Memsz)
		}
	}
	return int(size)
}

// ImageBytes returns how much device memory the loaded object occupies.
func (o *Object) ImageBytes() int64 {
	if o.file == nil {
		return 0
	}
	return int64(o.file.imageBytes())
}

// Image returns the object as it lies in device memory when loaded at base, with relocations applied.
func (o *Object) Image(base uint64) ([]byte, error) {
	f := o.file
	if f == nil {
		return nil, errors.New("the code object did not come from Parse, Open, Build or Link")
	}
	image := make([]byte, f.imageBytes())
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			copy(image[p.Vaddr:], f.data[p.Off:p.Off+p.Filesz])
		}
	}
	pointers, err := o.Pointers()
	if err != nil {
		return nil, err
	}
	for _, p := range pointers {
		value := p.Target
		if !p.Null {
			value += base
		}
		if err := p.Type.patch(image, p.Address, value); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// Pointer is a place in the image that the loader fills with the device address of Target.
type Pointer struct {
	Address, Target uint64
	// Type is one of the absolute relocation types.
	Type RelocationType
	// Null marks a pointer to an undefined weak symbol or an absolute one: Target is stored as it is.
	Null bool
}

// Pointers returns the object's load-time relocations.
func (o *Object) Pointers() ([]Pointer, error) {
	if o.file == nil {
		return nil, nil
	}
	index := slices.IndexFunc(o.file.Sections, func(s *elf.Section) bool { return s.Type == elf.SHT_RELA && s.Flags&elf.SHF_ALLOC != 0 })
	if index < 0 {
		return nil, nil
	}
	table := o.file.Sections[index]
	symbols := o.file.symbolTable(int(table.Link))
	var pointers []Pointer
	for raw := o.file.contents(table); len(raw) >= relocationBytes; raw = raw[relocationBytes:] {
		p := Pointer{Address: le.Uint64(raw), Type: RelocationType(le.Uint32(raw[8:])), Target: le.Uint64(raw[16:])}
		switch symbol := int(le.Uint32(raw[12:])); {
		case p.Type == 0:
			continue
		case p.Type == relative64:
			p.Type = Abs64
		case !p.Type.absolute():
			return nil, fmt.Errorf("relocation type %d at 0x%x is not supported at load time", p.Type, p.Address)
		case symbol >= len(symbols):
			return nil, fmt.Errorf("the relocation at 0x%x names no symbol", p.Address)
		case symbols[symbol].Section == elf.SHN_UNDEF && elf.ST_BIND(symbols[symbol].Info) != elf.STB_WEAK:
			return nil, fmt.Errorf("symbol %q is used but not defined: link the code that defines it, such as the device libraries", symbols[symbol].Name)
		default:
			p.Target += symbols[symbol].Value
			p.Null = symbols[symbol].Section == elf.SHN_UNDEF || symbols[symbol].Section == elf.SHN_ABS
		}
		pointers = append(pointers, p)
	}
	return pointers, nil
}

// Text returns all executable bytes and the address of the first.
func (o *Object) Text() (addr uint64, code []byte) { return o.Section(Text) }

// Section returns the address and the bytes, before relocation, of the span that holds every
// section of one kind. The caller must not change them. ROData includes the kernel descriptors.
func (o *Object) Section(kind Section) (addr uint64, data []byte) {
	if o.file == nil {
		return 0, nil
	}
	var parts []*elf.Section
	var end uint64
	for _, s := range o.file.Sections {
		holdsProgram := s.Type == elf.SHT_PROGBITS || s.Type == elf.SHT_NOBITS && s.Name != ".relro_padding"
		if holdsProgram && s.Flags&elf.SHF_ALLOC != 0 && s.Size > 0 && sectionOf(s) == kind {
			if len(parts) == 0 || s.Addr < addr {
				addr = s.Addr
			}
			parts, end = append(parts, s), max(end, s.Addr+s.Size)
		}
	}
	if len(parts) == 1 && kind != BSS {
		return addr, o.file.contents(parts[0])
	}
	data = make([]byte, end-addr)
	for _, s := range parts {
		copy(data[s.Addr-addr:], o.file.contents(s))
	}
	return addr, data
}

// Symbols returns the defined symbols in order of address. The caller must not change them.
func (o *Object) Symbols() []Symbol {
	if o.file == nil {
		return nil
	}
	return o.file.symbols
}

// Functions returns the kernels and other functions in order of address.
// One that states no size, as is usual in hand-written code, runs to the next.
func (o *Object) Functions() []Symbol {
	var functions []Symbol
	for _, s := range o.Symbols() {
		if s.Kind == Function && s.Section == Text {
			functions = append(functions, s)
		}
	}
	next := uint64(MaxImageBytes)
	for i := len(functions) - 1; i >= 0; i-- {
		f := &functions[i]
		if i+1 < len(functions) && functions[i+1].Address > f.Address {
			next = functions[i+1].Address
		}
		if f.Size == 0 {
			f.Size = int64(min(next-f.Address, uint64(len(o.file.from(f.Address)))))
		}
	}
	return functions
}

// Symbol finds a variable, function or label by its mangled or demangled name.
func (o *Object) Symbol(name string) (addr uint64, size int64, ok bool) {
	symbols := o.Symbols()
	i := slices.IndexFunc(symbols, func(s Symbol) bool { return s.Name == name })
	if i < 0 {
		i = slices.IndexFunc(symbols, func(s Symbol) bool { return s.Kind == Variable && Demangle(s.Name) == name })
	}
	if i < 0 {
		return 0, 0, false
	}
	return symbols[i].Address, symbols[i].Size, true
}
