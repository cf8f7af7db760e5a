package ir

import (
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// passes run in this order.
var passes = []func(*Program) error{
	allocateRegisters,
	insertWaits,
	insertWaitStates,
	measure,
	alignLoops,
	resolveBranches,
}

// Compile consumes a program. It returns the code object, and each instruction's source by address.
func Compile(p *Program) (*hsaco.Object, map[uint64]hsaco.Position, error) {
	for _, pass := range passes {
		if err := pass(p); err != nil {
			return nil, nil, err
		}
	}
	kernel := p.describe()
	lines := make(map[uint64]hsaco.Position, len(p.Code))
	for _, in := range p.Code {
		lines[uint64(len(kernel.Code))] = portable(in.Source)
		var err error
		if kernel.Code, err = in.encode(kernel.Code); err != nil {
			return nil, nil, err
		}
	}
	object, err := hsaco.BuildWithLines(p.Arch, lines, kernel)
	if err != nil {
		return nil, nil, err
	}
	sources, address := make(map[uint64]hsaco.Position, len(p.Code)), object.Kernels[0].Entry
	for _, in := range p.Code {
		sources[address] = in.Source
		address += uint64(in.Size)
	}
	return object, sources, nil
}

// moduleRoot is the folder in which this module was built.
var moduleRoot = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(file, "kernels/internal/ir/compile.go")
}()

// portable names this module's files from its root, so that a library kernel has the same bytes wherever cdnasim was built.
func portable(p hsaco.Position) hsaco.Position {
	p.File = strings.TrimPrefix(p.File, moduleRoot)
	return p
}

func (in *Inst) encode(code []byte) ([]byte, error) {
	if in.Op == nil {
		return code, nil
	}
	code, err := isa.Encode(code, &in.Inst)
	if err != nil {
		return nil, &Error{in.Source, err.Error()}
	}
	return code, nil
}

// measure sets the size of each instruction.
func measure(p *Program) error {
	var buffer [16]byte
	for _, in := range p.Code {
		code, err := in.encode(buffer[:0])
		if err != nil {
			return err
		}
		in.Size = len(code)
	}
	return nil
}

func resolveBranches(p *Program) error {
	labels, address := map[int]int{}, 0
	for _, in := range p.Code {
		labels[in.Label] = address
		address += in.Size
	}
	address = 0
	for _, in := range p.Code {
		address += in.Size
		if in.Target == 0 {
			continue
		}
		words := (labels[in.Target] - address) / 4
		if words < math.MinInt16 || words > math.MaxInt16 {
			return &Error{in.Source, fmt.Sprintf("a branch spans %d bytes and can reach 128 KiB: unroll less", 4*max(words, -words))}
		}
		in.Imm = uint16(words)
	}
	return nil
}

// describe returns the kernel without its code. A wave starts with the arguments' address in s[0:1],
// its workgroup's index in s2 and its thread's in v0.
func (p *Program) describe() *hsaco.Kernel {
	const keepDenormals = 0xf0
	kernargBytes := 0
	for _, arg := range p.Args {
		kernargBytes = max(kernargBytes, arg.Offset+arg.Size)
	}
	return &hsaco.Kernel{
		Name: p.Name, Args: p.Args, KernargBytes: kernargBytes,
		MaxThreads: p.Threads, RequiredBlock: [3]int{p.Threads, 1, 1},
		SGPRs: p.sgprs + specialSGPRs, VGPRs: p.vgprs, AGPRs: p.agprs,
		Descriptor: hsaco.Descriptor{
			LDSBytes: p.LDSBytes, KernargBytes: kernargBytes,
			VectorRegisters: p.vectorRegisters(), AccumOffset: p.accumOffset(),
			ScalarRegisters: p.scalarRegisters(),
			KernargPointer:  true, UserSGPRs: 2, WorkgroupID: [3]bool{true},
			FloatMode: keepDenormals, IEEE: true, DX10Clamp: true,
		},
	}
}
