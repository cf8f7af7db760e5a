package alu

import (
	"errors"
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// compilePacked runs op, the opcode for one element, once for each half of the result.
func compilePacked(op vectorOp, inst isa.Inst, layout wave.Layout) (compiled, error) {
	if op.run == nil {
		return compiled{}, errNotALU
	}
	low, high := inst, inst
	switch inst.Op.Name {
	case "v_pk_mov_b32":
		high.Src[0], high.OpSelHi, high.NegHi = inst.Src[1], inst.OpSel>>1, inst.NegLo>>1
	case "v_pk_fmac_f16":
		low.OpSel, high.OpSelHi = 0, 7
	}
	lo, errLo := newHalf(op, low, low.OpSel, low.NegLo, layout)
	hi, errHi := newHalf(op, high, high.OpSelHi, high.NegHi, layout)
	dwords := op.dst.times(2).dwords()
	dst, errDst := vectorRegister(inst.Dst, dwords, layout)
	if err := errors.Join(errLo, errHi, errDst); err != nil {
		return compiled{}, err
	}
	return compiled{run: choose(dwords == 1, packHalves, packDwords)(lo, hi, dst), translation: translatePacked(lo, hi, dst, dwords)}, nil
}

// newHalf returns the computation of one half, given which half of each source it reads and negates.
func newHalf(op vectorOp, inst isa.Inst, selects, negates uint8, layout wave.Layout) (*computation, error) {
	for i := range inst.Src {
		if o := &inst.Src[i]; op.dst.bits == 32 && selects>>i&1 != 0 {
			o.Value >>= 32
			o.Reg += uint16(bit(o.Kind != isa.Special))
		}
	}
	c, err := newComputation(op, &inst, layout)
	if err != nil {
		return nil, err
	}
	if _, err = c.addShuffle(&inst); err != nil {
		return nil, err
	}
	for i, t := range op.src {
		if t.bits == 16 && selects>>i&1 != 0 {
			c.src[i].extract(16, 16, false)
		}
		if t.bits != 0 && negates>>i&1 != 0 {
			c.src[i].setSigns(0, t.signBits())
		}
	}
	return c, nil
}

var shiftAndMerge = fastKernels["lshl_or_b32"]

func packHalves(lo, hi *computation, dst int) wave.Func {
	return func(s *wave.State) {
		low, high := workspace(s, resultSlot), workspace(s, spareSlot)
		lo.run(s, low)
		hi.run(s, high)
		shiftAndMerge(low, high, splat(16), low, 0, 0)
		commit(&s.VGPR[dst], low, 1, lo.src[0].shuffle.written(s.Exec()))
	}
}

func packDwords(lo, hi *computation, dst int) wave.Func {
	inPlace := lo.alwaysFast() && !hi.reads(dst)
	return func(s *wave.State) {
		exec := s.Exec()
		if inPlace && exec == allLanes && (s.Mode^usualMode)&lo.watched == 0 {
			lo.fast(&s.VGPR[dst], lo.src[0].get(s), lo.src[1].get(s), lo.src[2].get(s), 0, s.Mode)
			hi.fast(&s.VGPR[dst+1], hi.src[0].get(s), hi.src[1].get(s), hi.src[2].get(s), 0, s.Mode)
			return
		}
		result := workspace(s, resultSlot)
		lo.run(s, result)
		hi.run(s, register(result, 1))
		commit(&s.VGPR[dst], result, 2, exec)
	}
}

// mixOp describes a v_fma_mix, whose op_sel_hi says which sources are f16, and rewrites inst's
// modifiers into those of an ordinary instruction.
func mixOp(name string, inst *isa.Inst) vectorOp {
	sig := takes(choose(name == "fma_mix_f32", f32, f16))
	for i := range sig.src {
		o := &inst.Src[i]
		sig.src[i] = choose(inst.OpSelHi>>i&1 != 0, f16, f32)
		o.Neg, o.Abs = o.Neg || inst.NegLo>>i&1 != 0, o.Abs || inst.NegHi>>i&1 != 0
		// An inline float is decoded as f16, and takes the type that the source really has.
		if o.Kind == isa.Const && sig.src[i] == f32 && o.Value > 64 && o.Value < 0xfff0 {
			o.Value = uint64(math.Float32bits(minifloat.FromF16(uint16(o.Value))))
		}
	}
	inst.OpSel = inst.OpSel&7 | uint8(bit(name == "fma_mixhi_f16"))<<3
	op := sig.real(func(a, b, c float64, e context) float64 {
		e.result = f32
		return f32.decode(f32.encode(e.fma(a, b, c), e.mode))
	}).with(merges)
	op.fast, op.recipe = mixKernel(sig), mixRecipe(sig)
	return op
}

func mixKernel(sig signature) kernel {
	halfA, halfB, halfC, halfD := sig.src[0] == f16, sig.src[1] == f16, sig.src[2] == f16, sig.dst == f16
	read := func(x uint32, half bool) uint32 {
		if half {
			return fromF16(x)
		}
		return x
	}
	return func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
		for i := range d {
			if d[i] = fma32(read(a[i], halfA), read(b[i], halfB), read(c[i], halfC)); halfD {
				d[i] = toF16(d[i])
			}
		}
		return 0
	}
}

func mixRecipe(sig signature) recipe {
	return func(p *planner, o operands) {
		for i, source := range []*place{&o.a, &o.b, &o.c} {
			if sig.src[i] == f16 {
				p.add("cvt_f32_f16", operands{d: temporary(i), a: *source})
				*source = temporary(i)
			}
		}
		if p.add("fma_f32", o); sig.dst == f16 {
			o.a = o.d
			p.add("cvt_f16_f32", o)
		}
	}
}
