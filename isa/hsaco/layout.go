package hsaco

import (
	"debug/elf"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

const (
	pageBytes = 0x1000
	// Data sections are aligned for any access, since a unit does not say what they need.
	dataAlignment = 256
	// anyXNACKAndSRAMECC in e_flags lets the code load whatever the GPU's settings.
	anyXNACKAndSRAMECC = 0x500
)

type outputSection struct {
	name, link       string
	kind             elf.SectionType
	flags            elf.SectionFlag
	align, entrySize uint64
	info             uint32
	// startsSegment is set on the first section of each loadable segment but the first.
	startsSegment bool
	// encode is called once for the size and again when addresses are known.
	encode func() []byte

	index              int
	addr, offset, size uint64
}

type segment struct {
	kind                                   elf.ProgType
	flags                                  elf.ProgFlag
	offset, addr, fileSize, memSize, align uint64
}

func (l *linker) section(name string) *outputSection {
	i := slices.IndexFunc(l.sections, func(s *outputSection) bool { return s.name == name })
	if i < 0 {
		return &outputSection{}
	}
	return l.sections[i]
}

func fixed(data []byte) func() []byte { return func() []byte { return data } }

// listSections puts the sections in lld's order.
func (l *linker) listSections(note []byte) {
	const alloc, writable = elf.SHF_ALLOC, elf.SHF_ALLOC | elf.SHF_WRITE
	gnu := gnuHashTable(l.globals)
	all := slices.Concat(l.locals, l.globals)
	dynstr, _ := stringTable(symbolNames(l.globals))
	strtab, _ := stringTable(symbolNames(all))
	l.placed = [...]*outputSection{
		Text:   {name: ".text", kind: elf.SHT_PROGBITS, flags: alloc | elf.SHF_EXECINSTR, align: entryAlignment, startsSegment: true, encode: fixed(l.contents[Text])},
		ROData: {name: ".rodata", kind: elf.SHT_PROGBITS, flags: alloc, align: descriptorBytes, encode: fixed(l.contents[ROData])},
		Data:   {name: ".data", kind: elf.SHT_PROGBITS, flags: writable, align: dataAlignment, startsSegment: true, encode: fixed(l.contents[Data])},
		BSS:    {name: ".bss", kind: elf.SHT_NOBITS, flags: writable, align: dataAlignment, size: uint64(l.unit.BSSBytes), encode: fixed(nil)},
	}
	l.sections = []*outputSection{
		{name: ".note", kind: elf.SHT_NOTE, flags: alloc, align: 4, encode: fixed(note)},
		{name: ".dynsym", link: ".dynstr", kind: elf.SHT_DYNSYM, flags: alloc, align: 8, entrySize: symbolBytes, info: 1, encode: func() []byte { return l.symbolTable(l.globals) }},
		{name: ".gnu.hash", link: ".dynsym", kind: elf.SHT_GNU_HASH, flags: alloc, align: 8, encode: fixed(gnu)},
		{name: ".hash", link: ".dynsym", kind: elf.SHT_HASH, flags: alloc, align: 4, entrySize: 4, encode: fixed(sysvHashTable(l.globals))},
		{name: ".dynstr", kind: elf.SHT_STRTAB, flags: alloc, align: 1, encode: fixed(dynstr)},
	}
	if len(l.dynamic) > 0 {
		l.sections = append(l.sections, &outputSection{name: ".rela.dyn", link: ".dynsym", kind: elf.SHT_RELA, flags: alloc, align: 8, entrySize: relocationBytes, encode: l.dynamicRelocations})
	}
	l.sections = append(l.sections, l.placed[ROData], l.placed[Text],
		&outputSection{name: ".dynamic", link: ".dynstr", kind: elf.SHT_DYNAMIC, flags: writable, align: 8, entrySize: 16, startsSegment: true, encode: l.dynamicTable})
	if l.hasVariables() {
		l.sections = append(l.sections, l.placed[Data], l.placed[BSS])
	}
	l.sections = append(append(l.sections, l.debugSections()...),
		&outputSection{name: ".symtab", link: ".strtab", kind: elf.SHT_SYMTAB, align: 8, entrySize: symbolBytes, info: uint32(len(l.locals) + 1), encode: func() []byte { return l.symbolTable(all) }},
		&outputSection{name: ".shstrtab", kind: elf.SHT_STRTAB, align: 1, encode: func() []byte { table, _ := l.sectionNames(); return table }},
		&outputSection{name: ".strtab", kind: elf.SHT_STRTAB, align: 1, encode: fixed(strtab)})
}

func (l *linker) hasVariables() bool {
	for _, s := range l.symbols {
		if s.Section >= Data {
			return true
		}
	}
	return len(l.contents[Data])+l.unit.BSSBytes > 0
}

func (l *linker) sectionNames() ([]byte, []uint32) {
	names := make([]string, len(l.sections))
	for i, s := range l.sections {
		names[i] = s.name
	}
	return stringTable(names)
}

// layOut packs the sections in the file. Each segment starts on a new page of the image, at its file offset within the page.
func (l *linker) layOut() error {
	note, err := encodeNote("amdgcn-amd-amdhsa--"+l.unit.Arch.String(), l.kernels)
	if err != nil {
		return err
	}
	l.listSections(note)
	headers := uint64(7 * programHeaderBytes)
	if l.hasVariables() {
		headers += programHeaderBytes
	}
	l.segments = []segment{
		{elf.PT_PHDR, elf.PF_R, elfHeaderBytes, elfHeaderBytes, headers, headers, 8},
		{kind: elf.PT_LOAD, flags: elf.PF_R, align: pageBytes},
	}
	offset := elfHeaderBytes + headers
	for i, s := range l.sections {
		s.index, s.offset = i+1, alignUp(offset, s.align)
		stored := uint64(len(s.encode()))
		s.size, offset = max(s.size, stored), s.offset+stored
		if s.flags&elf.SHF_ALLOC != 0 {
			l.load(s, stored)
		}
	}
	dynamic, notes := l.section(".dynamic"), l.section(".note")
	l.segments = append(l.segments,
		segment{elf.PT_DYNAMIC, elf.PF_R | elf.PF_W, dynamic.offset, dynamic.addr, dynamic.size, dynamic.size, 8},
		segment{kind: elf.PT_GNU_STACK, flags: elf.PF_R | elf.PF_W},
		segment{elf.PT_NOTE, elf.PF_R, notes.offset, notes.addr, notes.size, notes.size, 4})
	return nil
}

// load gives a section its address and makes the last segment cover it.
func (l *linker) load(s *outputSection, stored uint64) {
	last := &l.segments[len(l.segments)-1]
	if s.startsSegment {
		flags := elf.PF_R | elf.PF_W
		if s.flags&elf.SHF_EXECINSTR != 0 {
			flags = elf.PF_R | elf.PF_X
		}
		addr := alignUp(last.addr+last.memSize, pageBytes) + s.offset%pageBytes
		l.segments = append(l.segments, segment{kind: elf.PT_LOAD, flags: flags, offset: s.offset, addr: addr, align: pageBytes})
		last = &l.segments[len(l.segments)-1]
	}
	within := s.offset - last.offset
	s.addr, last.fileSize, last.memSize = last.addr+within, within+stored, within+s.size
}

func (l *linker) write() []byte {
	last := l.sections[len(l.sections)-1]
	sectionTable := alignUp(last.offset+last.size, 8)
	out := l.header(sectionTable)
	for _, p := range l.segments {
		out = appendQuads(appendWords(out, uint32(p.kind), uint32(p.flags)), p.offset, p.addr, p.addr, p.fileSize, p.memSize, p.align)
	}
	out = append(out, make([]byte, int(sectionTable)+sectionHeaderBytes-len(out))...)
	_, names := l.sectionNames()
	for i, s := range l.sections {
		copy(out[s.offset:], s.encode())
		out = appendQuads(appendWords(out, names[i], uint32(s.kind)), uint64(s.flags), s.addr, s.offset, s.size)
		out = appendQuads(appendWords(out, uint32(l.section(s.link).index), s.info), s.align, s.entrySize)
	}
	return out
}

func (l *linker) header(sectionTable uint64) []byte {
	processor := map[isa.Arch]uint32{isa.GFX942: 0x4c, isa.GFX950: 0x4f}[l.unit.Arch]
	out := append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT), osABIHSA, byte(l.version-abiVersionBias))
	out = le.AppendUint16(le.AppendUint16(padTo(out, elf.EI_NIDENT), uint16(elf.ET_DYN)), uint16(elf.EM_AMDGPU))
	out = appendQuads(appendWords(out, uint32(elf.EV_CURRENT)), 0, elfHeaderBytes, sectionTable)
	out = appendWords(out, anyXNACKAndSRAMECC|processor)
	for _, half := range []int{elfHeaderBytes, programHeaderBytes, len(l.segments), sectionHeaderBytes, len(l.sections) + 1, l.section(".shstrtab").index} {
		out = le.AppendUint16(out, uint16(half))
	}
	return out
}
