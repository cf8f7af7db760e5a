package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Each routine carries out one step of simd/alu/steps.go, and jumps to the routine of the next. They have no frames,
// so that the last one returns from runSteps, and they pass these registers on.
var (
	current = reg.R8
	bases   = reg.R9
	state   = reg.R10
	exec    = reg.R11
	// target is where a commit puts the active lanes of a result.
	target = reg.R12
)

// The layout of a step, and the place of the workspace among the bases.
const (
	offsetsAt, basesAt, stridesAt, maskedAt, invertsAt, stepBytes = 8, 32, 38, 41, 42, 48
	workspaceBase                                                 = 2
)

var operandNumbers = map[string]int{"d": 0, "a": 1, "b": 2, "c": 3, "mask": 4, "flags": 5}

func field(at int) operand.Mem { return operand.Mem{Base: current, Disp: at} }

func symbol(name string) operand.Mem {
	return operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0)
}

// offset returns an operand's distance from its base.
func offset(name string) reg.GPVirtual {
	r := build.GP64()
	build.MOVLQZX(field(offsetsAt+4*operandNumbers[name]), r)
	return r
}

// locate returns the address of an operand.
func locate(name string) reg.GPVirtual {
	r, base := offset(name), build.GP64()
	build.MOVBQZX(field(basesAt+operandNumbers[name]), base)
	build.ADDQ(operand.Mem{Base: bases, Index: base, Scale: 8}, r)
	return r
}

// jump leaves the routine, and keeps the register allocator off what the next one needs.
func jump(to operand.Op, more ...operand.Op) {
	build.Instruction(&ir.Instruction{Opcode: "JMP", Operands: []operand.Op{to}, Inputs: append(more, current, bases, state, exec), IsTerminal: true})
}

func next() {
	build.ADDQ(operand.U8(stepBytes), current)
	jump(field(0))
}

func routine(name string) { build.TEXT(name, attr.NOSPLIT, "func()") }

// entryAndExit writes runSteps, and the routine that returns from it.
func entryAndExit() {
	const signature = "func(first *byte, exec uint64, base0, base1, base2, base3, base4, base5 *byte) (stopped int)"
	build.TEXT("runSteps", attr.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Load(build.Param("first"), current)
	build.Load(build.Param("exec"), exec)
	build.Load(build.Param("base1"), state)
	build.LEAQ(operand.NewParamAddr("base0", 16), bases)
	jump(field(0))

	build.TEXT("stop", attr.NOSPLIT, signature)
	build.Store(offset("d"), build.ReturnIndex(0))
	build.VZEROUPPER()
	build.RET()
}

// commit writes the routine that moves the active lanes of a result from the workspace to its registers.
// Only AVX2 needs it, whose masked stores are slow on some hosts.
func (x extension) commit(dwords int) {
	routine(commitName(dwords))
	g := x.newLoop()
	g.params["d"], g.params["a"], g.mask = target, build.GP64(), build.GP64()
	build.MOVQ(operand.Mem{Base: bases, Disp: 8 * workspaceBase}, g.params["a"])
	build.MOVQ(exec, g.mask)
	g.repeat(func(g *loop) {
		active := g.maskIn()
		for n := range dwords {
			build.VMOVUPS(g.choose(active, g.load("a", n), g.load("d", n)), g.at("d", n))
		}
	})
	next()
}

func commitName(dwords int) string { return fmt.Sprint("commit", dwords) }

// addresses writes a function that lists where some routines start.
func addresses(name string, routines []string) {
	build.TEXT(name, attr.NOSPLIT, fmt.Sprintf("func(table *[%d]uintptr)", len(routines)))
	table, address := build.Load(build.Param("table"), build.GP64()), build.GP64()
	for i, routine := range routines {
		build.LEAQ(symbol(routine), address)
		build.MOVQ(address, operand.Mem{Base: table, Disp: 8 * i})
	}
	build.RET()
}
