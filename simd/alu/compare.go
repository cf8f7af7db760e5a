package alu

import (
	"math"
	"strings"
)

// relation is a set of the ways in which two values can compare. A compare's opcode counts in these bits.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
	unordered
)

func order[T int64 | uint64 | float64](a, b T) relation {
	switch {
	case a < b:
		return less
	case a == b:
		return equal
	case a > b:
		return greater
	}
	return unordered
}

func (t element) relate(a, b uint64) relation {
	switch t.kind {
	case floating:
		return order(t.decode(a), t.decode(b))
	case signed:
		return order(t.extend(a), t.extend(b))
	}
	return order(a&t.mask(), b&t.mask())
}

var (
	integerCompares = strings.Fields("f lt eq le gt ne ge t")
	floatCompares   = strings.Fields("f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru")
)

func (ops opTable) addCompares() {
	add := func(name string, op vectorOp) {
		ops["cmp_"+name], ops["cmpx_"+name] = op, op.with(writesEXEC)
	}
	for _, t := range []element{u16, i16, u32, i32, u64, i64, f16, f32, f64} {
		sig, names := takes(element{}, t, t), choose(t.kind == floating, floatCompares, integerCompares)
		for relations, name := range names {
			fast, recipe := fastCompareKernel(t, names, relation(relations))
			add(name+"_"+t.String(), vectorOp{
				signature: sig, fast: fast, recipe: recipe,
				run: sig.byLane(func(a, b, _ uint64, _ context) (uint64, bool) {
					return 0, t.relate(a, b)&relation(relations) != 0
				}),
			})
		}
		if t.kind == floating {
			sig := takes(element{}, t, u32)
			add("class_"+t.String(), vectorOp{signature: sig, traits: keepsDenormals, recipe: oneRoutine("cmp_class_" + t.String()), run: sig.byLane(
				func(a, classes, _ uint64, _ context) (uint64, bool) { return 0, classes>>t.class(t.decode(a))&1 != 0 },
			)})
		}
	}
}

// fastCompareKernel builds a compare from one of the few that have a kernel, by swapping its
// sources or inverting its result. It returns nil if there is none.
func fastCompareKernel(t element, names []string, relations relation) (kernel, recipe) {
	every := relation(len(names) - 1)
	for _, inverse := range []uint64{0, allLanes} {
		r := relations ^ every&relation(inverse)
		for swaps, r := range []relation{r, r&(equal|unordered) | r&less<<2 | r&greater>>2} {
			name := "cmp_" + names[r] + "_" + t.String()
			k, ok := fastKernels[name]
			if !ok {
				continue
			}
			fast := func(d, a, b, c *vec, _ uint64, _ uint32) uint64 {
				return k(d, choose(swaps == 0, a, b), choose(swaps == 0, b, a), c, 0, 0) ^ inverse
			}
			return fast, func(p *planner, o operands) {
				if o.inverts = inverse != 0; swaps != 0 {
					o.a, o.b = o.b, o.a
				}
				p.add(name, o)
			}
		}
	}
	return nil, nil
}

// class numbers the kinds of value: two NaNs, then from negative infinity up to positive infinity.
func (t element) class(x float64) uint64 {
	if math.IsNaN(x) {
		return bit(!signalling(x))
	}
	size := bit(x != 0) + bit(math.Abs(x) >= t.smallestNormal()) + bit(!finite(x))
	return choose(math.Signbit(x), 5-size, 6+size)
}
