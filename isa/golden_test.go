package isa_test

import (
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/internal/llvm"
)

var update = flag.Bool("update", false, "rewrite testdata from the answers of llvm-mc-22")

type golden struct {
	code []byte
	text string
}

func goldenPath(arch isa.Arch) string { return "testdata/" + arch.String() + ".txt" }

func readGolden(t testing.TB, arch isa.Arch) []golden {
	t.Helper()
	data, err := os.ReadFile(goldenPath(arch))
	require.NoError(t, err)
	var all []golden
	for line := range strings.Lines(string(data)) {
		digits, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		code, err := hex.DecodeString(digits)
		require.NoError(t, err)
		all = append(all, golden{code, strings.TrimSpace(text)})
	}
	return all
}

// writeGolden keeps a sample of each opcode that LLVM both prints and reads back. gfx950 gets only the ones that it adds.
func writeGolden(t *testing.T, arch isa.Arch, mc llvm.MC) {
	t.Helper()
	assembled, err := mc.Assemble(isa.SampleLines(arch, 12, false))
	require.NoError(t, err)
	var codes [][]byte
	for i := range assembled { // Jump about, so that no form always comes first.
		if result := assembled[i*7919%len(assembled)]; result.Code != nil {
			codes = append(codes, result.Code)
		}
	}
	printed, err := mc.Disassemble(codes)
	require.NoError(t, err)
	lines := map[string]string{}
	for i, result := range printed {
		if name, _, _ := strings.Cut(result.Text, " "); !departures.MatchString(result.Text) && !shortFloat.MatchString(result.Text) {
			lines[formSuffix.ReplaceAllString(name, "")] = fmt.Sprintf("%-16x %s\n", codes[i], result.Text)
		}
	}
	var out strings.Builder
	for _, op := range isa.Ops(arch) {
		if _, old := isa.Lookup(isa.GFX942, op.Name); arch == isa.GFX942 || !old {
			out.WriteString(lines[op.Name])
		}
	}
	require.NoError(t, os.WriteFile(goldenPath(arch), []byte(out.String()), 0o644))
}

var (
	formSuffix = regexp.MustCompile(`_(e32|e64|dpp|sdwa)$`)
	// LLVM prints the constants of 16-bit and some 64-bit operands in a way that it reads back as other bytes.
	shortFloat = regexp.MustCompile(`^v_\S*([iub]16|ma..?k_f16|_f64)\S* .*(0x| 0,| 0$)`)
)

func TestGoldenLines(t *testing.T) {
	if *update {
		forEachArch(t, writeGolden)
	}
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		lines := readGolden(t, arch)
		require.Greater(t, len(lines), 80)
		for _, want := range lines {
			inst, err := isa.Decode(arch, want.code)
			require.NoError(t, err, want.text)
			assert.Equal(t, want.text, inst.String())
			parsed, err := isa.Parse(arch, want.text)
			require.NoError(t, err, want.text)
			code, err := isa.Encode(nil, &parsed)
			require.NoError(t, err, want.text)
			assert.Equal(t, want.code, code, want.text)
			assert.Equal(t, inst, parsed, want.text)
			_, err = isa.Decode(arch, want.code[:len(want.code)-1])
			require.Error(t, err, want.text)
		}
	}
}

// FuzzDecode checks that whatever decodes can be printed and examined, and that encoding keeps its meaning.
func FuzzDecode(f *testing.F) {
	for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
		for i, line := range readGolden(f, arch) {
			if i%8 == 0 {
				f.Add(arch == isa.GFX950, line.code)
			}
		}
	}
	f.Fuzz(func(t *testing.T, newer bool, code []byte) {
		arch := map[bool]isa.Arch{false: isa.GFX942, true: isa.GFX950}[newer]
		inst, err := isa.Decode(arch, code)
		if err != nil {
			return
		}
		require.LessOrEqual(t, inst.Size, len(code))
		for _, register := range append(inst.Reads(), inst.Writes()...) {
			require.NotZero(t, register.Count)
		}
		_, parseErr := isa.Parse(arch, inst.String())
		encoded, err := isa.Encode(nil, &inst)
		if err != nil {
			return
		}
		if !shortFloat.MatchString(inst.String()) {
			require.NoError(t, parseErr, inst.String())
		}
		again, err := isa.Decode(arch, encoded)
		require.NoError(t, err)
		require.Equal(t, inst.String(), again.String())
	})
}

func BenchmarkDecode(b *testing.B) {
	lines := readGolden(b, isa.GFX942)
	for i := 0; b.Loop(); i++ {
		if _, err := isa.Decode(isa.GFX942, lines[i%len(lines)].code); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	lines := readGolden(b, isa.GFX942)
	for i := 0; b.Loop(); i++ {
		if _, err := isa.Parse(isa.GFX942, lines[i%len(lines)].text); err != nil {
			b.Fatal(err)
		}
	}
}
