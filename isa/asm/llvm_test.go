package asm_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func assemble(t testing.TB, arch isa.Arch, source string) *hsaco.Object {
	t.Helper()
	obj, _, err := asm.Assemble("test.s", []byte(source), arch)
	require.NoError(t, err)
	return obj
}

func assembleWithLLVM(t *testing.T, arch isa.Arch, source string) *hsaco.Object {
	t.Helper()
	obj, err := hsaco.Parse(testtool.Assemble(t, arch, source))
	require.NoError(t, err)
	return obj
}

func printed(t testing.TB, obj *hsaco.Object, kernels ...*hsaco.Kernel) string {
	t.Helper()
	var text bytes.Buffer
	require.NoError(t, asm.Print(&text, obj, kernels...))
	return text.String()
}

// summary describes an object in terms that do not depend on where the linker put its sections.
type summary struct {
	Functions, Variables map[string]string
	Kernels              map[string]hsaco.Kernel
}

func summarise(t *testing.T, obj *hsaco.Object) summary {
	t.Helper()
	image, err := obj.Image(0)
	require.NoError(t, err)
	pointers, err := obj.Pointers()
	require.NoError(t, err)
	im := loaded{obj, image, map[uint64]uint64{}}
	for _, p := range pointers {
		im.pointers[p.Address] = p.Target
	}
	s := summary{map[string]string{}, map[string]string{}, map[string]hsaco.Kernel{}}
	for _, symbol := range obj.Symbols() {
		if symbol.Kind == hsaco.Variable && !strings.HasSuffix(symbol.Name, ".kd") {
			s.Variables[symbol.Name] = im.data(symbol.Address, uint64(symbol.Size))
		}
	}
	for _, f := range obj.Functions() {
		s.Functions[f.Name] = im.code(f.Address, uint64(f.Size))
	}
	for _, k := range obj.Kernels {
		plain := *k
		plain.Entry, plain.DescriptorAddress, plain.Code = 0, 0, nil
		s.Kernels[k.Name] = plain
	}
	return s
}

type loaded struct {
	obj      *hsaco.Object
	image    []byte
	pointers map[uint64]uint64
}

// place names an address by its symbol, by what it points to, or failing those by the bytes there.
func (im loaded) place(address uint64) string {
	for _, s := range im.obj.Symbols() {
		if address-s.Address < uint64(s.Size) {
			return fmt.Sprintf("%s+%d", s.Name, address-s.Address)
		}
	}
	if target, ok := im.pointers[address]; ok {
		return "&" + im.place(target)
	}
	return fmt.Sprintf("%x", im.image[address:min(address+4, uint64(len(im.image)))])
}

func (im loaded) data(address, size uint64) string {
	var text strings.Builder
	for at := address; at < address+size; at++ {
		if target, ok := im.pointers[at]; ok {
			text.WriteString("(" + im.place(target) + ")")
			at += 7
		} else {
			fmt.Fprintf(&text, "%02x", im.image[at])
		}
	}
	return text.String()
}

// code gives the bytes of each instruction. For the two additions after an s_getpc_b64 it gives their target instead.
func (im loaded) code(address, size uint64) string {
	var text strings.Builder
	for at := address; at < address+size; {
		inst, err := isa.Decode(im.obj.Arch, im.image[at:])
		if err != nil {
			inst.Size = 4
		}
		fmt.Fprintf(&text, "%x %v\n", im.image[at:at+uint64(inst.Size)], inst)
		if at += uint64(inst.Size); err == nil && inst.Op.Name == "s_getpc_b64" {
			low, _ := isa.Decode(im.obj.Arch, im.image[at:])
			high, _ := isa.Decode(im.obj.Arch, im.image[at+8:])
			if low.Src[1].Literal && high.Src[1].Literal {
				fmt.Fprintln(&text, low.Op.Name, low.Dst, high.Op.Name, high.Dst, im.place(at+high.Src[1].Value<<32+low.Src[1].Value))
				at += 16
			}
		}
	}
	return text.String()
}

// checkAgainstLLVM assembles text both ways, then prints LLVM's object and assembles that both ways.
func checkAgainstLLVM(t *testing.T, arch isa.Arch, source string) {
	t.Helper()
	reference := assembleWithLLVM(t, arch, source)
	want := summarise(t, reference)
	require.NotEmpty(t, want.Functions)
	assert.Equal(t, want, summarise(t, assemble(t, arch, source)), "assembled")
	text := printed(t, reference)
	assert.Equal(t, want, summarise(t, assemble(t, 0, text)), "printed and assembled")
	assert.Equal(t, want, summarise(t, assembleWithLLVM(t, arch, text)), "printed and assembled by LLVM")
}

func TestCompilerOutputMatchesLLVM(t *testing.T) {
	for _, test := range []struct {
		arch  isa.Arch
		flags string
	}{
		{isa.GFX942, "-O0 -g"},
		{isa.GFX942, "-O3 -mllvm -amdgpu-kernarg-preload-count=4 -mcode-object-version=5"},
		{isa.GFX950, "-O0 -ffunction-sections -fdata-sections"},
		{isa.GFX950, "-O3 -g"},
	} {
		t.Run(test.arch.String()+test.flags, func(t *testing.T) {
			source := testtool.CompileHIP(t, test.arch, readFile(t, "testdata/program.hip"), append(strings.Fields(test.flags), "-S")...)
			checkAgainstLLVM(t, test.arch, string(source))
		})
	}
}

func TestHandWrittenTextMatchesLLVM(t *testing.T) {
	source := readFile(t, "testdata/handwritten.s")
	want, got := assembleWithLLVM(t, isa.GFX942, source), assemble(t, isa.GFX942, source)
	for _, kind := range []hsaco.Section{hsaco.Text, hsaco.ROData} {
		_, wantBytes := want.Section(kind)
		_, gotBytes := got.Section(kind)
		if kind == hsaco.ROData { // The descriptor comes last, and holds the distance to the code.
			wantBytes, gotBytes = wantBytes[:len(wantBytes)-64], gotBytes[:len(gotBytes)-64]
		}
		assert.Equal(t, wantBytes, gotBytes)
	}
	assert.Equal(t, want.Kernels[0].Descriptor, got.Kernels[0].Descriptor)
}

// CDNASIM_ASM_CORPUS is a folder of .s and .amdgcn files from other compilers, such as Triton's cache.
func TestOtherCompilersMatchLLVM(t *testing.T) {
	for _, path := range corpus(t, "CDNASIM_ASM_CORPUS", ".", ".s", ".amdgcn") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			source := readFile(t, path)
			checkAgainstLLVM(t, assemble(t, isa.GFX942, source).Arch, source)
		})
	}
}
