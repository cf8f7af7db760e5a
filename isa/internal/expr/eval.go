package expr

import (
	"errors"
	"fmt"
	"slices"
)

// Value is a number, or an address that is known only as an offset from a base.
type Value struct {
	Int int64
	// Base identifies what Int is relative to. It is 0 for a plain number.
	Base int
	// Variant is the relocation that the text asks for, such as "rel32@lo".
	Variant string
}

// Symbols gives the value of a Symbol node.
type Symbols func(*Node) (Value, error)

// Real returns the value of a floating-point literal, with its sign.
func (n *Node) Real() (float64, bool) {
	if n.Kind == Unary && (n.Text == "-" || n.Text == "+") {
		x, ok := n.Args[0].Real()
		if n.Text == "-" {
			x = -x
		}
		return x, ok
	}
	return n.Float, n.Kind == Real
}

// Eval computes an integer expression.
func (n *Node) Eval(symbols Symbols) (Value, error) {
	switch n.Kind {
	case Integer:
		return Value{Int: n.Int}, nil
	case Real:
		return Value{}, errors.New("expected an integer")
	case Symbol:
		return symbols(n)
	}
	args := make([]Value, len(n.Args))
	relative := false
	for i, arg := range n.Args {
		var err error
		if args[i], err = arg.Eval(symbols); err != nil {
			return Value{}, err
		}
		relative = relative || args[i].Base != 0
	}
	if relative {
		return n.evalAddress(args)
	}
	result, err := n.evalNumbers(args)
	return Value{Int: result}, err
}

func (n *Node) evalAddress(args []Value) (Value, error) {
	a, b := args[0], args[len(args)-1]
	switch {
	case n.Kind != Binary:
	case n.Text == "+" && (a.Base == 0 || b.Base == 0):
		return Value{a.Int + b.Int, a.Base + b.Base, a.Variant + b.Variant}, nil
	case n.Text == "-" && b.Base == 0:
		return Value{a.Int - b.Int, a.Base, a.Variant}, nil
	case n.Text == "-" && a.Base == b.Base && a.Variant == "" && b.Variant == "":
		return Value{Int: a.Int - b.Int}, nil
	}
	return Value{}, fmt.Errorf("%q cannot be applied to an address: add a number to it, or subtract a label of the same section", n.Text)
}

func (n *Node) evalNumbers(args []Value) (int64, error) {
	a, b := args[0].Int, args[len(args)-1].Int
	switch {
	case n.Kind == Call:
		return call(n.Text, args)
	case n.Kind == Unary:
		return unary(n.Text, a), nil
	case b == 0 && (n.Text == "/" || n.Text == "%"):
		return 0, errors.New("division by zero")
	}
	return binaries[n.Text](a, b), nil
}

func unary(operator string, a int64) int64 {
	switch operator {
	case "-":
		return -a
	case "~":
		return ^a
	case "!":
		return truth(a == 0)
	}
	return a
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// binaries follows the GNU assembler: a true comparison is -1, and >> shifts zeros in.
var binaries = map[string]func(a, b int64) int64{
	"||": func(a, b int64) int64 { return truth(a != 0 || b != 0) },
	"&&": func(a, b int64) int64 { return truth(a != 0 && b != 0) },
	"==": func(a, b int64) int64 { return -truth(a == b) },
	"!=": func(a, b int64) int64 { return -truth(a != b) },
	"<>": func(a, b int64) int64 { return -truth(a != b) },
	"<=": func(a, b int64) int64 { return -truth(a <= b) },
	">=": func(a, b int64) int64 { return -truth(a >= b) },
	"<":  func(a, b int64) int64 { return -truth(a < b) },
	">":  func(a, b int64) int64 { return -truth(a > b) },
	"<<": func(a, b int64) int64 { return a << uint64(b) },
	">>": func(a, b int64) int64 { return int64(uint64(a) >> uint64(b)) },
	"+":  func(a, b int64) int64 { return a + b },
	"-":  func(a, b int64) int64 { return a - b },
	"|":  func(a, b int64) int64 { return a | b },
	"&":  func(a, b int64) int64 { return a & b },
	"^":  func(a, b int64) int64 { return a ^ b },
	"!":  func(a, b int64) int64 { return a | ^b },
	"*":  func(a, b int64) int64 { return a * b },
	"/":  func(a, b int64) int64 { return a / b },
	"%":  func(a, b int64) int64 { return a % b },
}

// functions are the ones that compilers use for resource counts. An arity of 0 means any.
var functions = map[string]struct {
	arity int
	apply func(args []int64) int64
}{
	"max": {0, slices.Max[[]int64]},
	"min": {0, slices.Min[[]int64]},
	"or": {0, func(args []int64) (all int64) {
		for _, arg := range args {
			all |= arg
		}
		return all
	}},
	"alignto": {2, func(args []int64) int64 { return alignTo(args[0], args[1]) }},
	// Both architectures always reserve VCC, flat scratch and the XNACK mask.
	"extrasgprs": {3, func([]int64) int64 { return 6 }},
	"totalnumvgprs": {2, func(args []int64) int64 {
		if args[0] == 0 {
			return args[1]
		}
		return alignTo(args[1], 4) + args[0]
	}},
}

func alignTo(n, alignment int64) int64 {
	alignment = max(alignment, 1)
	return (n + alignment - 1) / alignment * alignment
}

func call(name string, args []Value) (int64, error) {
	f := functions[name]
	if f.arity != 0 && len(args) != f.arity {
		return 0, fmt.Errorf("%s takes %d arguments", name, f.arity)
	}
	numbers := make([]int64, len(args))
	for i, arg := range args {
		numbers[i] = arg.Int
	}
	return f.apply(numbers), nil
}
