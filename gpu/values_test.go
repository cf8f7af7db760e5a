package gpu_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/gpu"
)

const (
	// writeOffsets leaves 128 times its number in each of the first buffer's first 64 words.
	writeOffsets = "v_lshlrev_b32 v4, 7, v0; " + store
	// probe loads from the offsets in v4, so that the lines touched tell what v4 held.
	probe         = "global_load_dword v5, v4, s[6:7]"
	followOffsets = load + waitVM + probe
)

func lastLines(r *gpu.Result) int64 { return r.Profile[len(r.Profile)-2].Lines }

func TestAddressesAreComputedWhereverTheyComeFrom(t *testing.T) {
	const spread = "v_lshlrev_b32 v6, 7, v0; "
	d := tiny(t, gfx950)
	for _, c := range []struct {
		name, body string
		lines      int64
	}{
		{"memory", writeOffsets + waitVM + load + waitVM, 64},
		{"LDS", spread + "ds_write_b32 v1, v6; ds_read_b32 v4, v1" + waitLGKM, 64},
		{"an LDS atomic", "v_mov_b32 v6, 128; ds_add_rtn_u32 v4, v3, v6" + waitLGKM, 64},
		{"an atomic", "v_mov_b32 v6, 128; global_atomic_add v4, v3, v6, s[4:5] sc0" + waitVM, 64},
		{"a load to LDS", writeOffsets + waitVM + "s_mov_b32 m0, 0; global_load_lds_dword v1, s[4:5]" + waitVM + "ds_read_b32 v4, v1" + waitLGKM, 64},
		{"scratch", spread + "scratch_store_dword off, v6, off; scratch_load_dword v4, off, off" + waitVM, 64},
		{"a flat store to LDS", spread + "s_mov_b64 s[8:9], src_shared_base; v_mov_b32 v8, v1; v_mov_b32 v9, s9; flat_store_dword v[8:9], v6; ds_read_b32 v4, v1" + waitLGKM, 64},
		{"both sides of a branch", "v_lshlrev_b32 v4, 7, v0; v_cmp_gt_u32 vcc, 16, v0; s_and_saveexec_b64 s[8:9], vcc; v_mov_b32 v4, 0; s_mov_b64 exec, s[8:9]; ", 49},
		{"an inactive lane", spread + "s_mov_b64 exec, 1; v_mov_b32 v6, 0; v_readlane_b32 s8, v6, 9; s_lshr_b32 s8, s8, 7; s_bfm_b64 exec, s8, 0; v_lshlrev_b32 v4, 7, v0; ", 9},
		{"a permute", spread + "v_and_b32 v7, 12, v1; ds_bpermute_b32 v4, v7, v6" + waitLGKM, 4},
		{"an MFMA", spread + "v_mfma_i32_16x16x32_i8 v[8:11], v[12:13], v[12:13], v[4:7]; s_nop 15; v_mov_b32 v4, v10; ", 64},
		{"SCC in STATUS", "s_cmp_eq_u32 0, 0; s_getreg_b32 s8, hwreg(HW_REG_STATUS, 0, 1); v_lshlrev_b32 v4, 7, v0; v_mul_u32_u24 v4, s8, v4; ", 64},
		{"an indexed register", spread + "s_mov_b32 s8, 4; s_set_gpr_idx_on s8, gpr_idx(DST); " + probe + "; v_mov_b32 v0, v6; ", 64},
		{"a register indexed through MODE", spread + "s_mov_b32 m0, 0x8004; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 27, 1), 1; v_mov_b32 v0, v6; ", 64},
		{"a write that MODE skips", "v_lshlrev_b32 v4, 7, v0; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 1; v_mov_b32 v4, 0; s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 0; ", 64},
	} {
		for _, options := range []gpu.Options{{}, {Values: true}, {Lift: gpu.L1Misses}, {Lift: gpu.L2Misses | gpu.LLCMisses | gpu.LoadsInFlight}} {
			options.Profile = true
			result := newBench(t, d, options).run(snippet{body: c.body + probe, lds: 256, scratch: 4})
			assert.Equal(t, c.lines, lastLines(result), "from %s with %+v", c.name, options)
		}
	}
}

// story takes the same steps on a GPU that computes every value and on one that leaves values out, which must tell the same.
func story(t *testing.T, steps func(b *bench) []any) []any {
	t.Helper()
	d := tiny(t, gfx942)
	want := steps(newBench(t, d, gpu.Options{Values: true, Profile: true}))
	assert.Equal(t, want, steps(newBench(t, d, gpu.Options{Profile: true})))
	return want
}

func TestALaterLaunchOrReadGetsTheValuesThatWereLeftOut(t *testing.T) {
	told := story(t, func(b *bench) []any {
		return []any{b.run(snippet{body: writeOffsets}), b.run(snippet{body: followOffsets}), b.run(snippet{body: followOffsets})}
	})
	assert.EqualValues(t, 64, lastLines(told[1].(*gpu.Result)))
	told = story(t, func(b *bench) []any {
		return []any{b.run(snippet{body: writeOffsets}), b.words(0, 3), b.run(snippet{body: load})}
	})
	assert.Equal(t, []uint32{0, 128, 256}, told[1])
}

func TestWritesFreesAndFlushesKeepTheirPlaceAmongTheLaunches(t *testing.T) {
	told := story(t, func(b *bench) []any {
		data := binary.LittleEndian.AppendUint32(nil, 7)
		require.NoError(t, b.Write(b.buffers[0], data))
		b.run(snippet{body: load + waitVM + "v_add_u32 v4, v4, v1; global_store_dword v1, v4, s[6:7]"})
		data[0] = 9
		require.NoError(t, b.Write(b.buffers[1]+4, data))
		require.NoError(t, b.Free(b.buffers[0]))
		require.Error(t, b.Free(b.buffers[0]))
		b.FlushL2()
		next, err := b.Alloc(4096)
		require.NoError(t, err)
		b.buffers[0] = next
		return []any{b.words(1, 3), next, b.words(0, 1), b.run(snippet{body: probe})}
	})
	assert.Equal(t, []uint32{7, 9, 8}, told[0])
}

func TestWhatALaunchStoredBeforeItsFaultCanBeRead(t *testing.T) {
	told := story(t, func(b *bench) []any {
		_, err := b.try(snippet{body: writeOffsets + waitVM + "s_sleep 20; s_trap 2"})
		next, _ := b.Alloc(1)
		return []any{b.words(0, 2), err, next, b.run(snippet{body: followOffsets})}
	})
	assert.Equal(t, []uint32{0, 128}, told[0])
}

func TestACancelledLaunchLeavesTheJournalTrue(t *testing.T) {
	// The second is cancelled while the launch before it is being repeated for its sake.
	for _, body := range []string{"s_sleep 100", "s_load_dword s8, s[4:5], 0" + waitLGKM + "s_cmp_eq_u32 s8, 1; s_cbranch_scc1 done"} {
		ctx, cancel := context.WithCancel(t.Context())
		armed := false
		b := newBench(t, tiny(t, gfx942), gpu.Options{Lift: gpu.L2Misses, Progress: func(float64) {
			if armed {
				cancel()
			}
		}})
		b.run(snippet{body: writeOffsets + "; s_sleep 100"})
		armed = true
		s := snippet{body: body}
		_, err := b.dispatch(ctx, s.assemble(t, b.arch), s)
		require.ErrorIs(t, err, context.Canceled)
		next, err := b.Alloc(4096)
		require.NoError(t, err)
		require.NoError(t, b.Write(next, []byte{5}))
		assert.Equal(t, []uint32{0, 128}, b.words(0, 2))
		b.buffers[1] = next
		assert.Equal(t, []uint32{5}, b.words(1, 1))
	}
}

func TestAtomicsFromEveryDieAddUp(t *testing.T) {
	const groups, threads = 50, 128
	told := story(t, func(b *bench) []any {
		result := b.run(snippet{groups: groups, threads: threads, body: "v_mov_b32 v6, 4; global_atomic_add v4, v3, v6, s[4:5] sc0" + waitVM +
			"global_atomic_add v4, v6, s[6:7]"})
		return []any{b.words(0, 1), b.words(1, groups*threads), result}
	})
	assert.Equal(t, []uint32{4 * groups * threads}, told[0])
	for ticket, drawn := range told[1].([]uint32) {
		require.EqualValues(t, 4, drawn, "ticket %d is drawn once", ticket)
	}
}

func TestScratchAndMemoryDoNotShareL1Lines(t *testing.T) {
	// The scratch access lies as far into scratch as the first buffer does into device memory.
	d := changed(t, gfx942, parameters{"xcds": 1, "cus_per_xcd": 1})
	body := fmt.Sprintf("s_mov_b32 s8, %d; scratch_load_dword v4, off, s8%s%s", 2<<20/64, waitVM, load)
	assert.Zero(t, newBench(t, d, gpu.Options{}).run(snippet{body: body, scratch: 64 << 10}).L1.Hits)
}
