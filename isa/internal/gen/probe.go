package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"math/bits"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/isa/internal/llvm"
)

// survey collects lines to assemble, each with what to record if llvm-mc accepts it.
type survey struct {
	lines    []string
	accepted []func(llvm.Result)
}

func (s *survey) ask(line string, accepted func(llvm.Result)) {
	s.lines, s.accepted = append(s.lines, line), append(s.accepted, accepted)
}

func (s *survey) trait(op *opcode, line, trait string) {
	s.ask(line, func(llvm.Result) { op.add(trait) })
}

func probe(mc llvm.MC, ops []*opcode) {
	var s survey
	for _, op := range ops {
		if op.isMemory() {
			op.classifyMemory()
			if op.encoding == "MUBUF" && op.has("load") {
				s.trait(op, op.name+" off, s[0:3], s0 lds", "lds")
			}
			continue
		}
		for _, o := range op.operands {
			s.askClasses(op, o)
		}
		if strings.HasPrefix(op.encoding, "VOP") {
			s.askModifiers(op)
			s.askForms(op)
		}
	}
	for i, result := range must(mc.Assemble(s.lines)) {
		if result.Code != nil {
			s.accepted[i](result)
		}
	}
	findShortIntegers(mc, ops)
	for _, op := range ops {
		for _, o := range op.operands {
			// Only the constant bus kept SGPRs out here. Compilers before LLVM 22 put constants in scales.
			if o.classes == "vc" && o.count == 1 || op.has("div_fmas") && o.role != "dst" || strings.HasPrefix(o.role, "scale") {
				o.classes = "vsc"
			}
			if o.classes == "c" {
				o.classes = "sc"
			}
			if o.classes == "" && o.role != "imm" {
				log.Fatalf("llvm-mc accepts nothing as %s of %s", o.role, op.line(nil, ""))
			}
		}
	}
}

// findShortIntegers marks the 16-bit integer operands, whose inline 1.0 is disassembled as a number.
func findShortIntegers(mc llvm.MC, ops []*opcode) {
	var lines []string
	var operands []*operand
	for _, op := range ops {
		for _, o := range op.operands {
			if o.kind == "" && strings.Contains(o.classes, "c") && op.has("16") {
				lines, operands = append(lines, op.line(o, "1.0")), append(operands, o)
			}
		}
	}
	var codes [][]byte
	for _, result := range must(mc.Assemble(lines)) {
		codes = append(codes, result.Code)
	}
	for i, result := range must(mc.Disassemble(codes)) {
		if strings.Contains(result.Text, "0x3c00") {
			operands[i].kind = "i16"
		}
	}
}

// line writes the sample instruction with one operand replaced.
func (op *opcode) line(changed *operand, text string) string {
	var operands []string
	for _, o := range op.operands {
		switch {
		case o == changed:
			operands = append(operands, text)
		case o.role == "imm":
			operands = append(operands, "0")
		case strings.HasPrefix(o.sample, "0x"):
			operands = append(operands, "0x1234")
		default:
			operands = append(operands, o.sample)
		}
	}
	return op.mnemonic + " " + strings.Join(operands, ", ")
}

func (s *survey) askClasses(op *opcode, o *operand) {
	if o.role == "imm" {
		return
	}
	if !register.MatchString(o.sample) && o.sample != "vcc" {
		o.classes = "k"
		if op.has("f16") {
			o.kind = "f16"
		}
		return
	}
	for _, file := range []byte("vas") {
		line := op.line(o, registers(file, 32, o.count))
		if file == 'a' && op.has("v_mfma") && o.role == "dst" { // C and D share a register file.
			line = strings.Replace(line, "v[192:", "a[192:", 1)
		}
		if file == 'a' && op.has("v_mfma") && o.role == "src2" {
			line = strings.Replace(line, "v[0:", "a[0:", 1)
		}
		s.ask(line, func(llvm.Result) { o.classes += string(file) })
	}
	size := 0
	s.ask(op.line(o, "1"), func(r llvm.Result) { o.classes, size = o.classes+"c", len(r.Code) })
	// The bit patterns that become inline constants reveal the operand's type.
	inline := func(pattern string, record func()) {
		s.ask(op.line(o, pattern), func(r llvm.Result) {
			if len(r.Code) == size && !strings.Contains(r.Text, pattern) {
				record()
			}
		})
	}
	inline("0x3c00", func() { o.kind = "pkf16" })
	inline("0x3f80", func() { o.kind = "pkbf16" })
	inline("0xfff0", func() { o.kind = map[string]string{"pkf16": "f16", "pkbf16": "bf16"}[o.kind] })
	inline("0x3ff0000000000000", func() { o.kind = op.wideKind() })
}

func (op *opcode) wideKind() string {
	switch {
	case op.has("v_pk_"):
		return "" // A pair of 32-bit elements.
	case op.has("f64"):
		return "f64"
	case op.has("_i64") && !op.has("_i32_i64"):
		return "i64"
	}
	return "u64"
}

func (s *survey) askModifiers(op *opcode) {
	plain := op.line(nil, "")
	var base []byte
	s.ask(plain, func(r llvm.Result) { base = r.Code })
	changes := func(line string, record func()) {
		s.ask(line, func(r llvm.Result) {
			if !slices.Equal(r.Code, base) {
				record()
			}
		})
	}
	for _, o := range op.operands {
		if strings.HasPrefix(o.role, "src") && o.classes != "k" {
			changes(op.line(o, "-"+o.sample), func() { o.mods += "n" })
			changes(op.line(o, "|"+o.sample+"|"), func() { o.mods += "a" })
		}
	}
	for _, modifier := range []string{"clamp", "mul:2", "bitop3:1", "neg_lo:[1]", "cbsz:1", "abid:1", "blgp:1", "neg:[1,0,0]"} {
		name, _, _ := strings.Cut(modifier, ":")
		changes(plain+" "+modifier, func() { op.add(name) })
	}
	if op.encoding == "VOP3P" {
		changes(plain+" op_sel:[1,0]", func() { op.add("packed") })
		return
	}
	s.askOpSel(op, plain)
}

// askOpSel records which bit each position of op_sel:[...] sets, with "-" for a position that sets none.
func (s *survey) askOpSel(op *opcode, plain string) {
	positions := []byte("----")
	for i := range positions {
		list := []string{"0", "0", "0", "0"}
		list[i] = "1"
		s.ask(fmt.Sprintf("%s op_sel:[%s]", plain, strings.Join(list[:i+1], ",")), func(r llvm.Result) {
			set := word(r) >> 11 & 15
			if set == 0 || len(r.Code) < 8 {
				return
			}
			positions[i] = '0' + byte(bits.TrailingZeros64(set))
			op.traits = slices.DeleteFunc(op.traits, func(t string) bool { return strings.HasPrefix(t, "op_sel=") })
			_, printed, _ := strings.Cut(r.Text, "op_sel:")
			op.add("op_sel=" + string(positions[:max(i, strings.Count(printed, ","))+1]))
		})
	}
}

func (s *survey) askForms(op *opcode) {
	if op.encoding == "VOP3" || op.encoding == "VOP3P" {
		return
	}
	form := func(suffix string, changed *operand, text string) string {
		line := strings.Replace(op.line(changed, text), op.mnemonic, op.name+suffix, 1)
		return strings.NewReplacer("s[0:1]", "vcc", "s[8:9]", "vcc").Replace(line)
	}
	const shuffle = " row_newbcast:1"
	s.trait(op, form("_dpp", nil, "")+shuffle, "dpp")
	s.trait(op, form("_sdwa", nil, ""), "sdwa")
	s.trait(op, form("_sdwa", nil, "")+" clamp", "sdwa_clamp")
	s.trait(op, form("_sdwa", nil, "")+" mul:2", "sdwa_mul")
	s.trait(op, form("_sdwa", nil, "")+" dst_sel:BYTE_1", "dst_sel")
	for _, o := range op.operands {
		if o.role == "src0" || o.role == "src1" {
			s.ask(form("_dpp", o, "-"+o.sample)+shuffle, func(llvm.Result) { o.mods += "D" })
			s.ask(form("_sdwa", o, "-"+o.sample), func(llvm.Result) { o.mods += "S" })
		}
	}
}

func word(r llvm.Result) uint64 {
	return binary.LittleEndian.Uint64(append(slices.Clone(r.Code), 0, 0, 0, 0))
}
