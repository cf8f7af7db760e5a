package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// registerBytes is the size of one GPU vector register: 64 dwords.
const registerBytes = 256

// extension is a vector instruction set.
type extension struct {
	name string
	// bytes is the width of a vector.
	bytes  int
	vector func() reg.VecVirtual
}

var (
	avx2   = extension{"AVX2", 32, build.YMM}
	avx512 = extension{"AVX512", 64, build.ZMM}
)

func (x extension) wide() bool { return x.bytes == 64 }

func (x extension) function(name, signature string) {
	build.TEXT(name+x.name, attr.NOSPLIT, signature)
	build.Pragma("noescape")
}

func finish() {
	build.VZEROUPPER()
	build.RET()
}

func argument(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func pointer(name string) operand.Mem { return operand.Mem{Base: argument(name)} }

func (x extension) load(from operand.Mem) reg.VecVirtual {
	v := x.vector()
	build.VMOVUPS(from, v)
	return v
}

func (x extension) broadcast(from operand.Op) reg.VecVirtual {
	v := x.vector()
	build.VPBROADCASTD(from, v)
	return v
}

func (x extension) broadcastGP(from reg.Register) reg.VecVirtual {
	low := build.XMM()
	build.VMOVD(from, low)
	return x.broadcast(low)
}

func (x extension) constant(bits uint32) reg.VecVirtual {
	r := build.GP32()
	build.MOVL(operand.U32(bits), r)
	return x.broadcastGP(r)
}

// apply returns the result of a three-operand instruction, whose sources are in Go's order.
func (x extension) apply(instruction func(...operand.Op), a, b operand.Op) reg.VecVirtual {
	v := x.vector()
	instruction(a, b, v)
	return v
}

func advance(m operand.Mem, bytes int) { build.ADDQ(operand.U32(bytes), m.Base) }

// repeat runs body count times, which must be at least once.
func repeat(label string, count reg.Register, body func()) {
	build.Label(label)
	body()
	build.DECQ(count)
	build.JNZ(operand.LabelRef(label))
}

func counter(n int) reg.Register {
	r := build.GP64()
	build.MOVQ(operand.U32(n), r)
	return r
}
