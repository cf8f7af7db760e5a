package target

import (
	"maps"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

// ResolveVariant builds one launch whose paths start at dir, on a device that adjust may change.
// gpu, if not empty, overrides the one that spec names.
func ResolveVariant(dir, gpu string, spec Spec, adjust func(*device.Device) (*device.Device, error)) (set *Set, err error) {
	r := &resolver{dir: dir}
	if err := r.chooseDevice(gpu, []Spec{spec}, func(_ Spec, err error) error { return err }); err != nil {
		return nil, err
	}
	if r.dev, err = adjust(r.dev); err != nil {
		return nil, err
	}
	spec.Line = 0
	return r.resolve(spec)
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
