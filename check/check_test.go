package check

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// The frame gives a body s[4:5] and s[6:7] (buffers of 1024 and 1000 bytes), s2 (workgroup), v0 (thread) and v1 (4 * v0).
const frame = `
	.text
	.globl k
	.p2align 8
	.type k,@function
k:	s_load_dwordx4 s[4:7], s[0:1], 0
	v_lshlrev_b32 v1, 2, v0
	s_waitcnt lgkmcnt(0)
%s
	s_endpgm
	.rodata
	.p2align 6
	.amdhsa_kernel k
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_kernarg_size 16
	.amdhsa_group_segment_fixed_size 1024
	.amdhsa_private_segment_fixed_size 16
	.amdhsa_enable_private_segment 1
	.amdhsa_next_free_vgpr 48
	.amdhsa_next_free_sgpr 32
	.amdhsa_accum_offset 32
	.end_amdhsa_kernel
`

func deviceFor(t testing.TB, arch isa.Arch) *device.Device {
	dev, err := device.Load(map[isa.Arch]string{isa.GFX942: "mi300x", isa.GFX950: "mi355x"}[arch])
	require.NoError(t, err)
	return dev
}

func framed(t testing.TB, arch isa.Arch, body string, grid, threads int) *launch.Launch {
	obj, sources, err := asm.Assemble("k.s", fmt.Appendf(nil, frame, body), arch)
	require.NoError(t, err)
	return &launch.Launch{
		Code: obj, Kernel: obj.Kernels[0], Sources: sources, Grid: [3]int{grid, 1, 1}, Block: [3]int{threads, 1, 1},
		Args: []launch.Arg{
			{AtOffset: true, Buffer: &launch.Buffer{Type: launch.U32, Count: 256, Fill: launch.Iota}},
			{AtOffset: true, Offset: 8, Buffer: &launch.Buffer{Type: launch.U32, Count: 250}},
		},
	}
}

func checked(t testing.TB, l *launch.Launch, options Options) *Report {
	report, err := Run(t.Context(), deviceFor(t, l.Code.Arch), l, options)
	require.NoError(t, err)
	return report
}

// without drops the lines that start with a mark, and unmarks the rest.
func without(text, mark string) string {
	var kept []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, mark) {
			kept = append(kept, strings.TrimLeft(line, "+-"))
		}
	}
	return strings.Join(kept, "")
}

// Each file of testdata is named after a kind, and holds cases headed "== name | grid threads | part of the message".
// Lines marked "-" are only in the faulty kernel and lines marked "+" only in the correct one.
func TestFaultsAndTheirFixes(t *testing.T) {
	files, err := filepath.Glob("testdata/*.cases")
	require.NoError(t, err)
	require.Len(t, files, len(KindNames()))
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		kind := Kind(strings.TrimSuffix(filepath.Base(file), ".cases"))
		for _, entry := range strings.Split(string(text), "== ")[1:] {
			head, body, _ := strings.Cut(entry, "\n")
			fields := strings.Split(head, " | ")
			var grid, threads int
			_, err := fmt.Sscan(fields[1], &grid, &threads)
			require.NoError(t, err)
			t.Run(string(kind)+"/"+fields[0], func(t *testing.T) {
				for _, arch := range []isa.Arch{isa.GFX942, isa.GFX950} {
					options := Options{MaxCycles: 200_000}
					assert.Empty(t, checked(t, framed(t, arch, without(body, "-"), grid, threads), options).Findings)
					found := checked(t, framed(t, arch, without(body, "+"), grid, threads), options).Findings
					require.Len(t, found, 1)
					assert.Equal(t, kind, found[0].Kind)
					assert.Contains(t, found[0].Message, strings.TrimSpace(fields[2]))
				}
			})
		}
	}
}

func TestFindingNamesBothInstructions(t *testing.T) {
	report := checked(t, framed(t, isa.GFX942, "v_xor_b32 v2, 256, v1\nds_write_b32 v1, v0\nds_read_b32 v3, v2", 3, 128), Options{})
	require.Len(t, report.Findings, 1)
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	assert.Regexp(t, `wave 0 .* ds_read_b32 v3, v2  k.s:11\n.*wave 1 .* ds_write_b32 v1, v0  k.s:10\n`, text.String())
	assert.Regexp(t, `Wave 0 reads LDS byte \d+ and wave 1 writes it`, text.String(), "the sentence keeps the order of the list")
	assert.Contains(t, text.String(), "1 finding. Checked all 3 workgroups")
}

func TestDroppedLanesAreCounted(t *testing.T) {
	report := checked(t, framed(t, isa.GFX950, `s_mov_b64 s[8:9], s[6:7]
		s_mov_b32 s10, 1000
		s_mov_b32 s11, 0x20000
		buffer_store_dword v0, v1, s[8:11], 0 offen`, 2, 256), Options{})
	assert.Empty(t, report.Findings)
	require.Len(t, report.Dropped, 1)
	assert.EqualValues(t, 2*6, report.Dropped[0].Lanes)
	var text strings.Builder
	require.NoError(t, report.WriteText(&text))
	assert.Contains(t, text.String(), "turned off 12 lanes at 1 instruction. That is normal")
}

func TestSampleStartsAtTheCornersAndCanCoverEverything(t *testing.T) {
	never := func() bool { return false }
	take := func(s *sample, work int64) {
		for number, ok := s.next(work, never); ok; number, ok = s.next(work, never) {
			s.take(number)
		}
	}
	s := newSample([3]int{1000, 1000, 1}, 0)
	take(s, 2*workBudget)
	assert.Equal(t, [][2]int64{{0, 0}, {999, 999}, {999000, 999000}, {999999, 999999}}, s.ranges())
	for _, grid := range [][3]int{{1, 1, 1}, {2, 1, 1}, {30, 7, 4}, {3000, 1, 1}} {
		s = newSample(grid, 0)
		take(s, 0)
		total := int64(grid[0] * grid[1] * grid[2])
		assert.Equal(t, [][2]int64{{0, total - 1}}, s.ranges())
		assert.Equal(t, total, s.count)
	}
}

func TestHugeGridFindsTheLastWorkgroup(t *testing.T) {
	report := checked(t, framed(t, isa.GFX942, `s_cmp_eq_u32 s2, 9999999
		s_cbranch_scc0 done
		global_store_dword v1, v0, s[6:7] offset:1000
		done:`, 10_000_000, 64), Options{Workgroups: 20})
	require.Len(t, report.Findings, 1)
	assert.Equal(t, [3]int{9999999}, report.Findings[0].Workgroup)
	assert.EqualValues(t, 20, report.Covered)
}

func TestTheDefaultFindsAnOverrunInTheMiddleOfTheGrid(t *testing.T) {
	report := checked(t, framed(t, isa.GFX942, `s_cmp_eq_u32 s2, 777777
		s_cbranch_scc0 done
		global_store_dword v1, v0, s[6:7] offset:800
		done:`, 1_000_000, 64), Options{})
	require.Len(t, report.Findings, 1)
	assert.Equal(t, OutOfBounds, report.Findings[0].Kind)
	assert.Equal(t, [3]int{777777}, report.Findings[0].Workgroup)
	assert.Less(t, report.Covered, int64(777777))
	assert.True(t, report.AllBounded)
}

func TestBaseline(t *testing.T) {
	known := Finding{Kind: LDSRace, Kernel: "gemm<128>", Site: Site{Source: "/elsewhere/gemm.hip:40", Offset: 4}}
	bare := Finding{Kind: WaitStates, Kernel: "k", Site: Site{Offset: 24}}
	var written strings.Builder
	require.NoError(t, WriteBaseline(&written, []Finding{bare, known, known}))
	stored, err := os.ReadFile("testdata/baseline-v1.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(stored), written.String())

	b, err := ReadBaseline("testdata/baseline-v1.json")
	require.NoError(t, err)
	known.Source, known.Offset = `C:\src\gemm.hip:40`, 400
	assert.True(t, b.Accepts(known) && b.Accepts(bare))
	known.Source, bare.Kind = "gemm.hip:41", MissingWait
	assert.False(t, b.Accepts(known) || b.Accepts(bare))

	for text, message := range map[string]string{
		`{"schema": 2}`: "schema is 2", `{}`: "it needs", `[`: "cut short", `{"schema":1,"findings":[{"kind":"lds-rac"}]}`: "lds-race",
	} {
		_, err := parseBaseline([]byte(text))
		assert.ErrorContains(t, err, message)
	}
}

// Whatever the code, a check ends with findings or an error, and gives the same again.
func TestRandomCodeIsCheckedDeterministically(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	dev, l := deviceFor(t, isa.GFX950), framed(t, isa.GFX950, "", 1, 100)
	programs, withFindings := 150, 0
	if os.Getenv("CDNASIM_LONG") != "" {
		programs *= 100
	}
	for range programs {
		var code []byte
		for len(code) < 160 {
			raw := binary.LittleEndian.AppendUint64(nil, random.Uint64()&(random.Uint64()&random.Uint64()|0xffff0000))
			if inst, err := isa.Decode(isa.GFX950, append(raw, raw...)); err == nil && (inst.Op.Encoding != isa.VOP2 || random.IntN(20) == 0) {
				code = append(code, append(raw, raw...)[:inst.Size]...)
			}
		}
		k := &hsaco.Kernel{Name: "k", Code: code, VGPRs: 256, AGPRs: 256, KernargBytes: 16, Descriptor: hsaco.Descriptor{KernargPointer: true, LDSBytes: 100, ScratchBytes: 16}}
		obj, err := hsaco.Build(isa.GFX950, k)
		require.NoError(t, err)
		l.Code, l.Kernel, l.Sources = obj, obj.Kernels[0], nil
		first, firstErr := Run(t.Context(), dev, l, Options{MaxCycles: 4000})
		second, secondErr := Run(t.Context(), dev, l, Options{MaxCycles: 4000})
		require.Equal(t, firstErr, secondErr)
		require.Equal(t, first, second)
		if firstErr == nil && len(first.Findings) > 0 {
			withFindings++
		}
	}
	assert.Greater(t, withFindings, programs/5)
}
