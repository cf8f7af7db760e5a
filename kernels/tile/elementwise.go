package tile

import (
	"math"

	"github.com/cdnasim/cdnasim/isa"
)

// Elements is a [Reg] or a [Vec] of F32, BF16 or F16 values.
type Elements interface{ elements() laneElements }

// Source is an input of a map: [Elements] like the destination, a [Vec] to broadcast over a destination
// tile, or one F32 number for all elements, as a float32, a float64 or an isa.Operand.
type Source = any

// laneElements locates the elements that one lane holds of a Reg or a Vec: so many items in each strip (see Layout).
type laneElements struct {
	typ    Type
	layout Layout
	// A Vec has zero strips or zero items: it repeats in that direction.
	strips, items int
	first         isa.Operand
	stride        int
}

func (r Reg) elements() laneElements {
	r.check()
	return laneElements{r.typ, r.layout, r.strips(), r.depth() * r.layout.Lanes / waveLanes, r.first, r.stride}
}

func (v Vec) elements() laneElements {
	if v.along {
		return laneElements{v.typ, v.layout, 0, v.values(), v.first, 0}
	}
	return laneElements{v.typ, v.layout, v.values(), 0, v.first, 1}
}

// register returns the register that holds an element.
func (l laneElements) register(strip, item int) isa.Operand {
	require(l.typ == F32 || l.typ.Bits() == 16, "maps and reductions work on f32, bf16 and f16, not %s", l.typ)
	if l.items == 0 {
		item = 0
	}
	return part(l.first, strip*l.stride+item*l.typ.Bits()/32, 1)
}

// covers reports whether l has a value for each element of dst, in the same lanes.
func (l laneElements) covers(dst laneElements) bool {
	sameRuns := l.items == 0 || l.layout.Run == dst.layout.Run
	return l.layout.Major == dst.layout.Major && l.layout.Lanes == dst.layout.Lanes && sameRuns &&
		(l.strips == 0 || l.strips == dst.strips) && (l.items == 0 || l.items == dst.items)
}

// elementF32 returns a register that holds an element as F32.
func (k *Kernel) elementF32(l laneElements, strip, item int) isa.Operand {
	register := l.register(strip, item)
	if l.typ == F32 {
		return register
	}
	wide := k.Temp(isa.VGPR, 1)
	k.unpack(wide, l.typ, register, item%2 == 1)
	return wide
}

// Map sets each element of dst to a function of the sources. It calls emit once for each element that a lane
// holds, with F32 operands: 16-bit sources are widened first, and results for a 16-bit dst are rounded after.
func (k *Kernel) Map(dst Elements, emit func(out isa.Operand, in []isa.Operand), sources ...Source) {
	require(dst != nil && emit != nil, "Map needs a destination and a function")
	to := dst.elements()
	inputs := make([]func(strip, item int) isa.Operand, len(sources))
	for i, source := range sources {
		inputs[i] = k.input(dst, source)
	}
	for strip := range max(to.strips, 1) {
		var pair [2]isa.Operand
		for item := range max(to.items, 1) {
			in := make([]isa.Operand, len(inputs))
			for i, input := range inputs {
				in[i] = input(strip, item)
			}
			if to.typ == F32 {
				emit(to.register(strip, item), in)
				continue
			}
			pair[item%2] = k.Temp(isa.VGPR, 1)
			emit(pair[item%2], in)
			if item%2 == 1 {
				k.pack(to.register(strip, item), to.typ, pair[0], pair[1])
			}
		}
	}
}

func (k *Kernel) input(dst Elements, source Source) func(strip, item int) isa.Operand {
	switch s := source.(type) {
	case Elements:
		from := s.elements()
		require(from.covers(dst.elements()), "%s (%s) does not line up with %s (%s)", s, from.layout, dst, dst.elements().layout)
		return func(strip, item int) isa.Operand { return k.elementF32(from, strip, item) }
	case float32, float64, isa.Operand:
		return func(int, int) isa.Operand { return k.Operand(s) }
	}
	fail("a map takes a Reg, a Vec, a float such as 1.0, or a register, not a %T", source)
	return nil
}

func (k *Kernel) unary(mnemonic string, dst Elements, a Source) {
	k.Map(dst, func(out isa.Operand, in []isa.Operand) { k.Emit(mnemonic, out, in[0]) }, a)
}

// binary puts a constant or a scalar first, where the short encoding takes it. reversed has the sources swapped.
func (k *Kernel) binary(mnemonic, reversed string, dst Elements, a, b Source) {
	k.Map(dst, func(out isa.Operand, in []isa.Operand) {
		if in[1].Kind == isa.Const || in[1].Kind == isa.SGPR {
			k.Emit(reversed, out, in[1], in[0])
		} else {
			k.Emit(mnemonic, out, in[0], in[1])
		}
	}, a, b)
}

// Set sets dst to a.
func (k *Kernel) Set(dst Elements, a Source) { k.unary("v_mov_b32", dst, a) }

// Exp2 sets dst to 2 to the power of a. Results below 2^-126 become zero.
func (k *Kernel) Exp2(dst Elements, a Source) { k.unary("v_exp_f32", dst, a) }

// Log2 sets dst to the base-2 logarithm of a.
func (k *Kernel) Log2(dst Elements, a Source) { k.unary("v_log_f32", dst, a) }

// Reciprocal sets dst to 1 / a.
func (k *Kernel) Reciprocal(dst Elements, a Source) { k.unary("v_rcp_f32", dst, a) }

// InverseRoot sets dst to 1 over the square root of a.
func (k *Kernel) InverseRoot(dst Elements, a Source) { k.unary("v_rsq_f32", dst, a) }

// Add sets dst to a + b.
func (k *Kernel) Add(dst Elements, a, b Source) { k.binary("v_add_f32", "v_add_f32", dst, a, b) }

// Subtract sets dst to a - b.
func (k *Kernel) Subtract(dst Elements, a, b Source) {
	k.binary("v_sub_f32", "v_subrev_f32", dst, a, b)
}

// Mul sets dst to a * b, element by element.
func (k *Kernel) Mul(dst Elements, a, b Source) { k.binary("v_mul_f32", "v_mul_f32", dst, a, b) }

// Max sets dst to the larger of a and b.
func (k *Kernel) Max(dst Elements, a, b Source) { k.binary("v_max_f32", "v_max_f32", dst, a, b) }

// Min sets dst to the smaller of a and b.
func (k *Kernel) Min(dst Elements, a, b Source) { k.binary("v_min_f32", "v_min_f32", dst, a, b) }

// FMA sets dst to a * b + c, rounded once.
func (k *Kernel) FMA(dst Elements, a, b, c Source) {
	k.Map(dst, func(out isa.Operand, in []isa.Operand) {
		mnemonic := "v_fma_f32"
		if isLiteral(in[1]) && in[0].Kind == isa.VGPR && in[2].Kind == isa.VGPR {
			mnemonic = "v_fmamk_f32"
		}
		k.Emit(mnemonic, out, in[0], in[1], in[2])
	}, a, b, c)
}

// FMS sets dst to a * b - c, rounded once.
func (k *Kernel) FMS(dst Elements, a, b, c Source) {
	k.Map(dst, func(out isa.Operand, in []isa.Operand) {
		in[2].Neg = !in[2].Neg
		k.Emit("v_fma_f32", out, in[0], in[1], in[2])
	}, a, b, c)
}

// SwiGLU returns a new F32 tile with half the columns of a row-major one: silu(x) * y for each pair x, y of neighbours.
func (k *Kernel) SwiGLU(r Reg) Reg {
	require(r.typ == F32 && r.layout.Major == RowMajor && r.layout.Run >= 2, "SwiGLU needs a row-major f32 tile with runs of two or more, not %s (%s)", r, r.layout)
	out := k.Reg("SwiGLU", F32, r.rows, r.cols/2, Layout{RowMajor, r.layout.Lanes, r.layout.Run / 2})
	from, to := r.elements(), out.elements()
	for strip := range to.strips {
		// Each step is taken for a whole strip, which hides the wait states after the transcendental ones.
		each := func(step func(out, gate, up isa.Operand)) {
			for i := range to.items {
				step(to.register(strip, i), from.register(strip, 2*i), from.register(strip, 2*i+1))
			}
		}
		each(func(out, gate, _ isa.Operand) { k.Emit("v_mul_f32", out, -math.Log2E, gate) })
		each(func(out, _, _ isa.Operand) { k.Emit("v_exp_f32", out, out) })
		each(func(out, _, _ isa.Operand) { k.Emit("v_add_f32", out, 1.0, out) })
		each(func(out, _, _ isa.Operand) { k.Emit("v_rcp_f32", out, out) })
		each(func(out, gate, _ isa.Operand) { k.Emit("v_mul_f32", out, gate, out) })
		each(func(out, _, up isa.Operand) { k.Emit("v_mul_f32", out, up, out) })
	}
	return out
}
