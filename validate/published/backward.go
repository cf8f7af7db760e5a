package published

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// The library's backward attention reads half as much from the LDS as HipKittens' and has a sixth of its barriers, so it
// cannot stand for it. This rebuild has the published kernel's instructions, barriers and memory traffic, but computes nothing.

const (
	backwardKeys = 256
	stepRows     = 64
	sliceRows    = 16
	// headBytes is one token of one head.
	headBytes   = 256
	backwardLDS = 140_288
)

// v1 and v2 are conflict-free LDS addresses, v3 is a lane's offset in Q and dO, and v4 its offset in dQ.
const (
	narrowMFMA = "v_mfma_f32_16x16x32_bf16 v[32:35], v[8:11], v[12:15], v[32:35]"
	wideMFMA   = "v_mfma_f32_32x32x16_bf16 v[48:63], v[8:11], v[12:15], v[48:63]"
	rowRead    = "ds_read_b128 v[16:19], v1"
	columnRead = "ds_read_b64_tr_b16 v[20:21], v2"
	multiply   = "v_mul_f32 v24, v6, v7"
	subtract   = "v_sub_f32 v25, v6, v7"
	narrow     = "v_cvt_pk_bf16_f32 v26, v6, v7"
	relayout   = "v_permlane16_swap_b32 v28, v29"
	awaitReads = "s_waitcnt lgkmcnt(6)"
)

func times(count int, line string) []string { return slices.Repeat([]string{line}, count) }

// mix spreads each list of instructions evenly over the MFMAs.
func mix(mfma string, count int, lists ...[]string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(mfma + "\n")
		for _, list := range lists {
			for _, line := range list[i*len(list)/count : (i+1)*len(list)/count] {
				text.WriteString(line + "\n")
			}
		}
	}
	return text.String()
}

// backwardSlice is the five products for 16 queries. fetch holds the loads that go with it.
func backwardSlice(fetch []string) string {
	waits := times(2, awaitReads)
	var atomics []string
	for i := range 4 {
		atomics = append(atomics, fmt.Sprintf("global_atomic_pk_add_bf16 v4, v26, s[8:9] offset:%d", 256*i))
	}
	scores := mix(narrowMFMA, 16, times(12, rowRead), times(2, "ds_read_b32 v22, v5"), times(8, multiply), times(4, narrow), fetch, waits)
	dP := mix(narrowMFMA, 16, times(8, columnRead), slices.Concat(times(16, multiply), times(16, subtract)), waits)
	dV := mix(wideMFMA, 8, times(8, columnRead), slices.Concat(times(16, "v_exp_f32 v27, v6"), times(8, narrow), times(4, relayout), times(16, subtract)), waits)
	dK := mix(wideMFMA, 2, slices.Concat(times(16, multiply), times(8, narrow), times(4, "ds_write_b64 v2, v[6:7]"), times(4, relayout))) + "s_barrier\n" +
		mix(wideMFMA, 6, times(32, columnRead), atomics, waits) + "s_waitcnt vmcnt(4)\n s_barrier\n"
	dQ := mix(narrowMFMA, 6, times(16, columnRead), waits) + "s_barrier\n" + mix(narrowMFMA, 10, times(12, rowRead), waits)
	return scores + dP + dV + dK + dQ + move(8, sliceRows*headBytes)
}

// move advances the address in a pair of scalar registers.
func move(pair, bytes int) string {
	return fmt.Sprintf("s_add_u32 s%d, s%[1]d, %d\n s_addc_u32 s%d, s%[3]d, %d\n", pair, uint32(bytes), pair+1, bytes>>32)
}

// moveBy adds a scalar register times a constant.
func moveBy(pair int, index string, bytes int) string {
	return fmt.Sprintf("s_mul_i32 s20, %s, %d\n s_mul_hi_u32 s21, %[1]s, %[2]d\n s_add_u32 s%d, s%[3]d, s20\n s_addc_u32 s%d, s%[4]d, s21\n", index, bytes, pair, pair+1)
}

// backwardMain returns the main kernel. Its arguments are Q, dO, dQ, K with V, and dK with dV. All sizes are powers of two.
func backwardMain(batch, heads, kvHeads, seq int) assembly {
	group, blocks, row := heads/kvHeads, seq/backwardKeys, heads*headBytes
	const ownBytes = 2 * backwardKeys * headBytes
	body := fmt.Sprintf(`
	s_load_dwordx8 s[4:11], s[0:1], 0
	s_load_dwordx2 s[12:13], s[0:1], 32
	v_and_b32 v6, 63, v0
	v_lshlrev_b32 v1, 4, v6
	v_lshlrev_b32 v2, 3, v6
	v_lshlrev_b32 v5, 2, v6
	v_lshrrev_b32 v4, 6, v0
	v_lshl_add_u32 v4, v4, 10, v5
	v_lshrrev_b32 v3, 4, v0
	v_mul_u32_u24 v3, %d, v3
	v_and_b32 v6, 15, v0
	v_lshl_add_u32 v3, v6, 4, v3
	v_lshlrev_b32 v0, 4, v0
	s_and_b32 s16, s2, %d
	s_lshr_b32 s17, s2, %d
	s_mov_b32 m0, 0
	s_waitcnt lgkmcnt(0)
`, row, kvHeads-1, log2(kvHeads*blocks))
	for _, pair := range []int{4, 6} {
		body += moveBy(pair, "s16", group*headBytes) + moveBy(pair, "s17", seq*row)
	}
	body += moveBy(8, "s16", group*seq*headBytes) + moveBy(8, "s17", seq*row) + moveBy(10, "s2", ownBytes) + moveBy(12, "s2", ownBytes)
	body += strings.Repeat("global_load_dwordx4 v[8:11], v0, s[10:11]\n"+move(10, 4096), ownBytes/4096) + "s_waitcnt vmcnt(0)\n s_barrier\n"

	var step string
	for slice := range stepRows / sliceRows {
		var fetch []string
		if slice < 2 {
			// One slice fetches the next step's Q and the next its dO, each with a vector of statistics.
			pair := 4 + 2*slice
			fetch = append(times(4, fmt.Sprintf("global_load_lds_dwordx4 v3, s[%d:%d]\n", pair, pair+1)+move(pair, sliceRows*row)), "global_load_lds_dword v5, s[0:1]")
		}
		step += backwardSlice(fetch)
	}
	nextHead := move(4, headBytes-seq*row) + move(6, headBytes-seq*row)
	body += "s_mov_b32 s18, " + strconv.Itoa(group) + "\n2:\n" + loop(seq/stepRows, 0, step) + nextHead + "s_sub_u32 s18, s18, 1\n s_cmp_lg_u32 s18, 0\n s_cbranch_scc1 2b\n"
	body += strings.Repeat(strings.Repeat(narrow+"\n", 4)+"global_store_dwordx4 v0, v[8:11], s[12:13]\n"+move(12, 4096), ownBytes/4096)

	tensor, grid := batch*seq*row, batch*kvHeads*blocks
	return assembly{body: body, vgprs: 64, grid: grid, block: 256, lds: backwardLDS, buffers: []int{tensor, tensor, tensor, grid * ownBytes, grid * ownBytes}}
}

func log2(n int) int { return bits.Len(uint(n)) - 1 }

func attentionBackward(ctx context.Context, b *bench) (figures, error) {
	if b.text("registers") == "compiler" {
		return nil, notRun("it measures the register copies that HIPCC adds, whose number is not published")
	}
	batch, heads, seq := b.number("batch"), b.number("heads"), b.number("seq")
	main, err := b.runAssembly(ctx, backwardMain(batch, heads, b.number("kv_heads"), seq), cold)
	if err != nil {
		return nil, err
	}
	// The published time includes a pass over O and dO before, and a copy of dQ after.
	const sampleBytes = 256 << 20
	passes, err := b.runLibrary(ctx, "stream", map[string]string{"op": "copy", "bytes": strconv.Itoa(sampleBytes)}, cold)
	if err != nil {
		return nil, err
	}
	us := main.TimeUS + eventPairUS + passes.TimeUS*float64(2*batch*heads*seq*headBytes)/sampleBytes
	return figures{"throughput": main.FLOPs / us / 1e6}, nil
}
