// Package llvm runs llvm-mc on batches of instructions, for the table generator and for tests.
package llvm

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// MC is an llvm-mc program set up for one processor.
type MC struct{ Path, CPU string }

// Result is what llvm-mc made of one instruction. Code is nil if it refused.
type Result struct {
	Text  string
	Code  []byte
	Error string
}

var diagnostic = regexp.MustCompile(`(?m)^<stdin>:(\d+):\d+: (?:error: (.*)|warning: (invalid instruction encoding))`)

// separator follows each input, so that outputs can be matched to inputs.
const separator = "s_nop 0x7abc"

// Assemble assembles each line alone.
func (mc MC) Assemble(lines []string) ([]Result, error) {
	return mc.run(lines, separator)
}

// Disassemble decodes the first instruction of each piece of code. Result.Code is that instruction encoded again.
func (mc MC) Disassemble(codes [][]byte) ([]Result, error) {
	lines := make([]string, len(codes))
	for i, code := range codes {
		lines[i] = fmt.Sprintf("[% #x]", code)
	}
	return mc.run(lines, "[0xbc 0x7a 0x80 0xbf]", "-disassemble")
}

func (mc MC) run(lines []string, mark string, flags ...string) ([]Result, error) {
	var in, out, messages bytes.Buffer
	for _, line := range lines {
		in.WriteString(line + "\n" + mark + "\n")
	}
	cmd := exec.Command(mc.Path, append(flags, "-triple=amdgcn-amd-amdhsa", "-mcpu="+mc.CPU, "-show-encoding")...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &in, &out, &messages
	err := cmd.Run() // Refused lines also make it fail, so the count of answers decides.
	answers := strings.Split(out.String(), separator+" ")
	if len(answers) != len(lines)+1 {
		return nil, fmt.Errorf("%s answered %d of %d lines: %w", mc.Path, len(answers)-1, len(lines), err)
	}
	results := make([]Result, len(lines))
	for i := range results {
		results[i] = firstInstruction(answers[i])
	}
	for _, match := range diagnostic.FindAllStringSubmatch(messages.String(), -1) {
		line, _ := strconv.Atoi(match[1])
		results[(line-1)/2] = Result{Error: match[2] + match[3]}
	}
	return results, nil
}

var byteList = strings.NewReplacer("0x", "", ",", "", "]", "")

func firstInstruction(answer string) Result {
	for line := range strings.SplitSeq(answer, "\n") {
		text, encoding, _ := strings.Cut(line, "; encoding: [")
		if text = strings.TrimSpace(text); text != "" && encoding != "" {
			code, _ := hex.DecodeString(byteList.Replace(encoding))
			return Result{Text: text, Code: code}
		}
	}
	return Result{}
}
