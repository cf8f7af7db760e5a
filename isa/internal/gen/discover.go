package main

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/isa/internal/llvm"
)

// family says how to enumerate the opcodes of an encoding. The first fill that decodes gives the sample.
type family struct {
	name         string
	base         uint64
	shift, count int
	fills        []uint64
}

const (
	source0 = 0x140 << 32
	source1 = 0x180 << 41
	source2 = 0x1c0 << 50
	noBase  = 0x7f << 48
	sc0     = 1 << 16
	nop     = 0xbf800000 << 32
)

var (
	sourceFills = []uint64{source0 | source1 | source2, source0 | source1, source0, 0}
	families    = []family{
		{"SOP1", 0xbe800000 | nop, 8, 64, []uint64{0}},
		{"SOP2", 0x80000000 | nop, 23, 96, []uint64{0}},
		{"SOPC", 0xbf000000 | nop, 16, 32, []uint64{0}},
		{"SOPK", 0xb0000000 | nop, 23, 29, []uint64{0}},
		{"SOPP", 0xbf800000, 16, 64, []uint64{0}},
		{"SMEM", 0xc0000000, 18, 256, []uint64{1 << 17, 0}},
		{"VOP1", 0x7e000000 | nop, 9, 128, []uint64{0x140, 0}},
		{"VOP2", nop, 25, 62, []uint64{0x80<<9 | 0x140}},
		{"VOPC", 0x7c000000 | nop, 17, 256, []uint64{0x80<<9 | 0x140}},
		{"VOP3", 0xd0000000, 16, 896, sourceFills},
		{"VOP3P", 0xd3800000, 16, 128, sourceFills},
		{"DS", 0xd8000000, 17, 256, []uint64{0, 1 << 16}},
		{"MUBUF", 0xe0000000, 18, 128, []uint64{0}},
		{"MTBUF", 0xe8080000, 15, 16, []uint64{0}},
		{"FLAT", 0xdc000000 | sc0, 18, 128, []uint64{0}},
		{"GLOBAL", 0xdc008000 | sc0 | noBase, 18, 128, []uint64{0}},
		{"SCRATCH", 0xdc004000 | sc0 | noBase, 18, 128, []uint64{0}},
	}
	comment     = regexp.MustCompile(`/\*.*?\*/`)
	badRegister = regexp.MustCompile(`v(\d+|\[\d+:\d+\])/\*Invalid register[^*]*\*/`)
	parentheses = regexp.MustCompile(`\(.*?\)`)
	register    = regexp.MustCompile(`^([vsa])(?:(\d+)|\[(\d+):(\d+)\])$`)
)

func discover(mc llvm.MC) []*opcode {
	var ops []*opcode
	byName := map[string]*opcode{}
	for _, f := range families {
		for number, text := range f.samples(mc) {
			if text == "" {
				continue
			}
			op := newOpcode(f.name, number, text)
			if short, ok := byName[op.name]; ok { // The 64-bit form shows more about the operands.
				short.mnemonic, short.operands = op.mnemonic, op.operands
				short.add("e64")
				continue
			}
			byName[op.name] = op
			ops = append(ops, op)
			if op.has("f8f6f4") {
				ops = append(ops, scaled(number, text))
			}
		}
	}
	return ops
}

func (f family) samples(mc llvm.MC) []string {
	var codes [][]byte
	for number := range f.count {
		for _, fill := range f.fills {
			codes = append(codes, binary.LittleEndian.AppendUint64(nil, f.base|fill|uint64(number)<<f.shift))
			if f.name == "SOPP" {
				codes[len(codes)-1] = codes[len(codes)-1][:4]
			}
		}
	}
	samples := make([]string, f.count)
	for i, result := range slices.Backward(must(mc.Disassemble(codes))) {
		if result.Text != "" {
			samples[i/len(f.fills)] = result.Text
		}
	}
	return samples
}

func scaled(number int, text string) *opcode {
	op := newOpcode("VOP3P", number, strings.Replace(text, "v_mfma", "v_mfma_scale", 1)+", v250, v251")
	op.operands[4].role, op.operands[5].role = "scale0", "scale1"
	return op
}

func newOpcode(encoding string, number int, text string) *opcode {
	text = badRegister.ReplaceAllStringFunc(text, func(bad string) string { return registers('s', 8, width(comment.ReplaceAllString(bad, ""))) })
	text = parentheses.ReplaceAllString(comment.ReplaceAllString(text, ""), "")
	mnemonic, rest, _ := strings.Cut(text, " ")
	op := &opcode{encoding: encoding, number: number, mnemonic: mnemonic}
	op.name = strings.TrimSuffix(strings.TrimSuffix(mnemonic, "_e32"), "_e64")
	if slices.Contains([]string{"VOP1", "VOP2", "VOPC"}, encoding) && op.name != mnemonic {
		op.add("suffix")
	}
	for sample := range strings.SplitSeq(rest, ", ") {
		sample, _, _ = strings.Cut(strings.TrimSpace(sample), " ")
		if sample != "" && sample != "gds" {
			op.operands = append(op.operands, &operand{sample: sample, count: width(sample)})
		}
	}
	op.assignRoles()
	if op.has("cndmask", "addc_co", "subb") && op.name+"_e64" == mnemonic {
		op.operands[len(op.operands)-1].sample = "s[8:9]" // The decoder lets a vector register pass as a lane mask.
	}
	return op
}

func width(sample string) int {
	var first, last int
	if n, _ := fmt.Sscanf(sample[min(1, len(sample)):], "[%d:%d]", &first, &last); n == 2 {
		return last - first + 1
	}
	if sample == "vcc" {
		return 2
	}
	return 1
}

func registers(file byte, first, count int) string {
	if count == 1 {
		return fmt.Sprintf("%c%d", file, first)
	}
	return fmt.Sprintf("%c[%d:%d]", file, first, first+count-1)
}
