package untimed_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/dev/testkernel"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// randomKernel returns a loop of accesses with random strides, widths and lanes, whose trips depend on the workgroup.
func randomKernel(r *rand.Rand) string {
	var text strings.Builder
	text.WriteString("s_add_u32 s8, s0, 1; v_lshlrev_b32 v1, 4, v0; 1: ")
	for range 3 + r.IntN(12) {
		text.WriteString([]string{
			fmt.Sprintf("v_mul_u32_u24 v1, %d, v0; ", 16*r.IntN(16)),
			fmt.Sprintf("s_mov_b32 exec_lo, %d; ", r.Uint32()),
			fmt.Sprintf("s_add_u32 s2, s2, %d; ", 4*r.IntN(40)),
			fmt.Sprintf("global_load_dwordx2 v[4:5], v1, s[2:3] offset:%d; ", 8*r.IntN(100)),
			"global_store_dword v1, v4, s[2:3]; ",
			fmt.Sprintf("ds_read_b64 v[4:5], v1 offset:%d; ds_read_b64 v[6:7], v1; ", 16*r.IntN(100)),
			"ds_write_b32 v1, v4; ", "s_barrier; ", "v_exp_f32 v8, v8; ", "v_mfma_f32_16x16x4_f32 a[0:3], v8, v8, a[0:3]; ",
		}[r.IntN(10)])
	}
	return text.String() + "s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 1b"
}

func TestUntimedWorkIsWhatTheSimulatorCounts(t *testing.T) {
	d := testkernel.Device(t, 1, 2)
	for seed := range uint64(200) {
		m := engine.NewMachine(d, engine.Settings{MaxCycles: 1e9, Profile: true})
		buffer, err := m.Memory.Alloc(1<<20, nil)
		require.NoError(t, err)
		text := randomKernel(rand.New(rand.NewPCG(seed, 0)))
		k := testkernel.New(t, d, text, device.Resources{Threads: 128, LDS: 1 << 16}, 5, buffer)
		e, executions := untimed.NewExecutor(k, 0, m.Memory), make([]int64, len(k.Ops))
		for id := range k.Workgroups {
			_, ended := e.Run(id, untimed.Addresses)
			require.True(t, ended, text)
		}
		work, _ := e.TakeWork(executions)
		l, err := m.Start(k, nil)
		require.NoError(t, err)
		out, err := l.Wait(t.Context())
		require.NoError(t, err)
		c := &out.Counters
		for feature, want := range map[untimed.Feature]int64{
			untimed.Instructions: c.Instructions(), untimed.Waves: c[stats.Waves], untimed.MatrixCycles: c[stats.MatrixCycles],
			untimed.VALUCycles: c[stats.VALUCycles], untimed.LDSCycles: c[stats.LDSCycles], untimed.AddressCycles: c[stats.VMEMCycles],
			untimed.LoadedLines: c.At(stats.L1).Reads, untimed.StoredLines: c[stats.L1Writes],
		} {
			require.EqualValues(t, want, work[feature], "feature %d of %s", feature, text)
		}
		require.LessOrEqual(t, work[untimed.LeastCycles], float64(c[stats.WaveCycles]), text)
		for i, n := range executions {
			require.Equal(t, out.Profile[i].Executions, n, text)
		}
	}
}

func TestScreenFindsAnOverrunThatStaysInTheLastPage(t *testing.T) {
	d, memory := testkernel.Device(t, 1, 2), hbm.NewMemory(1<<30)
	buffer, err := memory.Alloc(256, nil)
	require.NoError(t, err)
	const text = "s_cmp_eq_u32 s0, 7777; s_cselect_b32 s8, 4, 0; v_lshl_add_u32 v1, v0, 2, s8; global_load_dword v4, v1, s[2:3]"
	suspects, whole := untimed.Screen(t.Context(), testkernel.New(t, d, text, device.Resources{Threads: 64}, 20_000, buffer), memory)
	assert.Equal(t, []int64{7777}, suspects)
	assert.True(t, whole)

	const chases = "v_lshlrev_b32 v1, 2, v0; global_load_dword v2, v1, s[2:3]; s_waitcnt vmcnt(0); global_store_dword v2, v1, s[2:3]"
	_, whole = untimed.Screen(t.Context(), testkernel.New(t, d, chases, device.Resources{Threads: 64}, 100, buffer), memory)
	assert.False(t, whole, "its addresses depend on what it stores")
}

// A wave's storage is used again, and must not show what the wave before left in it.
func TestRegistersThatMayBeReadUnwrittenAreCleared(t *testing.T) {
	code := testkernel.Program(t, testkernel.Device(t, 1, 1), `v_add_u32 v1, v0, v2; s_and_saveexec_b64 s[8:9], vcc; v_mov_b32 v3, v1; v_mov_b32 v4, v3
		s_mov_b64 exec, s[8:9]; v_mov_b32 v5, 1; v_readlane_b32 s10, v5, 63; global_store_dword v0, v4, s[2:3]`)
	assert.Equal(t, []int{2, 4, 5}, code.Everything().Uninitialized)
}
