package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const unpackSignature = "func(dst *float32, src *uint32, registers int)"

// unpack turns each register into one plane of 64 floats for each of its items.
func (x extension) unpack(items func(words reg.VecVirtual) []reg.VecVirtual) {
	dst, src := pointer("dst"), pointer("src")
	repeat("register", argument("registers"), func() {
		var planes []reg.VecVirtual
		for at := 0; at < registerBytes; at += x.bytes {
			planes = items(x.load(src.Offset(at)))
			for i, plane := range planes {
				build.VMOVUPS(plane, dst.Offset(i*registerBytes+at))
			}
		}
		advance(src, registerBytes)
		advance(dst, len(planes)*registerBytes)
	})
	finish()
}

func (x extension) unpackBF16() {
	x.function("unpackBF16", unpackSignature)
	high := x.constant(0xffff0000)
	x.unpack(func(words reg.VecVirtual) []reg.VecVirtual {
		return []reg.VecVirtual{x.apply(build.VPSLLD, operand.U8(16), words), x.apply(build.VANDPS, high, words)}
	})
}

func (x extension) unpackF16() {
	x.function("unpackF16", unpackSignature)
	lowHalf := x.constant(0xffff)
	x.unpack(func(words reg.VecVirtual) []reg.VecVirtual {
		low, high := x.apply(build.VANDPS, lowHalf, words), x.apply(build.VPSRLD, operand.U8(16), words)
		if x.wide() {
			for _, v := range []reg.VecVirtual{low, high} {
				build.VPMOVDW(v, v.AsY())
				build.VCVTPH2PS(v.AsY(), v)
			}
			return []reg.VecVirtual{low, high}
		}
		const joinHalves = 0b11_01_10_00
		build.VPACKUSDW(high, low, low)
		build.VPERMQ(operand.U8(joinHalves), low, low)
		build.VEXTRACTI128(operand.U8(1), low, high.AsX())
		build.VCVTPH2PS(low.AsX(), low)
		build.VCVTPH2PS(high.AsX(), high)
		return []reg.VecVirtual{low, high}
	})
}

func (x extension) unpackI8() {
	x.function("unpackI8", unpackSignature)
	x.unpack(func(words reg.VecVirtual) []reg.VecVirtual {
		planes := make([]reg.VecVirtual, 4)
		for i := range planes {
			planes[i] = x.apply(build.VPSRAD, operand.U8(24), x.apply(build.VPSLLD, operand.U8(24-8*i), words))
			build.VCVTDQ2PS(planes[i], planes[i])
		}
		return planes
	})
}

// The indices of unpackSmall's constants, which the matrix package fills in the same order.
const (
	width = iota
	magnitudeMask
	exponentShift
	exponentBias
	smallestNormal
	specialMask
	specialCode
	constantCount
)

// unpackSmall decodes and scales 4- or 8-bit floats. It works on each item at the top of its dword.
// With n the value that a code would have if it were normal, its true value is
// min(n, 2n - smallest normal). It reports whether it met an infinity or a NaN, which it decodes wrongly.
func (x extension) unpackSmall() {
	x.function("unpackSmall", "func(dst *float32, src *uint32, registers, items int, constants *[7]uint32, scales *[64]float32) (special bool)")
	dst, src, table, items := pointer("dst"), pointer("src"), pointer("constants"), argument("items")
	var k [constantCount]reg.VecVirtual
	for i := range k {
		k[i] = x.broadcast(table.Offset(4 * i))
	}
	sign, nearest := x.constant(1<<31), x.constant(1)
	build.SHLQ(operand.U8(8), items)
	repeat("register", argument("registers"), func() {
		scales := pointer("scales")
		repeat("lanes", counter(registerBytes/x.bytes), func() {
			words, at := x.load(src), build.GP64()
			build.MOVQ(items, at)
			build.Label("item")
			build.VPMINUD(x.apply(build.VXORPS, k[specialCode], x.apply(build.VANDPS, k[specialMask], words)), nearest, nearest)
			n := x.apply(build.VPSRLVD, k[exponentShift], x.apply(build.VANDPS, k[magnitudeMask], words))
			build.VPADDD(k[exponentBias], n, n)
			build.VMINPS(x.apply(build.VSUBPS, k[smallestNormal], x.apply(build.VADDPS, n, n)), n, n)
			build.VORPS(x.apply(build.VANDPS, sign, words), n, n)
			build.VMOVUPS(x.apply(build.VMULPS, scales, n), dst.Idx(at, 1).Offset(-registerBytes))
			build.VPSLLVD(k[width], words, words)
			build.SUBQ(operand.U32(registerBytes), at)
			build.JNZ(operand.LabelRef("item"))
			for _, m := range []operand.Mem{dst, src, scales} {
				advance(m, x.bytes)
			}
		})
		build.LEAQ(dst.Idx(items, 1).Offset(-registerBytes), dst.Base)
	})
	build.Store(x.anyZero(nearest), build.Return("special"))
	finish()
}

func (x extension) anyZero(v reg.VecVirtual) reg.Register {
	if x.wide() {
		mask := build.K()
		build.VPTESTNMD(v, v, mask)
		build.KORTESTW(mask, mask)
	} else {
		build.VPCMPEQD(x.constant(0), v, v)
		build.VPTEST(v, v)
	}
	found := build.GP8()
	build.SETNE(found)
	return found
}
