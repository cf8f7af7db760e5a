package gpu_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/isa/asm"
	"github.com/cdnasim/cdnasim/kernels/gemm"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleRun() {
	dev := must(device.Load("mi355x"))
	launch := must(gemm.New(dev, gemm.Config{M: 512, N: 512, K: 512}))
	result := must(gpu.Run(context.Background(), dev, launch, gpu.Options{}))
	fmt.Printf("%s: %.0f FLOPs, %d cycles of LDS conflicts\n", result.GPU, result.FLOPs, result.LDS.ConflictCycles)
	// Output: MI355X: 268435456 FLOPs, 0 cycles of LDS conflicts
}

func ExampleGPU_Dispatch() {
	const source = `
.text
.p2align 8
square:
	s_load_dwordx2 s[0:1], s[0:1], 0
	v_mul_u32_u24 v1, v0, v0
	v_lshlrev_b32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	global_store_dword v0, v1, s[0:1]
	s_endpgm
.rodata
.amdhsa_kernel square
	.amdhsa_user_sgpr_kernarg_segment_ptr 1
	.amdhsa_kernarg_size 8
	.amdhsa_next_free_vgpr 2
	.amdhsa_next_free_sgpr 3
	.amdhsa_accum_offset 4
.end_amdhsa_kernel`
	dev := must(device.Load("mi300x"))
	// hsaco.Parse reads a compiler's code object in the same way.
	object, _, err := asm.Assemble("square.s", []byte(source), dev.Arch)
	if err != nil {
		log.Fatal(err)
	}

	g := must(gpu.New(dev, gpu.Options{}))
	module, squares := must(g.Load(object)), must(g.Alloc(64*4))
	result := must(g.Dispatch(context.Background(), module, object.Kernels[0], gpu.Dispatch{
		Grid: [3]int{1, 1, 1}, Block: [3]int{64, 1, 1}, Args: binary.LittleEndian.AppendUint64(nil, squares),
	}))

	last := make([]byte, 4)
	if err := g.Read(squares+63*4, last); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Instructions.Total, "instructions; 63 squared is", binary.LittleEndian.Uint32(last))
	// Output: 6 instructions; 63 squared is 3969
}
