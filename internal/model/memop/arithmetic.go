package memop

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/base/minifloat"
)

// update returns a location's new value. Its arguments are zero-extended, and its result is truncated.
type update = func(old, a, b uint64) uint64

// integerUpdate is an atomic that exists for 32 and 64 bits.
type integerUpdate struct {
	apply       update
	twoOperands bool
}

// integerUpdates is keyed by the names of the memory atomics, plus those that only LDS has.
var integerUpdates = map[string]integerUpdate{
	"swap": {apply: func(_, a, _ uint64) uint64 { return a }},
	"add":  {apply: func(old, a, _ uint64) uint64 { return old + a }},
	"sub":  {apply: func(old, a, _ uint64) uint64 { return old - a }},
	"rsub": {apply: func(old, a, _ uint64) uint64 { return a - old }},
	"umin": {apply: func(old, a, _ uint64) uint64 { return min(old, a) }},
	"umax": {apply: func(old, a, _ uint64) uint64 { return max(old, a) }},
	"smin": {apply: func(old, a, _ uint64) uint64 { return uint64(min(int64(old), int64(a))) }},
	"smax": {apply: func(old, a, _ uint64) uint64 { return uint64(max(int64(old), int64(a))) }},
	"and":  {apply: func(old, a, _ uint64) uint64 { return old & a }},
	"or":   {apply: func(old, a, _ uint64) uint64 { return old | a }},
	"xor":  {apply: func(old, a, _ uint64) uint64 { return old ^ a }},
	"inc":  {apply: func(old, a, _ uint64) uint64 { return choose(old >= a, 0, old+1) }},
	"dec":  {apply: func(old, a, _ uint64) uint64 { return choose(old == 0 || old > a, a, old-1) }},

	"cmpswap":    {func(old, a, b uint64) uint64 { return choose(old == b, a, old) }, true},
	"cmpst":      {func(old, a, b uint64) uint64 { return choose(old == a, b, old) }, true},
	"mskor":      {func(old, a, b uint64) uint64 { return old&^a | b }, true},
	"wrap":       {func(old, a, b uint64) uint64 { return choose(old >= a, old-a, old+b) }, true},
	"condxchg32": {apply: exchangeMarked},
}

func choose(condition bool, yes, no uint64) uint64 {
	if condition {
		return yes
	}
	return no
}

// exchangeMarked stores each dword whose top bit is set, without that bit.
func exchangeMarked(old, a, _ uint64) uint64 {
	const low, marks = 1<<32 - 1, 1<<63 | 1<<31
	mask := (a & marks >> 31) * low
	return old&^mask | a&mask&^marks
}

// signExtended lets a signed 64-bit update work on dwords.
func signExtended(apply update) update {
	return func(old, a, b uint64) uint64 { return apply(uint64(int32(old)), uint64(int32(a)), b) }
}

// floatType is an IEEE format, handled as bits so that NaNs come out the same on every host.
type floatType struct {
	bits, fraction uint
	// modeShift is where MODE keeps the type's two denormal controls.
	modeShift uint
	sum       func(x, y uint64) uint64
}

var floatTypes = map[string]*floatType{
	"f16": {16, 10, 6, func(x, y uint64) uint64 {
		return uint64(minifloat.ToF16(minifloat.FromF16(uint16(x)) + minifloat.FromF16(uint16(y))))
	}},
	"bf16": {16, 7, 6, func(x, y uint64) uint64 {
		return uint64(minifloat.ToBF16(minifloat.FromBF16(uint16(x)) + minifloat.FromBF16(uint16(y))))
	}},
	"f32": {32, 23, 4, func(x, y uint64) uint64 {
		return uint64(math.Float32bits(math.Float32frombits(uint32(x)) + math.Float32frombits(uint32(y))))
	}},
	"f64": {64, 52, 6, func(x, y uint64) uint64 {
		return math.Float64bits(math.Float64frombits(x) + math.Float64frombits(y))
	}},
}

// The denormal controls, as in MODE.
const (
	keepInputs  = 1
	keepResults = 2
	keepAll     = keepInputs | keepResults
)

func (t *floatType) sign() uint64      { return 1 << (t.bits - 1) }
func (t *floatType) quiet() uint64     { return 1 << (t.fraction - 1) }
func (t *floatType) infinity() uint64  { return t.sign() - 1<<t.fraction }
func (t *floatType) nan(x uint64) bool { return x&^t.sign() > t.infinity() }

func (t *floatType) flush(x uint64, keep bool) uint64 {
	return choose(!keep && x&t.infinity() == 0, x&t.sign(), x)
}

// rank orders numbers, with -0 below +0.
func (t *floatType) rank(x uint64) int64 {
	magnitude := x &^ t.sign()
	return int64(choose(x == magnitude, magnitude, ^magnitude))
}

func (t *floatType) add(x, y uint64, denormals int) uint64 {
	if t.nan(x) || t.nan(y) {
		return choose(t.nan(x), x, y) | t.quiet()
	}
	keep := denormals&keepInputs != 0
	sum := t.sum(t.flush(x, keep), t.flush(y, keep))
	return choose(t.nan(sum), t.sign()|t.infinity()|t.quiet(), t.flush(sum, denormals&keepResults != 0))
}

// extreme returns the larger or smaller operand. A quiet NaN loses and a signalling one wins.
func (t *floatType) extreme(x, y uint64, larger, keep bool) uint64 {
	switch {
	case t.nan(x) && x&t.quiet() == 0:
		return x | t.quiet()
	case t.nan(y) && y&t.quiet() == 0:
		return y | t.quiet()
	case t.nan(x) || t.nan(y):
		return choose(t.nan(y), x, y)
	}
	p, q := t.rank(t.flush(x, keep)), t.rank(t.flush(y, keep))
	return choose(p != q && (q > p) == larger, y, x)
}

func (t *floatType) equal(x, y uint64) bool {
	return !t.nan(x) && (x == y || (x|y)&^t.sign() == 0)
}

// update returns the named operation under some denormal controls, or nil.
func (t *floatType) update(name string, denormals int) update {
	keep := denormals&keepInputs != 0
	switch name {
	case "add":
		return func(old, a, _ uint64) uint64 { return t.add(old, a, denormals) }
	case "pk_add":
		return func(old, a, _ uint64) uint64 {
			return t.add(old>>16, a>>16, denormals)<<16 | t.add(old&0xffff, a&0xffff, denormals)
		}
	case "min", "max":
		larger := name == "max"
		return func(old, a, _ uint64) uint64 { return t.extreme(old, a, larger, keep) }
	case "cmpst":
		return func(old, a, b uint64) uint64 {
			return t.flush(choose(t.equal(t.flush(old, keep), t.flush(a, keep)), b, old), keep)
		}
	}
	return nil
}
