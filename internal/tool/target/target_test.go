package target

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// bareKernel names no architecture, so its instruction decides.
func bareKernel(instruction string) []byte {
	return []byte(".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n" + instruction + `
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 4
.end_amdhsa_kernel
`)
}

var one, wave = [3]int{1, 1, 1}, [3]int{64, 1, 1}

func TestDefaultGPUFollowsTheCode(t *testing.T) {
	for instruction, want := range map[string]string{"s_nop 0": "MI300X", "v_permlane32_swap_b32 v0, v1": "MI355X"} {
		set, err := Resolve(Spec{Target: testtool.File(t, "k.s", bareKernel(instruction)), Grid: one, Block: wave})
		require.NoError(t, err)
		assert.Equal(t, want, set.Device.Name)
		position, _ := set.Launches[0].Position(set.Launches[0].Kernel.Entry)
		assert.Equal(t, 6, position.Line)
	}
}

// tritonFiles lays out a kernel with three arguments of its own and two scratch pointers, as Triton's cache does.
func tritonFiles(t *testing.T, metadata string) string {
	t.Helper()
	kernel := &hsaco.Kernel{Name: "scale", Code: []byte{0, 0, 0x81, 0xbf}, MaxThreads: 256}
	for i, kind := range strings.Fields("global_buffer by_value by_value global_buffer global_buffer") {
		kernel.Args = append(kernel.Args, hsaco.Arg{Kind: kind, Offset: []int{0, 8, 12, 16, 24}[i], Size: []int{8, 4, 4, 8, 8}[i]})
	}
	object, err := hsaco.Build(isa.GFX950, kernel)
	require.NoError(t, err)
	stem := filepath.Join(t.TempDir(), "scale")
	for extension, text := range map[string]string{
		".hsaco": string(object.ELF), ".json": metadata,
		".ttir": `  tt.func public @scale(%x_ptr: !tt.ptr<f16> {tt.divisibility = 16 : i32} loc("x_ptr"(#loc)), %n: i32, %alpha: f32) {`,
	} {
		require.NoError(t, os.WriteFile(stem+extension, []byte(text), 0o600))
	}
	return stem + ".hsaco"
}

func TestTritonKernelTakesItsSettingsFromTheFilesBesideIt(t *testing.T) {
	path := tritonFiles(t, `{"name": "scale", "num_warps": 4, "shared": 2048, "profile_scratch_size": 16}`)
	set, err := Resolve(Spec{Target: path, Grid: [3]int{3, 1, 1}, Args: []string{"buf:f16:8", "i32:8", "f32:2"}})
	require.NoError(t, err)
	assert.Equal(t, "MI355X", set.Device.Name)
	assert.Equal(t, "cdnasim run k --grid 3 --block 256 --lds 2048 --arg buf:f16:8 --arg i32:8 --arg f32:2 --arg null --arg buf:u8:48",
		set.Launches[0].Command("k"))

	_, err = Resolve(Spec{Target: path, Grid: one})
	require.ErrorContains(t, err, "takes 3 arguments, but got 0")
	require.ErrorContains(t, err, "f16* x_ptr")
	assert.True(t, strings.HasSuffix(err.Error(), "--arg buf:f16:256 --arg i32:256 --arg f32:1"), err)

	_, err = Resolve(Spec{Target: path, Grid: one, Block: wave})
	require.ErrorContains(t, err, "compiled for --block 256")
	_, err = Resolve(Spec{Target: path, GPU: "mi300x"})
	require.ErrorContains(t, err, "holds code for gfx950, but MI300X runs gfx942: pass --gpu mi355x")
	_, err = Resolve(Spec{Target: tritonFiles(t, `{"name": "other", "num_warps": 4}`)})
	require.ErrorContains(t, err, `describes the kernel "other"`)
}

func TestExportedLaunchFileFindsItsFilesFromAnywhere(t *testing.T) {
	t.Chdir(t.TempDir())
	set, err := Resolve(Spec{Target: tritonFiles(t, `{"num_warps": 4}`), Grid: one, Args: []string{"null", "i32:8", "f32:2"}})
	require.NoError(t, err)
	l := set.Launches[0]
	l.Args[0], l.FLOPs = launch.Arg{Buffer: launch.FromBytes(launch.U32, []byte("next"))}, 42
	require.NoError(t, os.Mkdir("code", 0o700))
	require.NoError(t, os.Mkdir("launches", 0o700))
	_, err = Export(l, "mi350x", "", "code/k.hsaco", "launches/k.jsonl")
	require.NoError(t, err)

	t.Chdir("code")
	again, err := Resolve(Spec{Target: "../launches/k.jsonl"})
	require.NoError(t, err)
	assert.Equal(t, "MI350X", again.Device.Name)
	assert.InDelta(t, 42, again.Launches[0].FLOPs, 0)
	table := make([]byte, 4)
	again.Launches[0].Args[0].Buffer.ReadAt(table, 0)
	assert.Equal(t, "next", string(table))
}
