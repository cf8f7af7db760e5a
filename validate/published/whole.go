package published

import (
	"context"
	"maps"
	"strconv"

	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/tool/aiter"
	"github.com/cdnasim/cdnasim/validate/internal/rocprof"
)

// The experiments here are whole kernels: the library's stand for HipKittens' and hipBLASLt's.

// countersOf gives a result under the names and in the units of the hardware counters.
func (b *bench) countersOf(r *gpu.Result) figures {
	n, d := r.Instructions, b.device
	found := figures{
		"time": r.TimeUS, "GRBM_GUI_ACTIVE": r.TimeUS * r.ClockMHz * float64(d.XCDs),
		"SQ_INST_LEVEL_VMEM": r.Latency.VMEM * float64(n.VMEM), rocprof.FabricWaiting: r.Latency.FabricRead * float64(r.Fabric.Reads),
		"lds_latency": r.Latency.LDS, "vmem_latency": r.Latency.VMEM, "fabric_read_latency": r.Latency.FabricRead,
		"SQ_WAVE_CYCLES": float64(r.WaveCycles / 4), "SQ_BUSY_CYCLES": float64(r.Cycles * int64(d.XCDs*d.EnginesPerXCD)),
		"SQ_INSTS": float64(n.Total), "SQ_INSTS_LDS": float64(n.LDS), "SQ_INSTS_BRANCH": float64(n.Branch),
	}
	maps.Copy(found, rocprof.Simulated(r))
	return found
}

func timing(r *gpu.Result, err error) (figures, error) {
	if err != nil {
		return nil, err
	}
	return figures{"time": r.TimeUS, "throughput": r.TFLOPS, "l2_hit_rate": 100 * r.L2.HitRate, "llc_hit_rate": 100 * r.LLC.HitRate}, nil
}

// eventPairUS is what timing a launch from PyTorch with a pair of events adds to a profiler's figure. It is the
// difference between two published times of one kernel: hk.bf16.mi325x.4096 (192.6 us) and counters.time (186.0 us).
const eventPairUS = 6.6

func fromPyTorch(r *gpu.Result, err error) (figures, error) {
	if err == nil {
		r.TimeUS += eventPairUS
		r.TFLOPS = r.FLOPs / r.TimeUS / 1e6
	}
	return timing(r, err)
}

func gemm(ctx context.Context, b *bench) (figures, error) {
	options := b.params.options("m", "n", "k", "dtype", "tile", "schedule", "producers", "consumers", "order")
	options["stores"] = "narrow"
	if options["tile"] == "192x256x64" && options["schedule"] != "specialized" {
		options["schedule"], options["waits"] = "pingpong", "full"
	}
	switch {
	case b.text("stat") != "":
		r, err := b.runLibrary(ctx, "gemm", options, profiled)
		if err != nil {
			return nil, err
		}
		return b.countersOf(r), nil
	case options["dtype"] == "fp8":
		// These runs rotate through copies of their inputs.
		return timing(b.runLibrary(ctx, "gemm", options, cold))
	}
	return fromPyTorch(b.runLibrary(ctx, "gemm", options, warm))
}

func sustainedGEMM(ctx context.Context, b *bench) (figures, error) {
	const shortenedK = 8192
	options := b.params.options("m", "n", "dtype")
	options["k"] = strconv.Itoa(min(b.number("k"), shortenedK))
	// The shapes were chosen to give each CU one tile.
	if options["tile"] = "256x256"; b.number("n")%256 != 0 {
		options["tile"] = "256x192"
	}
	b.options.Sustained, b.options.ZeroData = true, b.text("input") == "zeros"
	r, err := b.runLibrary(ctx, "gemm", options, cold)
	return clockOf(r), err
}

func attention(ctx context.Context, b *bench) (figures, error) {
	if b.number("backward") != 0 {
		return attentionBackward(ctx, b)
	}
	return fromPyTorch(b.runLibrary(ctx, "attention", b.params.options("batch", "heads", "kv_heads", "seq", "head_dim", "schedule"), cold))
}

func layerNorm(ctx context.Context, b *bench) (figures, error) {
	options := b.params.options("batch", "seq", "hidden")
	options["access"] = "strided"
	return fromPyTorch(b.runLibrary(ctx, "layernorm", options, repeated))
}

func rotary(ctx context.Context, b *bench) (figures, error) {
	options := b.params.options("batch", "heads", "seq", "head_dim")
	options["access"] = "strided"
	return fromPyTorch(b.runLibrary(ctx, "rotary", options, repeated))
}

func occupancy(ctx context.Context, b *bench) (figures, error) {
	options := b.params.options("ilp", "waves_per_simd")
	// The source names the unscaled instruction, to which clang also compiles its builtin with scales of zero.
	options["dtype"], options["shape"] = "fp8", b.text("shape")
	options["mfmas"] = strconv.Itoa(2048 / b.number("waves_per_simd"))
	// The source shows a plain loop in HIP, but not what it was compiled to. clang leaves such a loop rolled up.
	options["unroll"] = "1"
	r, err := b.runLibrary(ctx, "mfma", options, cold)
	return clockOf(r), err
}

func aiterGEMM(ctx context.Context, b *bench) (figures, error) {
	if b.aiter == "" {
		return nil, notRun("it needs AITER's code objects: pass --aiter with a checkout of ROCm/aiter")
	}
	l, err := aiter.Launch(b.aiter, b.text("file"), b.number("m"), b.number("n"), b.number("k"))
	if err != nil {
		return nil, err
	}
	// Each launch has a copy of the inputs, just made. They stay in the Infinity Cache only if all copies fit.
	const launches = 101
	if launches*bufferBytes(l) <= int64(b.device.LLC.Bytes) {
		return timing(b.run(ctx, l, profiled))
	}
	return timing(b.run(ctx, l, cold))
}
