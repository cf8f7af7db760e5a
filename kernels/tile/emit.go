package tile

import (
	"math"

	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels/internal/ir"
)

// Operand is a source of a raw instruction: an isa.Operand, a [Value], an int or a float32.
type Operand = any

// Temp returns count consecutive virtual registers of a kind: isa.VGPR, isa.AGPR or isa.SGPR.
func (k *Kernel) Temp(kind isa.Kind, count int) isa.Operand {
	require(kind == isa.VGPR || kind == isa.AGPR || kind == isa.SGPR, "a register is isa.VGPR, isa.AGPR or isa.SGPR")
	require(count >= 1 && count <= 32, "an operand has 1 to 32 registers, not %d", count)
	first, _ := k.registers("addresses and temporaries", kind, count)
	return part(first, 0, count)
}

func (k *Kernel) registers(name string, kind isa.Kind, count int) (isa.Operand, *ir.Owner) {
	owner := &ir.Owner{Name: name, Source: caller(k.helpers), Pin: -1}
	first, ok := k.program.NewRegisters(kind, count, owner)
	require(ok, "the kernel has too many virtual registers: use Loop instead of unrolling")
	return first, owner
}

// part returns count registers of a range, from its dword offset on.
func part(o isa.Operand, offset, count int) isa.Operand {
	o.Reg, o.Count = o.Reg+uint16(offset), uint8(count)
	return o
}

// Emit appends an ALU instruction. dst is the zero Operand if there is no result.
func (k *Kernel) Emit(mnemonic string, dst isa.Operand, sources ...Operand) {
	inst := isa.Inst{Dst: dst}
	require(len(sources) <= len(inst.Src), "%s is given %d sources, and no instruction has more than 3", mnemonic, len(sources))
	for i, source := range sources {
		inst.Src[i] = k.Operand(source)
	}
	inst.OpSelHi = k.opcode(mnemonic).DefaultOpSelHi()
	k.EmitInst(mnemonic, inst)
}

// EmitInst appends any instruction but a branch, with inst's operands and modifiers. Waits and wait
// states are added as usual; an LDS instruction is taken to touch every shared tile. Where a vector
// ALU instruction cannot reach an operand (an AGPR, a literal, a second scalar), it gets a copy.
func (k *Kernel) EmitInst(mnemonic string, inst isa.Inst) {
	inst.Op = k.opcode(mnemonic)
	_, branches := inst.BranchOffset()
	require(!branches, "%s cannot be emitted directly: use Loop or If", mnemonic)
	switch {
	case mnemonic == "s_barrier":
		k.Barrier()
	case isVectorALU(inst.Op):
		k.emitVectorALU(inst)
	default:
		k.add(inst).LDS = k.rawAccess(&inst)
	}
}

// Operand returns the register or constant that holds a source. It computes a [Value] if need be.
// Do not write to the result.
func (k *Kernel) Operand(source Operand) isa.Operand {
	switch s := source.(type) {
	case isa.Operand:
		return s
	case float32:
		return isa.Bits(math.Float32bits(s))
	case float64:
		return isa.Bits(math.Float32bits(float32(s)))
	default:
		return k.compute(k.Int(source).node())
	}
}

func (k *Kernel) opcode(mnemonic string) *isa.Op {
	op, ok := isa.Lookup(k.Arch(), mnemonic)
	if !ok {
		fail("%s has no instruction %s", k.Arch(), mnemonic)
	}
	return op
}

// add appends an instruction as it is.
func (k *Kernel) add(inst isa.Inst) *ir.Inst {
	k.emitted++
	require(k.emitted <= maxInstructions, "the kernel has over %d instructions: use Loop instead of unrolling", maxInstructions)
	in := &ir.Inst{Inst: inst, Source: caller(k.helpers), Manual: k.manual, Masked: k.masked && inst.Dst.Kind != isa.SGPR}
	k.scope().code = append(k.scope().code, in)
	return in
}

// control appends a SOPP instruction.
func (k *Kernel) control(mnemonic string, imm uint16) *ir.Inst {
	return k.add(isa.Inst{Op: k.opcode(mnemonic), Imm: imm})
}

func isVectorALU(op *isa.Op) bool {
	switch op.Encoding {
	case isa.VOP1, isa.VOP2, isa.VOPC, isa.VOP3, isa.VOP3P:
		_, matrix := op.Matrix()
		return !matrix && op.Name != "v_accvgpr_read_b32" && op.Name != "v_accvgpr_write_b32" && op.Name != "v_accvgpr_mov_b32"
	default:
		return false
	}
}

// emitVectorALU appends an instruction with the copies that make its operands legal.
func (k *Kernel) emitVectorALU(inst isa.Inst) {
	if inst.Op.Name == "v_mov_b32" && inst.Form == isa.FormAuto && k.moveAGPR(inst.Dst, inst.Src[0]) {
		return
	}
	for i, source := range inst.Src {
		if source.Kind == isa.AGPR {
			inst.Src[i] = k.inVGPRs(source)
		}
	}
	// Later sources go first, because the short encodings take a scalar only as the first.
	for i := len(inst.Src) - 1; i >= 0 && !encodable(inst); i-- {
		if isLiteral(inst.Src[i]) && inst.Op.Encoding != isa.VOP3P {
			inst.Src[i] = k.scalarConstant(inst.Src[i])
		}
	}
	for i := 0; i < len(inst.Src) && !encodable(inst); i++ {
		if source := inst.Src[i]; source.Count == 1 && (source.Kind == isa.SGPR || isLiteral(source)) {
			inst.Src[i] = k.inVGPRs(source)
		}
	}
	dst := inst.Dst
	if dst.Kind != isa.AGPR {
		k.add(inst)
		return
	}
	inst.Dst = k.Temp(isa.VGPR, int(dst.Count))
	for _, read := range inst.Reads() {
		if read.Kind == isa.VGPR && read.Reg == inst.Dst.Reg {
			k.move(inst.Dst, dst)
		}
	}
	k.add(inst)
	k.move(dst, inst.Dst)
}

// moveAGPR emits a move to or from an AGPR, and reports whether it was one.
func (k *Kernel) moveAGPR(dst, src isa.Operand) bool {
	switch {
	case dst.Kind == isa.AGPR && src.Kind == isa.AGPR:
		k.Emit("v_accvgpr_mov_b32", dst, src)
	case dst.Kind == isa.AGPR && isLiteral(src):
		k.Emit("v_accvgpr_write_b32", dst, k.scalarConstant(src))
	case dst.Kind == isa.AGPR:
		k.Emit("v_accvgpr_write_b32", dst, src)
	case src.Kind == isa.AGPR:
		k.Emit("v_accvgpr_read_b32", dst, src)
	default:
		return false
	}
	return true
}

// move copies a range of registers, or a constant into each of them.
func (k *Kernel) move(dst, src isa.Operand) {
	mnemonic := "v_mov_b32"
	if dst.Kind == isa.SGPR {
		mnemonic = "s_mov_b32"
	}
	src.Neg, src.Abs, src.Sext = false, false, false
	for i := range int(dst.Count) {
		from := src
		if src.Kind != isa.Const {
			from = part(src, i, 1)
		}
		k.Emit(mnemonic, part(dst, i, 1), from)
	}
}

// inVGPRs returns an operand, copied to VGPRs if it is elsewhere.
func (k *Kernel) inVGPRs(o isa.Operand) isa.Operand {
	if o.Kind == isa.VGPR {
		return o
	}
	copied := k.Temp(isa.VGPR, int(o.Count))
	k.move(copied, o)
	copied.Neg, copied.Abs, copied.Sext = o.Neg, o.Abs, o.Sext
	return copied
}

// scalarConstant returns an SGPR that holds a constant, set outside all loops.
func (k *Kernel) scalarConstant(c isa.Operand) isa.Operand {
	held := k.compute(k.operation(opScalar, k.constant(int(int32(c.Value)))))
	held.Neg, held.Abs = c.Neg, c.Abs
	return held
}

// isLiteral reports whether a 32-bit operand is a constant with no inline form.
func isLiteral(o isa.Operand) bool {
	if n := int32(o.Value); o.Kind != isa.Const || n >= -16 && n <= 64 {
		return false
	}
	switch math.Float32frombits(uint32(o.Value) &^ (1 << 31)) {
	case 0.5, 1, 2, 4:
		return false
	}
	return true
}

// encodable reports whether an instruction will encode once it has physical registers.
func encodable(inst isa.Inst) bool {
	trial := ir.Inst{Inst: inst}
	standIns := map[uint16]uint16{}
	for _, o := range trial.Operands() {
		if o.Kind == isa.Const || o.Reg < 256 {
			continue
		}
		if _, ok := standIns[o.Reg]; !ok {
			standIns[o.Reg] = uint16(8 + 8*len(standIns))
		}
		o.Reg = standIns[o.Reg]
		if o.Kind == isa.AGPR {
			o.Kind = isa.VGPR
		}
	}
	var buffer [16]byte
	_, err := isa.Encode(buffer[:0], &trial.Inst)
	return err == nil
}
