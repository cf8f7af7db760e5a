package published

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/gpu"
)

// The experiments here stay inside one compute unit.

// groupsPerTrip and trips make a loop's own cost and the launch's negligible.
const groupsPerTrip, trips = 1000, 10

// instruction returns an instruction on one of four independent sets of registers.
func instruction(name string, set int) string {
	r := 16 + 8*set
	switch {
	case name == "v_fma_f32":
		return fmt.Sprintf("v_fma_f32 v%d, v1, v2, v3\n", r)
	case name == "v_pk_mul_f32":
		return fmt.Sprintf("v_pk_mul_f32 v[%d:%d], v[2:3], v[4:5]\n", r, r+1)
	case name == "v_exp_f32" || name == "v_rcp_f32":
		return fmt.Sprintf("%s v%d, v1\n", name, r)
	case name == "v_mfma_f32_16x16x4_f32":
		return fmt.Sprintf("%s v[%d:%d], v2, v4, v[%[2]d:%[3]d]\n", name, r+32, r+35)
	case name == "v_mfma_f64_16x16x4_f64":
		return fmt.Sprintf("%s v[%d:%d], v[2:3], v[4:5], v[%[2]d:%[3]d]\n", name, r+32, r+39)
	case strings.HasPrefix(name, "v_mfma"):
		return fmt.Sprintf("%s v[%d:%d], v[2:3], v[4:5], v[%[2]d:%[3]d]\n", name, r+32, r+35)
	}
	return fmt.Sprintf("v_add_f32_e32 v%d, v1, v2\n", r)
}

// unroll repeats a group such as "2 v_mfma_f32_16x16x16_bf16 + 3 VALU", rotating over the register sets.
func unroll(group string, count int) string {
	var text strings.Builder
	for i := range count {
		for part := range strings.SplitSeq(group, " + ") {
			times, name := 1, part
			if _, err := fmt.Sscanf(part, "%d %s", &times, &name); err != nil {
				times, name = 1, part
			}
			text.WriteString(strings.Repeat(instruction(name, i%4), times))
		}
	}
	return text.String()
}

func (b *bench) cyclesPerGroup(ctx context.Context, body string, waves, lds int) (float64, error) {
	r, err := b.runAssembly(ctx, assembly{body: body, vgprs: 80, grid: 1, block: 64 * waves, lds: lds}, cold)
	if err != nil {
		return 0, err
	}
	return float64(r.Cycles) / (groupsPerTrip * trips), nil
}

func issueLoop(ctx context.Context, b *bench) (figures, error) {
	group := b.text("group")
	cycles, err := b.cyclesPerGroup(ctx, loop(trips, b.number("pc_mod_8"), widen(unroll(group, groupsPerTrip), group)), 1, 0)
	return figures{"cycles_per_group": cycles}, err
}

// widen gives 4-byte instructions their 8-byte form if they are mixed with MFMAs, so that all stay aligned.
func widen(text, group string) string {
	if !strings.Contains(group, "v_mfma") {
		return text
	}
	return strings.NewReplacer("_e32 ", "_e64 ", "v_exp_f32 ", "v_exp_f32_e64 ").Replace(text)
}

// coissueLoop gives the cycles that vector instructions add to each MFMA, over a loop of the MFMA alone.
func coissueLoop(ctx context.Context, b *bench) (figures, error) {
	mfma, vector := b.text("mfma"), b.text("valu_per_mfma")+" "+b.text("valu")
	body, waves := loop(trips, 0, widen(unroll(mfma+" + "+vector, groupsPerTrip), mfma)), 1
	if b.text("issued_by") == "other_wave" {
		// The upper four waves start one barrier late, so that they run vector instructions while the lower four run MFMAs.
		const skew = "v_readfirstlane_b32 s4, v0\n s_nop 4\n s_cmpk_lt_u32 s4, 256\n s_cbranch_scc1 2f\n s_barrier\n2:\n"
		const barrier = "s_barrier\n s_nop 0\n"
		body, waves = skew+loop(10*trips, 0, unroll(mfma, groupsPerTrip/2)+barrier+unroll(vector, groupsPerTrip/2)+barrier), 8
	}
	cycles, err := b.cyclesPerGroup(ctx, body, waves, 0)
	if err != nil {
		return nil, err
	}
	if waves > 1 {
		cycles /= 10
	}
	alone, err := b.cyclesPerGroup(ctx, loop(trips, 0, unroll(mfma, groupsPerTrip)), 1, 0)
	return figures{"extra_cycles_per_mfma": cycles - alone}, err
}

var mfmaNames = map[string]string{
	"bf16": "v_mfma_f32_16x16x16_bf16", "fp16": "v_mfma_f32_16x16x16_f16", "fp32": "v_mfma_f32_16x16x4_f32", "fp64": "v_mfma_f64_16x16x4_f64",
	"fp8": "v_mfma_f32_16x16x32_fp8_fp8", "int8": "v_mfma_i32_16x16x32_i8", "xf32": "v_mfma_f32_16x16x8_xf32",
}

func mfmaLoop(ctx context.Context, b *bench) (figures, error) {
	const mfmas = 2 * groupsPerTrip
	groups, waves := b.number("workgroups"), b.number("waves")
	// The source takes its operands from memory that it has just allocated and never writes
	// (hibagus/GPU_Roofline_Tools@9d6cf72, src/launcher/rocm/kernel_launch_wmma.hip).
	b.options.ZeroData, b.options.Sustained = true, true
	if groups == 1 {
		b.options.Trace = &gpu.TraceOptions{}
	}
	// As in the source, every MFMA adds to the same accumulator.
	body := loop(2, 0, strings.Repeat(instruction(mfmaNames[b.text("dtype")], 0), groupsPerTrip))
	r, err := b.runAssembly(ctx, assembly{body: body, vgprs: 80, grid: groups, block: 64 * waves}, cold)
	if err != nil || groups > 1 {
		return clockOf(r), err
	}
	ends := make([]int64, waves)
	for _, issue := range r.Trace.Issues {
		ends[issue.Wave] = issue.Start
	}
	return figures{
		"slowest_wave_cycles_per_mfma": float64(slices.Max(ends)) / mfmas, "fastest_wave_cycles_per_mfma": float64(slices.Min(ends)) / mfmas,
	}, nil
}

func clockOf(r *gpu.Result) figures {
	if r == nil {
		return nil
	}
	return figures{"clock": r.ClockMHz, "throughput": r.FLOPs / runningUS(r) / 1e6}
}

func ldsLoop(ctx context.Context, b *bench) (figures, error) {
	name, destination, stride := b.text("instruction"), "v[4:7]", 16
	if name == "ds_read_b32" {
		destination, stride = "v4", 4
	}
	stride = map[string]int{"none": stride, "2way": 32, "4way": 64, "8way": 128, "unaligned": 20, "all_lanes_in_one_bank": 128}[b.text("conflict")]
	addresses := fmt.Sprintf("v_and_b32 v1, 63, v0\n v_mul_u32_u24 v1, %d, v1\n", stride)
	read := fmt.Sprintf("%s %s, v1\n", name, destination)
	found := figures{}
	// The s_nop keeps the reads aligned, and costs nothing because the wave is waiting anyway.
	for metric, group := range map[string]string{"issue_interval": read, "latency": read + "s_nop 0\n s_waitcnt lgkmcnt(0)\n"} {
		cycles, err := b.cyclesPerGroup(ctx, addresses+loop(trips, 0, strings.Repeat(group, groupsPerTrip)), b.number("waves"), 16<<10)
		if err != nil {
			return nil, err
		}
		found[metric] = cycles
	}
	return found, nil
}

func alignLoop(ctx context.Context, b *bench) (figures, error) {
	const shortened = 40
	body := loop(shortened, b.number("start_mod_32"), unroll("v_pk_mul_f32", 64))
	r, err := b.runAssembly(ctx, assembly{body: body, vgprs: 48, grid: b.number("blocks"), block: b.number("block"), lds: b.number("lds")}, cold)
	if err != nil {
		return nil, err
	}
	return figures{"cycles_per_iter": r.MeanWaveCycles / shortened, "time": runningUS(r) * float64(b.number("iterations")) / shortened}, nil
}
