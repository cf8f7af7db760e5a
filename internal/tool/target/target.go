// Package target turns what a user names on the command line into a device and launches.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/kernels"
	"github.com/cdnasim/cdnasim/launch"
)

// Spec is a target with its flags. It has the fields of a line of a launch file, and is stored as one.
// For a target that is itself a launch file, Kernel picks launches by name.
type Spec = launch.Entry

// Set is what a Spec stands for: one launch, or those of a launch file.
type Set struct {
	Device   *device.Device
	Launches []*launch.Launch
}

// Only returns the launch of a set that must have just one. name is its target.
func (s *Set) Only(name string) (*launch.Launch, error) {
	if len(s.Launches) > 1 {
		const mostListed = 8
		var names []string
		for _, l := range s.Launches[:min(len(s.Launches), mostListed)] {
			names = append(names, plain.Line(l.Name))
		}
		if len(s.Launches) > mostListed {
			names = append(names, "...")
		}
		return nil, fmt.Errorf("%s has %d launches (%s): pick one with --kernel NAME", name, len(s.Launches), strings.Join(names, ", "))
	}
	return s.Launches[0], nil
}

// defaultGPUs gives the device for code of each architecture when none is named.
var defaultGPUs = map[isa.Arch]string{isa.GFX942: "mi300x", isa.GFX950: "mi355x"}

// Resolve builds the launches, ready to run.
func Resolve(spec Spec) (*Set, error) { return (&resolver{}).resolve(spec) }

// ResolveOn is Resolve for a device that is already loaded, whatever GPU spec names.
func ResolveOn(dev *device.Device, spec Spec) (*Set, error) {
	return (&resolver{dev: dev}).resolve(spec)
}

// Inspect is Resolve for callers that only look at the code: a file needs no grid, block or arguments.
func Inspect(spec Spec) (*Set, error) { return (&resolver{codeOnly: true}).resolve(spec) }

type resolver struct {
	codeOnly bool
	// dir is where relative paths start.
	dir   string
	dev   *device.Device
	files map[string]*codeFile
}

func (r *resolver) resolve(spec Spec) (*Set, error) {
	entries, err := r.entries(spec)
	if err != nil {
		return nil, err
	}
	locate := func(entry Spec, err error) error {
		if entry.Line == 0 {
			return err
		}
		return fmt.Errorf("%s:%d: %w", spec.Target, entry.Line, err)
	}
	if err := r.chooseDevice(spec.GPU, spec.Partition, entries, locate); err != nil {
		return nil, err
	}
	set := &Set{Device: r.dev}
	for _, entry := range entries {
		l, err := r.buildSequence(entry)
		if err != nil {
			return nil, locate(entry, err)
		}
		l.Name, l.FLOPs, l.Bytes = cmp.Or(entry.Name, l.Name), cmp.Or(entry.FLOPs, l.FLOPs), cmp.Or(entry.Bytes, l.Bytes)
		l.DependentLoads = cmp.Or(entry.DependentLoads, l.DependentLoads)
		set.Launches = append(set.Launches, l)
	}
	return set, nil
}

func (r *resolver) entries(spec Spec) ([]Spec, error) {
	if !IsLaunchFile(spec.Target) {
		return []Spec{spec}, nil
	}
	if flag := cmp.Or(launchFlag(spec), optionFlag(spec)); flag != "" {
		return nil, fmt.Errorf("%s does not apply to a launch file: set it in %s", flag, spec.Target)
	}
	r.dir = filepath.Dir(spec.Target)
	entries, err := ReadLaunchFile(spec.Target)
	if err != nil || spec.Kernel == "" {
		return entries, err
	}
	var names []string
	entries = slices.DeleteFunc(entries, func(entry Spec) bool {
		names = append(names, cmp.Or(entry.Name, entry.Kernel, entry.Target))
		return names[len(names)-1] != spec.Kernel
	})
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s: %w", spec.Target, suggest.Unknown("launch", spec.Kernel, names))
	}
	return entries, nil
}

// chooseDevice loads the GPU, in the partition modes that the flag names, or else those that the launches name.
// A flag that names another GPU leaves the launches' modes behind with their GPU.
func (r *resolver) chooseDevice(name, modes string, entries []Spec, locate func(Spec, error) error) error {
	if r.dev != nil {
		return nil
	}
	given := modes != ""
	for _, entry := range entries {
		if given || entry.Partition == "" || name != "" && entry.GPU != "" && !strings.EqualFold(name, entry.GPU) {
			continue
		}
		if modes = cmp.Or(modes, entry.Partition); !strings.EqualFold(modes, entry.Partition) {
			return locate(entry, fmt.Errorf("the launches are for both %s and %s: choose one with --partition", modes, entry.Partition))
		}
	}
	err := r.chooseGPU(name, entries, locate)
	if err == nil {
		r.dev, err = r.dev.Partitioned(modes)
	}
	return err
}

// chooseGPU loads the GPU that the flag names, or else the one that the launches name, or else the default for their code.
func (r *resolver) chooseGPU(name string, entries []Spec, locate func(Spec, error) error) (err error) {
	if name != "" {
		r.dev, err = device.Load(name)
		return err
	}
	arch := isa.GFX942
	for _, entry := range entries {
		if entry.GPU != "" && name != "" && !strings.EqualFold(entry.GPU, name) {
			return locate(entry, fmt.Errorf("the launches are for both %s and %s: choose one with --gpu", name, entry.GPU))
		}
		name = cmp.Or(entry.GPU, name)
	}
	for _, entry := range entries {
		if name != "" || kernels.Has(entry.Target) {
			continue
		}
		file, err := r.open(entry.Target)
		if err != nil {
			return locate(entry, err)
		}
		if len(file.forArch(isa.GFX942)) == 0 {
			arch = isa.GFX950
		}
	}
	if path := textfile.Resolve(r.dir, name); name != "" && isFile(path) {
		name = path
	}
	r.dev, err = device.Load(cmp.Or(name, defaultGPUs[arch]))
	return err
}

func (r *resolver) build(spec Spec) (*launch.Launch, error) {
	if !kernels.Has(spec.Target) {
		return r.buildFromFile(spec)
	}
	if flag := launchFlag(spec); flag != "" {
		return nil, fmt.Errorf("%s is for launching a file; the library kernel %s sets it itself (see cdnasim kernels %[2]s)", flag, spec.Target)
	}
	l, err := kernels.Build(spec.Target, r.dev, spec.Options)
	if err != nil || spec.Kernel == "" {
		return l, err
	}
	return pickStep(r.dev, l, spec.Kernel)
}

// launchFlag returns one of the flags for launching a file that spec sets, or "".
func launchFlag(spec Spec) string {
	switch {
	case spec.Grid != [3]int{}:
		return "--grid"
	case spec.Block != [3]int{}:
		return "--block"
	case spec.LDS != 0:
		return "--lds"
	case len(spec.Args) > 0:
		return "--arg"
	case len(spec.Memory) > 0:
		return "memory"
	}
	return ""
}

// optionFlag returns one of the library kernels' options that spec sets, or "".
func optionFlag(spec Spec) string {
	if len(spec.Options) == 0 {
		return ""
	}
	return "--" + slices.Min(slices.Collect(maps.Keys(spec.Options)))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// Exists reports a target that is neither a library kernel nor a file.
func Exists(target string) error {
	if kernels.Has(target) {
		return nil
	}
	if _, err := os.Stat(target); errors.Is(err, os.ErrNotExist) {
		return cmp.Or(missing(target, target), fmt.Errorf("cannot read %s: there is no such file", target))
	}
	return nil
}

// missing explains a target that is neither a library kernel nor a file.
func missing(target, path string) error {
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) || strings.ContainsAny(target, `./\`) {
		return nil
	}
	var names []string
	for _, kernel := range kernels.All() {
		names = append(names, kernel.Name)
	}
	return fmt.Errorf("%w, and there is no file of that name", suggest.Unknown("kernel", target, names))
}
