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
	"github.com/cdnasim/cdnasim/kernels/grid"
)

// values reads a kernel's options. It keeps the first error, which Build reports.
type values struct {
	defaults, chosen map[string]string
	err              error
}

func newValues(k Kernel, options map[string]string) (*values, error) {
	v := &values{defaults: map[string]string{}, chosen: map[string]string{}}
	for _, o := range k.Options {
		v.defaults[o.Name] = o.Default
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		name := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-")
		if _, ok := v.defaults[name]; !ok {
			return nil, suggest.Unknown(k.Name+" option", key, slices.Sorted(maps.Keys(v.defaults)))
		}
		if text := strings.TrimSpace(options[key]); text != "" {
			v.chosen[name] = text
		}
	}
	return v, nil
}

func (v *values) given(name string) bool { return v.chosen[name] != "" }

func (v *values) raw(name string) string {
	if v.given(name) {
		return v.chosen[name]
	}
	return v.defaults[name]
}

func (v *values) automatic(name string) bool { return v.raw(name) == "" || v.text(name) == "auto" }

func (v *values) fail(name, want string) {
	if v.err == nil {
		v.err = fmt.Errorf("--%s %q: want %s", name, v.raw(name), want)
	}
}

func (v *values) text(name string) string { return strings.ToLower(v.raw(name)) }

// number returns a positive count, or 0 if the kernel is to choose.
func (v *values) number(name string) int {
	return int(v.scaled(name, math.MaxInt32, "a whole number from 1 to 2147483647"))
}

// bytes returns a positive size, or 0 if the kernel is to choose.
func (v *values) bytes(name string) int64 {
	return v.scaled(name, 1<<40, "a size from 1 byte to 1 TiB, such as 4096, 64KiB or 2GiB")
}

func (v *values) scaled(name string, limit int64, want string) int64 {
	if v.automatic(name) {
		return 0
	}
	n, ok := plain.ParseSize(v.raw(name), 1, limit)
	if !ok {
		v.fail(name, want)
	}
	return n
}

func (v *values) fraction(name string) float64 {
	f, err := strconv.ParseFloat(v.raw(name), 64)
	if err != nil || !(f >= 0 && f < 1) {
		v.fail(name, "a fraction from 0 to below 1")
		return 0
	}
	return f
}

func (v *values) flag(name string) bool {
	switch v.text(name) {
	case "true", "1", "yes", "on":
		return true
	case "", "false", "0", "no", "off":
	default:
		v.fail(name, "true or false")
	}
	return false
}

// order returns nil if the kernel is to choose.
func (v *values) order(name string) *grid.Order {
	if v.automatic(name) {
		return nil
	}
	order, err := grid.Parse(v.raw(name))
	if err != nil && v.err == nil {
		v.err = err
	}
	return &order
}

// choice returns a name, or "" if the kernel is to choose.
func (v *values) choice(name string) string {
	if v.automatic(name) {
		return ""
	}
	return v.text(name)
}

// isSecond reads an option with two values, and reports whether it has the second.
func (v *values) isSecond(name, first, second string) bool {
	if text := v.choice(name); text != "" && text != first && text != second {
		v.fail(name, first+" or "+second)
	}
	return v.choice(name) == second
}

func (v *values) unswizzled() bool { return v.isSecond("swizzle", "auto", "none") }

// dtypeAliases are the spellings of --arg and of the instruction set.
var dtypeAliases = map[string]string{"f16": "fp16", "f32": "fp32", "f64": "fp64", "i8": "int8"}

func (v *values) dtype() string { return cmp.Or(dtypeAliases[v.choice("dtype")], v.choice("dtype")) }

var accessOption = Option{Name: "access", Usage: "how lanes share memory: coalesced, or strided as in HipKittens", Default: "coalesced"}

func (v *values) strided() bool { return v.isSecond("access", "coalesced", "strided") }
