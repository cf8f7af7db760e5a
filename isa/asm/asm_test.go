package asm_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func descriptor(name string) string {
	return "\n.rodata\n.amdhsa_kernel " + name + "\n.amdhsa_next_free_vgpr 12\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 8\n.end_amdhsa_kernel\n"
}

// kernel makes a file whose body starts on line 2.
func kernel(body string) string { return "k:\n" + body + descriptor("k") }

func listed(t *testing.T, obj *hsaco.Object) string {
	t.Helper()
	var text bytes.Buffer
	require.NoError(t, asm.List(&text, obj, asm.ListOptions{}))
	return strings.Join(instructions(text.Bytes()), "; ")
}

func TestExpansion(t *testing.T) {
	for body, want := range map[string]string{
		".set M0, 4\ns_mov_b32 m0, M0\nS_MOV_B32 S1, EXEC_LO":                   "s_mov_b32 m0, 4; s_mov_b32 s1, exec_lo",
		"S_NOP 1\n.REPT 2\nS_Nop 2\n.ENDR":                                      "s_nop 1; s_nop 2; s_nop 2",
		".set n, 1\ns_nop n\nn = n + 1\ns_nop n":                                "s_nop 1; s_nop 2",
		"s_mov_b32 s0, a\n.set a, max(b, 3) + or(1, 4)\n.set b, 100":            "s_mov_b32 s0, 0x69",
		".set a, 1\n.set c, a + b\n.set a, 50\n.set b, 2\ns_nop c":              "s_nop 3",
		"1: s_branch 1f\n1: s_branch 1b":                                        "s_branch 0; s_branch 65535",
		"s_nop 1 + 2 & 2 /* ; */ + 1 // 7":                                      "s_nop 4",
		".macro m a b=7\ns_nop \\a+\\b\n.endm\nm 1\nm 1 2\nm b=1, a=1":          "s_nop 8; s_nop 3; s_nop 2",
		".macro m\n.irp i, 1, 2\ns_nop \\i\\()0\n.endr\n.endm\nm":               "s_nop 10; s_nop 20",
		".rept 2\ns_nop \\+\n.endr":                                             "s_nop 0; s_nop 1",
		".if 0\n.if 1\ns_nop 1\n.else\ns_nop 2\n.endif\n.else\ns_nop 3\n.endif": "s_nop 3",
		".macro m x\n.ifb \\x\ns_nop 9\n.endif\n.endm\nm\nm 1\n.purgem m":       "s_nop 9",
		"s_nop 1\n.pushsection .data\n.long 5\n.popsection\ns_nop 2":            "s_nop 1; s_nop 2",
	} {
		assert.Equal(t, want, listed(t, assemble(t, isa.GFX942, kernel(body))), body)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	source := readFile(t, "testdata/handwritten.s")
	want := assemble(t, isa.GFX942, source).ELF
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(source)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, variant := range []string{"\ufeff" + strings.ReplaceAll(source, "\n", "\r\n"), string(wide), strings.ReplaceAll(source, "    ", "\u00a0")} {
		assert.Equal(t, want, assemble(t, isa.GFX942, variant).ELF)
	}
}

func TestErrorsGiveFileLineAndColumn(t *testing.T) {
	for body, want := range map[string]string{
		"  v_add_f32 v0, s1, s2":           "2:21: v_add_f32: s1 and s2 both need the constant bus",
		"loop: s_branch lopp":              `2:16: "lopp" is not a register, and is not defined: did you mean loop?`,
		".set tmp, v5\nv_mov_b32 tmp, 0":   "3:11: a symbol holds a number, not a register (set it to 5 and write v[symbol])",
		"s_branch 3f":                      "2:10: label 3: is not defined",
		"v_mov_b32 v[x], 0":                `2:13: "x" is not a register, and is not defined before this line`,
		"k:":                               "2:1: k is already defined on line 1",
		".p2algin 8":                       "2:1: directive .p2algin is not supported: did you mean .p2align?",
		".rept 2":                          "2:1: .rept has no .endr",
		".if 1":                            "2:1: .if has no .endif",
		".endm":                            "2:1: .endm closes nothing",
		".exitm":                           "2:7: .exitm is outside any macro",
		"/* open":                          "2:1: the comment has no closing */",
		"#define N 4":                      "2:1: the C preprocessor is not supported",
		".byte 1, 300":                     "2:10: 300 does not fit in 8 bits",
		".long 1 / 0":                      "2:7: division by zero",
		".set a, b\n.set b, a":             "3:9: b is defined in terms of itself",
		".data\ns_nop 0":                   "3:1: an instruction cannot be in section .data",
		"s_branch far\n.zero 200000\nfar:": "2:10: the target is 200000 bytes away",
		".macro m r\nv_mov_b32 \\r, 0\n.endm\nm s1":               `3:11: v_mov_b32: dst must be one VGPR, not s1 (expanded from test.s:5 to "v_mov_b32 s1, 0")`,
		".macro m r\n.endm\nm 1, 2":                               "4:6: too many arguments",
		`.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"`:              `2:16: architecture "gfx90a" is not supported`,
		"s_nop 0\nj: s_endpgm" + descriptor("j"):                  "3:1: kernel j must start at a multiple of 256 bytes",
		"s_nop 0" + descriptor("j"):                               "4:16: kernel j has no label",
		".amdhsa_kernel j\n.amdhsa_kernarg_sise 8":                `3:1: unknown kernel setting "kernarg_sise"`,
		".amdhsa_kernel j\n.end_amdhsa_kernel":                    "2:16: kernel j needs .amdhsa_next_free_vgpr",
		".amdgpu_metadata\n\na: 1\nb: c: d\n.end_amdgpu_metadata": "5:1: the metadata is not valid",

		".macro m\nm\n.endm\nm":                                        "3:1: macros, repetitions and includes nest deeper than the limit",
		".rept 1 << 40\n.endr":                                         "2:7: the count is 1099511627776, and the limit is",
		".rept 2000\n.rept 2000\n.endr\n.endr":                         "3:1: macros and repetitions produce more than the limit of 1048576 lines",
		".macro m a\nm \\a\\a\\a\\a\n.endm\nm 0":                       "3:1: macros and repetitions produce more than the limit of 64 MiB",
		".rept 2000\n.long x" + strings.Repeat("+1", 1000) + "\n.endr": "more than the limit of 2097152 symbols",
		".zero 100 << 20":                                              "2:7: the code and data take more than the limit",
		".long " + strings.Repeat("(", 3000):                           "the expression has more than 2000 terms",
	} {
		_, _, err := asm.Assemble("test.s", []byte(kernel(body)), isa.GFX942)
		require.ErrorAs(t, err, new(*asm.Error), body)
		assert.Regexp(t, `^test\.s:\d+:\d+: `, err.Error())
		assert.ErrorContains(t, err, want)
	}
}

func TestWholeFileErrors(t *testing.T) {
	_, _, err := asm.Assemble("test.s", []byte("s_endpgm"), isa.GFX942)
	require.ErrorContains(t, err, "has no kernel")
	_, _, err = asm.Assemble("test.s", make([]byte, 64<<20+1), isa.GFX942)
	require.ErrorContains(t, err, "larger than the limit")
	_, _, err = asm.Assemble("test.s", bytes.Repeat([]byte("x\n"), 1<<21+1), isa.GFX942)
	require.ErrorContains(t, err, "longer than the limit")
}

func TestEndStopsTheText(t *testing.T) {
	assert.Equal(t, "s_endpgm", listed(t, assemble(t, isa.GFX942, kernel("s_endpgm")+".end\nnotes")))
}

func TestExampleInTheManual(t *testing.T) {
	_, example, _ := strings.Cut(readFile(t, "../../docs/assembly.md"), "```asm\n")
	example, _, _ = strings.Cut(example, "```")
	assert.Contains(t, listed(t, assemble(t, 0, example)), "s[4:5] offset:768; s_endpgm")
}

func TestSourcesComeFromLocOrFromTheText(t *testing.T) {
	obj, sources, err := asm.Assemble("test.s", []byte(kernel("s_nop 0\n.file 1 \"/src\" \"a.py\"\n.loc 1 42 7 prologue_end\ns_endpgm")), isa.GFX942)
	require.NoError(t, err)
	entry := obj.Kernels[0].Entry
	assert.Equal(t, map[uint64]hsaco.Position{entry: {File: "test.s", Line: 2}, entry + 4: {File: "/src/a.py", Line: 42}}, sources)
}

func TestCountsComeFromTheDescriptorWithoutMetadata(t *testing.T) {
	k := assemble(t, isa.GFX942, kernel("s_endpgm")).Kernels[0]
	assert.Equal(t, []int{8, 4, 14, 1024}, []int{k.VGPRs, k.AGPRs, k.SGPRs, k.MaxThreads})
}

func TestTargetOverridesTheDefault(t *testing.T) {
	assert.Equal(t, isa.GFX950, assemble(t, isa.GFX942, kernel(".amdgcn_target \"amdgcn-amd-amdhsa--gfx950:xnack-\"\nv_prng_b32 v0, v0")).Arch)
}

func TestTheArchitectureIsFoundFromTheInstructions(t *testing.T) {
	const only942, only950 = "v_mfma_f32_16x16x8_xf32 a[0:3], v[0:1], v[2:3], 0", "v_prng_b32 v0, v0"
	assert.Equal(t, isa.GFX942, assemble(t, 0, kernel("s_endpgm")).Arch)
	assert.Equal(t, isa.GFX950, assemble(t, 0, kernel(only950)).Arch)
	for _, first := range []string{only942, only950} {
		_, _, err := asm.Assemble("test.s", []byte(kernel(first+"\ns_endpmg")), 0)
		assert.ErrorContains(t, err, `test.s:3:1: unknown instruction "s_endpmg"`)
	}
}

func TestIncludeIsRelativeToTheFile(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sizes.inc"), []byte(".set n, 5\n"), 0o600))
	obj, _, err := asm.Assemble(filepath.Join(dir, "k.s"), []byte(kernel(".include \"sizes.inc\"\ns_nop n")), isa.GFX942)
	require.NoError(t, err)
	assert.Equal(t, "s_nop 5", listed(t, obj))
}

const twoKernels = `first:
	s_cbranch_scc0 .Lend
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, table@rel32@lo+8
	s_addc_u32 s1, s1, table@rel32@hi+16
	v_add_u16 v0, 1.0, v0
.Lend: s_endpgm
	.p2align 8
second: s_sleep 7
	s_endpgm
.data
.type table,@object
table: .long 1, 2, 3
.size table, . - table
`

func TestPrintedLinesCanBeMoved(t *testing.T) {
	source := twoKernels + descriptor("first") + descriptor("second")
	edit := strings.NewReplacer("\ts_getpc_b64", "\ts_nop 3\n\ts_getpc_b64")
	obj := assemble(t, isa.GFX942, source)
	want := summarise(t, assemble(t, isa.GFX942, edit.Replace(source))).Functions["first"]
	got := summarise(t, assemble(t, 0, edit.Replace(printed(t, obj)))).Functions["first"]
	// With no .size, a function takes in the padding that follows it.
	code := func(text string) string { return strings.Split(text, "s_endpgm")[0] }
	assert.Equal(t, code(want), code(got))
	assert.Contains(t, got, "table+4")
}

func TestPrintCanLeaveKernelsOut(t *testing.T) {
	obj := assemble(t, isa.GFX942, twoKernels+descriptor("first")+descriptor("second"))
	alone := assemble(t, 0, printed(t, obj, obj.Kernels[1]))
	require.Len(t, alone.Kernels, 1)
	assert.Equal(t, "s_sleep 7; s_endpgm", listed(t, alone))
}

// FuzzAssemble checks that any text gives an error, or an object that can be listed and printed.
func FuzzAssemble(f *testing.F) {
	source := twoKernels + descriptor("first")
	for _, seed := range []string{readFile(f, "testdata/handwritten.s"), source, printed(f, assemble(f, isa.GFX942, source)),
		kernel(".file 1 \"a\" \"b\"\n.loc 1 2 3\nds_swizzle_b32 v0, v1 offset:swizzle(SWAP,1)\n.comm x, 8, 8\n.quad x + 1")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if strings.Contains(strings.ToLower(source), "include") {
			t.Skip("the text could name any file")
		}
		obj, _, err := asm.Assemble("fuzz.s", []byte(source), isa.GFX950)
		if err != nil || obj.ImageBytes() > 1<<20 {
			return
		}
		require.NoError(t, asm.List(io.Discard, obj, asm.ListOptions{Addresses: true}))
		require.NoError(t, asm.Print(io.Discard, obj))
	})
}

func BenchmarkAssemble(b *testing.B) {
	source := kernel(strings.Repeat("\tv_mfma_f32_16x16x16_bf16 a[0:3], v[0:1], v[2:3], a[0:3]\n\tds_read_b128 v[0:3], v8 offset:1024 ; next tile\n", 5000))
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		assemble(b, isa.GFX942, source)
	}
}
