package hsaco

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/cdnasim/cdnasim/internal/base/suggest"
)

const (
	// Substitutions let a short symbol expand without bound, so output stops at 2 to this power.
	demangledBytesLog2 = 14
	maxMangledBytes    = 1 << 13
	listedKernels      = 40
)

// Demangle returns a C++ symbol as source code spells it, and any other symbol unchanged.
func Demangle(symbol string) string { return demangleWith(symbol) }

func demangleWith(symbol string, options ...demangle.Option) (name string) {
	if !strings.HasPrefix(symbol, "_Z") || len(symbol) > maxMangledBytes {
		return symbol
	}
	defer func() {
		if recover() != nil {
			name = symbol
		}
	}()
	return demangle.Filter(symbol, append(options, demangle.LLVMStyle, demangle.MaxLength(demangledBytesLog2))...)
}

// DisplayName returns the kernel's demangled name with its template arguments, but without its parameters.
func (k *Kernel) DisplayName() string { return demangleWith(k.Name, demangle.NoParams) }

// ExplicitArgs returns the arguments that the caller passes, without the hidden ones.
func (k *Kernel) ExplicitArgs() []Arg {
	var args []Arg
	for _, arg := range k.Args {
		if !strings.HasPrefix(arg.Kind, "hidden_") {
			args = append(args, arg)
		}
	}
	return args
}

// Kernel finds a kernel by name, as FindKernel does.
func (o *Object) Kernel(name string) (*Kernel, error) {
	_, k, err := FindKernel([]*Object{o}, name)
	return k, err
}

// spellings are the ways to name a kernel, most exact first.
var spellings = []func(*Kernel) string{
	func(k *Kernel) string { return k.Name },
	func(k *Kernel) string { return k.Name + descriptorSuffix },
	func(k *Kernel) string { return Demangle(k.Name) },
	func(k *Kernel) string { return strings.TrimPrefix(Demangle(k.Name), "void ") },
	(*Kernel).DisplayName,
	func(k *Kernel) string { return demangleWith(k.Name, demangle.NoParams, demangle.NoTemplateParams) },
	func(k *Kernel) string {
		name := demangleWith(k.Name, demangle.NoParams, demangle.NoTemplateParams)
		return name[strings.LastIndex(name, ":")+1:]
	},
}

// FindKernel finds a kernel in several objects. The name is the symbol or its demangled form, with
// or without parameters, template arguments and namespaces; "" chooses the only kernel.
// Where objects repeat a symbol, the first wins. The error lists the choices.
func FindKernel(objects []*Object, name string) (*Object, *Kernel, error) {
	var all []*Kernel
	owners := map[string]*Object{}
	for _, o := range objects {
		for _, k := range o.Kernels {
			if owners[k.Name] == nil {
				all, owners[k.Name] = append(all, k), o
			}
		}
	}
	matches := all
	if name != "" {
		matches = matchKernels(all, name)
	}
	switch {
	case len(matches) == 1:
		return owners[matches[0].Name], matches[0], nil
	case len(all) == 0:
		return nil, nil, errors.New("the code object holds no kernel")
	case name == "":
		return nil, nil, fmt.Errorf("there are %d kernels; choose one with --kernel:%s", len(all), listKernels(all))
	case len(matches) > 1:
		return nil, nil, fmt.Errorf("%d kernels are named %q; choose one with --kernel:%s", len(matches), name, listKernels(matches))
	}
	return nil, nil, fmt.Errorf("there is no kernel %q%s The kernels are:%s", name, nearestKernel(all, name), listKernels(all))
}

func matchKernels(kernels []*Kernel, name string) []*Kernel {
	name = strings.ReplaceAll(name, " ", "")
	var matches []*Kernel
	for _, spell := range spellings {
		for _, k := range kernels {
			if strings.ReplaceAll(spell(k), " ", "") == name {
				matches = append(matches, k)
			}
		}
		if len(matches) > 0 {
			break
		}
	}
	return matches
}

func nearestKernel(kernels []*Kernel, name string) string {
	names := make([]string, len(kernels))
	for i, k := range kernels {
		names[i] = k.DisplayName()
	}
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "."
}

func listKernels(kernels []*Kernel) string {
	var list strings.Builder
	for _, k := range kernels[:min(len(kernels), listedKernels)] {
		list.WriteString("\n  " + k.Name)
		if name := Demangle(k.Name); name != k.Name {
			list.WriteString("  " + name)
		}
	}
	if len(kernels) > listedKernels {
		fmt.Fprintf(&list, "\n  and %d more", len(kernels)-listedKernels)
	}
	return list.String()
}
