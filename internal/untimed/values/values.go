// Package values computes what launches write, without timing them and with memory that is always coherent.
//
// Workers run batches of workgroups side by side, and their stores reach memory between batches in a fixed order, so
// the number of threads changes nothing. A launch whose workgroups pass data to each other runs on one thread instead.
// A launch that has run before, with the same arguments and on the same contents of memory, does not run again.
package values

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/program"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// mostRunners bounds the kernels whose executors are kept, at up to 10 MiB each.
const mostRunners = 32

// ErrNeedsTiming means that a launch can only be run by simulating it: it reads a clock or its place on the GPU,
// calls the host, or makes no progress.
var ErrNeedsTiming = errors.New("the launch cannot run untimed")

// Computer runs the launches of one GPU. It has to be told of every other change to that GPU's memory.
type Computer struct {
	// Threads is how many it may use. Progress, if set, is given the fraction of a launch that is done.
	Threads  int
	Progress func(done float64)

	journal journal
	views   [workers]view
	runners map[runnerKey]*runner
	contents
	memo
}

// runnerKey is what launches must share to use the same executors.
type runnerKey struct {
	program             *program.Program
	waves, lds, scratch int
}

// New returns a computer for a memory.
func New(memory *hbm.Memory) *Computer {
	return &Computer{
		journal: journal{memory: memory}, runners: map[runnerKey]*runner{}, memo: memo{launches: map[Key]*repeats{}},
		contents: contents{memory: memory, buffers: map[uint64]*content{}, seed: maphash.MakeSeed()},
	}
}

// Key tells launches apart. Shape is a comparable value that stands for the kernel and all else but the arguments.
type Key struct {
	Shape any
	Args  string
}

// Launch is a launch that is ready to run.
type Launch struct {
	// Kernel has a slice of everything.
	Kernel *kernel.Kernel
	// RingsHost reports whether an atomic at an address calls the host.
	RingsHost func(addr uint64) bool
	// Release frees the buffers that hold its arguments.
	Release func()
}

// Outcome is what a launch did.
type Outcome struct {
	// Work counts every instruction, but the lines and bank conflicts of a large grid only roughly.
	untimed.Work
	// Longest is the Length of the longest wave.
	Longest   int64
	Footprint Footprint
	// Read and Written hold the starts of buffers.
	Read, Written []uint64
	// ReadBytes adds up the sizes of those that were read, and BufferBytes of all.
	ReadBytes, BufferBytes int64
	// InTurn says that the workgroups were found to depend on each other.
	InTurn bool
}

// ReadsAny reports whether the launch read any of some buffers.
func (o *Outcome) ReadsAny(buffers []uint64) bool {
	return slices.ContainsFunc(buffers, func(buffer uint64) bool { return slices.Contains(o.Read, buffer) })
}

// Run brings memory to what a launch leaves there, and calls prepare only if the launch has to be executed for that.
// After an error memory is as it was, unless that error is a *kernel.Fault.
func (c *Computer) Run(ctx context.Context, key Key, prepare func() (Launch, error)) (*Outcome, error) {
	c.journal.forget()
	r := c.repeatsOf(key)
	if c.changesNothing(r) {
		return r.last, nil
	}
	before := c.stateOf(r)
	out, err := c.replay(r, before)
	if out == nil && err == nil {
		if out, err = c.execute(ctx, prepare); err == nil {
			c.record(r, before, out)
		}
	}
	if _, faulted := errors.AsType[*kernel.Fault](err); faulted {
		c.NoteAnyChange()
		return nil, err
	} else if err != nil {
		c.journal.undo()
		return nil, err
	}
	c.noteOutcome(r, out)
	return out, nil
}

// Undo takes back what the last Run wrote.
func (c *Computer) Undo() {
	for _, buffer := range c.journal.changed() {
		c.noteChange(buffer)
	}
	c.journal.undo()
}

func (c *Computer) execute(ctx context.Context, prepare func() (Launch, error)) (*Outcome, error) {
	l, err := prepare()
	if err != nil {
		return nil, err
	}
	k := l.Kernel
	key := runnerKey{k.Program, k.WavesPerGroup, k.LDSBytes, k.ScratchBytes}
	if c.runners[key] == nil {
		if len(c.runners) == mostRunners {
			clear(c.runners)
		}
		c.runners[key] = newRunner(c, k)
	}
	out, err := c.runners[key].run(ctx, l)
	if l.Release(); err != nil {
		return nil, err
	}
	// The arguments were read from buffers that are now gone.
	isGone := func(buffer uint64) bool { _, ok := c.memory.Find(buffer); return !ok }
	out.Read, out.Written = slices.DeleteFunc(out.Read, isGone), slices.DeleteFunc(out.Written, isGone)
	out.Footprint.buffers = slices.Sorted(slices.Values(union(slices.Clone(out.Read), out.Written)))
	for _, buffer := range out.Footprint.buffers {
		size := int64(c.content(buffer).End - buffer)
		if out.BufferBytes += size; slices.Contains(out.Read, buffer) {
			out.ReadBytes += size
		}
	}
	return out, nil
}
