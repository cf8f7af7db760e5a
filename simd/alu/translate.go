package alu

import (
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// Each function here adds the steps that do what its namesake in Go does in the usual MODE.

// recipe adds the steps of an opcode's kernel. It may use the workspace's spareSlot.
type recipe func(p *planner, o operands)

// oneRoutine is the recipe of a kernel that has a routine of its own.
func oneRoutine(name string) recipe { return func(p *planner, o operands) { p.add(name, o) } }

// usually is the recipe of a routine that gets some lanes wrong. Another finds those, which leave the instruction to Go.
func usually(usual, findUnusual string) recipe {
	return func(p *planner, o operands) {
		p.add(findUnusual, operands{a: o.a, b: o.b, c: o.c, flags: discarded})
		p.stopUnless(discarded, 0)
		p.add(usual, o)
	}
}

// Steps have further slots: one for mask results that go to no register, and one for each source that is a scalar register.
const discardedSlot, firstScalarSlot = spareSlot + 1, spareSlot + 2

var discarded = temporary(discardedSlot)

func (o scalarSource) translate(p *planner) place {
	switch wide := o.keep>>32 != 0; {
	case o.condition != 0 || wide && o.reg >= isa.EXEC+1:
		p.failed = true
	case o.keep != 0:
		return sgpr(int(o.reg))
	}
	return p.pair(o.constant)
}

func (o *source) translate(p *planner) place {
	in, out := vgpr(o.reg), temporary(o.slot)
	switch {
	case o.dwords > 2:
		p.failed = true
	case o.plain || o.inVGPR:
	case o.scalar.keep == 0 && o.scalar.condition == 0:
		in = p.constant([]vec{*splat(uint32(o.scalar.constant)), *splat(uint32(o.scalar.constant >> 32))}[:o.dwords]...)
	default:
		from := o.scalar.translate(p)
		in = temporary(firstScalarSlot + o.slot)
		for n := range o.dwords {
			p.add("spread", operands{d: in.register(n), a: place{base: from.base, offset: from.offset + 4*uint32(n)}})
		}
		in.uniform = true
	}
	if sh := o.shuffle; sh != nil {
		p.stopUnless(sgpr(isa.EXEC), allLanes)
		for n := range o.dwords {
			p.add("permute", operands{d: out.register(n), a: in.register(n), b: p.constant(sh.from)})
			if sh.zeroes && sh.inRange != allLanes {
				p.add("cndmask_b32", operands{d: out.register(n), a: p.word(0), b: out.register(n), mask: p.pair(sh.inRange)})
			}
		}
		in = out
	}
	if len(o.stages) > 0 && o.dwords > 1 && in != out {
		p.add("mov_b32", operands{d: out, a: in})
	}
	for _, st := range o.stages {
		p.add(st.name, operands{d: out.register(o.dwords - 1), a: in.register(o.dwords - 1), b: p.constant(*st.b), c: p.constant(*st.c)})
		in = out
	}
	return in
}

// translate is given the operands that the computation writes.
func (c *computation) translate(p *planner, o operands) {
	op := &c.op
	if op.recipe == nil || c.finish != nil || op.has(flushesDenormals) && op.signature != uniform(f32, 1) {
		p.failed = true
		return
	}
	p.watched |= c.watched
	first, recipe := c.src[0], op.recipe
	switch {
	case op.name == "fma_f32" && len(first.stages) == 1 && first.stages[0].name == "xor_b32":
		// Half of a division's steps negate their first source.
		first.stages, recipe = nil, oneRoutine("fma_negated_f32")
	case op.name == "lshl_add_u64" && c.src[1].ready == splat(0):
		// This is how compilers add to a pointer.
		recipe = oneRoutine("add_u64")
	case op.name == "rcp_f32" || op.name == "sqrt_f32":
		recipe = oneRoutine(strings.Replace(op.name, "_", "_flushed_", 1))
	case op.has(flushesDenormals):
		recipe = flushing(recipe)
	}
	o.a, o.b, o.c, o.mask = first.translate(p), c.src[1].translate(p), c.src[2].translate(p), c.mask.translate(p)
	recipe(p, o)
}

// flushing wraps the recipe of a function of one f32.
func flushing(function recipe) recipe {
	return func(p *planner, o operands) {
		flushed := temporary(0)
		p.add("flush_f32", operands{d: flushed, a: o.a})
		function(p, operands{d: flushed, a: flushed})
		o.a = flushed
		p.add("flush_f32", o)
	}
}

func (v *vectorInst) translate(p *planner) {
	d, result, lanes := vgpr(v.dst), temporary(resultSlot), v.shuffle.written(allLanes)
	o := operands{d: d, masked: true, flags: discarded}
	if v.flags != noRegister {
		o.flags = sgpr(v.flags)
	}
	if v.field != nil || lanes != allLanes {
		o.d, o.masked = result, false
	}
	if v.dwords > 2 || v.flags > isa.EXEC || v.flags != noRegister && lanes != allLanes {
		p.failed = true
	}
	v.computation.translate(p, o)
	if f := v.field; f != nil {
		p.failed = p.failed || f.extendSign || lanes != allLanes
		p.add("lshlrev_b32", operands{d: result, a: p.word(uint32(f.offset)), b: result})
		p.add("bfi_b32", operands{d: d, masked: true, a: p.constant(fieldMasks[f.width/16][f.offset/8]), b: result, c: choose(f.keep, d, p.word(0))})
	}
	for n := 0; n < v.dwords && lanes != allLanes; n++ {
		p.add("cndmask_b32", operands{d: d.register(n), a: d.register(n), b: result.register(n), mask: p.pair(lanes)})
	}
	if v.op.has(writesEXEC) {
		p.add("s_mov_b64", operands{d: sgpr(isa.EXEC), a: o.flags})
	}
}

func translatePacked(lo, hi *computation, dst, dwords int) translation {
	return func(p *planner) {
		p.failed = lo.src[0].shuffle != nil
		d, low, high := vgpr(dst), temporary(resultSlot), temporary(resultSlot).register(1)
		if dwords == 2 && !hi.reads(dst) {
			lo.translate(p, operands{d: d, masked: true})
			hi.translate(p, operands{d: d.register(1), masked: true})
			return
		}
		lo.translate(p, operands{d: low})
		hi.translate(p, operands{d: high})
		if dwords == 2 {
			p.add("mov_b64", operands{d: d, masked: true, a: low})
		} else {
			p.add("lshl_or_b32", operands{d: d, masked: true, a: high, b: p.word(16), c: low})
		}
	}
}

// translateScalar returns the translation of an instruction that writes no vector register.
func translateScalar(inst isa.Inst, layout wave.Layout) translation {
	name := inst.Op.Name
	if inst.Op.Encoding == isa.SOPK {
		name = expandImmediate(&inst)
	}
	if strings.Contains(name, "_saveexec_") {
		inst.Src[1] = isa.S(isa.EXEC, 2)
	}
	return func(p *planner) {
		var sources [2]place
		for i := range sources {
			if o := inst.Src[i]; i == 0 && isVector(o) {
				sources[i] = vgpr(layout.Index(o))
			} else if src, err := newScalarSource(o, scalarWidth(name, i)); err != nil || name[0] == 'v' && i == 0 {
				p.failed = true
			} else {
				sources[i] = src.translate(p)
			}
		}
		p.failed = p.failed || int(inst.Dst.Reg)+int(inst.Dst.Count) > len(wave.State{}.SGPR)
		p.add(strings.TrimPrefix(name, "v_"), operands{d: sgpr(int(inst.Dst.Reg)), a: sources[0], b: sources[1]})
	}
}
