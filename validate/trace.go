package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/report"
	"github.com/cdnasim/cdnasim/validate/internal/rocprof"
	"github.com/cdnasim/cdnasim/validate/internal/threadtrace"
)

// HoldsThreadTrace reports whether there is a thread trace of rocprofv3 at or under any of the paths.
func HoldsThreadTrace(paths ...string) bool { return len(threadtrace.Find(paths...)) > 0 }

// CompareTrace simulates a target's launch against the thread traces of its kernel at or under some paths,
// instruction by instruction. profiledAs, if set, is the kernel's name in the traces.
func CompareTrace(ctx context.Context, paths []string, profiledAs string, options Options) (*Comparison, error) {
	var dispatches []*threadtrace.Dispatch
	var unreadable []error
	for _, path := range threadtrace.Find(paths...) {
		// A run's folder often has empty traces beside the one that matters.
		if d, err := threadtrace.Read(path); err != nil {
			unreadable = append(unreadable, err)
		} else {
			dispatches = append(dispatches, d)
		}
	}
	switch {
	case len(dispatches) == 0:
		return nil, cmp.Or(errors.Join(unreadable...), errors.New("there is no thread trace: name a ui_output folder of rocprofv3 --att"))
	case options.Target == nil:
		return nil, fmt.Errorf("a thread trace holds no launch: name the kernel's file as the target, with its launch. %s", tracedKernels(dispatches))
	}
	set, _, err := resolveFor(nil, options)
	if err != nil {
		return nil, err
	}
	l, traced, err := tracedLaunch(set.Launches, dispatches, profiledAs)
	if err != nil {
		return nil, err
	}
	options.logf("simulating %s", plain.Line(l.Name))
	options.Simulation.Profile = true
	run, err := report.Simulate(ctx, set.Device, l, report.Settings{Options: options.Simulation})
	if err != nil {
		return nil, err
	}
	source := plain.Plural(traced.waves, "wave") + " in " + plain.Plural(traced.dispatches, "thread trace")
	c := newComparison(set.Device, source+", of a GPU that the files do not name", false)
	for _, err := range unreadable {
		c.Unused = append(c.Unused, plain.Line(err.Error()))
	}
	c.addInstructions(set.Device, run, traced)
	return c.finish(), nil
}

// tracedKernel is what the traces hold of one kernel, by the addresses of the target's code.
type tracedKernel struct {
	dispatches, waves int64
	instructions      map[uint64]threadtrace.Instruction
}

// tracedLaunch finds the one launch whose kernel was traced.
func tracedLaunch(launches []*launch.Launch, dispatches []*threadtrace.Dispatch, profiledAs string) (found *launch.Launch, traced *tracedKernel, err error) {
	var names []string
	for _, l := range launches {
		pooled, name := &tracedKernel{instructions: map[uint64]threadtrace.Instruction{}}, cmp.Or(profiledAs, l.Kernel.Name)
		for _, d := range dispatches {
			if f := cmp.Or(kernelIn(d, name), unnamedIn(d, l)); f != nil {
				err = cmp.Or(err, pooled.add(l, d, f))
			}
		}
		if pooled.waves > 0 {
			found, traced, names = l, pooled, append(names, plain.Line(l.Name))
		}
	}
	switch {
	case len(names) > 1:
		return nil, nil, fmt.Errorf("the trace may be of any of %s: pick one with --kernel NAME", strings.Join(names, ", "))
	case len(names) == 0:
		return nil, nil, fmt.Errorf("no traced wave ran %s; --profiled-as gives its name in the trace. %s",
			plain.Line(cmp.Or(profiledAs, launches[0].Kernel.Name)), tracedKernels(dispatches))
	}
	return found, traced, err
}

// kernelIn returns the function of a name that waves ran. Only a name that is not mangled may stand for a mangled one,
// since the instances of a template differ in nothing else.
func kernelIn(d *threadtrace.Dispatch, name string) *threadtrace.Function {
	for _, f := range d.Functions {
		mangled := strings.HasPrefix(name, "_Z") && strings.HasPrefix(f.Name, "_Z")
		if f.Waves() > 0 && (f.Name == name || !mangled && rocprof.BaseName(f.Name) == rocprof.BaseName(name)) {
			return f
		}
	}
	return nil
}

// unnamedIn returns a trace's kernel that has no name, if its opcodes are the launch's.
func unnamedIn(d *threadtrace.Dispatch, l *launch.Launch) *threadtrace.Function {
	f := d.Functions[0]
	if f.Name != "" || f.Waves() == 0 {
		return nil
	}
	// A wave starts at the entry, or past the code that stands in for preloading its arguments.
	const preloadPrologue = 256
	for _, skipped := range []uint64{0, preloadPrologue} {
		placed := *f
		placed.Address -= skipped
		if !slices.ContainsFunc(f.Instructions, func(in threadtrace.Instruction) bool {
			return checkOpcode(l, in.Address-placed.Address, in.Text) != nil
		}) {
			return &placed
		}
	}
	return nil
}

// add takes in one dispatch of the kernel, with the functions that it called. Code may lie elsewhere in the traced
// code object than in the target's, so addresses count from the kernel's entry.
func (k *tracedKernel) add(l *launch.Launch, d *threadtrace.Dispatch, kernel *threadtrace.Function) error {
	k.dispatches, k.waves = k.dispatches+1, k.waves+kernel.Waves()
	for _, f := range d.Functions {
		own := f == kernel || f.Name == "" && kernel.Name == ""
		if !own && (f.Object != kernel.Object || isKernel(l, f.Name)) {
			continue
		}
		for _, in := range f.Instructions {
			offset := in.Address - kernel.Address
			if own {
				if err := checkOpcode(l, offset, in.Text); err != nil {
					return fmt.Errorf("%s is a trace of other code: %w. Name the very file that was traced", d.Path, err)
				}
			}
			if sum := k.instructions[l.Kernel.Entry+offset]; in.Hits > 0 {
				in.Hits, in.Cycles = in.Hits+sum.Hits, in.Cycles+sum.Cycles
				k.instructions[l.Kernel.Entry+offset] = in
			}
		}
	}
	return nil
}

func isKernel(l *launch.Launch, name string) bool {
	for _, k := range l.Code.Kernels {
		if k.Name == name {
			return true
		}
	}
	return false
}

// checkOpcode compares only opcodes, since disassemblers differ in how they spell operands.
func checkOpcode(l *launch.Launch, offset uint64, text string) error {
	mnemonic, _, _ := strings.Cut(text, " ")
	if offset >= uint64(len(l.Kernel.Code)) {
		if mnemonic == "s_nop" || mnemonic == "s_code_end" {
			return nil // These pad the end of a kernel.
		}
		return fmt.Errorf("it has %s past the kernel's %d bytes", plain.Line(mnemonic), len(l.Kernel.Code))
	}
	inst, err := isa.Decode(l.Code.Arch, l.Kernel.Code[offset:])
	if err != nil {
		return fmt.Errorf("it has %s at byte %d of the kernel, where the target has no instruction", plain.Line(mnemonic), offset)
	}
	for _, suffix := range []string{"", "_e32", "_e64", "_sdwa", "_dpp"} {
		if op, _ := isa.Lookup(l.Code.Arch, strings.TrimSuffix(mnemonic, suffix)); op == inst.Op {
			return nil
		}
	}
	return fmt.Errorf("it has %s at byte %d of the kernel, where the target has %s", plain.Line(mnemonic), offset, inst.Op.Name)
}

func tracedKernels(dispatches []*threadtrace.Dispatch) string {
	const most = 10
	var names []string
	for _, d := range dispatches {
		for _, f := range d.Functions {
			if name := cmp.Or(plain.Line(f.Name), "a kernel with no name and other code"); f.Waves() > 0 && len(names) < most && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return "The trace holds: " + cmp.Or(strings.Join(names, ", "), "no wave")
}
