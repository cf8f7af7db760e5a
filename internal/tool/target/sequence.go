package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/launch"
)

// Separate replaces each sequence of the set with its launches, as gpu.Separate gives them.
func (s *Set) Separate(ctx context.Context) error {
	var all []*launch.Launch
	for _, l := range s.Launches {
		steps, err := gpu.Separate(ctx, s.Device, l)
		if err != nil {
			return err
		}
		all = append(all, steps...)
	}
	s.Launches = all
	return nil
}

// pickStep returns one launch of a library kernel, to be run alone.
func pickStep(dev *device.Device, l *launch.Launch, name string) (*launch.Launch, error) {
	var names []string
	for _, step := range l.Steps() {
		names = append(names, step.Kernel.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		return nil, fmt.Errorf("--kernel picks one launch of a library kernel: %w", suggest.Unknown("launch", name, names))
	}
	steps, err := gpu.Separate(context.Background(), dev, l)
	if err != nil {
		return nil, err
	}
	return steps[i], nil
}

// buildSequence builds an entry of a launch file with the launches that go with it.
func (r *resolver) buildSequence(spec Spec) (*launch.Launch, error) {
	l, err := r.build(spec)
	if err != nil {
		return nil, err
	}
	if len(spec.Names) > len(l.Args) {
		return nil, fmt.Errorf("there are %d names for %d arguments", len(spec.Names), len(l.Args))
	}
	for i, name := range spec.Names {
		l.Args[i].Name = cmp.Or(name, l.Args[i].Name)
	}
	lists := []*[]*launch.Launch{&l.Setup, &l.Before, &l.After}
	for i, entries := range [][]Spec{spec.Setup, spec.Before, spec.After} {
		for _, entry := range entries {
			other, err := r.buildSequence(entry)
			if err != nil {
				return nil, err
			}
			*lists[i] = append(*lists[i], other)
		}
	}
	if l.IsSequence() && !r.codeOnly {
		err = l.Validate()
	}
	return l, err
}
