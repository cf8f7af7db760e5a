package tile

import (
	"fmt"

	"github.com/cdnasim/cdnasim/isa"
)

// scaleBlock is the number of elements that share a scale.
const scaleBlock = 32

// MMA adds the product of a and b to d. a is row-major and b column-major, with the same lanes and
// run; pass b.T() for a tile that holds rows of the transpose. d is an F32 tile, or I32 for I8 operands, in an [Accumulator]
// layout. An accumulator that has been converted serves as an operand as it is, if the other operand
// is loaded with runs of 4.
func (k *Kernel) MMA(d, a, b Reg) { k.multiply(product{d: d, a: a, b: b, accumulate: true}) }

// MatMul is MMA that overwrites d instead of adding to it.
func (k *Kernel) MatMul(d, a, b Reg) { k.multiply(product{d: d, a: a, b: b}) }

// ScaledMMA is MMA for MXFP8 and MXFP4 on gfx950. The operands are in the [Operands] layout. The scales
// are E8M0 tiles with runs of 1: one column for every 32 of a, and one row for every 32 of b.
func (k *Kernel) ScaledMMA(d, a, b, aScales, bScales Reg) {
	for _, pair := range [][2]Reg{{a, aScales}, {b.T(), bScales.T()}} {
		x, scales := pair[0], pair[1]
		require(x.typ == FP8 || x.typ == FP4, "only fp8 and fp4 tiles take scales, not %s", x.typ)
		require(x.layout == Operands(x.typ, x.layout.Lanes), "a scaled operand must be in the Operands layout, not %s", x.layout)
		require(scales.typ == E8M0 && scales.layout == Layout{RowMajor, x.layout.Lanes, 1} && scales.rows == x.rows && scales.cols*scaleBlock == x.cols,
			"%s needs %dx%d e8m0 scales with runs of 1, not %s", x, x.rows, x.cols/scaleBlock, scales)
	}
	k.multiply(product{d, a, b, aScales, bScales, true})
}

// Sums returns the type in which an MMA adds up products of this type.
func (t Type) Sums() Type {
	if t == I8 {
		return I32
	}
	return F32
}

type product struct {
	d, a, b, aScales, bScales Reg
	accumulate                bool
}

func (p product) scaled() bool { return p.aScales.typ == E8M0 }

func (p product) check() {
	d, a, b := p.d, p.a, p.b
	a.check()
	require(a.rows == d.rows && a.cols == b.rows && b.cols == d.cols, "cannot multiply %s by %s into %s", a, b, d)
	require(a.typ == b.typ && d.typ == a.typ.Sums(), "MMA multiplies two tiles of one type into f32, or of i8 into i32, not %s and %s into %s", a.typ, b.typ, d.typ)
	require(a.layout.Major == RowMajor && b.layout == a.layout.T(),
		"MMA needs a row-major a and a column-major b with equal lanes and runs; a is %s and b is %s", a.layout, b.layout)
	require(a.layout.Lanes == 16 || a.layout.Lanes == 32, "an MFMA needs a layout of 16 or 32 lanes, not %d", a.layout.Lanes)
	want := Accumulator(a.layout.Lanes)
	require(d.layout == want || d.layout == want.T(), "the result must be in the layout Accumulator(%d) or its transpose, not %s", want.Lanes, d.layout)
}

func (k *Kernel) multiply(p product) {
	p.check()
	if p.d.layout.Major == RowMajor {
		// An MFMA gives each lane part of a column, so compute the transpose.
		p = product{p.d.T(), p.b.T(), p.a.T(), p.bScales.T(), p.aScales.T(), p.accumulate}
	}
	lanes := p.a.layout.Lanes
	op, depth := k.chooseMFMA(p)
	in, out := p.a.typ.dwords(depth*lanes/waveLanes), lanes*lanes/waveLanes
	// Depth goes outermost, so that MFMAs on one accumulator are as far apart as they can be.
	for step := range p.a.cols / depth {
		for i := range p.a.strips() {
			for j := range p.b.strips() {
				inst := isa.Inst{Op: op, Dst: p.d.Registers(j, i*out, out)}
				inst.Src = [3]isa.Operand{p.a.Registers(i, step*in, in), p.b.Registers(j, step*in, in), inst.Dst}
				if step == 0 && !p.accumulate {
					inst.Src[2] = isa.Bits(0)
				}
				if p.scaled() {
					inst.Scale = [2]isa.Operand{p.aScales.Registers(i, step, 1), p.bScales.Registers(j, step, 1)}
				}
				if p.a.typ == FP4 {
					const e2m1 = 4
					inst.CBSZ, inst.BLGP = e2m1, e2m1
				}
				k.add(inst)
			}
		}
	}
}

// mfmas lists each type's instructions, deepest first. The depth is that of the 16x16 shape, and
// twice that of the 32x32 one.
var mfmas = map[Type][]struct {
	suffix string
	depth  int
}{
	F32:  {{"f32", 4}},
	BF16: {{"bf16", 32}, {"bf16", 16}},
	F16:  {{"f16", 32}, {"f16", 16}},
	FP8:  {{"f8f6f4", 128}, {"fp8_fp8", 32}},
	FP4:  {{"f8f6f4", 128}},
	I8:   {{"i8", 64}, {"i8", 32}},
}

// chooseMFMA returns the deepest instruction that the architecture has and that divides the operands.
func (k *Kernel) chooseMFMA(p product) (*isa.Op, int) {
	family, lanes, least := "v_mfma", p.a.layout.Lanes, 0
	if p.scaled() {
		family = "v_mfma_scale"
	}
	for _, m := range mfmas[p.a.typ] {
		depth := m.depth * 16 / lanes
		if op, ok := isa.Lookup(k.Arch(), fmt.Sprintf("%s_%s_%dx%dx%d_%s", family, p.d.typ, lanes, lanes, depth, m.suffix)); ok {
			if p.a.cols%depth == 0 {
				return op, depth
			}
			least = depth
		}
	}
	require(least > 0, "%s has no %s instruction for %s", k.Arch(), family, p.a.typ)
	fail("the operands are %d deep, and %s MFMAs need a multiple of %d", p.a.cols, p.a.typ, least)
	return nil, 0
}
