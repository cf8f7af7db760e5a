package main

import (
	"fmt"
	"maps"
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

// loop is the state of the routine being emitted.
type loop struct {
	extension
	// params holds the addresses of d, a, b and c.
	params map[string]reg.Register
	// mask is what is left of the mask source, and flags is the mask result so far. Either is nil until it is used.
	mask, flags reg.GPVirtual
	// A trip's lanes lie index bytes into their registers, or done bytes if the loop is unrolled.
	index reg.Register
	done  int
	// step is the number of lanes in a trip, and dwords the width of the result.
	step, dwords int
	// In AVX-512, active is EXEC, and strides holds the distance from one 64 bytes of a source to the next.
	active  reg.Register
	strides map[string]reg.Register
	// In AVX2, diverted is not zero if the result goes to the workspace, because some lanes must keep their values.
	diverted  reg.Register
	constants map[operand.Mem]value
}

func (x extension) newLoop() *loop {
	return &loop{extension: x, params: map[string]reg.Register{}, strides: map[string]reg.Register{}, step: x.lanes, constants: map[operand.Mem]value{}}
}

// repeat emits the trips. Those of AVX-512 are few enough to unroll, and find their operands as they come to them.
func (g *loop) repeat(body recipe) {
	if g.hasMasks() {
		for ; g.done < vectorBytes; g.done += 4 * g.step {
			body(g)
		}
		return
	}
	g.index = build.GP64()
	build.XORQ(g.index, g.index)
	build.Label("trip")
	body(g)
	build.ADDQ(operand.Imm(uint64(4*g.step)), g.index)
	build.CMPQ(g.index, operand.U32(vectorBytes))
	build.JNE(operand.LabelRef("trip"))
}

// kernel writes the routine of a vector opcode. The operands that it uses are known from another extension's routine, if that is given.
func (x extension) kernel(name string, body recipe, like *loop) *loop {
	routine(name)
	g := x.newLoop()
	if like != nil {
		g.prepareLike(like)
	}
	if g.repeat(body); g.flags != nil {
		inverse := build.GP64()
		build.MOVBQSX(field(invertsAt), inverse)
		build.XORQ(inverse, g.flags)
		build.ANDQ(exec, g.flags)
		build.MOVQ(g.flags, inMemory("flags"))
	}
	if g.diverted == nil {
		next()
		return g
	}
	build.TESTQ(g.diverted, g.diverted)
	build.JNE(operand.LabelRef("diverted"))
	next()
	build.Label("diverted")
	jump(symbol(commitName(g.dwords)), target)
	return g
}

func (g *loop) prepareLike(other *loop) {
	for _, name := range slices.Sorted(maps.Keys(other.params)) {
		g.param(name)
	}
	if other.mask != nil {
		g.maskSource()
	}
	if other.flags != nil {
		g.flags = build.GP64()
		build.XORQ(g.flags, g.flags)
	}
}

func (g *loop) param(name string) reg.Register {
	if g.params[name] != nil {
		return g.params[name]
	}
	if g.params[name] = locate(name); name == "d" && !g.hasMasks() {
		g.diverted = build.GP64()
		build.MOVQ(g.params[name], target)
		build.MOVBQSX(field(maskedAt), g.diverted)
		build.ANDNQ(g.diverted, exec, g.diverted)
		build.CMOVQNE(operand.Mem{Base: bases, Disp: 8 * workspaceBase}, g.params[name])
	}
	return g.params[name]
}

func (g *loop) maskSource() reg.GPVirtual {
	if g.mask == nil {
		g.mask = locate("mask")
		build.MOVQ(operand.Mem{Base: g.mask}, g.mask)
	}
	return g.mask
}

// spread writes the routine that gives every lane of d the dword at a. In AVX-512 d is then read with a stride of 0.
func (x extension) spread(name string) {
	routine(name)
	bytes := vectorBytes
	if x.hasMasks() {
		bytes = 4 * x.lanes
	}
	x.storeAll(locate("d"), x.op("VPBROADCASTD", inMemory("a")), bytes)
	next()
}

func (x extension) storeAll(d reg.Register, lanes value, bytes int) {
	for offset := 0; offset < bytes; offset += 4 * x.lanes {
		build.VMOVUPS(lanes, operand.Mem{Base: d, Disp: offset})
	}
}

func (x extension) fill() {
	build.TEXT("fill"+x.name, attr.NOSPLIT, "func(d *[64]uint32, x uint32)")
	build.Pragma("noescape")
	x.storeAll(build.Load(build.Param("d"), build.GP64()), x.broadcast(build.Load(build.Param("x"), build.GP32())), vectorBytes)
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

// constant broadcasts some words. AVX-512 has the registers to keep them from trip to trip.
func (g *loop) constant(broadcast string, words ...uint32) value {
	at := data(words...)
	if g.constants[at] == nil || !g.hasMasks() {
		g.constants[at] = g.op(broadcast, at)
	}
	return g.constants[at]
}

func (g *loop) word(x uint32) value { return g.constant("VPBROADCASTD", x) }

// pattern repeats four words across a register.
func (g *loop) pattern(words ...uint32) value {
	return g.constant(g.either("VBROADCASTI128", "VBROADCASTI32X4"), words...)
}

func (g *loop) either(avx2, avx512 string) string {
	if g.hasMasks() {
		return avx512
	}
	return avx2
}

// at returns the address of this trip's lanes in the nth register of an operand.
func (g *loop) at(param string, n int) operand.Mem {
	at := operand.Mem{Base: g.param(param), Index: g.index, Scale: 1, Disp: g.done + n*vectorBytes}
	const partBytes = 64
	if part := g.done / partBytes; part > 0 && param != "d" {
		if g.strides[param] == nil {
			g.strides[param] = emit("MOVBQZX", build.GP64(), field(stridesAt+operandNumbers[param]-1)).(reg.Register)
		}
		at.Index, at.Scale, at.Disp = g.strides[param], uint8(min(part, 2)), at.Disp-part*partBytes
		if part == 3 {
			at.Base = emit("LEAQ", build.GP64(), operand.Mem{Base: at.Base, Index: at.Index, Scale: 1}).(reg.Register)
		}
	}
	return at
}

func (g *loop) load(param string, n int) value { return g.op("VMOVUPS", g.at(param, n)) }

func (g *loop) store(registers ...value) {
	g.dwords = len(registers)
	if g.hasMasks() && g.active == nil {
		g.active = emit("KMOVQ", build.K(), exec).(reg.Register)
	} else if g.hasMasks() {
		build.KSHIFTRQ(operand.U8(g.step), g.active, g.active)
	}
	for n, v := range registers {
		if g.hasMasks() {
			build.VMOVUPS(v, g.active, g.at("d", n))
		} else {
			build.VMOVUPS(v, g.at("d", n))
		}
	}
}

func (g *loop) mask32() operand.Op { return g.maskSource().As32() }

// maskIn consumes this trip's bits of the mask source.
func (g *loop) maskIn() condition {
	defer build.SHRQ(operand.Imm(uint64(g.lanes)), g.maskSource())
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
	if g.flags == nil {
		g.flags = bits
	} else {
		build.ORQ(bits, g.flags)
	}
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

// lookUpBits is AVX-512's function of three bits, of which a's is the highest in the index of the table.
func (g *loop) lookUpBits(table uint8, a, b, c value) value {
	result := g.op("VMOVUPS", a)
	build.VPTERNLOGD(operand.U8(table), c, b, result)
	return result
}

// mux takes each bit from one where selector has it set, and else from zero.
func (g *loop) mux(selector, one, zero value) value {
	if g.hasMasks() {
		return g.lookUpBits(0b1100_1010, selector, one, zero)
	}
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
