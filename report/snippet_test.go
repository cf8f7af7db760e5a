package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/launch"
)

// smallGPU is an MI300X with two dies of four CUs.
func smallGPU(t *testing.T) *device.Device {
	t.Helper()
	dev := mi300x(t)
	dev.XCDs, dev.CUsPerXCD, dev.LLC.Bytes = 2, 4, 8<<20
	return dev
}

// snippet returns a launch of instructions that are separated by "; ". They start on a 32-byte boundary, and find
// a buffer of 1 MiB in s[4:5], their workgroup in s2, their thread in v0 and that times 4 in v1, and 32 KiB of LDS.
func snippet(t *testing.T, groups, threads int, body string) *launch.Launch {
	t.Helper()
	code, lines, err := asm.Assemble("snippet.s", fmt.Appendf(nil, `.text
.p2align 8
snippet:
	s_load_dwordx2 s[4:5], s[0:1], 0
	v_lshlrev_b32 v1, 2, v0
	s_waitcnt lgkmcnt(0)
.p2align 5
%s
	s_endpgm
.rodata
.amdhsa_kernel snippet
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_kernarg_size 8
	.amdhsa_group_segment_fixed_size 32768
	.amdhsa_next_free_vgpr 16
	.amdhsa_next_free_sgpr 16
	.amdhsa_accum_offset 16
.end_amdhsa_kernel`, strings.ReplaceAll(body, "; ", "\n")), mi300x(t).Arch)
	require.NoError(t, err)
	return &launch.Launch{
		Name: "snippet", Code: code, Kernel: code.Kernels[0], Sources: lines, Grid: [3]int{groups, 1, 1}, Block: [3]int{threads, 1, 1},
		Args: []launch.Arg{{AtOffset: true, Buffer: &launch.Buffer{Type: launch.U32, Count: 1 << 18}}},
	}
}

// loop repeats instructions. Its label must be unique in the kernel.
func loop(label string, trips int, body string) string {
	return fmt.Sprintf("s_mov_b32 s8, %d; %s:; %s; s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 %[2]s; ", trips, label, body)
}
