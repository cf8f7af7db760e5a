package tile

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/isa"
)

// Int is an int, known when the kernel is built, or a [Value].
type Int = any

// Value is a signed 32-bit integer for addressing: a constant, one number for the wave, or one for
// each lane. Arithmetic on values emits nothing. A value is computed when an instruction first needs
// it, once, and outside every loop that it does not depend on. Each value knows its range, which
// removes bounds checks that cannot fail.
type Value struct {
	k *Kernel
	// The value is constant plus the sum of the terms, which are ordered from least to most often changing.
	terms    []term
	constant int
}

type term struct {
	node   *node
	factor int
}

// Int returns x as a Value.
func (k *Kernel) Int(x Int) Value {
	require(k != nil, "a Value, a Cond or a tile is used before it is set")
	switch x := x.(type) {
	case Value:
		require(x.k == k, "a Value is unset or belongs to another kernel")
		return x
	case int:
		return Value{k: k, constant: x}
	case uint32:
		return Value{k: k, constant: int(int32(x))}
	}
	fail("expected an int or a tile.Value, not %T", x)
	return Value{}
}

// ValueOf returns the contents of one SGPR or VGPR, which must not change while the value is in use.
func (k *Kernel) ValueOf(register isa.Operand) Value {
	require(register.Count == 1 && (register.Kind == isa.SGPR || register.Kind == isa.VGPR), "a Value is one SGPR or one VGPR")
	if register.Kind == isa.SGPR {
		return k.leaf(register, perWave, math.MinInt32, math.MaxInt32)
	}
	return k.leaf(register, perLane, math.MinInt32, math.MaxInt32)
}

// Add returns v + x.
func (v Value) Add(x Int) Value {
	w := v.k.Int(x)
	terms := slices.Clone(v.terms)
	for _, t := range w.terms {
		if i := slices.IndexFunc(terms, func(u term) bool { return u.node == t.node }); i >= 0 {
			terms[i].factor += t.factor
		} else {
			terms = append(terms, t)
		}
	}
	terms = slices.DeleteFunc(terms, func(t term) bool { return t.factor == 0 })
	slices.SortFunc(terms, func(a, b term) int {
		return cmp.Or(cmp.Compare(a.node.depth, b.node.depth), cmp.Compare(a.node.divergence, b.node.divergence), cmp.Compare(a.node.id, b.node.id))
	})
	return Value{v.k, terms, v.constant + w.constant}
}

// Sub returns v - x.
func (v Value) Sub(x Int) Value { return v.Add(v.k.Int(x).Mul(-1)) }

// Mul returns v * x.
func (v Value) Mul(x Int) Value {
	w := v.k.Int(x)
	if v.isConstant() {
		v, w = w, v
	}
	if !w.isConstant() {
		return v.apply(opMul, w)
	}
	product := Value{k: v.k, constant: v.constant * w.constant}
	for _, t := range v.terms {
		if w.constant != 0 {
			product.terms = append(product.terms, term{t.node, t.factor * w.constant})
		}
	}
	return product
}

// Div returns v / d, rounded down. v must not be negative.
func (v Value) Div(d int) Value {
	whole, rest := v.splitMultiples(d)
	lo, hi := rest.bounds()
	switch {
	case lo >= 0 && lo/d == hi/d:
		return whole.Add(lo / d)
	case d&(d-1) == 0:
		return whole.Add(rest.apply(opShift, bits.TrailingZeros(uint(d))))
	}
	// Multiplying by the rounded-up reciprocal is exact for dividends below 2^31.
	shift := bits.Len(uint(d)) - 1
	reciprocal := (uint64(1)<<(32+shift) + uint64(d) - 1) / uint64(d)
	return whole.Add(rest.apply(opMulHigh, uint32(reciprocal)).apply(opShift, shift).Within(max(lo, 0)/d, hi/d))
}

// Mod returns the remainder of v / d. v must not be negative.
func (v Value) Mod(d int) Value {
	_, rest := v.splitMultiples(d)
	if lo, hi := rest.bounds(); lo >= 0 && lo/d == hi/d {
		return rest.Sub(lo / d * d)
	}
	if d&(d-1) == 0 {
		return rest.And(d - 1)
	}
	return rest.Sub(rest.Div(d).Mul(d)).Within(0, d-1)
}

// splitMultiples returns whole and rest such that v = whole*d + rest, and rest is not negative.
func (v Value) splitMultiples(d int) (whole, rest Value) {
	require(d > 0 && d <= math.MaxInt32, "cannot divide by %d", d)
	whole, rest = v.k.Int(v.constant/d), v.k.Int(v.constant%d)
	for _, t := range v.terms {
		if t.factor%d == 0 {
			whole.terms = append(whole.terms, term{t.node, t.factor / d})
		} else {
			rest.terms = append(rest.terms, t)
		}
	}
	if lo, _ := rest.bounds(); lo < 0 {
		return v.k.Int(0), v
	}
	return whole, rest
}

// And returns the bitwise and of v and x.
func (v Value) And(x Int) Value { return v.apply(opAnd, x) }

// Xor returns the bitwise exclusive or of v and x.
func (v Value) Xor(x Int) Value { return v.apply(opXor, x) }

// Min returns the smaller of v and x.
func (v Value) Min(x Int) Value {
	if less, known := v.Less(v.k.Int(x).Add(1)).known(); known && less {
		return v
	}
	if less, known := v.Less(x).known(); known && !less {
		return v.k.Int(x)
	}
	return v.apply(opMin, x)
}

// Max returns the larger of v and x.
func (v Value) Max(x Int) Value {
	if less, known := v.Less(v.k.Int(x).Add(1)).known(); known && less {
		return v.k.Int(x)
	}
	if less, known := v.Less(x).known(); known && !less {
		return v
	}
	return v.apply(opMax, x)
}

// Within returns v with the promise that it lies from lo to hi, both included.
func (v Value) Within(lo, hi int) Value {
	require(lo <= hi, "no value lies from %d to %d", lo, hi)
	if vlo, vhi := v.bounds(); vlo >= lo && vhi <= hi {
		return v
	}
	return v.k.operation(opWithin, v.node(), v.k.constant(lo), v.k.constant(hi)).value(v.k)
}

func (v Value) apply(op opcode, x Int) Value {
	w := v.k.Int(x)
	return v.k.operation(op, v.node(), w.node()).value(v.k)
}

// uniform returns a value that is the same in all lanes as one number for the wave.
func (k *Kernel) uniform(v Value) Value {
	if v.divergence() != perLane {
		return v
	}
	return k.operation(opFirstLane, v.node()).value(k)
}

func (v Value) isConstant() bool { return len(v.terms) == 0 }

// bounds returns the least and the greatest that v can be, without wrapping at 32 bits.
func (v Value) bounds() (lo, hi int) {
	lo, hi = v.constant, v.constant
	for _, t := range v.terms {
		lo += min(t.node.lo*t.factor, t.node.hi*t.factor)
		hi += max(t.node.lo*t.factor, t.node.hi*t.factor)
	}
	return lo, hi
}

func (v Value) divergence() divergence {
	widest := perGroup
	for _, t := range v.terms {
		widest = max(widest, t.node.divergence)
	}
	return widest
}

// splitLanes returns the part of v that differs between lanes, and the rest.
func (v Value) splitLanes() (lanes, rest Value) {
	lanes, rest = v.k.Int(0), v.k.Int(v.constant)
	for _, t := range v.terms {
		if t.node.divergence == perLane {
			lanes.terms = append(lanes.terms, t)
		} else {
			rest.terms = append(rest.terms, t)
		}
	}
	return lanes, rest
}

// node returns the operations that compute v.
func (v Value) node() *node {
	sum := v.k.constant(0)
	for _, t := range v.terms {
		sum = v.k.operation(opAdd, sum, v.k.operation(opMul, t.node, v.k.constant(t.factor)))
	}
	return v.k.operation(opAdd, sum, v.k.constant(v.constant))
}

// Cond is a comparison of two values.
type Cond struct {
	// The condition is left < right or left == right, or the opposite if negated.
	left, right    Value
	equal, negated bool
}

// Less returns the condition v < x.
func (v Value) Less(x Int) Cond { return Cond{left: v, right: v.k.Int(x)} }

// Equal returns the condition v == x.
func (v Value) Equal(x Int) Cond { return Cond{left: v, right: v.k.Int(x), equal: true} }

// Not returns the opposite condition.
func (c Cond) Not() Cond {
	c.negated = !c.negated
	return c
}

// known returns the condition's outcome if the ranges of its values decide it.
func (c Cond) known() (outcome, ok bool) {
	lo, hi := c.left.Sub(c.right).bounds()
	if c.equal {
		return (lo == 0 && hi == 0) != c.negated, lo == hi || lo > 0 || hi < 0
	}
	return (hi < 0) != c.negated, hi < 0 || lo >= 0
}

func (c Cond) divergence() divergence { return max(c.left.divergence(), c.right.divergence()) }

// Select returns a where c holds and b elsewhere.
func (k *Kernel) Select(c Cond, a, b Int) Value {
	if c.negated {
		return k.Select(c.Not(), b, a)
	}
	if outcome, ok := c.known(); ok && outcome {
		return k.Int(a)
	} else if ok {
		return k.Int(b)
	}
	op := opIfLess
	if c.equal {
		op = opIfEqual
	}
	return k.operation(op, c.left.node(), c.right.node(), k.Int(a).node(), k.Int(b).node()).value(k)
}
