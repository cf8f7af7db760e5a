// Package kernels lists the library's kernels and builds them from options given as text.
// Each kernel also has a typed configuration in its own package. [Register] adds a kernel of your own.
package kernels

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/launch"
)

// Kernel is an entry of the library.
type Kernel struct {
	Name    string   `json:"name"`
	Summary string   `json:"summary"`
	Options []Option `json:"options"`
	// Build generates the kernel. Sweeps and the tuner call it from several goroutines at once.
	Build func(dev *device.Device, v *Values) (*launch.Launch, error) `json:"-"`
	// Estimate, if set, judges options without building them, which lets the tuner search far more of them.
	// An error rules the options out.
	Estimate func(dev *device.Device, v *Values) (Estimate, error) `json:"-"`

	builtIn bool
}

// Option is a setting of a kernel. A Default of "" or "auto" means that the kernel chooses.
type Option struct {
	Name    string `json:"name"`
	Usage   string `json:"usage"`
	Default string `json:"default"`
	// Bool marks an option that is "true" or "false", and needs no value on the command line.
	Bool bool `json:"bool"`
	// Choices lists the values that the tuner tries. They must change how the result is computed, and never the result.
	Choices []string `json:"choices,omitempty"`
}

// Estimate is what is known of a configuration before it is built.
type Estimate struct {
	// TimeUS is a rough time. Only its ratio to that of other options counts.
	TimeUS float64
	// BoundUS is a time that the launch cannot beat, or 0.
	BoundUS float64
	// Choices is what Launch.Choices would be. Options with equal ones are tried once. It may be nil.
	Choices map[string]string
}

var (
	library     = map[string]Kernel{}
	namePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
)

// Register adds a kernel to the library of this program. Call it before anything else in this package is in use.
func Register(k Kernel) error {
	switch {
	case !namePattern.MatchString(strings.ReplaceAll(k.Name, "_", "-")):
		return fmt.Errorf("the kernel's name %q must be lower-case letters and digits, joined by - or _", k.Name)
	case Has(k.Name):
		return fmt.Errorf("the library already has a kernel %q: choose another name", k.Name)
	case k.Build == nil:
		return fmt.Errorf("kernel %s has no Build function", k.Name)
	}
	for i, o := range k.Options {
		if !namePattern.MatchString(o.Name) || slices.ContainsFunc(k.Options[:i], func(other Option) bool { return other.Name == o.Name }) {
			return fmt.Errorf("kernel %s: the option %q needs a name of its own, of lower-case letters and digits joined by -", k.Name, o.Name)
		}
		// All kernels' options are flags of one command line.
		for _, other := range All() {
			if slices.ContainsFunc(other.Options, func(p Option) bool { return p.Name == o.Name && p.Bool != o.Bool }) {
				return fmt.Errorf("kernel %s: --%s is also an option of %s, so its Bool must be %t, or its name another", k.Name, o.Name, other.Name, !o.Bool)
			}
		}
	}
	library[k.Name] = k
	return nil
}

// register is Register for the kernels of this package.
func register(k Kernel) {
	k.builtIn = true
	if err := Register(k); err != nil {
		panic(err)
	}
}

// BuiltIn reports whether the kernel comes with cdnasim, whose version then identifies its code.
func (k Kernel) BuiltIn() bool { return k.builtIn }

// All returns the kernels, sorted by name.
func All() []Kernel {
	var all []Kernel
	for _, name := range names() {
		k := library[name]
		k.Options = slices.Clone(k.Options)
		all = append(all, k)
	}
	return all
}

func names() []string { return slices.Sorted(maps.Keys(library)) }

// Has reports whether the library has a kernel of this name, in any letter case.
func Has(name string) bool {
	_, ok := library[strings.ToLower(name)]
	return ok
}

// Find returns the kernel of a name, in any letter case.
func Find(name string) (Kernel, error) {
	k, ok := library[strings.ToLower(name)]
	if !ok {
		return k, suggest.Unknown("kernel", name, names())
	}
	return k, nil
}

// Build generates a kernel for a device. Options that are left out take their defaults.
func Build(name string, dev *device.Device, options map[string]string) (*launch.Launch, error) {
	k, err := Find(name)
	if err != nil {
		return nil, err
	}
	return withValues(k, options, func(v *Values) (*launch.Launch, error) {
		l, err := k.Build(dev, v)
		if err != nil {
			return nil, err
		} else if l == nil {
			return nil, errors.New("its Build function returned no launch")
		}
		l.Choices = k.settle(v, l.Choices)
		return l, l.Validate()
	})
}

// Judge calls the kernel's Estimate. Without one, every configuration gets the same time.
func (k Kernel) Judge(dev *device.Device, options map[string]string) (Estimate, error) {
	return withValues(k, options, func(v *Values) (e Estimate, err error) {
		if e.TimeUS = 1; k.Estimate != nil {
			e, err = k.Estimate(dev, v)
		}
		e.Choices = k.settle(v, e.Choices)
		return e, err
	})
}

// settle adds the values of the tunable options that a kernel did not report.
func (k Kernel) settle(v *Values, reported map[string]string) map[string]string {
	choices := map[string]string{}
	for _, o := range k.Options {
		if len(o.Choices) > 0 && o.Bool {
			choices[o.Name] = strconv.FormatBool(v.Flag(o.Name))
		} else if len(o.Choices) > 0 {
			choices[o.Name] = v.raw(o.Name)
		}
	}
	maps.Copy(choices, reported)
	return choices
}

// withValues calls one of a kernel's functions, and turns the mistakes that its Values meet into errors.
func withValues[T any](k Kernel, options map[string]string, call func(*Values) (T, error)) (result T, err error) {
	v, err := newValues(k, options)
	if err != nil {
		return result, err
	}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case valueError:
			err = failure.error
		default:
			panic(failure)
		}
		if err != nil {
			var none T
			result, err = none, fmt.Errorf("%s: %w", k.Name, err)
		}
	}()
	return call(v)
}
