package isa

import (
	"fmt"
	"slices"
)

// modifier is a setting that follows the operands in assembly text.
type modifier struct {
	item   item
	name   string
	syntax syntax
	// lowest and highest bound the value; initial is what text without the modifier means.
	lowest, highest, initial int32
	// always says that the modifier is printed even when it has its initial value.
	always bool
	// bits gives the bit of each position of a list, as digits.
	bits string
}

type syntax uint8

const (
	flagSyntax syntax = iota
	decimalSyntax
	hexSyntax
	tableSyntax
	listSyntax
	omodSyntax
	selectSyntax
	unusedSyntax
	dppSyntax
	swizzleSyntax
	formatSyntax
)

const selectDword = 6

var itemFlags = [itemCount]Flags{clamp: Clamp, offEn: OffEn, idxEn: IdxEn, toLDS: ToLDS, sc0: SC0, sc1: SC1, nt: NT, glc: GLC, gds: GDS}

var modifierNames = [itemCount]string{
	offset: "offset", offset1: "offset1", clamp: "clamp", omod: "omod", opSel: "op_sel", opSelHi: "op_sel_hi", negLo: "neg_lo", negHi: "neg_hi",
	cbsz: "cbsz", abid: "abid", blgp: "blgp", bitOp: "bitop3", bufferFormat: "format", offEn: "offen", idxEn: "idxen", toLDS: "lds",
	sc0: "sc0", sc1: "sc1", nt: "nt", glc: "glc", gds: "gds", dppCtrl: "a DPP control", rowMask: "row_mask", bankMask: "bank_mask",
	boundCtrl: "bound_ctrl", dstSel: "dst_sel", dstUnused: "dst_unused", src0Sel: "src0_sel", src1Sel: "src1_sel",
}

// modifierList is built in a caller's array, so that decoding does not allocate.
type modifierList []modifier

func (l modifierList) with(present bool, m modifier) modifierList {
	if !present {
		return l
	}
	if m.name == "" {
		m.name = modifierNames[m.item]
	}
	return append(l, m)
}

func flag(i item) modifier { return modifier{item: i, highest: 1} }
func number(i item, highest int32) modifier {
	return modifier{item: i, syntax: decimalSyntax, highest: highest}
}
func list(i item, bits string) modifier {
	m := modifier{item: i, syntax: listSyntax, bits: bits}
	for _, digit := range bits {
		m.highest |= 1 << (digit - '0')
	}
	return m
}

func selection(i item) modifier {
	return modifier{item: i, syntax: selectSyntax, highest: selectDword, initial: selectDword, always: true}
}

// maxModifiers is the most that any instruction takes.
const maxModifiers = 8

// modifiers appends what an opcode takes in a form, in the order in which LLVM prints them.
func (op *Op) modifiers(l modifierList, form Form) modifierList {
	scale := modifier{item: omod, syntax: omodSyntax, highest: 3}
	switch {
	case form == FormDPP:
		return l.with(true, modifier{item: dppCtrl, syntax: dppSyntax, highest: 0x1ff, always: true}).
			with(true, modifier{item: rowMask, syntax: hexSyntax, highest: 15, initial: 15, always: true}).
			with(true, modifier{item: bankMask, syntax: hexSyntax, highest: 15, initial: 15, always: true}).
			with(true, number(boundCtrl, 1))
	case form == FormSDWA:
		return l.with(op.is(hasSDWAClamp), flag(clamp)).with(op.is(hasSDWAOMod), scale).with(op.is(hasDstSel), selection(dstSel)).
			with(op.is(hasDstSel), modifier{item: dstUnused, syntax: unusedSyntax, highest: 2, initial: dstUnusedPreserve, always: true}).
			with(op.sources() > 0, selection(src0Sel)).with(op.sources() > 1, selection(src1Sel))
	case form == Form64 || op.Encoding == VOP3:
		return l.with(op.is(hasBitOp), modifier{item: bitOp, syntax: tableSyntax, highest: 255}).
			with(op.opSelBits != "", list(opSel, op.opSelBits)).with(op.is(hasClamp), flag(clamp)).with(op.is(hasOMod), scale)
	case op.Encoding == VOP3P:
		return op.packedModifiers(l)
	case op.Encoding == SMEM:
		return l.with(op.slot(base) != nil && (op.slot(dst) != nil || op.slot(data) != nil), flag(glc))
	case op.Encoding > VOP3P:
		return op.memoryModifiers(l)
	}
	return l
}

func (op *Op) packedModifiers(l modifierList) modifierList {
	bits := "012"[:op.sources()]
	high := list(opSelHi, bits)
	high.initial, high.always = int32(op.DefaultOpSelHi()), op.is(scaled)
	signs := list(blgp, "012")
	signs.name = "neg"
	selects := op.is(hasPackedSel | hasNegLo)
	return l.with(selects, list(opSel, bits)).with(selects, high).
		with(op.is(hasNegLo), list(negLo, bits)).with(op.is(hasNegLo), list(negHi, bits)).with(op.is(hasClamp), flag(clamp)).
		with(op.is(hasCBSZ), number(cbsz, 7)).with(op.is(hasABID), number(abid, 15)).
		with(op.is(hasBLGP), number(blgp, 7)).with(op.is(hasMatrixNeg), signs)
}

func (op *Op) memoryModifiers(l modifierList) modifierList {
	distance, accesses := number(offset, 4095), len(op.slots) > 0
	switch {
	case op.is(twoOffsets):
		distance.name, distance.highest = "offset0", 255
		return l.with(true, distance).with(true, number(offset1, 255))
	case op.Name == "ds_swizzle_b32":
		return l.with(true, modifier{item: offset, syntax: swizzleSyntax, highest: 0xffff})
	case op.Encoding == DS:
		return l.with(accesses || op.is(alwaysGDS), number(offset, 0xffff)).with(op.is(alwaysGDS), flag(gds))
	case op.Encoding.isBuffer():
		l = l.with(op.Encoding == MTBUF, modifier{item: bufferFormat, syntax: formatSyntax, highest: 127, initial: 1}).
			with(accesses, flag(idxEn)).with(accesses, flag(offEn))
	case op.Encoding != FLAT:
		distance.lowest = -4096
	}
	return l.with(accesses, distance).with(true, flag(sc0)).with(accesses, flag(nt)).with(true, flag(sc1)).with(op.is(hasLDS), flag(toLDS))
}

// smallField returns the byte that holds a modifier, or nil if it is held otherwise.
func (inst *Inst) smallField(i item) *uint8 {
	switch i {
	case omod:
		return &inst.OMod
	case opSel:
		return &inst.OpSel
	case opSelHi:
		return &inst.OpSelHi
	case negLo:
		return &inst.NegLo
	case negHi:
		return &inst.NegHi
	case cbsz:
		return &inst.CBSZ
	case abid:
		return &inst.ABID
	case blgp:
		return &inst.BLGP
	case bitOp:
		return &inst.BitOp
	case bufferFormat:
		return &inst.Format
	case rowMask:
		return &inst.DPP.RowMask
	case bankMask:
		return &inst.DPP.BankMask
	case dstSel:
		return &inst.SDWA.DstSel
	case dstUnused:
		return &inst.SDWA.DstUnused
	case src0Sel, src1Sel:
		return &inst.SDWA.SrcSel[i-src0Sel]
	}
	return nil
}

func (inst *Inst) get(i item) int32 {
	switch small := inst.smallField(i); {
	case small != nil:
		return int32(*small)
	case i == offset:
		return inst.Offset
	case i == offset1:
		return inst.Offset1
	case i == dppCtrl:
		return int32(inst.DPP.Ctrl)
	case i == boundCtrl:
		return int32(bit(inst.DPP.BoundCtrl))
	}
	return int32(bit(inst.Flags.Has(itemFlags[i])))
}

func (inst *Inst) set(i item, value int32) {
	switch small := inst.smallField(i); {
	case small != nil:
		*small = uint8(value)
	case i == offset:
		inst.Offset = value
	case i == offset1:
		inst.Offset1 = value
	case i == dppCtrl:
		inst.DPP.Ctrl = uint16(value)
	case i == boundCtrl:
		inst.DPP.BoundCtrl = value != 0
	case value != 0:
		inst.Flags |= itemFlags[i]
	}
}

func (m *modifier) check(value int64) error {
	if value < int64(m.lowest) || value > int64(m.highest) || m.syntax == listSyntax && value&^int64(m.highest) != 0 {
		return fmt.Errorf("%s:%d is out of range: use %d to %d", m.name, value, m.lowest, m.highest)
	}
	if m.syntax == dppSyntax && dppText(uint16(value)) == "" {
		return fmt.Errorf("%#x is not a DPP control", value)
	}
	return nil
}

func (inst *Inst) unpackModifiers(v *values) error {
	var room [maxModifiers]modifier
	for _, m := range inst.Op.modifiers(room[:0], inst.Form) {
		value := int32(v[m.item])
		switch m.syntax {
		case listSyntax:
			value &= m.highest
		case selectSyntax, unusedSyntax, dppSyntax:
			if err := m.check(int64(value)); err != nil {
				return err
			}
		}
		inst.set(m.item, value)
		v[m.item] *= bit(m.item == offset) // What is left below has no meaning for this opcode.
	}
	if inst.Form == FormSDWA && !inst.Op.is(hasDstSel) {
		inst.SDWA.DstSel = selectDword
	}
	for _, i := range [...]item{gds, toLDS} {
		if v[i] != 0 {
			return fmt.Errorf("it cannot take %s", modifierNames[i])
		}
	}
	return nil
}

func (e *encoder) packModifiers() error {
	var room [maxModifiers]modifier
	op := e.Op
	allowed := op.modifiers(room[:0], e.Form)
	if op.Encoding == VOP3P {
		e.OpSelHi &= 1<<op.sources() - 1
	}
	if op.Encoding == VOP3P && !op.is(hasPackedSel) && (e.OpSel != 0 || e.OpSelHi != op.DefaultOpSelHi()) {
		return blame(opSel, "op_sel and op_sel_hi must keep their defaults for this opcode")
	}
	for _, m := range allowed {
		if err := m.check(int64(e.get(m.item))); err != nil {
			return operandError{m.item, err}
		}
		e.values[m.item] = uint32(e.get(m.item))
	}
	for i := offset; i <= src1Sel; i++ {
		if e.get(i) != 0 && !e.isImplied(i) && !slices.ContainsFunc(allowed, func(m modifier) bool { return m.item == i }) {
			return blame(i, "the opcode cannot take %s here", modifierNames[i])
		}
	}
	switch {
	case op.Encoding == VOP3P && !op.is(hasPackedSel):
		e.values[opSelHi] = 7
	case op.Encoding == VOP3P && op.sources() < 3:
		e.values[opSelHi] |= 4
	case e.Form == FormSDWA && !op.is(hasDstSel) && op.sources() > 0:
		e.values[dstSel] = selectDword
	}
	return nil
}

// isImplied reports whether a modifier that the opcode does not list may be set all the same.
func (e *encoder) isImplied(i item) bool {
	switch i {
	case offset:
		return e.Op.Encoding == SMEM && e.Op.slot(soffset) != nil
	case toLDS:
		return e.Op.is(alwaysLDS)
	case dstSel, src1Sel:
		return e.Form == FormSDWA && e.get(i) == selectDword
	}
	return false
}
