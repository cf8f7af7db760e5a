package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const vectorBytes = 256

type extension struct {
	name  string
	lanes int
}

func (x extension) hasMasks() bool { return x.lanes == 16 }

func (x extension) register() reg.VecVirtual {
	if x.hasMasks() {
		return build.ZMM()
	}
	return build.YMM()
}

func (x extension) halfRegister() reg.VecVirtual {
	if x.hasMasks() {
		return build.YMM()
	}
	return build.XMM()
}

// value is a register of lanes. A condition is a mask register in AVX-512, and all ones or zeros in AVX2.
type (
	value     = operand.Op
	condition = operand.Op
)

// recipe emits one trip of a kernel's loop. It loads all that it needs before it stores.
type recipe func(g *loop)

// loop is the state of the kernel being emitted.
type loop struct {
	extension
	// params holds d, a, b, c and mask.
	params        map[string]reg.Register
	offset, flags reg.GPVirtual
	// step is the number of lanes in a trip.
	step int
}

func (x extension) kernel(name string, body recipe) {
	build.TEXT(name, attr.NOSPLIT, "func(d, a, b, c *[64]uint32, mask uint64, mode uint32) uint64")
	build.Pragma("noescape")
	g := &loop{extension: x, params: map[string]reg.Register{}, offset: build.GP64(), flags: build.GP64(), step: x.lanes}
	for _, param := range []string{"d", "a", "b", "c", "mask"} {
		g.params[param] = build.Load(build.Param(param), build.GP64())
	}
	build.XORL(g.offset.As32(), g.offset.As32())
	build.XORL(g.flags.As32(), g.flags.As32())
	build.Label("trip")
	body(g)
	build.ADDQ(operand.Imm(uint64(4*g.step)), g.offset)
	build.CMPQ(g.offset, operand.U32(vectorBytes))
	build.JNE(operand.LabelRef("trip"))
	build.VZEROUPPER()
	build.Store(g.flags, build.ReturnIndex(0))
	build.RET()
}

func (x extension) fill() {
	build.TEXT("fill"+x.name, attr.NOSPLIT, "func(d *[64]uint32, x uint32)")
	build.Pragma("noescape")
	d, lanes := build.Load(build.Param("d"), build.GP64()), x.broadcast(build.Load(build.Param("x"), build.GP32()))
	for offset := 0; offset < vectorBytes; offset += 4 * x.lanes {
		build.VMOVUPS(lanes, operand.Mem{Base: d, Disp: offset})
	}
	build.VZEROUPPER()
	build.RET()
}

// emit adds an instruction whose sources are in Intel's order, and returns its destination.
func emit(opcode string, dst operand.Op, sources ...operand.Op) operand.Op {
	inputs := slices.DeleteFunc(slices.Clone(sources), func(o operand.Op) bool { return operand.IsIMM8(o) })
	slices.Reverse(sources)
	build.Instruction(&ir.Instruction{Opcode: opcode, Operands: append(sources, dst), Inputs: inputs, Outputs: []operand.Op{dst}})
	return dst
}

func (x extension) op(opcode string, sources ...operand.Op) value {
	return emit(opcode, x.register(), sources...)
}

func (x extension) broadcast(word operand.Op) value {
	if x.hasMasks() {
		return x.op("VPBROADCASTD", word)
	}
	return x.op("VPBROADCASTD", emit("VMOVD", build.XMM(), word))
}

var constants = map[string]operand.Mem{}

// data returns the address of read-only words.
func data(words ...uint32) operand.Mem {
	key := fmt.Sprint(words)
	if _, ok := constants[key]; !ok {
		constants[key] = build.GLOBL(fmt.Sprint("constant", len(constants)), attr.RODATA|attr.NOPTR)
		for i, word := range words {
			build.DATA(4*i, operand.U32(word))
		}
	}
	return constants[key]
}

func (g *loop) word(x uint32) value { return g.op("VPBROADCASTD", data(x)) }

// pattern repeats four words across a register.
func (g *loop) pattern(words ...uint32) value {
	return g.op(g.either("VBROADCASTI128", "VBROADCASTI32X4"), data(words...))
}

func (g *loop) either(avx2, avx512 string) string {
	if g.hasMasks() {
		return avx512
	}
	return avx2
}

// at returns the address of this trip's lanes in the nth register of an operand.
func (g *loop) at(param string, n int) operand.Mem {
	return operand.Mem{Base: g.params[param], Index: g.offset, Scale: 1, Disp: n * vectorBytes}
}

func (g *loop) load(param string, n int) value { return g.op("VMOVUPS", g.at(param, n)) }

func (g *loop) store(registers ...value) {
	for n, v := range registers {
		build.VMOVUPS(v, g.at("d", n))
	}
}

func (g *loop) mask32() operand.Op { return g.params["mask"].(reg.GP).As32() }

// maskIn consumes this trip's bits of the mask source.
func (g *loop) maskIn() condition {
	defer build.SHRQ(operand.Imm(uint64(g.lanes)), g.params["mask"])
	if g.hasMasks() {
		return emit("KMOVW", build.K(), g.mask32())
	}
	bits := g.op("VMOVUPS", data(1, 2, 4, 8, 16, 32, 64, 128))
	return g.equal(g.and(g.broadcast(g.mask32()), bits), bits)
}

// maskOut adds this trip's bits to the mask result.
func (g *loop) maskOut(c condition) {
	bits := build.GP64()
	signs := "VMOVMSKPS"
	if g.step < g.lanes {
		signs = "VMOVMSKPD"
	}
	emit(g.either(signs, "KMOVW"), bits.As32(), c)
	build.ORQ(bits, g.flags)
	build.RORQ(operand.Imm(uint64(g.step)), g.flags)
}

func (g *loop) test(opcode string, sources ...operand.Op) condition {
	if g.hasMasks() {
		return emit(opcode, build.K(), sources...)
	}
	return g.op(opcode, sources...)
}

func (g *loop) choose(c condition, yes, no value) value {
	if g.hasMasks() {
		return g.op("VPBLENDMD", c, no, yes)
	}
	return g.op("VBLENDVPS", no, yes, c)
}

func (g *loop) equal(a, b value) condition  { return g.test("VPCMPEQD", a, b) }
func (g *loop) less(a, b value) condition   { return g.test("VPCMPGTD", b, a) }
func (g *loop) negative(a value) condition  { return g.less(a, g.word(0)) }
func (g *loop) and(a, b value) value        { return g.op(g.either("VPAND", "VPANDD"), a, b) }
func (g *loop) andNot(a, b value) value     { return g.op(g.either("VPANDN", "VPANDND"), b, a) }
func (g *loop) or(a, b value) value         { return g.op(g.either("VPOR", "VPORD"), a, b) }
func (g *loop) xor(a, b value) value        { return g.op(g.either("VPXOR", "VPXORD"), a, b) }
func (g *loop) not(a value) value           { return g.xor(a, g.word(1<<32-1)) }
func (g *loop) add(a, b value) value        { return g.op("VPADDD", a, b) }
func (g *loop) sub(a, b value) value        { return g.op("VPSUBD", a, b) }
func (g *loop) low(a value, bits int) value { return g.and(a, g.word(1<<bits-1)) }

// mux takes each bit from one where selector has it set, and else from zero.
func (g *loop) mux(selector, one, zero value) value {
	return g.or(g.and(selector, one), g.andNot(zero, selector))
}

// The shifts by a register give 0, or the sign, for counts past 31.

func (g *loop) left(a, n value) value        { return g.op("VPSLLVD", a, n) }
func (g *loop) right(a, n value) value       { return g.op("VPSRLVD", a, n) }
func (g *loop) signedRight(a, n value) value { return g.op("VPSRAVD", a, n) }

func (g *loop) shift(opcode string, a value, n uint8) value { return g.op(opcode, a, operand.U8(n)) }

func unary(f func(g *loop, a value) value) recipe {
	return func(g *loop) { g.store(f(g, g.load("a", 0))) }
}

func binary(f func(g *loop, a, b value) value) recipe {
	return func(g *loop) { g.store(f(g, g.load("a", 0), g.load("b", 0))) }
}

func ternary(f func(g *loop, a, b, c value) value) recipe {
	return func(g *loop) { g.store(f(g, g.load("a", 0), g.load("b", 0), g.load("c", 0))) }
}

// direct is an opcode that the host has too.
func direct(opcode string) recipe {
	return func(g *loop) { g.store(g.op(opcode, g.load("a", 0), g.at("b", 0))) }
}
