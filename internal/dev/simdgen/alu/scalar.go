package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// scc is the first byte of a wave's state.
var scc = operand.Mem{Base: state}

// width is the suffix of the host's instructions for 32 or 64 bits.
type width string

const dword, pair width = "L", "Q"

func (w width) part(r reg.GPVirtual) operand.Op {
	if w == dword {
		return r.As32()
	}
	return r
}

// do emits an instruction that changes its last operand, or only the host's flags.
func (w width) do(opcode string, operands ...operand.Op) {
	build.Instruction(&ir.Instruction{Opcode: opcode + string(w), Operands: operands, Inputs: operands, Outputs: operands[len(operands)-1:]})
}

func inMemory(name string) operand.Mem { return operand.Mem{Base: locate(name)} }

func (w width) read(name string) operand.Op {
	r := locate(name)
	w.do("MOV", operand.Mem{Base: r}, w.part(r))
	return w.part(r)
}

// write leaves the host's flags alone.
func (w width) write(x operand.Op) {
	w.do("MOV", x, operand.Mem{Base: state, Index: offset("d"), Scale: 1})
}

func setSCC(condition string) { width("").do("SET"+condition, scc) }

// arithmetic applies one of the host's instructions to a and b, and sets SCC by a condition unless that is empty.
func (w width) arithmetic(opcode, condition string) func() {
	return func() {
		a, b := w.read("a"), inMemory("b")
		if opcode == "ADC" || opcode == "SBB" {
			carry := build.GP32()
			build.MOVBLZX(scc, carry)
			build.NEGL(carry)
		}
		if w.do(opcode, b, a); condition != "" {
			setSCC(condition)
		}
		w.write(a)
	}
}

// bitwise returns a logical operation on a and b, and sets SCC if that is not zero.
func (w width) bitwise(opcode string, invertsB bool) (result, b operand.Op) {
	result, b = w.read("a"), w.read("b")
	second := b
	if invertsB {
		second = w.part(build.GP64())
		emit("MOV"+string(w), second, b)
		w.do("NOT", second)
	}
	w.do(opcode, second, result)
	setSCC("NE")
	return result, b
}

func (w width) shift(opcode string) func() {
	return func() {
		a, count := w.read("a"), locate("b")
		build.MOVL(operand.Mem{Base: count}, count.As32())
		w.do(opcode, w.part(count), a, a)
		w.do("TEST", a, a)
		setSCC("NE")
		w.write(a)
	}
}

func (w width) compare(condition string) func() {
	return func() {
		w.do("CMP", w.read("a"), inMemory("b"))
		setSCC(condition)
	}
}

// extreme takes a if it meets a condition, and else b.
func extreme(condition, otherwise string) func() {
	return func() {
		a, b := dword.read("a"), dword.read("b")
		build.CMPL(a, b)
		setSCC(condition)
		width(otherwise).do("CMOVL", b, a)
		dword.write(a)
	}
}

func highProduct(extend string) func() {
	return func() {
		a, b := emit(extend, build.GP64(), inMemory("a")), emit(extend, build.GP64(), inMemory("b"))
		build.IMULQ(b, a)
		build.SHRQ(operand.U8(32), a)
		dword.write(a.(reg.GP).As32())
	}
}

// scalarRoutines are the common scalar instructions, and the steps that are no instruction's.
func scalarRoutines() map[string]func() {
	routines := map[string]func(){
		"s_add_u32": dword.arithmetic("ADD", "CS"), "s_addc_u32": dword.arithmetic("ADC", "CS"), "s_add_i32": dword.arithmetic("ADD", "OS"),
		"s_sub_u32": dword.arithmetic("SUB", "CS"), "s_subb_u32": dword.arithmetic("SBB", "CS"), "s_sub_i32": dword.arithmetic("SUB", "OS"),
		"s_mul_i32": dword.arithmetic("IMUL", ""), "s_mul_hi_u32": highProduct("MOVLQZX"), "s_mul_hi_i32": highProduct("MOVLQSX"),
		"s_min_i32": extreme("LT", "GE"), "s_max_i32": extreme("GE", "LT"), "s_min_u32": extreme("CS", "CC"), "s_max_u32": extreme("CC", "CS"),
		"s_cmp_eq_u64": pair.compare("EQ"), "s_cmp_lg_u64": pair.compare("NE"),
		"readlane_b32": func() { readLane(dword.read("b")) },
		"readfirstlane_b32": func() {
			lane := build.GP64()
			build.TZCNTQ(exec, lane)
			readLane(lane.As32())
		},
		"load_exec": func() { build.MOVQ(inMemory("a"), exec) },
		"stop_if_unequal": func() {
			build.CMPQ(pair.read("a"), inMemory("b"))
			build.JEQ(operand.LabelRef("equal"))
			jump(symbol("stop"))
			build.Label("equal")
		},
	}
	for name, conditions := range map[string][2]string{"eq": {"EQ", "EQ"}, "lg": {"NE", "NE"}, "lt": {"LT", "CS"}, "le": {"LE", "LS"}, "gt": {"GT", "HI"}, "ge": {"GE", "CC"}} {
		routines["s_cmp_"+name+"_i32"], routines["s_cmp_"+name+"_u32"] = dword.compare(conditions[0]), dword.compare(conditions[1])
	}
	for bits, w := range map[int]width{32: dword, 64: pair} {
		w.addBitRoutines(func(name string, body func()) { routines[fmt.Sprint("s_", name, bits)] = body })
	}
	return routines
}

func (w width) addBitRoutines(add func(name string, body func())) {
	add("mov_b", func() { w.write(w.read("a")) })
	add("cselect_b", func() {
		a, b := w.read("a"), w.read("b")
		build.CMPB(scc, operand.U8(0))
		width("EQ").do("CMOV"+string(w), b, a)
		w.write(a)
	})
	add("lshl_b", w.shift("SHLX"))
	add("lshr_b", w.shift("SHRX"))
	add("ashr_i", w.shift("SARX"))
	for name, opcode := range map[string]string{"and": "AND", "or": "OR", "xor": "XOR", "andn2": "AND", "orn2": "OR"} {
		invertsB := name == "andn2" || name == "orn2"
		add(name+"_b", func() {
			result, _ := w.bitwise(opcode, invertsB)
			w.write(result)
		})
		if w == pair {
			// EXEC is given as b.
			add(name+"_saveexec_b", func() {
				result, old := w.bitwise(opcode, invertsB)
				build.MOVQ(result, inMemory("b"))
				w.write(old)
			})
		}
	}
}

func readLane(lane operand.Op) {
	build.ANDL(operand.U8(63), lane)
	build.MOVL(operand.Mem{Base: locate("a"), Index: lane.(reg.GP).As64(), Scale: 4}, lane)
	dword.write(lane)
}
