package isa

import (
	_ "embed" // for the opcode table
	"slices"
	"strconv"
	"strings"
	"sync"
)

// opcodeTable has a row for each opcode. An operand is role:classes and width:type:modifiers.
// The letters and words are the keys of the maps below.
//
//go:embed opcodes.txt
var opcodeTable string

// slot describes an operand of an opcode.
type slot struct {
	role    item
	accepts accepts
	count   uint8
	kind    valueKind
}

// accepts is a set of operand classes and input modifiers.
type accepts uint16

const (
	vgprs accepts = 1 << iota
	agprs
	sgprs
	constants
	// literalOnly marks a constant that is part of the instruction, as in v_fmaak_f32.
	literalOnly
	negation
	absolute
	dppFloatModifiers
	sdwaFloatModifiers
)

var acceptLetters = [128]accepts{
	'v': vgprs, 'a': agprs, 's': sgprs, 'c': constants, 'k': literalOnly,
	'N': negation, 'A': absolute, 'D': dppFloatModifiers, 'S': sdwaFloatModifiers,
}

func (s *slot) takes(a accepts) bool { return s.accepts&a != 0 }

// valueKind is the type of a constant operand, or the syntax of a 16-bit immediate.
type valueKind uint8

const (
	b32 valueKind = iota
	i16
	f16
	bf16
	packedF16
	packedBF16
	u64
	i64
	f64
	immNumber
	immOptional
	immHex
	immBranch
	immWait
	immRegister
	immMessage
	immIndexMode
)

var kindNames = []string{"", "i16", "f16", "bf16", "pkf16", "pkbf16", "u64", "i64", "f64",
	"number", "optional", "hex", "branch", "waitcnt", "hwreg", "sendmsg", "gpridx"}

// traits are the forms, modifiers and habits of an opcode.
type traits uint64

const (
	hasSuffix traits = 1 << iota
	has64
	hasDPP
	hasSDWA
	hasClamp
	hasOMod
	hasSDWAClamp
	hasSDWAOMod
	hasDstSel
	hasBitOp
	hasNegLo
	hasPackedSel
	hasCBSZ
	hasABID
	hasBLGP
	hasMatrixNeg
	hasLDS

	transcendental
	matrix
	sparse
	scaled
	scaleLoad
	anyFormat
	mixed
	atomic
	twoOffsets
	alwaysLDS
	alwaysGDS
	keepsDst
	swaps
	readsSCC
	writesSCC
	readsVCC
	readsM0
	writesM0
	readsEXEC
	ignoresEXEC
	writesEXEC
)

var traitNames = map[string]traits{
	"suffix": hasSuffix, "e64": has64, "dpp": hasDPP, "sdwa": hasSDWA, "clamp": hasClamp, "mul": hasOMod,
	"sdwa_clamp": hasSDWAClamp, "sdwa_mul": hasSDWAOMod, "dst_sel": hasDstSel, "bitop3": hasBitOp,
	"neg_lo": hasNegLo, "packed": hasPackedSel, "cbsz": hasCBSZ, "abid": hasABID, "blgp": hasBLGP,
	"neg": hasMatrixNeg, "lds": hasLDS,
}

// opcodeSet holds the opcodes of one architecture.
type opcodeSet struct {
	all      []*Op
	byName   map[string]*Op
	byNumber [SCRATCH + 1][]*Op
}

// scaledNumber is added to the number of a scaled MFMA, which shares its opcode with the plain one.
const scaledNumber = 128

// vop3Base is where the 64-bit forms of each short encoding start among the VOP3 opcodes.
var vop3Base = [SCRATCH + 1]uint16{VOPC: 0, VOP2: 256, VOP1: 320}

var opcodeSets = [...]func() *opcodeSet{
	GFX942: sync.OnceValue(func() *opcodeSet { return readTable(GFX942) }),
	GFX950: sync.OnceValue(func() *opcodeSet { return readTable(GFX950) }),
}

func opcodesOf(arch Arch) *opcodeSet {
	if arch != GFX942 && arch != GFX950 {
		return &opcodeSet{}
	}
	return opcodeSets[arch]()
}

// Lookup finds an opcode by its lower-case mnemonic, without a form suffix.
func Lookup(arch Arch, name string) (*Op, bool) {
	op, ok := opcodesOf(arch).byName[name]
	return op, ok
}

// Ops returns every opcode of an architecture.
func Ops(arch Arch) []*Op { return slices.Clone(opcodesOf(arch).all) }

func readTable(arch Arch) *opcodeSet {
	set := &opcodeSet{byName: make(map[string]*Op, 1300)}
	slots := map[string][]slot{}
	for line := range strings.Lines(opcodeTable) {
		row := strings.Fields(line)
		if row[0] == "#" || row[2] != "all" && !strings.HasSuffix(arch.String(), row[2]) {
			continue
		}
		number, _ := strconv.Atoi(row[1])
		if _, ok := slots[row[4]]; !ok {
			slots[row[4]] = readSlots(row[4])
		}
		op := &Op{Name: row[3], Encoding: Encoding(slices.Index(encodingNames[:], row[0])), arch: arch, number: uint16(number), slots: slots[row[4]]}
		for trait := range strings.SplitSeq(row[5], ",") {
			op.traits |= traitNames[trait]
			if bits, ok := strings.CutPrefix(trait, "op_sel="); ok {
				op.opSelBits = bits
			}
		}
		op.traits |= habitsOf(op)
		set.add(op)
	}
	return set
}

func readSlots(text string) []slot {
	if text == "-" {
		return nil
	}
	var slots []slot
	for operand := range strings.SplitSeq(text, ",") {
		parts := strings.Split(operand+"::", ":")
		classes := strings.TrimRight(parts[1], "0123456789")
		count, _ := strconv.Atoi(parts[1][len(classes):])
		s := slot{role: item(slices.Index(roleNames[:], parts[0])), count: uint8(count), kind: valueKind(slices.Index(kindNames, parts[2]))}
		for _, letter := range classes + strings.ToUpper(parts[3]) {
			s.accepts |= acceptLetters[letter]
		}
		slots = append(slots, s)
	}
	return slots
}

func (set *opcodeSet) add(op *Op) {
	set.all = append(set.all, op)
	set.byName[op.Name] = op
	if op.is(scaled) {
		set.index(op.Encoding, op.number+scaledNumber, op)
		return
	}
	set.index(op.Encoding, op.number, op)
	if op.is(has64) {
		set.index(VOP3, vop3Base[op.Encoding]+op.number, op)
	}
}

func (set *opcodeSet) index(encoding Encoding, number uint16, op *Op) {
	for len(set.byNumber[encoding]) <= int(number) {
		set.byNumber[encoding] = append(set.byNumber[encoding], nil)
	}
	set.byNumber[encoding][number] = op
}

func (set *opcodeSet) find(encoding Encoding, number uint32) *Op {
	if int(number) >= len(set.byNumber[encoding]) {
		return nil
	}
	return set.byNumber[encoding][number]
}
