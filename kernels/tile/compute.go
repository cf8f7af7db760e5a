package tile

import (
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// compute returns the register or constant that holds a node, and emits what is missing.
func (k *Kernel) compute(n *node) isa.Operand {
	switch n.op {
	case opLeaf:
		return n.register
	case opConstant:
		return isa.Bits(uint32(n.lo))
	case opWithin:
		return k.compute(n.args[0])
	}
	for _, s := range k.scopes {
		if register, ok := s.values[n]; ok {
			return register
		}
	}
	// Emit just outside the outermost loop or lane mask that the node does not depend on.
	scopes, masked := k.scopes, k.masked
	for depth := n.depth + 1; depth < len(scopes); depth++ {
		if scopes[depth].loop || scopes[depth].masked {
			k.scopes = scopes[:depth:depth]
			k.masked = slices.ContainsFunc(k.scopes, func(s *scope) bool { return s.masked })
			break
		}
	}
	register := k.lower(n)
	k.scope().values[n] = register
	k.scopes, k.masked = scopes, masked
	return register
}

// mnemonics gives the scalar and the vector instruction for each simple operation.
var mnemonics = map[opcode][2]string{
	opAdd:     {"s_add_i32", "v_add_u32"},
	opMul:     {"s_mul_i32", "v_mul_lo_u32"},
	opMulHigh: {"s_mul_hi_u32", "v_mul_hi_u32"},
	opShift:   {"s_lshr_b32", "v_lshrrev_b32"},
	opAnd:     {"s_and_b32", "v_and_b32"},
	opXor:     {"s_xor_b32", "v_xor_b32"},
	opMin:     {"s_min_i32", "v_min_i32"},
	opMax:     {"s_max_i32", "v_max_i32"},
}

// lower emits the instructions of one node.
func (k *Kernel) lower(n *node) isa.Operand {
	var args []isa.Operand
	for _, arg := range n.args {
		if arg != nil {
			args = append(args, k.compute(arg))
		}
	}
	switch n.op {
	case opAdvance:
		return k.lowerAdvance(args[0], args[1], args[2])
	case opDescriptor:
		return k.lowerDescriptor(args[0], args[1])
	}
	vector := n.divergence == perLane
	dst := k.Temp(registerKind(n.divergence), 1)
	switch n.op {
	case opScalar, opVector:
		k.move(dst, args[0])
	case opLoad:
		if isLiteral(args[2]) {
			args[2] = k.scalarConstant(args[2])
		}
		k.EmitInst("buffer_load_dword", isa.Inst{Dst: dst, Addr: args[0], Base: args[1], SOffset: args[2], Flags: isa.OffEn})
	case opFirstLane:
		k.Emit("v_readfirstlane_b32", dst, args[0])
	case opIfLess, opIfEqual:
		k.lowerSelect(dst, n.op == opIfEqual, args)
	default:
		names, a, b := mnemonics[n.op], args[0], args[1]
		if n.op == opMul && b.Kind == isa.Const && bits.OnesCount64(b.Value) == 1 {
			names, b = [2]string{"s_lshl_b32", "v_lshlrev_b32"}, isa.Bits(uint32(bits.TrailingZeros64(b.Value)))
		}
		switch {
		case !vector:
			k.Emit(names[0], dst, a, b)
		case a.Kind == isa.VGPR:
			k.Emit(names[1], dst, b, a)
		default:
			k.Emit(names[1], dst, a, b)
		}
	}
	return dst
}

func registerKind(s divergence) isa.Kind {
	if s == perLane {
		return isa.VGPR
	}
	return isa.SGPR
}

func (k *Kernel) lowerSelect(dst isa.Operand, equal bool, args []isa.Operand) {
	if dst.Kind == isa.VGPR {
		k.Emit("v_cndmask_b32", dst, args[3], args[2], k.compareLanes(relation(equal, false), args[0], args[1]))
		return
	}
	if isLiteral(args[2]) && isLiteral(args[3]) {
		args[3] = k.scalarConstant(args[3])
	}
	k.Emit("s_cmp_"+relation(equal, false)+"_i32", isa.Operand{}, args[0], args[1])
	k.Emit("s_cselect_b32", dst, args[2], args[3])
}

// relation names a comparison as the scalar instructions do.
func relation(equal, negated bool) string {
	switch {
	case equal && negated:
		return "lg"
	case equal:
		return "eq"
	case negated:
		return "ge"
	default:
		return "lt"
	}
}

// compareLanes returns the mask of the lanes in which a relation holds.
func (k *Kernel) compareLanes(relation string, a, b isa.Operand) isa.Operand {
	if relation == "lg" {
		relation = "ne"
	}
	mask := k.Temp(isa.SGPR, 2)
	k.Emit("v_cmp_"+relation+"_i32", mask, a, b)
	return mask
}

func (k *Kernel) lowerAdvance(address, count, bytes isa.Operand) isa.Operand {
	low, high := count, isa.Bits(0)
	switch {
	case count.Kind == isa.Const:
		product := count.Value * bytes.Value
		low, high = isa.Bits(uint32(product)), isa.Bits(uint32(product>>32))
	case bytes.Value != 1:
		low, high = k.Temp(isa.SGPR, 1), k.Temp(isa.SGPR, 1)
		k.Emit("s_mul_i32", low, count, bytes)
		k.Emit("s_mul_hi_u32", high, count, bytes)
	}
	sum := k.Temp(isa.SGPR, 2)
	k.Emit("s_add_u32", part(sum, 0, 1), part(address, 0, 1), low)
	k.Emit("s_addc_u32", part(sum, 1, 1), part(address, 1, 1), high)
	return sum
}

func (k *Kernel) lowerDescriptor(address, bytes isa.Operand) isa.Operand {
	// rawBuffer selects 32-bit data, the format that compilers give an untyped buffer.
	const rawBuffer = 0x00020000
	descriptor := k.Temp(isa.SGPR, 4)
	k.move(part(descriptor, 0, 2), address)
	k.move(part(descriptor, 2, 1), bytes)
	k.move(part(descriptor, 3, 1), isa.Bits(rawBuffer))
	return descriptor
}

// inVGPR returns a VGPR that holds v.
func (k *Kernel) inVGPR(v Value) isa.Operand { return k.compute(k.operation(opVector, v.node())) }

// inSGPR returns an SGPR or an inline constant that holds v, which must not differ between lanes.
func (k *Kernel) inSGPR(v Value) isa.Operand {
	o := k.Operand(v)
	if isLiteral(o) {
		return k.scalarConstant(o)
	}
	return o
}
