package isa

import "slices"

// item names a value that an instruction's bits can hold.
type item uint8

// The operands come first. Each is held as a code: 0 to 255 for scalar sources, with
// vectorBit for vector registers and accumulatorBit as well for AGPRs.
const (
	dst item = iota
	carry
	src0
	src1
	src2
	scale0
	scale1
	addr
	data
	data1
	base
	soffset
	imm
	opcode
	offset
	offset1
	// neg, abs and sext have bit i for source i.
	neg
	abs
	sext
	clamp
	omod
	opSel
	opSelHi
	negLo
	negHi
	cbsz
	abid
	blgp
	bitOp
	bufferFormat
	offEn
	idxEn
	toLDS
	sc0
	sc1
	nt
	glc
	gds
	dppCtrl
	rowMask
	bankMask
	boundCtrl
	dstSel
	dstUnused
	src0Sel
	src1Sel
	// These say which optional operands are present.
	hasOffset
	hasSOffset
	hasAddr
	hasDst
	itemCount

	roleCount = imm
)

const (
	vectorBit      = 1 << 8
	accumulatorBit = 1 << 9
)

var roleNames = [...]string{"dst", "carry", "src0", "src1", "src2", "scale0", "scale1", "addr", "data", "data1", "base", "soffset", "imm"}

func (i item) isSource() bool { return i >= src0 && i <= src2 }

// field puts width bits of an item, from its bit `from` on, at position `at` of the instruction.
// Fields of different items may overlap: an opcode uses only one, or they must agree.
type field struct {
	item            item
	at, width, from uint8
}

// format is a bit layout.
type format struct {
	dwords int
	// fixed holds the bits that are the same in every instruction of the format.
	fixed words
	// inverted marks bits that are stored negated.
	inverted words
	fields   []field
}

type (
	words  [4]uint32
	values [itemCount]uint32
)

// The values of src0 that announce a second dword.
const (
	sdwaCode    = 249
	dppCode     = 250
	literalCode = 255
)

var (
	vop1Fields = []field{{opcode, 9, 8, 0}, {dst, 17, 8, 0}}
	vop2Fields = []field{{src1, 9, 8, 0}, {dst, 17, 8, 0}, {opcode, 25, 6, 0}}
	vopcFields = []field{{src1, 9, 8, 0}, {opcode, 17, 8, 0}}
	shortSrc0  = []field{{src0, 0, 9, 0}}
	longFields = []field{{dst, 0, 8, 0}, {src0, 32, 9, 0}, {src1, 41, 9, 0}, {src2, 50, 9, 0}}
	vop3Fields = slices.Concat(longFields, []field{{clamp, 15, 1, 0}, {opcode, 16, 10, 0}})
	dppFields  = []field{{src0, 32, 8, 0}, {dppCtrl, 40, 9, 0}, {boundCtrl, 51, 1, 0},
		{neg, 52, 1, 0}, {abs, 53, 1, 0}, {neg, 54, 1, 1}, {abs, 55, 1, 1}, {bankMask, 56, 4, 0}, {rowMask, 60, 4, 0}}
	sdwaResult = []field{{dstSel, 40, 3, 0}, {dstUnused, 43, 2, 0}, {clamp, 45, 1, 0}, {omod, 46, 2, 0}}
	sdwaSrc0   = []field{{src0, 32, 8, 0}, {src0Sel, 48, 3, 0}, {sext, 51, 1, 0}, {neg, 52, 1, 0}, {abs, 53, 1, 0}, {src0, 55, 1, 8}}
	sdwaSrc1   = []field{{src1Sel, 56, 3, 0}, {sext, 59, 1, 1}, {neg, 60, 1, 1}, {abs, 61, 1, 1}, {src1, 63, 1, 8}}
	packed     = slices.Concat(longFields, []field{{opSel, 11, 3, 0}, {opSelHi, 14, 1, 2}, {clamp, 15, 1, 0}, {opcode, 16, 7, 0}, {opSelHi, 59, 2, 0}})
	mfmaFields = slices.Concat(longFields, []field{{cbsz, 8, 3, 0}, {abid, 11, 4, 0}, {dst, 15, 1, 9}, {opcode, 16, 7, 0},
		{src0, 59, 1, 9}, {src1, 60, 1, 9}, {blgp, 61, 3, 0}})
	denseFields  = slices.Concat(mfmaFields, []field{{src2, 15, 1, 9}})
	bufferFields = []field{{offset, 0, 12, 0}, {offEn, 12, 1, 0}, {idxEn, 13, 1, 0}, {sc0, 14, 1, 0}, {addr, 32, 8, 0},
		{dst, 40, 8, 0}, {data, 40, 8, 0}, {base, 48, 5, 2}, {dst, 55, 1, 9}, {data, 55, 1, 9}, {soffset, 56, 8, 0}}
	flatFields = []field{{offset, 0, 13, 0}, {hasAddr, 13, 1, 0}, {sc0, 16, 1, 0}, {nt, 17, 1, 0}, {opcode, 18, 7, 0}, {sc1, 25, 1, 0},
		{addr, 32, 8, 0}, {data, 40, 8, 0}, {base, 48, 7, 0}, {dst, 55, 1, 9}, {data, 55, 1, 9}, {dst, 56, 8, 0}}
)

func layout(dwords int, first uint32, fields ...[]field) *format {
	return &format{dwords: dwords, fixed: words{first}, fields: slices.Concat(fields...)}
}

func sdwaLayout(first, inverted uint32, fields ...[]field) *format {
	f := layout(2, first|sdwaCode, fields...)
	f.inverted[1] = inverted
	return f
}

// formats holds the usual layout of each encoding.
var formats = [SCRATCH + 1]*format{
	SOP1: layout(1, 0xbe800000, []field{{src0, 0, 8, 0}, {opcode, 8, 8, 0}, {dst, 16, 7, 0}}),
	SOP2: layout(1, 0x80000000, []field{{src0, 0, 8, 0}, {src1, 8, 8, 0}, {dst, 16, 7, 0}, {opcode, 23, 7, 0}}),
	SOPC: layout(1, 0xbf000000, []field{{src0, 0, 8, 0}, {src1, 8, 8, 0}, {imm, 8, 8, 0}, {opcode, 16, 7, 0}}),
	SOPK: layout(1, 0xb0000000, []field{{imm, 0, 16, 0}, {dst, 16, 7, 0}, {src0, 16, 7, 0}, {opcode, 23, 5, 0}}),
	SOPP: layout(1, 0xbf800000, []field{{imm, 0, 16, 0}, {opcode, 16, 7, 0}}),
	SMEM: layout(2, 0xc0000000, []field{{base, 0, 6, 1}, {dst, 6, 7, 0}, {data, 6, 7, 0}, {imm, 6, 7, 0}, {hasSOffset, 14, 1, 0},
		{glc, 16, 1, 0}, {hasOffset, 17, 1, 0}, {opcode, 18, 8, 0}, {offset, 32, 21, 0}, {soffset, 57, 7, 0}}),
	VOP1:  layout(1, 0x7e000000, vop1Fields, shortSrc0),
	VOP2:  layout(1, 0, vop2Fields, shortSrc0),
	VOPC:  layout(1, 0x7c000000, vopcFields, shortSrc0),
	VOP3:  layout(2, 0xd0000000, vop3Fields, []field{{abs, 8, 3, 0}, {opSel, 11, 4, 0}, {omod, 59, 2, 0}, {neg, 61, 3, 0}}),
	VOP3P: layout(2, 0xd3800000, packed, []field{{negHi, 8, 3, 0}, {negLo, 61, 3, 0}}),
	DS: layout(2, 0xd8000000, []field{{offset, 0, 16, 0}, {gds, 16, 1, 0}, {opcode, 17, 8, 0},
		{dst, 25, 1, 9}, {data, 25, 1, 9}, {data1, 25, 1, 9}, {addr, 32, 8, 0}, {data, 40, 8, 0}, {data1, 48, 8, 0}, {dst, 56, 8, 0}}),
	MUBUF:   layout(2, 0xe0000000, bufferFields, []field{{sc1, 15, 1, 0}, {toLDS, 16, 1, 0}, {nt, 17, 1, 0}, {opcode, 18, 7, 0}}),
	MTBUF:   layout(2, 0xe8000000, bufferFields, []field{{opcode, 15, 4, 0}, {bufferFormat, 19, 7, 0}, {sc1, 53, 1, 0}, {nt, 54, 1, 0}}),
	FLAT:    layout(2, 0xdc000000, flatFields),
	GLOBAL:  layout(2, 0xdc008000, flatFields),
	SCRATCH: layout(2, 0xdc004000, flatFields),
}

// The other forms, and the layouts of opcodes that differ from their encoding's.
var (
	dppFormats = [VOPC + 1]*format{
		VOP1: layout(2, 0x7e000000|dppCode, vop1Fields, dppFields),
		VOP2: layout(2, dppCode, vop2Fields, dppFields),
		VOPC: layout(2, 0x7c000000|dppCode, vopcFields, dppFields),
	}
	sdwaFormats = [VOPC + 1]*format{
		VOP1: sdwaLayout(0x7e000000, 1<<23, vop1Fields, sdwaResult, sdwaSrc0),
		VOP2: sdwaLayout(0, 1<<23|1<<31, vop2Fields, sdwaResult, sdwaSrc0, sdwaSrc1),
		VOPC: sdwaLayout(0x7c000000, 1<<23|1<<31, vopcFields, []field{{dst, 40, 7, 0}, {hasDst, 47, 1, 0}}, sdwaSrc0, sdwaSrc1),
	}
	middleLiteralFormat = layout(1, 0, shortSrc0, []field{{src2, 9, 8, 0}, {dst, 17, 8, 0}, {opcode, 25, 6, 0}})
	carryFormat         = layout(2, 0xd0000000, vop3Fields, []field{{carry, 8, 7, 0}, {omod, 59, 2, 0}, {neg, 61, 3, 0}})
	bitOpFormat         = layout(2, 0xd0000000, vop3Fields, []field{{bitOp, 8, 3, 3}, {opSel, 11, 4, 0}, {bitOp, 59, 2, 6}, {bitOp, 61, 3, 0}})
	mixedFormat         = layout(2, 0xd3800000, packed, []field{{abs, 8, 3, 0}, {neg, 61, 3, 0}})
	denseFormat         = layout(2, 0xd3800000, denseFields)
	sparseFormat        = layout(2, 0xd3800000, mfmaFields)
	gwsFormat           = layout(2, 0xd8000000, formats[DS].fields, []field{{addr, 25, 1, 9}})
	twoOffsetFormat     = layout(2, 0xd8000000, formats[DS].fields[1:], []field{{offset, 0, 8, 0}, {offset1, 8, 8, 0}})
	// A scaled MFMA is a v_mfma_ld_scale_b32 and an MFMA with the low bit of ABID set.
	scaledFormat = &format{dwords: 4, fixed: words{scalePrefix, 0, 0xd3800800},
		fields: append(shifted(denseFields, 64), field{opSel, 11, 2, 0}, field{scale0, 32, 9, 0}, field{scale1, 41, 9, 0}, field{opSelHi, 59, 2, 0})}
)

const scalePrefix = 0xd3ac0000

func shifted(fields []field, by uint8) []field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].at += by
	}
	return fields
}

// format returns the layout of a form that the opcode has.
func (op *Op) format(form Form) *format {
	long := form == Form64 || op.Encoding == VOP3
	switch {
	case form == FormDPP:
		return dppFormats[op.Encoding]
	case form == FormSDWA:
		return sdwaFormats[op.Encoding]
	case long && op.slot(carry) != nil:
		return carryFormat
	case op.is(hasBitOp):
		return bitOpFormat
	case long:
		return formats[VOP3]
	case op.is(scaled):
		return scaledFormat
	case op.is(sparse):
		return sparseFormat
	case op.is(matrix):
		return denseFormat
	case op.is(mixed):
		return mixedFormat
	case op.is(twoOffsets):
		return twoOffsetFormat
	case op.is(alwaysGDS):
		return gwsFormat
	case op.Encoding == VOP2 && op.slot(src1).takes(literalOnly):
		return middleLiteralFormat
	}
	return formats[op.Encoding]
}

func (f *format) unpack(w *words) (v values) {
	for _, x := range f.fields {
		v[x.item] |= (w[x.at/32] ^ f.inverted[x.at/32]) >> (x.at % 32) & (1<<x.width - 1) << x.from
	}
	return v
}

func (f *format) pack(v *values) words {
	w := f.fixed
	for _, x := range f.fields {
		w[x.at/32] |= v[x.item] >> x.from & (1<<x.width - 1) << (x.at % 32)
	}
	w[1] ^= f.inverted[1]
	return w
}

// holds returns the bits of an item that the format has room for.
func (f *format) holds(i item) (mask uint32) {
	for _, x := range f.fields {
		if x.item == i {
			mask |= (1<<x.width - 1) << x.from
		}
	}
	return mask
}

// implied returns the bits of an operand's code that follow from its slot, because the format has no room for them.
// An operand without any field is VCC, or the literal.
func (f *format) implied(s *slot) uint32 {
	held := f.holds(s.role)
	switch {
	case s.takes(literalOnly):
		return literalCode
	case held == 0:
		return VCC
	case s.accepts&(vgprs|agprs) == agprs:
		return (vectorBit | accumulatorBit) &^ held
	case s.takes(vgprs):
		return vectorBit &^ held
	}
	return 0
}
