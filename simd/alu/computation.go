package alu

import (
	"errors"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// computation turns an instruction's sources into its result for all lanes, and writes no register.
type computation struct {
	src  [3]source
	mask scalarSource
	// fast is all that is needed while the MODE bits in watched are as in usualMode.
	fast    kernel
	watched uint32
	// rounded are the watched bits that fast depends on itself; the others only call for flushing.
	rounded uint32
	op      vectorOp
	// finish applies omod and clamp to a float result.
	finish kernel
}

const usualMode = modeIEEE | (modeDenormalsIn|modeDenormalsOut)*5

func newComputation(op vectorOp, inst *isa.Inst, layout wave.Layout) (*computation, error) {
	c := &computation{op: op}
	operands := inst.Src
	if op.has(accumulates) {
		operands[2] = inst.Dst
	}
	var errs [4]error
	for i, t := range op.src {
		c.src[i], errs[i] = newSource(operands[i], t, i, layout)
		if !op.has(keepsDenormals) {
			c.watched |= t.modeField(modeDenormalsIn)
		}
		c.rounded |= choose[uint32](t.kind == floating, modeIEEE, 0)
	}
	switch {
	case op.has(readsMask):
		c.mask, errs[3] = newScalarSource(operands[2], 2)
	case op.has(readsVCC):
		c.mask, errs[3] = newScalarSource(isa.S(isa.VCC, 2), 2)
	}
	c.chooseKernels(inst)
	return c, errors.Join(errs[:]...)
}

func (c *computation) chooseKernels(inst *isa.Inst) {
	op, clamp := &c.op, inst.Flags.Has(isa.Clamp)
	switch {
	case op.has(unmodified):
	case op.dst.kind == floating && (clamp || inst.OMod != 0):
		c.finish = outputModifiers(op.dst, inst.OMod, clamp)
	case clamp && op.saturating != nil:
		op.run, op.fast, op.recipe = op.saturating, nil, nil
	}
	c.fast = op.fast
	if c.fast == nil {
		c.fast = op.run
	}
	c.rounded |= op.dst.modeField(modeRound)
	if op.dst.kind == floating && op.dst.bits == 16 {
		c.rounded |= modeSaturate | modeRound // v_fma_mixlo_f16 rounds to f32 first
	}
	c.watched |= c.rounded | op.dst.modeField(modeDenormalsOut)
}

// reads reports whether a source starts at a vector register.
func (c *computation) reads(reg int) bool {
	return slices.ContainsFunc(c.src[:], func(o source) bool { return o.inVGPR && o.reg == reg })
}

// alwaysFast reports whether fast alone gives the result in the usual MODE.
func (c *computation) alwaysFast() bool { return c.finish == nil && !c.op.has(flushesDenormals) }

// run leaves the result in d, and returns the mask result.
func (c *computation) run(s *wave.State, d *vec) uint64 {
	op, mode := &c.op, s.Mode
	if op.has(flushesDenormals) {
		mode &^= (modeDenormalsIn | modeDenormalsOut) * 5
	}
	unusual := (mode ^ usualMode) & c.watched
	var in [3]*vec
	for i := range in {
		in[i] = c.src[i].get(s)
		if unusual&op.src[i].modeField(modeDenormalsIn) != 0 {
			flushed := workspace(s, c.src[i].slot)
			flush(flushed, in[i], op.src[i])
			in[i] = flushed
		}
	}
	flags := choose(unusual&c.rounded == 0, c.fast, op.run)(d, in[0], in[1], in[2], c.mask.read(s), mode)
	if c.finish != nil {
		c.finish(d, d, d, d, 0, mode)
	}
	if unusual&op.dst.modeField(modeDenormalsOut) != 0 {
		flush(d, d, op.dst)
	}
	return flags
}

var flush32 = fastKernels["flush_f32"]

// flush turns the denormals of a float operand into zeros of the same sign.
func flush(d, a *vec, t element) {
	for n := range t.dwords() {
		out, in := register(d, n), register(a, n)
		switch t.bits {
		case 32:
			flush32(out, in, in, in, 0, 0)
		case 16:
			for i, x := range in {
				out[i] = flushHalves(x, 0x7c00)
			}
		default:
			for i, top := range register(a, 1) {
				out[i] = choose(top&0x7ff00000 != 0, in[i], in[i]&(uint32(n)<<31))
			}
		}
	}
}

// flushHalves flushes the two 16-bit floats in x, whose exponent field is given.
func flushHalves(x, exponent uint32) uint32 {
	return x &^ (choose[uint32](x&exponent == 0, 0x7fff, 0) | choose[uint32](x>>16&exponent == 0, 0x7fff0000, 0))
}

func outputModifiers(t element, omod uint8, clamp bool) kernel {
	factor, single := [...]float64{1, 2, 4, 0.5}[omod&3], t.times(1)
	return uniform(t, 1).raw(func(a, _, _ uint64, mode uint32) (result uint64) {
		// The hardware ignores omod in IEEE mode and when denormal results are allowed.
		scales := factor != 1 && mode&(modeIEEE|t.modeField(modeDenormalsOut)) == 0
		for n := range t.count {
			x := single.decode(a >> (n * t.bits))
			if scales && !math.IsNaN(x) {
				x = choose(math.Abs(x*factor) < t.smallestNormal(), 0, x*factor)
			}
			if clamp && (!math.IsNaN(x) || mode&modeClampNaN != 0) {
				x = choose(x > 0, min(x, 1), 0)
			}
			result |= single.encode(x, mode) << (n * t.bits)
		}
		return result
	}).run
}
