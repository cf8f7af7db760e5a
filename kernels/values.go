package kernels

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/kernels/gemm"
	"github.com/cdnasim/cdnasim/kernels/grid"
)

// Values reads a kernel's options. The methods return no errors: a value that cannot be read ends the kernel's
// function, and [Build] reports it.
type Values struct {
	defaults, chosen map[string]string
}

// valueError carries a mistake from a method of Values to the caller of the kernel's function.
type valueError struct{ error }

func newValues(k Kernel, options map[string]string) (*Values, error) {
	v := &Values{defaults: map[string]string{}, chosen: map[string]string{}}
	for _, o := range k.Options {
		v.defaults[o.Name] = o.Default
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-")
		if _, ok := v.defaults[name]; !ok {
			return nil, suggest.Unknown(k.Name+" option", key, slices.Sorted(maps.Keys(v.defaults)))
		}
		// A kernel that has a default never has to choose, so for it "auto" is that default.
		if text := strings.TrimSpace(options[key]); text != "" && !strings.EqualFold(text, "auto") {
			v.chosen[name] = text
		}
	}
	return v, nil
}

// Given reports whether the user set an option.
func (v *Values) Given(name string) bool { return v.chosen[name] != "" }

func (v *Values) raw(name string) string {
	if _, declared := v.defaults[name]; !declared {
		panic(valueError{fmt.Errorf("the kernel reads an option %q that is not among its Options", name)})
	}
	if v.Given(name) {
		return v.chosen[name]
	}
	return v.defaults[name]
}

func (v *Values) automatic(name string) bool { return v.raw(name) == "" || v.text(name) == "auto" }

func (v *Values) fail(name, want string) {
	panic(valueError{fmt.Errorf("--%s %q: want %s", name, v.raw(name), want)})
}

func (v *Values) text(name string) string { return strings.ToLower(v.raw(name)) }

// Number returns a positive count, or 0 if the kernel is to choose.
func (v *Values) Number(name string) int {
	return int(v.scaled(name, math.MaxInt32, "a whole number from 1 to 2147483647"))
}

// Bytes returns a positive size, or 0 if the kernel is to choose.
func (v *Values) Bytes(name string) int64 {
	return v.scaled(name, 1<<40, "a size from 1 byte to 1 TiB, such as 4096, 64KiB or 2GiB")
}

func (v *Values) scaled(name string, limit int64, want string) int64 {
	if v.automatic(name) {
		return 0
	}
	n, ok := plain.ParseSize(v.raw(name), 1, limit)
	if !ok {
		v.fail(name, want)
	}
	return n
}

// Fraction returns a number from 0 to below 1.
func (v *Values) Fraction(name string) float64 {
	f, err := strconv.ParseFloat(v.raw(name), 64)
	if err != nil || !(f >= 0 && f < 1) {
		v.fail(name, "a fraction from 0 to below 1")
	}
	return f
}

// Flag returns an option that is true or false.
func (v *Values) Flag(name string) bool {
	switch v.text(name) {
	case "true", "1", "yes", "on":
		return true
	case "", "false", "0", "no", "off":
	default:
		v.fail(name, "true or false")
	}
	return false
}

// Order returns a grid order, or nil if the kernel is to choose.
func (v *Values) Order(name string) *grid.Order {
	if v.automatic(name) {
		return nil
	}
	order, err := grid.Parse(v.raw(name))
	if err != nil {
		panic(valueError{err})
	}
	return &order
}

// Choice returns a name in lower case, or "" if the kernel is to choose.
func (v *Values) Choice(name string) string {
	if v.automatic(name) {
		return ""
	}
	return v.text(name)
}

// isSecond reads an option with two values, and reports whether it has the second.
func (v *Values) isSecond(name, first, second string) bool {
	if text := v.Choice(name); text != "" && text != first && text != second {
		v.fail(name, first+" or "+second)
	}
	return v.Choice(name) == second
}

func (v *Values) unswizzled() bool { return v.isSecond("swizzle", "auto", "none") }

// dtypeAliases are the spellings of --arg and of the instruction set.
var dtypeAliases = map[string]string{"f16": "fp16", "f32": "fp32", "f64": "fp64", "i8": "int8"}

func (v *Values) dtype() string { return cmp.Or(dtypeAliases[v.Choice("dtype")], v.Choice("dtype")) }

// numberIfGiven is Number for an option whose default gives way to another option.
func (v *Values) numberIfGiven(name string) int {
	if !v.Given(name) {
		return 0
	}
	return v.Number(name)
}

// lengths reads a list of counts. Since a sweep splits values at commas, slashes separate them too.
func (v *Values) lengths() (lengths []int) {
	for _, field := range strings.FieldsFunc(v.raw("lengths"), func(r rune) bool { return strings.ContainsRune(",/; ", r) }) {
		n, ok := plain.ParseSize(field, 1, math.MaxInt32)
		if !ok {
			v.fail("lengths", "whole numbers from 1, such as 100,2000,7")
		}
		lengths = append(lengths, int(n))
	}
	return lengths
}

func (v *Values) tile() gemm.Tile {
	if v.automatic("tile") {
		return gemm.Tile{}
	}
	t, err := gemm.ParseTile(v.Choice("tile"))
	if err != nil {
		panic(valueError{err})
	}
	return t
}

var accessOption = Option{Name: "access", Usage: "how lanes share memory: coalesced, or strided as in HipKittens", Default: "coalesced"}

func (v *Values) strided() bool { return v.isSecond("access", "coalesced", "strided") }
