package published

import (
	"context"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// bench repeats one published experiment on the simulator.
type bench struct {
	params
	device  *device.Device
	options gpu.Options
	// aiter and folder hold the code of others, and code says which of it a row runs.
	aiter, folder string
	code          *timedCode
}

// figures holds what an experiment gave, by the metric's name in the measurements.
type figures map[string]float64

type experiment func(ctx context.Context, b *bench) (figures, error)

var experiments = map[string]experiment{
	"chase": chase, "stream": stream, "wrapped_stream": stream, "reread": reread, "chunk_read": chunkRead, "fma_stream": fmaStream,
	"mfma_loop": mfmaLoop, "issue_loop": issueLoop, "coissue_loop": coissueLoop, "lds_loop": ldsLoop, "align_loop": alignLoop,
	"veccopy": vectorCopy, "gemm": gemm, "hipblaslt_gemm": sustainedGEMM, "attention": attention, "mfma": occupancy,
	"layernorm": layerNorm, "rotary": rotary, "aiter_f4gemm": aiterGEMM, "aiter_bf16gemm": aiterGEMM, "aiter_i8gemm": aiterGEMM,
	"launches": timedLaunches,
}

// notRun is the reason why an experiment cannot be repeated.
type notRun string

func (n notRun) Error() string { return string(n) }

// caches is the state in which a measured launch finds the caches.
type caches int

const (
	cold caches = iota
	// warm is what the same launch leaves.
	warm
	// repeated is warm, and also has the dirty lines that a launch too large for the caches leaves.
	repeated
	// profiled is warm with L2 emptied, as collecting counters does.
	profiled
)

func (b *bench) run(ctx context.Context, l *launch.Launch, state caches) (*gpu.Result, error) {
	g, err := gpu.New(b.device, b.options)
	if err != nil {
		return nil, err
	}
	bound, err := g.Bind(l)
	if err != nil {
		return nil, err
	}
	if state == repeated || state != cold && b.fitsCaches(l) {
		if _, err := bound.Run(ctx); err != nil {
			return nil, err
		}
	}
	if state == profiled {
		g.FlushL2()
	}
	return bound.Run(ctx)
}

// fitsCaches reports whether an earlier launch can leave anything that the next one finds.
func (b *bench) fitsCaches(l *launch.Launch) bool {
	return bufferBytes(l) <= int64(b.device.LLC.Bytes+b.device.XCDs*b.device.L2.Bytes)
}

func bufferBytes(l *launch.Launch) (bytes int64) {
	for _, arg := range l.Args {
		if arg.Buffer != nil {
			bytes += arg.Buffer.Bytes()
		}
	}
	return bytes
}

func (b *bench) runLibrary(ctx context.Context, kernel string, options map[string]string, state caches) (*gpu.Result, error) {
	// No published GEMM that the library stands for splits K.
	if kernel == "gemm" {
		options["split-k"] = "1"
	}
	l, err := kernels.Build(kernel, b.device, options)
	if err != nil {
		return nil, err
	}
	return b.run(ctx, l, state)
}

// assembly is a rebuilt microbenchmark. Its arguments are pointers to buffers of the given sizes, from byte 0 on.
type assembly struct {
	body        string
	vgprs       int
	grid, block int
	lds         int
	buffers     []int
}

const wrapper = `
	.text
	.globl kernel
	.p2align 8
	.type kernel,@function
kernel:
%s
	s_endpgm
	.size kernel, . - kernel
	.rodata
	.p2align 6
	.amdhsa_kernel kernel
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_kernarg_size 128
		.amdhsa_next_free_vgpr %d
		.amdhsa_next_free_sgpr 32
		.amdhsa_accum_offset %[2]d
	.end_amdhsa_kernel
`

func (b *bench) runAssembly(ctx context.Context, a assembly, state caches) (*gpu.Result, error) {
	code, _, err := asm.Assemble("rebuild.s", fmt.Appendf(nil, wrapper, a.body, a.vgprs), b.device.Arch)
	if err != nil {
		return nil, err
	}
	l := &launch.Launch{Code: code, Kernel: code.Kernels[0], Grid: [3]int{a.grid, 1, 1}, Block: [3]int{a.block, 1, 1}, LDS: a.lds}
	for i, bytes := range a.buffers {
		l.Args = append(l.Args, launch.Arg{AtOffset: true, Offset: 8 * i, Buffer: &launch.Buffer{Type: launch.U8, Count: int64(bytes)}})
	}
	return b.run(ctx, l, state)
}

// loop repeats a body, which starts at a given distance past a 32-byte boundary.
func loop(trips, misalignment int, body string) string {
	return fmt.Sprintf(`
	s_mov_b32 s30, %d
	.p2align 5
	.rept %d
	s_nop 0
	.endr
1:
%s
	s_sub_u32 s30, s30, 1
	s_cmp_lg_u32 s30, 0
	s_cbranch_scc1 1b
`, trips, misalignment/4, body)
}

// ldsFor returns the dynamic LDS that lets only so many workgroups share a CU.
func (b *bench) ldsFor(groupsPerCU int) int {
	granule := b.device.LDS.GranuleBytes
	return b.device.LDS.Bytes / groupsPerCU / granule * granule
}

// runningUS is a launch's time without the fixed launch overhead, for rebuilds that are shorter than the original.
func runningUS(r *gpu.Result) float64 { return r.TimeUS - r.OverheadUS }
