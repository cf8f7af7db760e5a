// Package matrix computes the matrix instructions: every MFMA and sparse MFMA.
//
// A and B are unpacked into planes of 64 floats, one plane for each item that a lane holds.
// Read as rows, the planes list the steps along K: first item 0 of each group of lanes, then item 1,
// and so on. Each result is a chain of fused multiply-adds in that order, starting from C, and
// every NaN result is the same quiet NaN. So the vector kernels and pure Go give the same bits on
// every host. The hardware's own order and inner precision are not published; its last bits can differ.
package matrix

//go:generate go run -C ../../internal/dev/simdgen . -set matrix -pkg matrix -out ../../../simd/matrix/kernels_amd64.s -stubs ../../../simd/matrix/kernels_amd64.go

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Compile prepares an MFMA or SMFMAC. The result ignores EXEC, uses State.Temp, and may be shared between threads.
func Compile(inst *isa.Inst, layout wave.Layout) (wave.Func, error) {
	return compile(inst, layout, hostKernels())
}

func compile(inst *isa.Inst, layout wave.Layout, k *kernels) (wave.Func, error) {
	if inst == nil || inst.Op == nil {
		return nil, errors.New("the instruction has no opcode")
	}
	m, ok := inst.Op.Matrix()
	if !ok {
		return nil, fmt.Errorf("%s cannot be executed: it is not a whole matrix instruction", inst.Op.Name)
	}
	c := &compiler{inst: inst, layout: layout, kernels: k, matrix: m, shape: shape{m.N, m.K, m.Blocks}}
	var run wave.Func
	switch {
	case m.Acc == "f64":
		run = c.double()
	case m.Sparse:
		run = c.sparse()
	case m.A == "f8f6f4":
		run = c.mixed()
	default:
		run = c.dense()
	}
	if c.err != nil {
		return nil, fmt.Errorf("%s cannot be executed: %w", inst.Op.Name, c.err)
	}
	return run, nil
}

// shape is a number of blocks, each an n by k matrix times a k by n one.
type shape struct{ n, k, blocks int }

// items is how many elements of a dense A or B each lane holds.
func (sh shape) items() int { return sh.n * sh.k * sh.blocks / wave.Lanes }

// results is how many elements of D each lane holds.
func (sh shape) results() int { return sh.n * sh.n * sh.blocks / wave.Lanes }

// stride is the distance in the planes from one step along K to the next.
func (sh shape) stride() int { return sh.n * sh.blocks }

// source returns where, within a step, the factors of a 32-bit result lie in A and in B.
func (sh shape) source(register, lane int) (a, b int) {
	if sh.n == 4 {
		return lane&^3 + register, lane
	}
	perBlock := sh.n * sh.n / wave.Lanes
	block, r := register/perBlock*sh.n, register%perBlock
	return block + r%4 + r/4*8 + lane/sh.n*4, block + lane%sh.n
}

// workspace is the package's view of State.Temp.Floats.
type workspace struct {
	a, b, stored [32 * wave.Lanes]float32
	c, sums      [32]wave.Vec
	scales       [2][wave.Lanes]float32
}

// This fails to compile if the workspace outgrows its room.
const _ = unsafe.Sizeof(wave.Temp{}.Floats) - unsafe.Sizeof(workspace{})

func work(s *wave.State) *workspace { return (*workspace)(unsafe.Pointer(&s.Temp.Floats)) }

// compiler resolves operands and keeps the first error, so that nothing needs checking at run time.
type compiler struct {
	inst    *isa.Inst
	layout  wave.Layout
	kernels *kernels
	matrix  isa.Matrix
	shape
	err error
}

func (c *compiler) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// span is a range of State.VGPR.
type span struct{ start, end int }

func (r span) in(s *wave.State) []wave.Vec { return s.VGPR[r.start:r.end] }

func (c *compiler) registers(o isa.Operand, count int) span {
	start := c.layout.Index(o)
	switch {
	case o.Kind != isa.VGPR && o.Kind != isa.AGPR:
		c.fail("its matrices must be in vector registers")
	case start < 0 || start+count > c.layout.Registers:
		c.fail("an operand lies outside the kernel's %d vector registers", c.layout.Registers)
	}
	return span{start, start + count}
}
