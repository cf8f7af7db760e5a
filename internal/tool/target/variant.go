package target

import (
	"maps"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

// Variant is one launch of a sweep. Its methods share one reading of the device and the code,
// so its digest describes the launch that it builds.
type Variant struct {
	resolver       resolver
	gpu, partition string
	spec           Spec
}

// NewVariant describes a launch whose paths start at dir. gpu and partition, if not empty, override those that spec names.
func NewVariant(dir, gpu, partition string, spec Spec) *Variant {
	spec.Line = 0
	return &Variant{resolver{dir: dir, files: map[string]*codeFile{}}, gpu, partition, spec}
}

func (v *Variant) loadDevice() error {
	return v.resolver.chooseDevice(v.gpu, v.partition, []Spec{v.spec}, func(_ Spec, err error) error { return err })
}

// Resolve builds the launch, on the device that adjust makes of the chosen one.
func (v *Variant) Resolve(adjust func(*device.Device) (*device.Device, error)) (set *Set, err error) {
	if err := v.loadDevice(); err != nil {
		return nil, err
	}
	adjusted := v.resolver
	if adjusted.dev, err = adjust(adjusted.dev); err != nil {
		return nil, err
	}
	return adjusted.resolve(v.spec)
}

// LibrarySpec returns the spec itself or, for a launch file, that of its first chosen launch.
func LibrarySpec(spec Spec) (Spec, error) {
	entries, err := (&resolver{}).entries(spec)
	if err != nil {
		return spec, err
	}
	return entries[0], nil
}

// WithOptions returns a spec with some options of a library kernel replaced, however it spells them.
func WithOptions(spec Spec, options map[string]string) Spec {
	merged := map[string]string{}
	maps.Copy(merged, spec.Options)
	for name, value := range options {
		maps.DeleteFunc(merged, func(other, _ string) bool { return textfile.Key(other) == textfile.Key(name) })
		merged[name] = value
	}
	spec.Options = merged
	return spec
}
