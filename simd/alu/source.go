package alu

import (
	"errors"
	"unsafe"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Working space is a slot for each source and two for results. A slot holds the widest operand.
const (
	resultSlot = 3
	spareSlot  = 4
	slotSize   = 34
)

// workspace borrows the MFMA space, since Temp.Vec cannot hold operands of 32 registers.
func workspace(s *wave.State, slot int) *vec {
	return (*vec)(unsafe.Pointer(&s.Temp.Floats[slot*slotSize*wave.Lanes]))
}

var smallConstants = func() (table *[81]vec) {
	// The heap aligns this for the host's vector instructions, which the linker does not.
	table = new([81]vec)
	for i := range table {
		fillGo(&table[i], uint32(i-16))
	}
	return table
}()

// splat returns a read-only vector with x in every lane. Inline integers share theirs, to spare the cache.
func splat(x uint32) *vec {
	if i := x + 16; i < uint32(len(smallConstants)) {
		return &smallConstants[i]
	}
	v := new(vec)
	fillGo(v, x)
	return v
}

// stage transforms an operand by a kernel whose other sources are constants.
type stage struct {
	name string
	run  kernel
	b, c *vec
}

func newStage(name string, b, c uint32) stage {
	return stage{name, fastKernels[name], splat(b), splat(c)}
}

// source yields an operand as a kernel wants it: in vector form, with its modifiers applied.
type source struct {
	// plain says that the operand is just the vector register reg.
	plain, inVGPR bool
	reg           int
	// oneSGPR says that the operand is just a scalar register.
	oneSGPR bool
	// ready is the operand if it is an unmodified constant.
	ready        *vec
	dwords, slot int
	scalar       scalarSource
	shuffle      *shuffle
	// stages apply to the last dword, which holds the sign.
	stages []stage
}

var errOutsideRegisters = errors.New("it names a register that the kernel did not allocate")

// vectorRegister returns the place in State.VGPR of an operand of so many dwords.
func vectorRegister(o isa.Operand, dwords int, layout wave.Layout) (int, error) {
	if !isVector(o) {
		return 0, errors.New("it has a scalar where a vector register is needed")
	}
	if layout.Index(o)+dwords > layout.Registers {
		return 0, errOutsideRegisters
	}
	return layout.Index(o), nil
}

func isVector(o isa.Operand) bool { return o.Kind == isa.VGPR || o.Kind == isa.AGPR }

func newSource(o isa.Operand, t element, slot int, layout wave.Layout) (src source, err error) {
	src = source{dwords: t.dwords(), slot: slot}
	switch {
	case src.dwords == 0:
		src.plain = true // any register will do
	case isVector(o) || src.dwords > 2:
		src.plain, src.inVGPR = true, true
		src.reg, err = vectorRegister(o, src.dwords, layout)
	default:
		src.scalar, err = newScalarSource(o, src.dwords)
		src.oneSGPR = o.Kind == isa.SGPR && src.dwords == 1
		if value := src.scalar.constant; o.Kind == isa.Const && src.dwords == 1 {
			src.ready = splat(uint32(value))
		} else if o.Kind == isa.Const {
			src.ready = &(&[2]vec{*splat(uint32(value)), *splat(uint32(value >> 32))})[0]
		}
	}
	return src, err
}

func (o *source) add(st stage) {
	o.plain, o.oneSGPR, o.ready, o.stages = false, false, nil, append(o.stages, st)
}

// extract narrows the operand to a field.
func (o *source) extract(offset, width uint, extendSign bool) {
	o.add(newStage(choose(extendSign, "bfe_i32", "bfe_u32"), uint32(offset), uint32(width)))
}

// setSigns clears, then flips, the given bits.
func (o *source) setSigns(cleared, flipped uint32) {
	if cleared != 0 {
		o.add(newStage("and_b32", ^cleared, 0))
	}
	if flipped != 0 {
		o.add(newStage("xor_b32", flipped, 0))
	}
}

// signBits returns the bits of an operand's last dword that abs and neg act on.
func (t element) signBits() uint32 {
	if t.bits != 16 {
		return sign32
	}
	return choose[uint32](t.count > 1, 0x80008000, 0x8000)
}

func (o *source) get(s *wave.State) *vec {
	if o.plain {
		return &s.VGPR[o.reg]
	}
	return o.prepare(s)
}

func (o *source) prepare(s *wave.State) *vec {
	if o.ready != nil {
		return o.ready
	}
	out := workspace(s, o.slot)
	if o.oneSGPR {
		fill(out, s.SGPR[o.scalar.reg&127])
		return out
	}
	in := out
	if o.inVGPR {
		in = &s.VGPR[o.reg]
	} else {
		value := o.scalar.read(s)
		fill(out, uint32(value))
		if o.dwords > 1 {
			fill(register(out, 1), uint32(value>>32))
		}
	}
	if o.shuffle != nil {
		o.shuffle.apply(out, in, o.dwords, s.Exec())
		in = out
	}
	if len(o.stages) > 0 {
		o.applyStages(out, in, s.Mode)
	}
	return out
}

func (o *source) applyStages(out, in *vec, mode uint32) {
	last := o.dwords - 1
	for n := range last {
		*register(out, n) = *register(in, n)
	}
	out, in = register(out, last), register(in, last)
	for _, st := range o.stages {
		st.run(out, in, st.b, st.c, 0, mode)
		in = out
	}
}
