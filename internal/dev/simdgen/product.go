package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	quietNaN  = 0x7fc00000
	cacheLine = 64
)

// product multiplies into as many accumulator registers of an n by n result as the host's
// registers hold: four with AVX-512 and one with AVX2.
func (x extension) product(n int) {
	x.function(fmt.Sprintf("product%d", n), "func(d, c *uint32, a, b *float32, k, stride int)")
	d, c, a, b := pointer("d"), pointer("c"), pointer("a"), pointer("b")
	k, stride := argument("k"), argument("stride")
	sums := make([]reg.VecVirtual, x.bytes/4)
	for i := range sums {
		sums[i] = x.load(c.Offset(i * x.bytes))
	}
	// Kernels walk through their accumulators in order, and those of a whole GPU outgrow the host's caches.
	for at := 0; at < len(sums)*x.bytes; at += cacheLine {
		build.PREFETCHT0(c.Offset(4*registerBytes + at))
	}
	build.SHLQ(operand.U8(2), stride)
	repeat("step", k, func() {
		columns := make([]reg.VecVirtual, 4*n/x.bytes)
		for i := range columns {
			columns[i] = x.load(b.Offset(i * x.bytes))
		}
		for i := 0; i < len(sums); i += len(columns) {
			register, lane := i*x.bytes/registerBytes, i*x.bytes%registerBytes/4
			factor := a.Offset(4 * (register + lane/n*4))
			if len(columns) == 1 {
				build.VFMADD231PS_BCST(factor, columns[0], sums[i])
				continue
			}
			v := x.vector()
			build.VBROADCASTSS(factor, v)
			for j, column := range columns {
				build.VFMADD231PS(v, column, sums[i+j])
			}
		}
		build.ADDQ(stride, a.Base)
		build.ADDQ(stride, b.Base)
	})
	nan := x.constant(quietNaN)
	for i, sum := range sums {
		x.replaceNaNs(sum, nan)
		build.VMOVUPS(sum, d.Offset(i*x.bytes))
	}
	finish()
}

func (x extension) replaceNaNs(v, with reg.VecVirtual) {
	const unordered = 3
	if x.wide() {
		mask := build.K()
		build.VCMPPS(operand.U8(unordered), v, v, mask)
		build.VMOVAPS(with, mask, v)
		return
	}
	mask := x.vector()
	build.VCMPPS(operand.U8(unordered), v, v, mask)
	build.VBLENDVPS(mask, with, v, v)
}

// addIntegers adds whole numbers held as floats to integer registers.
func (x extension) addIntegers() {
	x.function("addIntegers", "func(d, c, sums *uint32, registers int)")
	d, c, sums := pointer("d"), pointer("c"), pointer("sums")
	repeat("register", argument("registers"), func() {
		for at := 0; at < registerBytes; at += x.bytes {
			v := x.vector()
			build.VCVTTPS2DQ(sums.Offset(at), v)
			build.VMOVUPS(x.apply(build.VPADDD, c.Offset(at), v), d.Offset(at))
		}
		for _, m := range []operand.Mem{d, c, sums} {
			advance(m, registerBytes)
		}
	})
	finish()
}
