package sweep

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	word        = regexp.MustCompile(`[\pL\pN_]+`)
)

// uses reports whether a value of some axis names a variable between braces.
func uses(axes []Axis, variable string) bool {
	for _, axis := range axes {
		for _, braced := range placeholder.FindAllString(strings.Join(axis.Values, " "), -1) {
			if slices.Contains(word.FindAllString(braced, -1), variable) {
				return true
			}
		}
	}
	return false
}

// fillVariables replaces each {expression} in a point's values.
func (p *Plan) fillVariables(values []string) (err error) {
	variables := map[string]string{}
	for i, axis := range p.axes {
		if axis.Kind == Variable {
			variables[axis.Name] = values[i]
		}
	}
	for i := range values {
		values[i] = placeholder.ReplaceAllStringFunc(values[i], func(braced string) string {
			text, failure := evaluate(braced[1:len(braced)-1], variables)
			if failure != nil {
				err = fmt.Errorf("%s: %w", braced, failure)
			}
			return text
		})
	}
	return err
}

// evaluate returns a variable's text, or the value of whole-number arithmetic on variables.
func evaluate(expression string, variables map[string]string) (string, error) {
	if text, ok := variables[expression]; ok {
		return text, nil
	}
	tree, err := parser.ParseExpr(expression)
	if err != nil {
		return "", errSyntax
	}
	value, err := compute(tree, variables)
	return strconv.FormatFloat(value, 'f', -1, 64), err
}

var errSyntax = errors.New("want variables and whole numbers with + - * / % and cdiv(a, b)")

func compute(tree ast.Expr, variables map[string]string) (float64, error) {
	switch e := tree.(type) {
	case *ast.ParenExpr:
		return compute(e.X, variables)
	case *ast.BasicLit:
		return whole(e.Value)
	case *ast.Ident:
		text, ok := variables[e.Name]
		if !ok {
			return 0, fmt.Errorf("there is no variable %s: define it with --vary %[1]s=LIST", e.Name)
		}
		return whole(text)
	case *ast.BinaryExpr:
		return apply(operators[e.Op], e.X, e.Y, variables)
	case *ast.CallExpr:
		if name, ok := e.Fun.(*ast.Ident); ok && name.Name == "cdiv" && len(e.Args) == 2 {
			return apply(func(a, b float64) float64 { return math.Ceil(a / b) }, e.Args[0], e.Args[1], variables)
		}
	}
	return 0, errSyntax
}

var operators = map[token.Token]func(a, b float64) float64{
	token.ADD: func(a, b float64) float64 { return a + b },
	token.SUB: func(a, b float64) float64 { return a - b },
	token.MUL: func(a, b float64) float64 { return a * b },
	token.QUO: func(a, b float64) float64 { return math.Floor(a / b) },
	token.REM: math.Mod,
}

func apply(operator func(a, b float64) float64, left, right ast.Expr, variables map[string]string) (float64, error) {
	if operator == nil {
		return 0, errSyntax
	}
	a, err := compute(left, variables)
	if err != nil {
		return 0, err
	}
	b, err := compute(right, variables)
	if err != nil {
		return 0, err
	}
	const exact = 1 << 53
	if value := operator(a, b); math.Abs(value) <= exact {
		return value, nil
	}
	return 0, errors.New("it divides by zero, or its value is too large")
}

func whole(text string) (float64, error) {
	value, ok := plain.ParseNumber(text)
	if !ok || value != math.Trunc(value) {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return value, nil
}
