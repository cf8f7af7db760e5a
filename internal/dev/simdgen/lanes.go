package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are the memop kernels for AVX2.

func dwordArgument(name string) reg.VecVirtual {
	return avx2.broadcastGP(build.Load(build.Param(name), build.GP32()))
}

func quadArgument(name string) reg.VecVirtual {
	v := build.YMM()
	build.VMOVQ(argument(name), v.AsX())
	build.VPBROADCASTQ(v.AsX(), v)
	return v
}

func widen(from operand.Op) reg.VecVirtual {
	v := build.YMM()
	build.VPMOVZXDQ(from, v)
	return v
}

func upperHalf(v reg.VecVirtual) reg.VecVirtual {
	half := build.XMM()
	build.VEXTRACTI128(operand.U8(1), v, half)
	return half
}

func spread() {
	x := avx2
	x.function("spread", "func(dst *[64]uint64, values *[64]uint32, offset uint32, base uint64) (largest uint32)")
	dst, values, offset, base := pointer("dst"), pointer("values"), dwordArgument("offset"), quadArgument("base")
	largest := x.constant(0)
	for at := 0; at < registerBytes; at += x.bytes {
		sum := x.apply(build.VPADDD, values.Offset(at), offset)
		build.VPMAXUD(sum, largest, largest)
		build.VMOVUPS(x.apply(build.VPADDQ, base, widen(sum.AsX())), dst.Offset(2*at))
		build.VMOVUPS(x.apply(build.VPADDQ, base, widen(upperHalf(sum))), dst.Offset(2*at+x.bytes))
	}
	low, other := largest.AsX(), build.XMM()
	build.VPMAXUD(upperHalf(largest), low, low)
	for _, order := range []uint8{0b01_00_11_10, 0b10_11_00_01} {
		build.VPSHUFD(operand.U8(order), low, other)
		build.VPMAXUD(other, low, low)
	}
	result := build.GP32()
	build.VMOVD(low, result)
	build.Store(result, build.Return("largest"))
	finish()
}

func join() {
	x := avx2
	x.function("join", "func(dst *[64]uint64, low, high *[64]uint32, offset uint64)")
	dst, low, high, offset := pointer("dst"), pointer("low"), pointer("high"), quadArgument("offset")
	for at := 0; at < registerBytes; at += x.bytes / 2 {
		whole := x.apply(build.VORPS, widen(low.Offset(at)), x.apply(build.VPSLLQ, operand.U8(32), widen(high.Offset(at))))
		build.VMOVUPS(x.apply(build.VPADDQ, offset, whole), dst.Offset(2*at))
	}
	finish()
}

func shift() {
	x := avx2
	x.function("shift", "func(dst, values *[64]uint32, offset uint32)")
	dst, values, offset := pointer("dst"), pointer("values"), dwordArgument("offset")
	for at := 0; at < registerBytes; at += x.bytes {
		build.VMOVUPS(x.apply(build.VPADDD, values.Offset(at), offset), dst.Offset(at))
	}
	finish()
}

// breaks sets the bit of each lane whose address is not the one before plus a step.
func breaks() {
	x := avx2
	x.function("breaks", "func(addr *[64]uint64, step uint64) (lanes uint64)")
	addr, step, follows := pointer("addr"), quadArgument("step"), counter(0)
	later := step
	for at := 2*registerBytes - x.bytes; at >= 0; at -= x.bytes {
		four := build.GP64()
		// The addresses have only just been stored, and a load that straddled two of those stores would have to wait.
		these, next := x.load(addr.Offset(at)), build.YMM()
		build.VPERM2I128(operand.U8(0x21), later, these, next)
		build.VPALIGNR(operand.U8(8), these, next, next)
		build.VMOVMSKPD(x.apply(build.VPCMPEQQ, next, x.apply(build.VPADDQ, these, step)), four.As32())
		later = these
		build.SHLQ(operand.U8(4), follows)
		build.ORQ(four, follows)
	}
	build.SHLQ(operand.U8(1), follows)
	build.NOTQ(follows)
	build.Store(follows, build.Return("lanes"))
	finish()
}

// moveSignature takes the lanes' 32-bit offsets step bytes apart, and the last offset that fits in memory.
const moveSignature = "func(regs *[64]uint32, memory *byte, at *uint32, step int, last uint32) (done int)"

// eachEight runs body on eight lanes at a time, and stops before a group with a lane outside memory.
func eachEight(body func(regs operand.Mem, lanes [8]operand.Mem)) {
	regs, memory, at, step := pointer("regs"), pointer("memory"), pointer("at"), argument("step")
	last, done := build.Load(build.Param("last"), build.GP32()), counter(0)
	build.Label("group")
	var lanes [8]operand.Mem
	for i := range lanes {
		offset := build.GP64()
		build.MOVLQZX(at, offset)
		build.ADDQ(step, at.Base)
		build.CMPL(offset.As32(), last)
		build.JA(operand.LabelRef("end"))
		lanes[i] = memory.Idx(offset, 1)
	}
	body(regs.Idx(done, 4), lanes)
	build.ADDQ(operand.U8(8), done)
	build.CMPQ(done, operand.U8(64))
	build.JB(operand.LabelRef("group"))
	build.Label("end")
	build.Store(done, build.Return("done"))
	finish()
}

// transpose swaps rows and columns of the 4 by 4 dwords in each half of four vectors.
func transpose(v [4]reg.VecVirtual) [4]reg.VecVirtual {
	x := avx2
	a, b := x.apply(build.VUNPCKLPS, v[1], v[0]), x.apply(build.VUNPCKLPS, v[3], v[2])
	c, d := x.apply(build.VUNPCKHPS, v[1], v[0]), x.apply(build.VUNPCKHPS, v[3], v[2])
	return [4]reg.VecVirtual{
		x.apply(build.VUNPCKLPD, b, a), x.apply(build.VUNPCKHPD, b, a),
		x.apply(build.VUNPCKLPD, d, c), x.apply(build.VUNPCKHPD, d, c),
	}
}

// gather loads 16 bytes for each lane and keeps the first dwords of them.
func gather(dwords int) {
	avx2.function(fmt.Sprintf("gather%d", 4*dwords), moveSignature)
	eachEight(func(regs operand.Mem, lanes [8]operand.Mem) {
		var rows [4]reg.VecVirtual
		for i := range rows {
			rows[i] = build.YMM()
			build.VMOVUPS(lanes[i], rows[i].AsX())
			build.VINSERTF128(operand.U8(1), lanes[i+4], rows[i], rows[i])
		}
		columns := transpose(rows)
		for r, column := range columns[:dwords] {
			build.VMOVUPS(column, regs.Offset(r*registerBytes))
		}
	})
}

// scatter8 stores 8 bytes for each lane, in lane order.
func scatter8() {
	x := avx2
	x.function("scatter8", moveSignature)
	eachEight(func(regs operand.Mem, lanes [8]operand.Mem) {
		low, high := x.load(regs), x.load(regs.Offset(registerBytes))
		a, b := x.apply(build.VUNPCKLPS, high, low), x.apply(build.VUNPCKHPS, high, low)
		for i, pair := range []reg.Register{a.AsX(), b.AsX(), upperHalf(a), upperHalf(b)} {
			build.VMOVLPS(pair, lanes[2*i])
			build.VMOVHPS(pair, lanes[2*i+1])
		}
	})
}

// scatter16 stores 16 bytes for each lane, in lane order.
func scatter16() {
	avx2.function("scatter16", moveSignature)
	eachEight(func(regs operand.Mem, lanes [8]operand.Mem) {
		var columns [4]reg.VecVirtual
		for r := range columns {
			columns[r] = avx2.load(regs.Offset(r * registerBytes))
		}
		rows := transpose(columns)
		for i, row := range rows {
			build.VMOVUPS(row.AsX(), lanes[i])
		}
		for i, row := range rows {
			build.VEXTRACTF128(operand.U8(1), row, lanes[i+4])
		}
	})
}
