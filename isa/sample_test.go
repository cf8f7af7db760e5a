package isa

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

// sampler writes instructions with random operands and modifiers. Some break a rule, on purpose.
type sampler struct{ *rand.Rand }

func newSampler(seed uint64) sampler { return sampler{rand.New(rand.NewPCG(seed, 1))} }

func (r sampler) oneIn(n int) bool           { return r.IntN(n) == 0 }
func (r sampler) pick(choices string) string { return pick(r, strings.Fields(choices)) }

func pick[T any](r sampler, choices []T) T { return choices[r.IntN(len(choices))] }

func formsOf(op *Op) []Form {
	forms := []Form{FormAuto}
	for form := Form32; form <= FormSDWA; form++ {
		if op.has(form) && op.is(hasSuffix) {
			forms = append(forms, form)
		}
	}
	return forms
}

// line writes an instruction. A plain one has only registers, and no modifiers that are not required.
func (r sampler) line(op *Op, form Form, plain bool) string {
	inst := Inst{Op: op, Form: form}
	var modifiers, operands []string
	for _, m := range op.modifiers(nil, form) {
		if op.Encoding == VOP3P && !op.is(hasPackedSel) && (m.item == opSel || m.item == opSelHi) {
			continue
		}
		if m.item == dppCtrl || m.item == gds || !plain && r.oneIn(2) {
			value := r.modifier(&m, plain)
			inst.set(m.item, value)
			modifiers = append(modifiers, m.text(value))
		}
	}
	if op.Encoding == GLOBAL && r.oneIn(2) {
		inst.Base = S(0, 2)
	}
	file := r.pick("v a")
	for i := range op.slots {
		if text := r.slot(&inst, &op.slots[i], file, plain); text != "" {
			operands = append(operands, text)
		}
	}
	return strings.TrimSpace(op.Name + form.suffix() + " " + strings.Join(operands, ", ") + " " + strings.Join(modifiers, " "))
}

func (r sampler) modifier(m *modifier, plain bool) int32 {
	switch {
	case m.syntax == flagSyntax || m.item == boundCtrl:
		return 1
	case m.syntax == dppSyntax && (plain || r.oneIn(4)):
		return rowNewBroadcast + r.Int32N(16)
	case m.item == cbsz || m.item == blgp && m.syntax != listSyntax:
		return r.Int32N(5)
	}
	for {
		if value := m.lowest + r.Int32N(m.highest-m.lowest+1); m.check(int64(value)) == nil && m.text(value) != "format:[]" {
			return value
		}
	}
}

func (r sampler) slot(inst *Inst, s *slot, file string, plain bool) string {
	op, width := inst.Op, int(inst.width(s))
	short := op.Encoding.hasForms() && inst.Form != Form64
	switch {
	case s.role == imm:
		return r.immediate(op, s)
	case s.role == dst && width == 0:
		return ""
	case width == 0, s.role == base && op.Encoding == GLOBAL && inst.Base.Kind == None, op.Encoding == SCRATCH && op.isOptional(s.role) && r.oneIn(2):
		return "off"
	case s.role == soffset && op.Encoding == SMEM && !plain:
		return pick(r, []string{"0x10", "-8", "0xfffff", "0x100000", "m0", "s7 offset:0x0", "s9 offset:0x124", "vcc_lo offset:-4"})
	case s.takes(literalOnly):
		return r.pick("0x1234 1 0x4100 -1")
	case !plain && s.role == src0 && s.takes(constants) && (inst.Form == Form32 || op.Encoding == SOP1) && r.oneIn(8):
		if s.kind.isHalf() {
			return r.pick("lit(0) lit(5) lit(0x1234) lit(0x3c00)")
		}
		return r.pick("lit(0) lit(5) lit(0x1234) lit(0xffffffff) lit(0x3f800000)")
	case short && s.accepts == sgprs && s.count == 2 && (plain || !r.oneIn(4)):
		return "vcc"
	}
	text := r.operand(s, width, file, plain)
	if canNeg, canAbs, canSext := inst.inputModifiers(s); !plain && r.oneIn(3) {
		if canAbs && r.oneIn(2) {
			text = "|" + text + "|"
		}
		if canNeg && r.oneIn(2) {
			text = "neg(" + text + ")"
		}
		if canSext {
			text = "sext(" + text + ")"
		}
	}
	return text
}

func (r sampler) immediate(op *Op, s *slot) string {
	if s.kind == immIndexMode {
		return immediateText(s.kind, uint16(r.IntN(16)))
	}
	return immediateText(s.kind, uint16(r.Uint32()&op.format(FormAuto).holds(imm)>>r.IntN(12)))
}

const sampleConstants = `0 1 64 65 -1 -16 -17 0.5 -0.5 1.0 -1.0 2.0 -2.0 4.0 -4.0 0.15915494 0.15915494309189532 0.0 3.25 -1e3 1e10
	0x3c00 0x3f80 0xffff 0xfff0 0x1234 0x3f800000 0x3ff00000 0x12345678 0xffffffff 0x80000000 0x3ff0000000000000 0x3c003c00`

func (r sampler) operand(s *slot, width int, file string, plain bool) string {
	scalar := !s.takes(vgprs|agprs) || !plain && s.takes(sgprs) && r.oneIn(5)
	switch {
	case !plain && s.takes(constants) && r.oneIn(4):
		return r.pick(sampleConstants)
	case scalar && !plain && s.takes(constants) && r.oneIn(8):
		return r.pick("src_scc src_vccz src_execz src_shared_base src_private_limit")
	case scalar && !plain && width <= 2 && r.oneIn(3):
		return r.pick([]string{"vcc_lo vcc_hi m0 exec_lo exec_hi flat_scratch_hi ttmp3", "vcc exec flat_scratch ttmp[4:5]"}[width-1])
	case scalar && plain:
		return rangeName("s", 16, uint8(width))
	case scalar:
		return r.registers("s", generalSGPRs, width, false)
	case !s.takes(agprs):
		file = "v"
	case !s.takes(vgprs):
		file = "a"
	case !plain && r.oneIn(6):
		file = r.pick("v a")
	}
	if plain {
		return rangeName(file, 32*uint16(s.role%7), uint8(width))
	}
	return r.registers(file, vectorFile, width, true)
}

func (r sampler) registers(file string, size, width int, vector bool) string {
	first := r.IntN(size - width + 1)
	if width > 1 && !r.oneIn(20) {
		if first &^= 1; !vector && width > 2 {
			first &^= 3
		}
	}
	if width == 1 && r.oneIn(10) {
		return fmt.Sprintf("%s[%d]", file, first)
	}
	return rangeName(file, uint16(first), uint8(width))
}

// SampleLines writes every form of every opcode several times. CDNASIM_ISA_SAMPLES raises the count.
func SampleLines(arch Arch, samples int, plain bool) []string {
	if n, err := strconv.Atoi(os.Getenv("CDNASIM_ISA_SAMPLES")); err == nil && !plain {
		samples = n
	}
	r := newSampler(uint64(arch))
	var lines []string
	for _, op := range Ops(arch) {
		for _, form := range formsOf(op) {
			for range samples {
				lines = append(lines, r.line(op, form, plain))
			}
		}
	}
	return lines
}
