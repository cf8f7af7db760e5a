package hsaco

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
)

const endProgram = 0xbf810000

const source = `
__attribute__((device)) int counter = 5;
__attribute__((device)) int *pointer = &counter;
__attribute__((device)) int zeros[100];
namespace ns { __attribute__((constant)) float table[4] = {1, 2, 3, 4}; }
__attribute__((device, noinline)) int helper(int x) { return x * counter; }
__attribute__((global)) void plain(int *a, int n) {
  a[n] = helper(*pointer) + zeros[n] + ns::table[n] + __builtin_amdgcn_workgroup_size_y();
}
namespace ns { template <int N> __attribute__((global)) void fill(float *a) { *a = N; } }
template __attribute__((global)) void ns::fill<1>(float *);
template __attribute__((global)) void ns::fill<2>(float *);
`

func sampleKernel(name string) *Kernel {
	return &Kernel{
		Name: name, Code: appendWords(nil, sNop, endProgram), SGPRs: 20, VGPRs: 12, AGPRs: 16, RequiredBlock: [3]int{64, 2, 1},
		Args:       []Arg{{Name: "out", TypeName: "float*", Kind: "global_buffer", Size: 8}, {Kind: "hidden_block_count_x", Offset: 8, Size: 4}},
		Descriptor: Descriptor{LDSBytes: 512, KernargPointer: true, WorkgroupID: [3]bool{true, false, true}, FloatMode: 0xf0, IEEE: true},
	}
}

func sampleObject(t testing.TB, arch isa.Arch) *Object {
	o, err := Build(arch, sampleKernel("first"), sampleKernel("second"))
	require.NoError(t, err)
	return o
}

func TestBuildRoundTrips(t *testing.T) {
	o := sampleObject(t, isa.GFX950)
	require.Len(t, o.Kernels, 2)
	want := sampleKernel("second").completed()
	want.Entry, want.DescriptorAddress = o.Kernels[0].Entry+256, o.Kernels[0].DescriptorAddress+64
	assert.Equal(t, want, o.Kernels[1])
	assert.Equal(t, 32, want.Descriptor.VectorRegisters)
	assert.Equal(t, isa.GFX950, o.Arch)
	assert.Len(t, want.ExplicitArgs(), 1)
}

func TestStoredSampleStillOpens(t *testing.T) {
	const path = "testdata/two-kernels-v5.hsaco"
	if os.Getenv("CDNASIM_UPDATE") != "" {
		require.NoError(t, os.WriteFile(path, sampleObject(t, isa.GFX942).ELF, 0o600))
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	o, err := Parse(data)
	require.NoError(t, err)
	assert.Equal(t, sampleObject(t, isa.GFX942).Kernels, o.Kernels)
}

func TestLLVMReadsWhatBuildWrites(t *testing.T) {
	path := testtool.File(t, "k.hsaco", sampleObject(t, isa.GFX942).ELF)
	all := string(testtool.Run(t, "llvm-readelf-22", "--all", path))
	assert.NotContains(t, all, "Invalid")
	assert.Contains(t, all, "0x54c, gfx942, xnack, sramecc")
	assert.Regexp(t, `\.vgpr_count: +28`, all)
	// readelf finds these by walking both hash tables.
	assert.Equal(t, 2, strings.Count(string(testtool.Run(t, "llvm-readelf-22", "--hash-symbols", path)), "second.kd"))
	assert.Contains(t, string(testtool.Run(t, "llvm-objdump-22", "-d", path)), "s_endpgm")
}

// The same unit goes through Link and through llvm-mc and lld.
func TestLinkMatchesLLD(t *testing.T) {
	theirs, err := Parse(testtool.Assemble(t, isa.GFX942, `
	.text
	.globl k
	.protected k, value, pointer
	.p2align 8
	.type k,@function
k:	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, value@rel32@lo+4
	s_endpgm
	.data
	.globl value, pointer
value:	.quad 7
pointer: .quad value+4
	.rodata
	.p2align 6
	.amdhsa_kernel k
	.amdhsa_next_free_vgpr 8
	.amdhsa_next_free_sgpr 8
	.amdhsa_accum_offset 8
	.end_amdhsa_kernel
	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels: []
	.end_amdgpu_metadata`))
	require.NoError(t, err)
	_, text := theirs.Text()
	k := *theirs.Kernels[0]
	k.Entry = 0
	ours, err := Link(&Unit{
		Arch: isa.GFX942, Version: 6, Text: text, Data: appendQuads(nil, 7, 0), Kernels: []*Kernel{&k},
		Symbols:     []Symbol{{Name: "value", Section: Data, Global: true}, {Name: "pointer", Section: Data, Address: 8, Global: true}},
		Relocations: []Relocation{{Text, 8, Rel32Lo, "value", 4}, {Data, 8, Abs64, "value", 4}},
	})
	require.NoError(t, err)
	assert.Equal(t, theirs.ELF[:24], ours.ELF[:24])
	assert.Equal(t, structure(theirs), structure(ours))
	for _, o := range []*Object{theirs, ours} {
		const base = 0x7f0000200000
		image, err := o.Image(base)
		require.NoError(t, err)
		value, _, _ := o.Symbol("value")
		entry := o.Kernels[0].Entry
		assert.Equal(t, value, entry+4+uint64(le.Uint32(image[entry+8:])))
		assert.Equal(t, base+value+4, le.Uint64(image[value+8:]))
	}
}

func structure(o *Object) (parts []string) {
	for _, s := range o.file.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOBITS {
			parts = append(parts, fmt.Sprint(s.Name, s.Type, s.Flags, s.Entsize))
			if s.Type == elf.SHT_GNU_HASH || s.Type == elf.SHT_HASH || s.Type == elf.SHT_DYNSYM {
				parts = append(parts, fmt.Sprint(s.Size))
			}
		}
	}
	for _, p := range o.file.Progs {
		if p.Type != elf.PT_GNU_RELRO {
			parts = append(parts, fmt.Sprint(p.Type, p.Flags, p.Align, p.Vaddr%pageBytes == p.Off%pageBytes))
		}
	}
	return parts
}

func TestDescriptorMatchesLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	var want []Descriptor
	for i := range 50 {
		fmt.Fprintf(&text, ".text\n.p2align 8\nk%d: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k%d\n", i, i)
		put := func(directive string, value int) int {
			fmt.Fprintf(&text, ".amdhsa_%s %d\n", directive, value)
			return value
		}
		flag := func(directive string) bool { return put(directive, random.IntN(2)) == 1 }
		d := Descriptor{
			LDSBytes: put("group_segment_fixed_size", random.IntN(65536)), ScratchBytes: put("private_segment_fixed_size", random.IntN(999)),
			KernargBytes: put("kernarg_size", 256+random.IntN(99)), AccumOffset: put("accum_offset", 4+4*random.IntN(64)),
			VectorRegisters: put("next_free_vgpr", 256+8*random.IntN(33)), ScalarRegisters: put("next_free_sgpr", 26+8*random.IntN(9)) + 6,
			DispatchPointer: flag("user_sgpr_dispatch_ptr"), QueuePointer: flag("user_sgpr_queue_ptr"), KernargPointer: flag("user_sgpr_kernarg_segment_ptr"),
			DispatchID: flag("user_sgpr_dispatch_id"), PrivateSegmentSize: flag("user_sgpr_private_segment_size"),
			PreloadDwords: put("user_sgpr_kernarg_preload_length", random.IntN(7)), PreloadOffset: put("user_sgpr_kernarg_preload_offset", random.IntN(9)),
			WorkgroupID:   [3]bool{flag("system_sgpr_workgroup_id_x"), flag("system_sgpr_workgroup_id_y"), flag("system_sgpr_workgroup_id_z")},
			WorkgroupInfo: flag("system_sgpr_workgroup_info"), WorkitemIDs: put("system_vgpr_workitem_id", random.IntN(3)),
			Scratch: flag("enable_private_segment"), DynamicStack: flag("uses_dynamic_stack"), IEEE: flag("ieee_mode"),
			DX10Clamp: flag("dx10_clamp"), FP16Overflow: flag("fp16_overflow"), Split: flag("tg_split"),
		}
		for j, mode := range []string{"round_mode_32", "round_mode_16_64", "denorm_mode_32", "denorm_mode_16_64"} {
			d.FloatMode |= uint8(put("float_"+mode, random.IntN(4)) << (2 * j))
		}
		d.UserSGPRs = d.EnabledUserSGPRs()
		text.WriteString(".end_amdhsa_kernel\n")
		want = append(want, d)
	}
	o, err := Parse(testtool.Assemble(t, isa.GFX942, text.String()))
	require.NoError(t, err)
	require.Len(t, o.Kernels, len(want))
	for i, k := range o.Kernels {
		assert.Equal(t, want[i], k.Descriptor)
		raw := make([]byte, descriptorBytes)
		require.NoError(t, want[i].encode(raw, k.Entry-k.DescriptorAddress))
		assert.Equal(t, o.file.from(k.DescriptorAddress)[:descriptorBytes], raw)
	}
}

func TestCompiledObjects(t *testing.T) {
	for version := 4; version <= 6; version++ {
		o, err := Parse(testtool.CompileHIP(t, isa.GFX950, source, fmt.Sprint("-mcode-object-version=", version)))
		require.NoError(t, err)
		assert.Equal(t, version, o.Version)
		assert.Len(t, o.Functions(), 4)
		for _, name := range []string{"plain", "_Z5plainPii", "plain(int*, int)", "plain(int *,int)"} {
			k, err := o.Kernel(name)
			require.NoError(t, err)
			assert.Equal(t, []Arg{{Kind: "global_buffer", Size: 8}, {Kind: "by_value", Offset: 8, Size: 4}}, k.ExplicitArgs())
		}
		k, err := o.Kernel("ns::fill<2>")
		require.NoError(t, err)
		assert.EqualValues(t, endProgram, le.Uint32(k.Code[len(k.Code)-4:]))
		for name, message := range map[string]string{"": "there are 3 kernels", "fill": "2 kernels are named", "plane": `did you mean "plain"`} {
			_, err = o.Kernel(name)
			require.ErrorContains(t, err, message)
		}
		image, err := o.Image(1 << 40)
		require.NoError(t, err)
		counter, _, _ := o.Symbol("counter")
		pointer, _, _ := o.Symbol("pointer")
		_, size, _ := o.Symbol("ns::table")
		assert.EqualValues(t, 5, le.Uint32(image[counter:]))
		assert.Equal(t, 1<<40+counter, le.Uint64(image[pointer:]))
		assert.EqualValues(t, 16, size)
	}
}

func TestPositionSkipsLibraryHeaders(t *testing.T) {
	include := filepath.Join(t.TempDir(), "include")
	require.NoError(t, os.MkdirAll(filepath.Join(include, "tiles"), 0o700))
	header := "\n\n\n\n\n\n\n\n\n\n__attribute__((device)) inline void put(volatile int *p) { *p = 1; }\n"
	require.NoError(t, os.WriteFile(filepath.Join(include, "tiles", "put.h"), []byte(header), 0o600))
	o, err := Parse(testtool.CompileHIP(t, isa.GFX942, `#include <tiles/put.h>
__attribute__((device)) inline void mine(int *p) {
  put(p);
}
__attribute__((global)) void k(int *p) {
  mine(p);
}`, "-g", "-I", include))
	require.NoError(t, err)
	lines := map[int]bool{}
	k := o.Kernels[0]
	for at := range len(k.Code) / 4 {
		if p, ok := o.Position(k.Entry + uint64(4*at)); ok {
			assert.Equal(t, "kernel.hip", filepath.Base(p.File))
			lines[p.Line] = true
		}
	}
	assert.True(t, lines[3] && lines[7], "lines %v", lines)
	_, ok := o.Position(k.Entry + uint64(len(k.Code)))
	assert.False(t, ok)
}

func TestLinkErrors(t *testing.T) {
	for message, change := range map[string]func(*Unit){
		"defined twice":         func(u *Unit) { u.Symbols = []Symbol{{Name: "a"}, {Name: "a"}} },
		"used but not defined":  func(u *Unit) { u.Relocations = []Relocation{{Type: Rel32, Symbol: "b"}} },
		"outside its section":   func(u *Unit) { u.Relocations = []Relocation{{Offset: 6, Type: Rel32, Symbol: "k"}} },
		".p2align 8":            func(u *Unit) { u.Kernels[0].Entry = 4 },
		"vector register count": func(u *Unit) { u.Kernels[0].AGPRs = 600 },
	} {
		k := sampleKernel("k")
		u := &Unit{Arch: isa.GFX942, Text: k.Code, Kernels: []*Kernel{k}}
		change(u)
		_, err := Link(u)
		assert.ErrorContains(t, err, message)
	}
}

func TestAITERObjectsLoad(t *testing.T) {
	root := os.Getenv("CDNASIM_AITER")
	if root == "" {
		t.Skip("set CDNASIM_AITER to a checkout of ROCm/aiter")
	}
	count := 0
	for _, arch := range []string{"gfx942", "gfx950"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(root, "hsa", arch), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".co" {
				return err
			}
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			objects, err := Open(data)
			require.NoError(t, err, path)
			require.NotEmpty(t, objects[0].Kernels, path)
			_, err = objects[0].Image(1 << 40)
			count++
			return err
		}))
	}
	require.Positive(t, count)
	t.Logf("%d code objects", count)
}
