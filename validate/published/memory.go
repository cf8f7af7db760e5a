package published

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/kernels"
)

// The experiments here measure the memory system. Each rebuild has the loads, stores and waits
// of the original, and about as many other instructions as a compiler makes of it.
//
// The originals of stream, reread and chunkRead fill their arrays with one constant (RRZE-HPC/gpu-benches@1038c5d:
// main.cu of gpu-stream, gpu-l2-stream, gpu-cache and gpu-l2-cache). Successive values then switch no bits, which is
// what the power model's ZeroData stands for. The original of fmaStream fills its arrays with their indices.

func chase(ctx context.Context, b *bench) (figures, error) {
	b.options.ClockMHz = float64(b.number("clock_mhz"))
	l, err := kernels.Build("chase", b.device, b.params.options("bytes"))
	if err != nil {
		return nil, err
	}
	state := warm
	if !b.fitsCaches(l) {
		// Every load misses however often the chain is followed, so a part of it is enough.
		if l, err = kernels.Build("chase", b.device, map[string]string{"bytes": b.text("bytes"), "loads": strconv.Itoa(1 << 15)}); err != nil {
			return nil, err
		}
	}
	r, err := b.run(ctx, l, state)
	if err != nil {
		return nil, err
	}
	return figures{"latency": float64(r.Cycles) / float64(l.DependentLoads)}, nil
}

// oneElement finds a thread's element, checks it against the length, and leaves its byte offset in v0.
const oneElement = `
	s_load_dword s3, s[0:1], 0x40
	s_load_dwordx2 s[12:13], s[0:1], 0x20
	s_waitcnt lgkmcnt(0)
	s_and_b32 s3, s3, 0xffff
	s_mul_i32 s2, s2, %d
	v_add_u32 v0, s2, v0
	%s
	v_ashrrev_i32 v1, 31, v0
	v_cmp_le_u32 vcc, s12, v0
	s_and_saveexec_b64 s[2:3], vcc
	s_cbranch_execz 9f
	s_load_dwordx8 s[4:11], s[0:1], 0
	v_lshlrev_b32 v0, 3, v0
	v_mov_b32 v1, 0
	s_waitcnt lgkmcnt(0)
	%s
9:
`

var streamBodies = map[string]string{
	"write": "v_mov_b32 v2, 1.0\n v_mov_b32 v3, 1.0\n global_store_dwordx2 v0, v[2:3], s[4:5]",
	"read":  "global_load_dwordx2 v[2:3], v0, s[4:5]\n s_waitcnt vmcnt(0)\n v_cmp_eq_f64 vcc, 1.0, v[2:3]\n s_and_b64 s[2:3], exec, vcc\n s_branch 9f",
	"scale": "global_load_dwordx2 v[2:3], v0, s[6:7]\n s_waitcnt vmcnt(0)\n v_mul_f64 v[2:3], v[2:3], 2.0\n global_store_dwordx2 v0, v[2:3], s[4:5]",
	"triad": "global_load_dwordx2 v[2:3], v0, s[6:7]\n global_load_dwordx2 v[4:5], v0, s[8:9]\n global_load_dwordx2 v[6:7], v0, s[10:11]\n" +
		"s_waitcnt vmcnt(0)\n v_fmac_f64 v[2:3], v[4:5], v[6:7]\n global_store_dwordx2 v0, v[2:3], s[4:5]",
}

func stream(ctx context.Context, b *bench) (figures, error) {
	// Past this many threads a wrapped stream only repeats itself.
	const enoughThreads = 1 << 25
	elements, block, arrays := b.number("elements"), b.number("block"), b.number("arrays")
	threads, wrap := elements, ""
	if b.number("threads") > 0 {
		threads = min(b.number("threads"), max(enoughThreads, 2*elements))
		// The remainder by a constant: an estimated quotient, and one correction.
		wrap = fmt.Sprintf("s_mov_b32 s14, %d\n v_mul_hi_u32 v1, v0, s14\n s_mov_b32 s14, %d\n v_mul_lo_u32 v1, v1, s14\n"+
			"v_sub_u32 v0, v0, v1\n v_subrev_u32 v1, s14, v0\n v_min_u32 v0, v0, v1", 1<<32/elements, elements)
	}
	a := assembly{
		body: fmt.Sprintf(oneElement, block, wrap, streamBodies[b.text("op")]), vgprs: 8,
		grid: threads / block, block: block, lds: b.ldsFor(b.number("blocks_per_cu")),
	}
	for range arrays {
		a.buffers = append(a.buffers, 8*elements)
	}
	b.options.ZeroData = true
	state := repeated
	if b.text("op") == "read" {
		state = warm
	}
	r, err := b.runAssembly(ctx, a, state)
	if err != nil {
		return nil, err
	}
	return bandwidth(8*arrays*a.grid*block, runningUS(r)), nil
}

func bandwidth(bytes int, us float64) figures { return figures{"bandwidth": float64(bytes) / us / 1e3} }

const loadPointers = "s_load_dwordx4 s[4:7], s[0:1], 0\n s_waitcnt lgkmcnt(0)\n"

// loadPairs loads from two places, moves on by a stride, and so on, with some pairs in flight while the oldest is used.
func loadPairs(load string, dwords, pairs, second, stride int) string {
	const inFlight = 4
	var text strings.Builder
	for i := range pairs + inFlight {
		r := 8 + i%inFlight*2*dwords
		if i >= inFlight {
			fmt.Fprintf(&text, "s_waitcnt vmcnt(%d)\n", 2*min(inFlight-1, pairs+inFlight-1-i))
			text.WriteString(strings.Repeat(fmt.Sprintf("v_pk_fma_f32 v[4:5], v[%d:%d], v[%d:%d], v[4:5]\n", r, r+1, r+dwords, r+dwords+1), dwords/2))
		}
		if i < pairs {
			fmt.Fprintf(&text, "%s v[%d:%d], v0, s[8:9]\n %[1]s v[%[4]d:%[5]d], v1, s[8:9]\n s_add_u32 s8, s8, %[6]d\n s_addc_u32 s9, s9, 0\n",
				load, r, r+dwords-1, r+dwords, r+2*dwords-1, stride)
		}
	}
	return fmt.Sprintf("v_add_u32 v1, %d, v0\n", second) + text.String()
}

func reread(ctx context.Context, b *bench) (figures, error) {
	// Each block reads at least this much, where the original runs for a second.
	const shortened = 1 << 20
	bytes, block := b.number("bytes"), b.number("block")
	pairs := bytes / 2 / (16 * block)
	body := "s_mov_b64 s[8:9], s[4:5]\n" + loadPairs("global_load_dwordx4", 4, pairs, bytes/2, 16*block)
	passes := max(shortened/bytes, 2)
	b.options.ZeroData = true
	r, err := b.runAssembly(ctx, assembly{
		body: loadPointers + "v_lshlrev_b32 v0, 4, v0\n" + loop(passes, 0, body), vgprs: 40, grid: b.number("blocks"), block: block, buffers: []int{bytes},
	}, warm)
	if err != nil {
		return nil, err
	}
	return bandwidth(b.number("blocks")*passes*pairs*32*block, runningUS(r)), nil
}

func chunkRead(ctx context.Context, b *bench) (figures, error) {
	chunks, chunkBytes, block := b.number("chunks"), b.number("chunk_bytes"), b.number("block")
	piece := 16 * block
	// This fills the GPU with workgroups four times over, where the original does so 329 times.
	grid := 8 * b.device.CUs()
	body := loadPointers + fmt.Sprintf("s_mul_hi_u32 s3, s2, %d\n s_mul_i32 s3, s3, %d\n s_sub_u32 s2, s2, s3\n s_mul_i32 s2, s2, %d\n", 1<<32/chunks+1, chunks, piece) +
		"s_add_u32 s8, s4, s2\n s_addc_u32 s9, s5, 0\n v_lshlrev_b32 v0, 3, v0\n" + loadPairs("global_load_dwordx2", 2, chunkBytes/piece, piece/2, chunks*piece)
	b.options.ZeroData = true
	r, err := b.runAssembly(ctx, assembly{body: body, vgprs: 24, grid: grid, block: block, buffers: []int{chunks * chunkBytes}}, warm)
	if err != nil {
		return nil, err
	}
	return bandwidth(grid*chunkBytes, runningUS(r)), nil
}

func fmaStream(ctx context.Context, b *bench) (figures, error) {
	fmas, blocks, block := b.number("fmas"), b.number("blocks"), b.number("block")
	// Enough trips for the clock to settle, where the original has 2,000. Both chains go through one packed FMA.
	shortened := 3000 / (fmas + 30)
	body := fmt.Sprintf(`
	global_load_dword v2, v0, s[4:5]
	global_load_dword v4, v0, s[6:7]
	global_load_dword v3, v0, s[4:5] offset:%d
	global_load_dword v5, v0, s[6:7] offset:%[1]d
	v_add_u32 v0, %d, v0
	s_waitcnt vmcnt(0)
	v_pk_add_f32 v[6:7], v[2:3], v[4:5]
	.rept %d
	v_pk_fma_f32 v[6:7], v[6:7], v[2:3], v[4:5]
	.endr
	v_pk_add_f32 v[8:9], v[8:9], v[6:7]
`, 4*block, 8*block, fmas)
	each := 8 * block * shortened
	start := loadPointers + fmt.Sprintf("s_mul_i32 s2, s2, %d\n v_lshl_add_u32 v0, v0, 2, s2\n", each)
	b.options.Sustained = true
	r, err := b.runAssembly(ctx, assembly{body: start + loop(shortened, 0, body), vgprs: 16, grid: blocks, block: block, buffers: []int{blocks * each, blocks * each}}, cold)
	return clockOf(r), err
}

// copyBody has the 20 instructions, by kind, that the counters show.
const copyBody = `
	s_load_dword s3, s[0:1], 0x24
	s_load_dword s4, s[0:1], 0x10
	s_waitcnt lgkmcnt(0)
	s_and_b32 s3, s3, 0xffff
	s_mul_i32 s2, s2, %d
	v_add_u32 v0, s2, v0
	v_cmp_le_u32 vcc, s4, v0
	s_and_saveexec_b64 s[2:3], vcc
	s_cbranch_execz 9f
	s_load_dwordx2 s[4:5], s[0:1], 0
	s_load_dwordx2 s[6:7], s[0:1], 8
	v_ashrrev_i32 v1, 31, v0
	v_lshlrev_b64 v[0:1], 3, v[0:1]
	s_waitcnt lgkmcnt(0)
	v_lshl_add_u64 v[2:3], s[4:5], 0, v[0:1]
	global_load_dwordx2 v[2:3], v[2:3], off
	v_lshl_add_u64 v[0:1], s[6:7], 0, v[0:1]
	s_waitcnt vmcnt(0)
	global_store_dwordx2 v[0:1], v[2:3], off
9:
`

func vectorCopy(ctx context.Context, b *bench) (figures, error) {
	elements, block := b.number("elements"), b.number("block")
	r, err := b.runAssembly(ctx, assembly{body: fmt.Sprintf(copyBody, block), vgprs: 8, grid: elements / block, block: block, buffers: []int{8 * elements, 8 * elements}}, profiled)
	if err != nil {
		return nil, err
	}
	return b.countersOf(r), nil
}
