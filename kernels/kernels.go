// Package kernels lists the library's kernels and builds them from options given as text.
// Each kernel also has a typed configuration in its own package.
package kernels

import (
	"fmt"
	"maps"
	"slices"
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

	build func(dev *device.Device, v *values) (*launch.Launch, error)
}

// Option is a setting of a kernel. A Default of "" or "auto" means that the kernel chooses.
type Option struct {
	Name    string `json:"name"`
	Usage   string `json:"usage"`
	Default string `json:"default"`
	// Bool marks an option that is "true" or "false", and needs no value on the command line.
	Bool bool `json:"bool"`
}

var library = map[string]Kernel{}

func register(k Kernel) { library[k.Name] = k }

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

// Build generates a kernel for a device. Options that are left out take their defaults.
func Build(name string, dev *device.Device, options map[string]string) (*launch.Launch, error) {
	k, ok := library[strings.ToLower(name)]
	if !ok {
		return nil, suggest.Unknown("kernel", name, names())
	}
	v, err := newValues(k, options)
	if err != nil {
		return nil, err
	}
	l, err := k.build(dev, v)
	if v.err != nil {
		err = v.err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", k.Name, err)
	}
	return l, nil
}
