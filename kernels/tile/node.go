package tile

import (
	"math"
	"math/bits"

	"github.com/cdnasim/cdnasim/isa"
)

// opcode is an operation on 32-bit integers.
type opcode uint8

const (
	opLeaf opcode = iota
	opConstant
	opAdd
	opMul
	opMulHigh // unsigned
	opShift   // right, unsigned
	opAnd
	opXor
	opMin
	opMax
	opIfLess  // args[0] < args[1] ? args[2] : args[3]
	opIfEqual // args[0] == args[1] ? args[2] : args[3]
	opWithin  // args[0], known to lie from args[1] to args[2]
	opFirstLane
	opScalar     // args[0] in an SGPR
	opVector     // args[0] in a VGPR
	opAdvance    // the address args[0] plus args[1]*args[2] bytes, in two SGPRs
	opDescriptor // a buffer of args[1] bytes at the address args[0], in four SGPRs
	opLoad       // the dword at offset args[0] + args[2] of the buffer args[1]
)

// divergence says whether a value is the same in a whole workgroup, the same in a wave, or different in each lane.
type divergence uint8

const (
	perGroup divergence = iota
	perWave
	perLane
)

// nodeKey identifies an operation, so that equal ones are computed once.
type nodeKey struct {
	op   opcode
	args [4]*node
	// number is a constant's value, or makes a leaf unique.
	number int
}

// node is one operation in the graph behind values.
type node struct {
	nodeKey
	id         int
	lo, hi     int
	divergence divergence
	// depth is that of the innermost scope whose registers the node depends on.
	depth int
	// register holds a leaf.
	register isa.Operand
}

func (n *node) is(constant int) bool { return n.op == opConstant && n.lo == constant }

func (n *node) value(k *Kernel) Value {
	if n.lo == n.hi {
		return k.Int(n.lo)
	}
	return Value{k: k, terms: []term{{n, 1}}}
}

func (k *Kernel) intern(n node) *node {
	if known, ok := k.nodes[n.nodeKey]; ok {
		return known
	}
	n.id = len(k.nodes)
	k.nodes[n.nodeKey] = &n
	return &n
}

func (k *Kernel) constant(c int) *node {
	c = int(int32(c))
	return k.intern(node{nodeKey: nodeKey{op: opConstant, number: c}, lo: c, hi: c})
}

// leaf returns the value in a register that was set in the current scope.
func (k *Kernel) leaf(register isa.Operand, s divergence, lo, hi int) Value {
	return k.intern(node{
		nodeKey: nodeKey{op: opLeaf, number: len(k.nodes)},
		lo:      lo, hi: hi, divergence: s, depth: len(k.scopes) - 1, register: register,
	}).value(k)
}

func (k *Kernel) operation(op opcode, args ...*node) *node {
	if op != opShift && op <= opMax && args[0].op == opConstant {
		args[0], args[1] = args[1], args[0]
	}
	if simpler := simplify(op, args); simpler != nil {
		return simpler
	}
	n := node{nodeKey: nodeKey{op: op}}
	for i, arg := range args {
		n.args[i], n.divergence, n.depth = arg, max(n.divergence, arg.divergence), max(n.depth, arg.depth)
	}
	if op <= opMax && args[0].op == opConstant && args[1].op == opConstant {
		return k.constant(fold(op, int32(args[0].lo), int32(args[1].lo)))
	}
	if n.lo, n.hi = rangeOf(op, args); n.lo < math.MinInt32 || n.hi > math.MaxInt32 {
		n.lo, n.hi = math.MinInt32, math.MaxInt32
	}
	switch op {
	case opFirstLane:
		n.divergence = perWave
	case opVector:
		n.divergence = perLane
	}
	return k.intern(n)
}

// simplify returns the first argument if the operation leaves it as it is.
func simplify(op opcode, args []*node) *node {
	a := args[0]
	same := false
	switch op {
	case opAdd, opXor, opShift, opAdvance:
		same = args[1].is(0)
	case opMul:
		same = args[1].is(1)
	case opAnd:
		mask := args[1]
		same = mask.op == opConstant && mask.lo&(mask.lo+1) == 0 && a.lo >= 0 && a.hi <= mask.lo
	case opVector:
		same = a.divergence == perLane
	}
	if same {
		return a
	}
	return nil
}

func fold(op opcode, a, b int32) int {
	switch op {
	case opAdd:
		return int(a + b)
	case opMul:
		return int(a * b)
	case opMulHigh:
		return int(uint64(uint32(a)) * uint64(uint32(b)) >> 32)
	case opShift:
		return int(uint32(a) >> b)
	case opAnd:
		return int(a & b)
	case opXor:
		return int(a ^ b)
	case opMin:
		return int(min(a, b))
	default:
		return int(max(a, b))
	}
}

func rangeOf(op opcode, args []*node) (lo, hi int) {
	a, b := args[0], args[len(args)-1]
	switch op {
	case opAdd:
		return a.lo + b.lo, a.hi + b.hi
	case opMul:
		return min(a.lo*b.lo, a.lo*b.hi, a.hi*b.lo, a.hi*b.hi), max(a.lo*b.lo, a.lo*b.hi, a.hi*b.lo, a.hi*b.hi)
	case opMin:
		return min(a.lo, b.lo), min(a.hi, b.hi)
	case opMax:
		return max(a.lo, b.lo), max(a.hi, b.hi)
	case opIfLess, opIfEqual:
		return min(args[2].lo, b.lo), max(args[2].hi, b.hi)
	case opWithin:
		return max(a.lo, args[1].lo), min(a.hi, b.hi)
	case opLoad:
		return math.MinInt32, math.MaxInt32
	case opFirstLane, opScalar, opVector:
		return a.lo, a.hi
	default:
		return bitwiseRange(op, a, b)
	}
}

func bitwiseRange(op opcode, a, b *node) (lo, hi int) {
	switch {
	case op == opShift && a.lo >= 0:
		return a.lo >> b.lo, a.hi >> b.lo
	case op == opShift:
		return 0, math.MaxUint32 >> b.lo
	case op == opAnd && a.lo >= 0 && b.lo >= 0:
		return 0, min(a.hi, b.hi)
	case op == opAnd && b.lo >= 0:
		return 0, b.hi
	case op == opXor && a.lo >= 0 && b.lo >= 0:
		return 0, 1<<bits.Len(uint(max(a.hi, b.hi))) - 1
	}
	return math.MinInt32, math.MaxInt32
}
