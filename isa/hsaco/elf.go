package hsaco

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	elfHeaderBytes, programHeaderBytes, sectionHeaderBytes = 64, 56, 64
	symbolBytes, relocationBytes                           = 24, 24
	maxNameBytes                                           = 1 << 16
	maxSections                                            = 1 << 12
)

// file is an ELF file whose sections and segments are known to lie inside its bytes.
type file struct {
	*elf.File
	data []byte
	// symbols are the defined ones, by address.
	symbols []Symbol
}

func openELF(data []byte) (f *file, err error) {
	// debug/elf is not hardened against damaged input.
	defer func() {
		if cause := recover(); cause != nil {
			f, err = nil, fmt.Errorf("the ELF file is damaged: %v", cause)
		}
	}()
	parsed, err := elf.NewFile(bytes.NewReader(data))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, truncated("the ELF file", len(data))
	} else if err != nil {
		return nil, fmt.Errorf("the ELF file is damaged: %w", err)
	}
	for _, s := range parsed.Sections {
		if s.Type != elf.SHT_NOBITS && !inside(s.Offset, s.FileSize, len(data)) {
			return nil, truncated("the ELF file", len(data))
		}
	}
	for _, p := range parsed.Progs {
		if p.Type == elf.PT_LOAD && !inside(p.Off, p.Filesz, len(data)) {
			return nil, truncated("the ELF file", len(data))
		}
	}
	return &file{File: parsed, data: data}, nil
}

func truncated(what string, size int) error {
	return fmt.Errorf("%s is truncated: its headers describe more than its %d bytes; copy or build it again", what, size)
}

func inside(offset, size uint64, total int) bool {
	return offset <= uint64(total) && size <= uint64(total)-offset
}

// contents returns a section's bytes as stored.
func (f *file) contents(s *elf.Section) []byte {
	if s.Type == elf.SHT_NOBITS {
		return nil
	}
	end := s.Offset + s.FileSize
	return f.data[s.Offset:end:end]
}

// from returns the stored bytes from an image address to the end of its section.
func (f *file) from(addr uint64) []byte {
	for _, s := range f.Sections {
		if data := f.contents(s); s.Flags&elf.SHF_ALLOC != 0 && addr-s.Addr < uint64(len(data)) {
			return data[addr-s.Addr:]
		}
	}
	return nil
}

func sectionOf(s *elf.Section) Section {
	switch {
	case s.Flags&elf.SHF_EXECINSTR != 0:
		return Text
	case s.Type == elf.SHT_NOBITS:
		return BSS
	case s.Flags&elf.SHF_WRITE != 0:
		return Data
	}
	return ROData
}

// symbolTable reads the table in a section, null entry included. Names share one string.
func (f *file) symbolTable(index int) []elf.Symbol {
	if index >= len(f.Sections) || int(f.Sections[index].Link) >= len(f.Sections) {
		return nil
	}
	table := f.Sections[index]
	names := string(f.contents(f.Sections[table.Link]))
	var symbols []elf.Symbol
	for raw := f.contents(table); len(raw) >= symbolBytes; raw = raw[symbolBytes:] {
		start := min(int(le.Uint32(raw)), len(names))
		name, _, _ := strings.Cut(names[start:min(start+maxNameBytes, len(names))], "\x00")
		symbols = append(symbols, elf.Symbol{Name: name, Info: raw[4], Section: elf.SectionIndex(le.Uint16(raw[6:])), Value: le.Uint64(raw[8:]), Size: le.Uint64(raw[16:])})
	}
	return symbols
}

func (f *file) indexOfType(kind elf.SectionType) int {
	return slices.IndexFunc(f.Sections, func(s *elf.Section) bool { return s.Type == kind })
}

// readSymbols prefers .symtab, as ROCm does; a stripped object has only .dynsym.
func (f *file) readSymbols() {
	index := f.indexOfType(elf.SHT_SYMTAB)
	if index < 0 {
		index = f.indexOfType(elf.SHT_DYNSYM)
	}
	if index < 0 {
		return
	}
	kinds := map[elf.SymType]SymbolKind{elf.STT_NOTYPE: Label, elf.STT_OBJECT: Variable, elf.STT_FUNC: Function}
	for _, s := range f.symbolTable(index) {
		kind, known := kinds[elf.ST_TYPE(s.Info)]
		if !known || s.Name == "" || s.Section == elf.SHN_UNDEF || int(s.Section) >= len(f.Sections) || f.Sections[s.Section].Type == elf.SHT_DYNAMIC {
			continue
		}
		f.symbols = append(f.symbols, Symbol{
			Name: s.Name, Kind: kind, Section: sectionOf(f.Sections[s.Section]), Address: s.Value,
			Size: int64(min(s.Size, MaxImageBytes)), Global: elf.ST_BIND(s.Info) != elf.STB_LOCAL,
		})
	}
	slices.SortStableFunc(f.symbols, func(a, b Symbol) int { return cmp.Compare(a.Address, b.Address) })
}

// kernelRecords gathers the metadata of every note: an object linked from several has one from each.
func (f *file) kernelRecords() ([]record, error) {
	index := f.indexOfType(elf.SHT_NOTE)
	if index < 0 {
		return nil, nil
	}
	var all []record
	for notes := f.contents(f.Sections[index]); len(notes) >= 12; {
		nameSize, size, kind := uint64(le.Uint32(notes)), uint64(le.Uint32(notes[4:])), le.Uint32(notes[8:])
		body := 12 + alignUp(nameSize, 4)
		if !inside(body, size, len(notes)) {
			return nil, errors.New("the kernel metadata is damaged: a note runs past its section")
		}
		if kind == metadataNote && string(notes[12:12+nameSize]) == metadataOwner {
			records, err := decodeMetadata(notes[body : body+size])
			if err != nil {
				return nil, err
			}
			all = append(all, records...)
		}
		notes = notes[min(body+alignUp(size, 4), uint64(len(notes))):]
	}
	return all, nil
}
