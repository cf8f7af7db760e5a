package hsaco

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"
)

// The parts of DWARF 4 that a line table needs.
const (
	dwarfVersion                       = 4
	formAddr, formString, formOffset   = 0x01, 0x08, 0x17
	opCopy, opAdvancePC, opAdvanceLine = 1, 2, 3
	opSetFile, opEndSequence, opSetPC  = 4, 1, 2
)

// debugSections returns one compilation unit whose line table holds Unit.Lines, or nothing if there are none.
func (l *linker) debugSections() []*outputSection {
	if len(l.unit.Lines) == 0 {
		return nil
	}
	abbreviations := []byte{
		1, byte(dwarf.TagCompileUnit), 0, byte(dwarf.AttrProducer), formString, byte(dwarf.AttrStmtList), formOffset,
		byte(dwarf.AttrLowpc), formAddr, byte(dwarf.AttrHighpc), formAddr, 0, 0, 0,
	}
	info := func() []byte {
		unit := append(appendWords(le.AppendUint16(nil, dwarfVersion), 0), "\x08\x01cdnasim\x00"...)
		return withLength(appendQuads(appendWords(unit, 0), l.address(Text, 0), l.address(Text, uint64(len(l.unit.Text)))))
	}
	return []*outputSection{
		{name: ".debug_abbrev", kind: elf.SHT_PROGBITS, align: 1, encode: fixed(abbreviations)},
		{name: ".debug_info", kind: elf.SHT_PROGBITS, align: 1, encode: info},
		{name: ".debug_line", kind: elf.SHT_PROGBITS, align: 1, encode: l.lineProgram},
	}
}

func withLength(data []byte) []byte { return append(appendWords(nil, uint32(len(data))), data...) }

func (l *linker) lineProgram() []byte {
	// Instructions count in bytes, no special opcode is used, and the standard ones take so many operands. No folders follow.
	header := []byte{1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0}
	program := appendQuads([]byte{0, 9, opSetPC}, l.address(Text, 0))
	files, offset, last := map[string]uint64{}, uint64(0), Position{Line: 1}
	for _, next := range slices.Sorted(maps.Keys(l.unit.Lines)) {
		position := l.unit.Lines[next]
		if position.File == "" {
			position = Position{File: last.File}
		}
		if position == last || position.File == "" {
			continue
		}
		if files[position.File] == 0 {
			files[position.File], header = uint64(len(files)+1), append(append(header, position.File...), 0, 0, 0, 0)
		}
		if position.File != last.File {
			program = binary.AppendUvarint(append(program, opSetFile), files[position.File])
		}
		program = binary.AppendUvarint(append(program, opAdvancePC), next-offset)
		program = append(appendSigned(append(program, opAdvanceLine), position.Line-last.Line), opCopy)
		offset, last = next, position
	}
	program = append(binary.AppendUvarint(append(program, opAdvancePC), uint64(len(l.unit.Text))-offset), 0, 1, opEndSequence)
	return withLength(slices.Concat(le.AppendUint16(nil, dwarfVersion), withLength(append(header, 0)), program))
}

// appendSigned appends n as signed LEB128, which is not the zigzag form of encoding/binary.
func appendSigned(dst []byte, n int) []byte {
	for ; n < -64 || n > 63; n >>= 7 {
		dst = append(dst, byte(n)|0x80)
	}
	return append(dst, byte(n)&0x7f)
}
