package gpu

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/launch"
)

var errSequenceInFlight = errors.New("the launches of a sequence follow each other, so it cannot be started as one: use Run")

// sequence is what a Bound holds for a kernel that takes several launches.
type sequence struct {
	steps []*Bound
	// setup holds the launches that make the inputs, until the first run.
	setup     []*launch.Launch
	addresses map[*launch.Buffer]uint64
}

func (g *GPU) bindSequence(l *launch.Launch) (*Bound, error) {
	s, err := g.bindSteps(l.Steps())
	if err != nil {
		return nil, err
	}
	for _, step := range s.steps {
		step.verifiable = l.Verify != nil
	}
	s.setup = l.SetupSteps()
	whole := *l
	whole.Args = l.AllArgs()
	b := &Bound{launch: &whole, module: s.steps[len(l.Before)].module, sequence: s}
	for _, arg := range whole.Args {
		b.buffers = append(b.buffers, s.addresses[arg.Buffer])
	}
	return b, nil
}

// bindSteps allocates each buffer for the first launch that takes it, and gives the later ones its address.
func (g *GPU) bindSteps(steps []*launch.Launch) (*sequence, error) {
	s := &sequence{addresses: map[*launch.Buffer]uint64{}}
	for i, step := range steps {
		placed := *step
		placed.Args = slices.Clone(step.Args)
		for j, arg := range step.Args {
			if address := s.addresses[arg.Buffer]; address != 0 {
				placed.Args[j].Buffer, placed.Args[j].Value = nil, binary.LittleEndian.AppendUint64(nil, address)
			}
		}
		b, err := g.Bind(&placed)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", step.Name, err)
		}
		for j, arg := range step.Args {
			if placed.Args[j].Buffer != nil {
				s.addresses[arg.Buffer] = b.buffers[j]
			}
			b.buffers[j] = s.addresses[arg.Buffer]
		}
		b.launch, b.values = step, len(tablesFor(steps[:i], step, steps[i+1:])) > 0
		s.steps = append(s.steps, b)
	}
	return s, nil
}

// tablesFor returns the arguments in which a launch hands indices to later ones. The timing of those depends on
// them, so this launch computes its values: that is far cheaper than finding out later and repeating everything.
func tablesFor(earlier []*launch.Launch, l *launch.Launch, later []*launch.Launch) (args []int) {
	for i, arg := range l.Args {
		if b := arg.Buffer; b != nil && b.IsIndices() && b.Fill == launch.Zeros && !takes(earlier, b) && takes(later, b) {
			args = append(args, i)
		}
	}
	return args
}

func takes(launches []*launch.Launch, b *launch.Buffer) bool {
	return slices.ContainsFunc(launches, func(l *launch.Launch) bool {
		return slices.ContainsFunc(l.Args, func(arg launch.Arg) bool { return arg.Buffer == b })
	})
}

func (b *Bound) runSequence(ctx context.Context) (*Result, error) {
	g, s := b.module.gpu, b.sequence
	if setup := s.setup; len(setup) > 0 {
		makeInputs := func(ctx context.Context) error { return g.runSetup(ctx, setup, s.addresses) }
		if err := makeInputs(ctx); err != nil {
			return nil, err
		}
		g.record(makeInputs)
		s.setup = nil
	}
	var parts []*Result
	for _, step := range s.steps {
		part, err := step.Run(ctx)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return total(b.launch, parts), nil
}

// runSetup runs launches on another GPU, so that they leave no trace in the caches, and copies over the buffers
// that have an address here. It does nothing while no values are computed, unless the buffers hold indices.
func (g *GPU) runSetup(ctx context.Context, setup []*launch.Launch, addresses map[*launch.Buffer]uint64) error {
	needed := g.options.Values
	for buffer := range addresses {
		needed = needed || buffer.IsIndices() && buffer.Fill == launch.Zeros && takes(setup, buffer)
	}
	if !needed {
		return nil
	}
	other, err := New(g.device, Options{Values: true, Threads: g.options.Threads})
	if err != nil {
		return err
	}
	s, err := other.bindSteps(setup)
	if err != nil {
		return err
	}
	for _, step := range s.steps {
		if _, err := step.Run(ctx); err != nil {
			return err
		}
		for i, arg := range step.launch.Args {
			if addresses[arg.Buffer] == 0 {
				continue
			}
			data, err := step.Read(i)
			if err == nil {
				err = g.machine.Memory.Write(addresses[arg.Buffer], data)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Separate returns the timed launches of a sequence in a form in which each runs alone. Indices that an earlier launch
// computes for it are filled in. Other results of earlier launches are not, so it has its timing but not its values.
func Separate(ctx context.Context, d *device.Device, l *launch.Launch) ([]*launch.Launch, error) {
	if !l.IsSequence() {
		return []*launch.Launch{l}, nil
	}
	if err := l.Validate(); err != nil {
		return nil, err
	}
	steps, last := slices.Concat(l.SetupSteps(), l.Steps()), -1
	for i, step := range steps {
		if len(tablesFor(steps[:i], step, steps[i+1:])) > 0 {
			last = i
		}
	}
	// Each call of Steps makes its own copies of the launches, but the buffers are the same.
	separate := slices.Concat(l.SetupSteps(), l.Steps())
	for i, step := range separate {
		for _, arg := range step.Args {
			// Later launches read what this one wrote.
			if b := arg.Buffer; b != nil && b.Undefined {
				written := *b
				written.Undefined = false
				replace(separate[i+1:], b, &written)
			}
		}
	}
	if last < 0 {
		return separate[len(l.Setup):], nil
	}
	g, err := New(d, Options{Values: true})
	if err != nil {
		return nil, err
	}
	s, err := g.bindSteps(steps[:last+1])
	if err != nil {
		return nil, err
	}
	for i, step := range s.steps {
		if _, err := step.Run(ctx); err != nil {
			return nil, err
		}
		for _, arg := range tablesFor(steps[:i], steps[i], steps[i+1:]) {
			data, err := step.Read(arg)
			if err != nil {
				return nil, err
			}
			table := steps[i].Args[arg]
			for _, later := range separate[i+1:] {
				if j := later.ArgIndex(table.Name); j >= 0 {
					later.Args[j].Buffer = launch.FromBytes(table.Buffer.Type, data)
				}
			}
		}
	}
	return separate[len(l.Setup):], nil
}

func replace(launches []*launch.Launch, old, with *launch.Buffer) {
	for _, l := range launches {
		for i := range l.Args {
			if l.Args[i].Buffer == old {
				l.Args[i].Buffer = with
			}
		}
	}
}
