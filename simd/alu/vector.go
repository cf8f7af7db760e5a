package alu

import (
	"errors"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/simd/wave"
)

// vectorInst is a compiled instruction that has one computation.
type vectorInst struct {
	*computation
	dst, dwords int
	// flags is the scalar register for the mask result, or noRegister.
	flags   int
	field   *field
	shuffle *shuffle
}

const noRegister = -1

var refused = map[string]error{
	"v_screen_partition_4se_b32": errors.New("it is a graphics instruction that the CDNA manuals do not define"),
	"v_mfma_ld_scale_b32":        errors.New("it runs only as the first half of a v_mfma_scale instruction"),
}

// field is the part of a destination dword that a result goes to.
type field struct {
	offset, width    uint
	extendSign, keep bool
}

func compileVector(inst isa.Inst, layout wave.Layout) (wave.Func, error) {
	if layout.Registers < 1 {
		return nil, errOutsideRegisters
	}
	c, err := compileUnindexed(inst, layout)
	if err != nil {
		return nil, err
	}
	general := withIndexing(c.run, inst, layout)
	if run := alone(c.translation, general); run != nil {
		return run, nil
	} else if c.simple != nil {
		return c.simple.shortcut(general), nil
	}
	return general, nil
}

// compiled is a vector instruction, for when its registers are not indexed.
type compiled struct {
	run wave.Func
	// translation may be nil, and simple is unless the instruction is simple enough for a shortcut.
	translation translation
	simple      *vectorInst
}

func compileUnindexed(inst isa.Inst, layout wave.Layout) (compiled, error) {
	name := strings.TrimPrefix(inst.Op.Name, "v_")
	if compile, ok := crossLaneOps[name]; ok {
		run, err := compile(inst, layout)
		return compiled{run: run}, err
	}
	if err := refused[inst.Op.Name]; err != nil {
		return compiled{}, err
	}
	table, ok := vectorOps[layout.Arch]
	if !ok {
		return compiled{}, errNotALU
	}
	if half, packed := strings.CutPrefix(name, "pk_"); packed {
		return compilePacked(table()[half], inst, layout)
	}
	op, ok := table()[name]
	switch {
	case strings.HasPrefix(name, "fma_mix"):
		op = mixOp(name, &inst)
	case strings.HasPrefix(name, "bitop3"):
		op = truthTableOp(name, inst.BitOp)
	case !ok:
		return compiled{}, errNotALU
	}
	v, err := newVectorInst(op, &inst, layout)
	if err != nil {
		return compiled{}, err
	}
	return compiled{v.execute, v.translate, choose(v.alwaysFast() && v.field == nil && v.shuffle == nil, v, nil)}, nil
}

func newVectorInst(op vectorOp, inst *isa.Inst, layout wave.Layout) (*vectorInst, error) {
	c, err := newComputation(op, inst, layout)
	if err != nil {
		return nil, err
	}
	v := &vectorInst{computation: c, dwords: op.dst.dwords(), flags: noRegister}
	if flags := choose(v.dwords == 0, inst.Dst, inst.Carry); flags.Kind == isa.SGPR {
		v.flags = int(flags.Reg)
	}
	if v.shuffle, err = c.addShuffle(inst); err != nil {
		return nil, err
	}
	for i, t := range op.src {
		if t.size() > 0 {
			c.addModifiers(i, inst)
		}
	}
	if op.has(reversed) {
		c.src[0], c.src[1] = c.src[1], c.src[0]
	}
	if v.dwords > 0 {
		v.field = destinationField(op, inst)
		v.dst, err = vectorRegister(inst.Dst, v.dwords, layout)
	}
	return v, err
}

// addModifiers adds the stages that select a source's field and set its sign.
func (c *computation) addModifiers(i int, inst *isa.Inst) {
	src, t, o := &c.src[i], c.op.src[i], inst.Src[i]
	switch {
	case inst.Form == isa.FormSDWA:
		if i < 2 && inst.SDWA.SrcSel[i] < wholeDword {
			offset, width := sdwaField(inst.SDWA.SrcSel[i])
			src.extract(offset, width, o.Sext)
		}
	case i == 0 && c.op.pick != 0:
		if offset := uint(inst.OpSel) * c.op.pick % 32; offset != 0 {
			src.extract(offset, c.op.pick, false)
		}
	case t.size() == 16 && inst.OpSel>>i&1 != 0:
		src.extract(16, 16, false)
	}
	signs := t.signBits()
	if strings.HasPrefix(inst.Op.Name, "v_dot2") && strings.HasSuffix(inst.Op.Name, "f16") {
		// Each half has a negation of its own, for which the accumulating forms reuse abs.
		low, high := o.Neg || inst.NegLo>>i&1 != 0, o.Abs || inst.NegHi>>i&1 != 0
		src.setSigns(0, choose(i < 2, uint32(bit(low)<<15|bit(high)<<31), uint32(bit(low)<<31)))
		return
	}
	src.setSigns(choose(o.Abs, signs, 0), choose(o.Neg, signs, 0))
}

const wholeDword = 6

func sdwaField(selector uint8) (offset, width uint) {
	if selector < 4 {
		return 8 * uint(selector), 8
	}
	return 16 * uint(selector-4), 16
}

// destinationField returns nil if the result fills its registers.
func destinationField(op vectorOp, inst *isa.Inst) *field {
	if inst.Form == isa.FormSDWA {
		if op.has(unmodified) || inst.SDWA.DstSel >= wholeDword {
			return nil
		}
		offset, width := sdwaField(inst.SDWA.DstSel)
		return &field{offset, width, inst.SDWA.DstUnused == 1, inst.SDWA.DstUnused == 2}
	}
	high := inst.OpSel>>3&1 != 0
	// 16-bit opcodes older than op_sel clear the upper half; those that came with it keep it.
	keeps := op.has(merges) || inst.Op.Encoding == isa.VOP3 && !strings.Contains(inst.Op.Name, "legacy")
	switch size := op.dst.size(); {
	case size == 8:
		return &field{offset: 8 * uint(inst.OpSel>>2&3), width: 8, keep: true}
	case size == 16 && (high || keeps):
		return &field{offset: 16 * uint(bit(high)), width: 16, keep: true}
	}
	return nil
}

var (
	shiftLeft  = fastKernels["lshlrev_b32"]
	insertBits = fastKernels["bfi_b32"]
	fieldMasks = func() (masks [2][4]vec) {
		for i := range 4 {
			fillGo(&masks[0][i], 0xff<<(8*i))
			fillGo(&masks[1][i], 0xffff<<(8*i))
		}
		return masks
	}()
)

// place moves the result in d to its field, and fills the rest of the dword.
func (f *field) place(d, old *vec) {
	if f.extendSign {
		for i, x := range d {
			d[i] = uint32(int32(x<<(32-f.width))>>(32-f.width)) << f.offset
		}
		return
	}
	shiftLeft(d, splat(uint32(f.offset)), d, d, 0, 0)
	insertBits(d, &fieldMasks[f.width/16][f.offset/8], d, choose(f.keep, old, splat(0)), 0, 0)
}

func (v *vectorInst) execute(s *wave.State) {
	lanes := v.shuffle.written(s.Exec())
	var flags uint64
	switch d := &s.VGPR[v.dst]; {
	case lanes == allLanes && v.field == nil:
		flags = v.run(s, d)
	case lanes != 0:
		result := workspace(s, resultSlot)
		flags = v.run(s, result)
		if v.field != nil {
			v.field.place(result, d)
		}
		commit(d, result, v.dwords, lanes)
	}
	v.setFlags(s, flags&lanes)
}

func (v *vectorInst) setFlags(s *wave.State, flags uint64) {
	if v.flags != noRegister {
		s.SetPair(v.flags, flags)
	}
	if v.op.has(writesEXEC) {
		s.SetPair(isa.EXEC, flags)
	}
}

var selectLanes = fastKernels["cndmask_b32"]

// commit copies the given lanes of a result to its registers.
func commit(d, result *vec, dwords int, lanes uint64) {
	for n := range dwords {
		to := register(d, n)
		selectLanes(to, to, register(result, n), to, lanes, 0)
	}
}
