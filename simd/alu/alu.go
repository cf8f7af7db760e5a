// Package alu computes the scalar and vector ALU instructions of gfx942 and gfx950.
//
// A vector opcode is a row in a table: operand types and a kernel that computes all 64 lanes.
// Modifiers, DPP, SDWA, packing, denormal flushing and EXEC are stages around the kernel, written
// once. Hot opcodes also have a fast kernel, in Go and in assembly, for the usual MODE.
// Where all its stages have assembly, an instruction or a run of them is translated to steps, which never return to Go.
// Every path gives the same bits on every host.
package alu

//go:generate go run -C ../../internal/dev/simdgen ./alu -pkg alu -out ../../../simd/alu/kernels_amd64.s -stubs ../../../simd/alu/kernels_amd64.go -table ../../../simd/alu/table_amd64.go

import (
	"fmt"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Compile returns the function that executes inst, which may be any ALU instruction except MFMA and
// control flow. The function keeps no state, so threads may share it. It needs State.Temp.
func Compile(inst *isa.Inst, layout wave.Layout) (wave.Func, error) {
	var (
		run wave.Func
		err error
	)
	switch inst.Op.Encoding {
	case isa.VOP1, isa.VOP2, isa.VOPC, isa.VOP3, isa.VOP3P:
		run, err = compileVector(*inst, layout)
	default:
		run, err = compileScalar(*inst)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be executed: %w", inst.Op.Name, err)
	}
	return run, nil
}

// FLOPs returns the floating-point operations that inst does in each lane. As in AMD's profiler,
// additions, multiplications and transcendentals count; comparisons and conversions do not.
func FLOPs(inst *isa.Inst) int {
	name, vector := strings.CutPrefix(inst.Op.Name, "v_")
	if !vector || !strings.Contains(name, "_f") {
		return 0
	}
	elements := 1
	if rest, packed := strings.CutPrefix(name, "pk_"); packed {
		name, elements = rest, 2
	}
	switch verb, _, _ := strings.Cut(name, "_"); verb {
	case "add", "sub", "subrev", "mul", "exp", "log", "rcp", "rsq", "sqrt", "sin", "cos":
		return elements
	case "fma", "fmac", "fmaak", "fmamk", "mad", "mac", "madak", "madmk":
		return 2 * elements
	case "dot2", "dot2c":
		return 4
	}
	if strings.HasPrefix(name, "div_fmas") {
		return 2
	}
	return 0
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
