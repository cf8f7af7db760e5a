package gpu_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
)

// tiny returns a GPU of two dies with two compute units each.
func tiny(t testing.TB, name string) *device.Device {
	t.Helper()
	return changed(t, name, parameters{"xcds": 2, "cus_per_xcd": 2, "l2.bytes": 64 << 10, "llc.bytes": 256 << 10, "hbm.stacks": 2})
}

func faultOf(t *testing.T, err error) *gpu.Fault {
	t.Helper()
	var fault *gpu.Fault
	require.ErrorAs(t, err, &fault)
	return fault
}

func TestFaultsNameTheInstructionWorkgroupAndWave(t *testing.T) {
	const (
		onlyOneWave = "v_readfirstlane_b32 s8, v0; s_cmp_lg_u32 s8, 128; s_cbranch_scc1 done; s_cmp_lg_u32 s2, 5; s_cbranch_scc1 done; "
		poll        = "1: s_load_dword s8, s[4:5], 0 glc" + waitLGKM + "s_cmp_eq_u32 s8, 0; s_cbranch_scc1 1b"
	)
	d := tiny(t, gfx950)
	for _, c := range []struct {
		kind                      gpu.FaultKind
		body, instruction, detail string
	}{
		{gpu.MemoryFault, "v_mov_b32 v1, 0x400000; " + load, "global_load_dword", "0 bytes past the end of the 4194304-byte buffer"},
		{gpu.MemoryFault, "v_mov_b32 v1, 0x3ffffe; " + store, "global_store_dword", "0 bytes past the end"},
		{gpu.MemoryFault, loadOne + "; " + loadOne + " offset:-4", "global_load_dword", "4 bytes before"},
		{gpu.MemoryFault, "s_mov_b64 s[4:5], 0; " + scalarLoad, "s_load_dword", "null pointer"},
		{gpu.MemoryFault, "s_mov_b64 s[4:5], -4; " + scalarLoad, "s_load_dword", "0xfffffffffffffffc"},
		{gpu.MemoryFault, loadOne + "; s_mov_b64 s[4:5], -4; " + loadOne, "global_load_dword", "0xfffffffffffffffc"},
		{gpu.MemoryFault, "v_mov_b32 v5, 0xdeadbeef; global_load_dword v4, v[4:5], off", "global_load_dword", "0xdeadbeef00000000"},
		{gpu.MemoryFault, "scratch_store_dword off, v4, off offset:16", "scratch_store_dword", "scratch byte 19"},
		{gpu.MemoryFault, "v_mov_b32 v5, 0x8000; s_mov_b32 s8, 0x20000; v_writelane_b32 v5, s8, 0; flat_load_dword v4, v[4:5]", "flat_load_dword", "0x800000000000"},
		{gpu.MemoryFault, "s_setpc_b64 s[4:5]", "s_setpc_b64", "no instruction"},
		{gpu.MemoryFault, "s_mov_b64 exec, 1; ds_read_b64_tr_b16 v[4:5], v1", "ds_read_b64_tr_b16", "all 64 lanes"},
		{gpu.Trap, "s_trap 2", "s_trap", "trapped"},
		{gpu.Trap, "s_branch 30000", "(no instruction)", "ran off the end"},
		{gpu.Deadlock, poll, "s_cbranch_scc1", "changes nothing"},
		{gpu.CycleLimit, "1: s_sleep 9; " + scalarAdd + "; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 1b", "s_cbranch_scc1", "--max-cycles"},
	} {
		for _, values := range []bool{false, true} {
			t.Run(fmt.Sprint(c.detail, values), func(t *testing.T) {
				b := newBench(t, d, gpu.Options{Values: values, MaxCycles: 3 << 20})
				_, err := b.try(snippet{body: onlyOneWave + c.body, groups: 7, threads: 256, scratch: 16})
				f := faultOf(t, err)
				assert.Equal(t, c.kind, f.Kind)
				assert.Contains(t, f.Instruction, c.instruction)
				assert.Contains(t, f.Detail, c.detail)
				assert.Greater(t, f.PC, b.body)
				assert.ErrorContains(t, err, "in workgroup 5, wave 2")
			})
		}
	}
}

func TestWavesAtABarrierBehindASpinningOneAreDeadlocked(t *testing.T) {
	_, err := newBench(t, tiny(t, gfx950), gpu.Options{}).try(snippet{body: secondHalf + "s_barrier; s_endpgm; 1: s_sleep 9; s_branch 1b", threads: 320})
	f := faultOf(t, err)
	assert.Equal(t, gpu.Deadlock, f.Kind)
	assert.Equal(t, 4, f.Wave)
}

func TestALongWaitForAnotherWorkgroupIsNoDeadlock(t *testing.T) {
	result := newBench(t, tiny(t, gfx950), gpu.Options{}).run(snippet{groups: 2, body: `s_cmp_eq_u32 s2, 0; s_cbranch_scc1 2f
		1: s_sleep 127; s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, 400; s_cbranch_scc1 1b; v_mov_b32 v4, 1; ` + store + `; s_endpgm
		2: s_sleep 20; s_load_dword s8, s[4:5], 0 glc` + waitLGKM + "s_cmp_eq_u32 s8, 0; s_cbranch_scc1 2b"})
	assert.Greater(t, result.Cycles, int64(400*8000))
}

func TestAnUnsupportedInstructionIsNamedOnlyIfReached(t *testing.T) {
	b := newBench(t, tiny(t, gfx942), gpu.Options{})
	b.run(snippet{body: "s_cbranch_execnz done; s_sendmsg sendmsg(MSG_INTERRUPT)"})
	_, err := b.try(snippet{body: "s_sendmsg sendmsg(MSG_INTERRUPT)"})
	require.ErrorContains(t, err, "s_sendmsg cannot be executed")
	assert.False(t, errors.As(err, new(*gpu.Fault)), "the kernel is not at fault")
}

func TestLDSThatWasNotGivenIsAWarning(t *testing.T) {
	b := newBench(t, tiny(t, gfx950), gpu.Options{})
	for _, body := range []string{
		"ds_read_b32 v4, v1; ds_read_b32 v4, v1 offset:16",
		"ds_write2_b32 v1, v4, v5 offset1:4",
		"s_mov_b32 m0, 0; global_load_lds_dword v1, s[4:5]; s_mov_b32 m0, 16; global_load_lds_dword v1, s[4:5]",
	} {
		assert.Empty(t, b.run(snippet{body: body, lds: 272}).Warnings, body)
		assert.Contains(t, fmt.Sprint(b.run(snippet{body: body, lds: 268}).Warnings), "LDS byte 271", body)
	}
}

func TestAGPUWorksAfterAFailedLaunch(t *testing.T) {
	for _, values := range []bool{false, true} {
		b := newBench(t, tiny(t, gfx942), gpu.Options{Values: values})
		// The loads are still in flight when the wave traps.
		_, err := b.try(snippet{body: load + "; s_trap 2"})
		require.Equal(t, gpu.Trap, faultOf(t, err).Kind)
		assert.Less(t, b.run(snippet{body: load}).Cycles, int64(2500))
	}
}

func TestALaunchStopsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	b := newBench(t, tiny(t, gfx942), gpu.Options{Exact: true, Progress: func(float64) { cancel() }})
	s := snippet{body: load, groups: 1 << 25}
	_, err := b.dispatch(ctx, s.assemble(t, b.arch), s)
	require.ErrorIs(t, err, context.Canceled)
	b.run(snippet{body: load})
}

func TestMisuseIsAnError(t *testing.T) {
	d := tiny(t, gfx942)
	for want, options := range map[string]gpu.Options{
		"threads": {Threads: -1}, "clock": {ClockMHz: 1}, "limit": {MaxCycles: -1},
		"no CU 2": {Trace: &gpu.TraceOptions{CU: 2}}, "events": {Trace: &gpu.TraceOptions{MaxEvents: -1}},
	} {
		_, err := gpu.New(d, options)
		assert.ErrorContains(t, err, want)
	}
	_, err := gpu.New(nil, gpu.Options{})
	assert.ErrorContains(t, err, "no device")
	_, err = gpu.New(&device.Device{}, gpu.Options{})
	assert.ErrorContains(t, err, "xcds")
	_, err = gpu.Run(t.Context(), d, nil, gpu.Options{})
	assert.ErrorContains(t, err, "no launch")

	b := newBench(t, d, gpu.Options{})
	_, err = b.Load(snippet{}.assemble(t, tiny(t, gfx950).Arch))
	assert.ErrorContains(t, err, "the code is for gfx950")
	_, err = b.Dispatch(t.Context(), nil, nil, gpu.Dispatch{})
	assert.ErrorContains(t, err, "Load its code object first")
	_, err = b.try(snippet{lds: 65540})
	assert.ErrorContains(t, err, "bytes of LDS do not fit")
	assert.ErrorContains(t, b.Free(1), "not the start of a buffer")
	assert.ErrorContains(t, b.Read(0, make([]byte, 1)), "null pointer")
}

func TestADeadlockSaysWhenTheGridDoesNotFit(t *testing.T) {
	for groups, fits := range map[int]bool{1: true, 1000: false} {
		_, err := newBench(t, tiny(t, gfx950), gpu.Options{}).try(snippet{body: "1: s_sleep 99; s_branch 1b", groups: groups, threads: 1024})
		assert.Equal(t, !fits, strings.Contains(faultOf(t, err).Detail, "of the 1000 workgroups at once"))
	}
}
