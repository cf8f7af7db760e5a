package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are the AVX-512 kernels that work out and compare a wave's addresses.

// Predicates of VPCMPD and its kin.
const atMost, differs, above = 2, 4, 6

var tables = map[string]operand.Mem{}

// table returns the address of 16 read-only dwords.
func table(word func(i int) int) operand.Mem {
	var words [16]uint32
	for i := range words {
		words[i] = uint32(word(i))
	}
	key := fmt.Sprint(words)
	if _, ok := tables[key]; !ok {
		tables[key] = build.GLOBL(fmt.Sprint("table", len(tables)), attr.RODATA|attr.NOPTR)
		for i, word := range words {
			build.DATA(4*i, operand.U32(word))
		}
	}
	return tables[key]
}

func dword(name string) reg.Register { return build.Load(build.Param(name), build.GP32()) }

func wideDwords(from operand.Op) reg.VecVirtual {
	v := build.ZMM()
	build.VPBROADCASTD(from, v)
	return v
}

func wideQuads(from operand.Op) reg.VecVirtual {
	v := build.ZMM()
	build.VPBROADCASTQ(from, v)
	return v
}

func maskOf(bits reg.Register) reg.OpmaskVirtual {
	k := build.K()
	build.KMOVQ(bits, k)
	return k
}

// permuted returns the dwords of two vectors that an index names.
func permuted(index, low, high operand.Op) reg.VecVirtual {
	v := build.ZMM()
	build.VMOVUPS(index, v)
	build.VPERMI2D(high, low, v)
	return v
}

// reduce combines the elements of a vector, which have 4 or 8 bytes, and returns the result as a value of the function.
func reduce(combine func(...operand.Op), v reg.VecVirtual, bytes int, result string) {
	other := build.ZMM()
	for distance := 8; 4*distance >= bytes; distance /= 2 {
		build.VALIGND(operand.U8(distance), v, v, other)
		combine(other, v, v)
	}
	r := build.GP64()
	if build.VMOVQ(v.AsX(), r); bytes == 4 {
		build.Store(r.As32(), build.Return(result))
	} else {
		build.Store(r, build.Return(result))
	}
}

// storeJoined stores 16 addresses from their halves and an offset.
func storeJoined(dst operand.Mem, low, high, offset operand.Op) {
	for half := range 2 {
		whole := permuted(table(func(i int) int { return 8*half + i/2 + i%2*16 }), low, high)
		build.VMOVUPS(avx512.apply(build.VPADDQ, offset, whole), dst.Offset(64*half))
	}
}

func wideSpread() {
	x := avx512
	x.function("spread", "func(dst *[64]uint64, values *[64]uint32, offset uint32, base uint64) (largest uint32)")
	dst, values, offset, base := pointer("dst"), pointer("values"), wideDwords(dword("offset")), wideQuads(argument("base"))
	zero, largest := x.constant(0), x.constant(0)
	for at := 0; at < registerBytes; at += x.bytes {
		sum := x.apply(build.VPADDD, values.Offset(at), offset)
		build.VPMAXUD(sum, largest, largest)
		storeJoined(dst.Offset(2*at), sum, zero, base)
	}
	reduce(build.VPMAXUD, largest, 4, "largest")
	finish()
}

func wideJoin() {
	x := avx512
	x.function("join", "func(dst *[64]uint64, low, high *[64]uint32, offset uint64)")
	dst, low, high, offset := pointer("dst"), pointer("low"), pointer("high"), wideQuads(argument("offset"))
	for at := 0; at < registerBytes; at += x.bytes {
		storeJoined(dst.Offset(2*at), x.load(low.Offset(at)), x.load(high.Offset(at)), offset)
	}
	finish()
}

// findBreaks returns the lanes whose element, of 4 or 8 bytes, is not the one before plus a step.
func findBreaks(vectors []reg.VecVirtual, bytes int, step operand.Op) reg.Register {
	add, compare := build.VPADDD, build.VPCMPD
	if bytes == 8 {
		add, compare = build.VPADDQ, build.VPCMPQ
	}
	lanes := counter(1)
	for i, v := range vectors {
		before, k, bits := build.ZMM(), build.K(), build.GP64()
		build.VALIGND(operand.U8(16-bytes/4), vectors[max(i-1, 0)], v, before)
		compare(operand.U8(differs), avx512.apply(add, step, before), v, k)
		build.KMOVW(k, bits.As32())
		build.SHLQ(operand.U8(i*64/bytes), bits)
		build.ORQ(bits, lanes)
	}
	return lanes
}

func loadAll(from operand.Mem, bytes int) (vectors []reg.VecVirtual) {
	for at := 0; at < 64*bytes; at += avx512.bytes {
		vectors = append(vectors, avx512.load(from.Offset(at)))
	}
	return vectors
}

func wideBreaks() {
	avx512.function("breaks", "func(addr *[64]uint64, step uint64) (lanes uint64)")
	build.Store(findBreaks(loadAll(pointer("addr"), 8), 8, wideQuads(argument("step"))), build.Return("lanes"))
	finish()
}

// findSpan returns the lowest and the highest element, of 4 or 8 bytes, among some lanes.
func findSpan(vectors []reg.VecVirtual, bytes int, lanes reg.Register) {
	least, most := build.VPMINUD, build.VPMAXUD
	if bytes == 8 {
		least, most = build.VPMINUQ, build.VPMAXUQ
	}
	lowest, highest, k := avx512.constant(1<<32-1), avx512.constant(0), maskOf(lanes)
	for _, v := range vectors {
		least(v, lowest, k, lowest)
		most(v, highest, k, highest)
		build.KSHIFTRQ(operand.U8(64/bytes), k, k)
	}
	reduce(least, lowest, bytes, "lowest")
	reduce(most, highest, bytes, "highest")
}

func wideSpan() {
	avx512.function("span", "func(addr *[64]uint64, lanes uint64) (lowest, highest uint64)")
	findSpan(loadAll(pointer("addr"), 8), 8, argument("lanes"))
	finish()
}

// survey is span and breaks for the lower halves of addresses. It also finds the lanes whose upper halves are not upper.
func survey() {
	avx512.function("survey", "func(low, high *[64]uint32, lanes uint64, step, upper uint32) (lowest, highest uint32, breaks, others uint64)")
	vectors, high, upper, others := loadAll(pointer("low"), 4), pointer("high"), wideDwords(dword("upper")), counter(0)
	findSpan(vectors, 4, argument("lanes"))
	build.Store(findBreaks(vectors, 4, wideDwords(dword("step"))), build.Return("breaks"))
	for at := 0; at < registerBytes; at += avx512.bytes {
		k, bits := build.K(), build.GP64()
		build.VPCMPD(operand.U8(differs), high.Offset(at), upper, k)
		build.KMOVW(k, bits.As32())
		build.SHLQ(operand.U8(at/4), bits)
		build.ORQ(bits, others)
	}
	build.Store(others, build.Return("others"))
	finish()
}
