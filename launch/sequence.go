package launch

import (
	"errors"
	"fmt"
	"slices"
)

const maxSteps = 64

// IsSequence reports whether other launches go with this one.
func (l *Launch) IsSequence() bool { return len(l.Setup)+len(l.Before)+len(l.After) > 0 }

// Steps returns the launches that are timed, in order. The main one is at index len(l.Before).
// Each is a single launch that is named after its kernel, and arguments of one name have the same Buffer.
func (l *Launch) Steps() []*Launch {
	if !l.IsSequence() {
		return []*Launch{l}
	}
	return l.allSteps()[len(l.Setup):]
}

// SetupSteps is Steps for the launches of Setup.
func (l *Launch) SetupSteps() []*Launch { return l.allSteps()[:len(l.Setup)] }

func (l *Launch) allSteps() []*Launch {
	main := *l
	main.Setup, main.Before, main.After = nil, nil, nil
	main.Warnings = nil
	if len(l.Before)+len(l.After) > 0 {
		main.FLOPs, main.Bytes = 0, 0
	}
	steps, buffers := slices.Concat(l.Setup, l.Before, []*Launch{&main}, l.After), map[string]*Buffer{}
	for i, original := range steps {
		step := *original
		step.Name, step.Args, step.Verify = step.Kernel.DisplayName(), slices.Clone(step.Args), nil
		for j, arg := range step.Args {
			if arg.Buffer == nil || arg.Name == "" {
				continue
			}
			if buffers[arg.Name] == nil {
				buffers[arg.Name] = arg.Buffer
			}
			step.Args[j].Buffer = buffers[arg.Name]
		}
		steps[i] = &step
	}
	return steps
}

// AllArgs returns the arguments as Verify counts them: the launch's own, then those of Before and After.
func (l *Launch) AllArgs() []Arg {
	steps := l.Steps()
	args := slices.Clone(steps[len(l.Before)].Args)
	for i, step := range steps {
		if i != len(l.Before) {
			args = append(args, step.Args...)
		}
	}
	return args
}

// ArgIndex returns the index in AllArgs of the first argument of a name, or -1.
func (l *Launch) ArgIndex(name string) int {
	return slices.IndexFunc(l.AllArgs(), func(arg Arg) bool { return arg.Name == name })
}

// IsIndices reports whether the elements are integers of 32 or 64 bits, from which kernels make addresses and counts.
func (b *Buffer) IsIndices() bool { return slices.Contains([]Type{I32, U32, I64, U64}, b.Type) }

func (l *Launch) validateSequence() error {
	others := slices.Concat(l.Setup, l.Before, l.After)
	if len(others) >= maxSteps {
		return fmt.Errorf("a sequence has at most %d launches, not %d", maxSteps, len(others)+1)
	}
	for _, other := range others {
		if other == nil || other.IsSequence() {
			return errors.New("Setup, Before and After take single launches: pass the Steps of a sequence") //nolint:staticcheck // It starts with a field's name.
		}
		if err := other.Validate(); err != nil {
			return fmt.Errorf("%s: %w", other.Name, err)
		}
	}
	sizes := map[string]int64{}
	for _, step := range append(others, l) {
		for _, arg := range step.Args {
			if arg.Buffer == nil || arg.Name == "" {
				continue
			}
			if size, seen := sizes[arg.Name]; seen && size != arg.Buffer.Bytes() {
				return fmt.Errorf("the launches share the buffer %q, but give it %d and %d bytes: make the sizes equal, or the names different", arg.Name, size, arg.Buffer.Bytes())
			}
			sizes[arg.Name] = arg.Buffer.Bytes()
		}
	}
	return nil
}
