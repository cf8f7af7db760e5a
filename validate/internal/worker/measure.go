package worker

import (
	"errors"
	"fmt"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

const maxHashedBytes = 64 << 20

// measurer measures one case.
type measurer struct {
	runtime      *hip.Runtime
	model        *device.Device
	quick        bool
	wallClockMHz float64
}

// bound is a launch whose code and buffers are on the GPU.
type bound struct {
	*launch.Launch
	dispatch  hip.Dispatch
	addresses []uint64
}

func (m *measurer) run(job Job, result *Result) error {
	l, err := job.Case.Launch(m.model)
	if err != nil {
		return err
	}
	result.Launch = bench.Identify(l)
	b, err := m.bind(l, true)
	if err != nil {
		return err
	}
	if job.Profile {
		return m.profile(b, job.Case.Profiled())
	}
	if err := m.runtime.Enqueue(b.dispatch); err != nil {
		return err
	}
	if err := m.checkValues(b, job.Case.Micro, &result.Measurement); err != nil {
		return err
	}
	for _, state := range job.Case.Caches {
		timing, err := m.time(b, job.Case, state)
		if err != nil {
			return err
		}
		result.Measurement.Timings = append(result.Measurement.Timings, timing)
	}
	return result.Measurement.Validate()
}

// bind loads a launch's code and allocates its buffers, which are left undefined unless fill is set.
func (m *measurer) bind(l *launch.Launch, fill bool) (*bound, error) {
	if l.NeedsLayout() {
		return nil, errors.New("the launch holds addresses of the simulated GPU, so it cannot run on a real one")
	}
	function, err := m.runtime.Load(l.Code.ELF, l.Kernel.Name)
	if err != nil {
		return nil, err
	}
	b := &bound{l, hip.Dispatch{Function: function, Grid: l.Grid, Block: l.Block, LDS: l.LDS}, make([]uint64, len(l.Args))}
	for i, arg := range l.Args {
		if arg.Buffer == nil {
			continue
		}
		if b.addresses[i], err = m.runtime.Alloc(arg.Buffer.Bytes()); err == nil && fill {
			err = m.fill(b.addresses[i], arg.Buffer)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := b.pack(); err != nil {
		return nil, err
	}
	declared := 0
	for _, arg := range l.Kernel.ExplicitArgs() {
		declared = max(declared, arg.Offset+arg.Size)
	}
	// ROCm 6 would drop the rest and run the kernel on wild addresses.
	if len(b.dispatch.Args) > declared {
		return nil, fmt.Errorf("ROCm passes only the arguments in the kernel's metadata, which end at byte %d of the %d given: list them all under .args", declared, len(b.dispatch.Args))
	}
	return b, nil
}

func (m *measurer) fill(address uint64, buffer *launch.Buffer) error {
	if buffer.Fill == launch.Zeros {
		return m.runtime.Zero(address, buffer.Bytes())
	}
	return m.runtime.Write(address, buffer.Bytes(), buffer.ReadAt)
}

func (b *bound) pack() (err error) {
	b.dispatch.Args, err = b.Kernarg(b.addresses)
	return err
}

func (m *measurer) checkValues(b *bound, micro *bench.Micro, into *recording.Measurement) error {
	var failed error
	read := func(arg int) ([]byte, error) {
		if arg < 0 || arg >= len(b.Args) || b.Args[arg].Buffer == nil {
			return nil, fmt.Errorf("argument %d is not a buffer", arg)
		}
		data := make([]byte, b.Args[arg].Buffer.Bytes())
		if failed == nil {
			failed = m.runtime.Read(b.addresses[arg], data)
		}
		return data, failed
	}
	if b.Verify != nil {
		err := b.Verify(read)
		if into.Verified = err == nil; err != nil && failed == nil && !errors.Is(err, errors.ErrUnsupported) {
			into.Mismatch = err.Error()
		}
		if into.Verified && micro.Is(bench.Litmus) {
			share, _ := bench.StaleShare(read) // Verify has met its errors, and failed keeps that of the read.
			into.Stale = &share
		}
		return failed
	}
	for i, arg := range b.Args {
		// A microbenchmark with no reference leaves nothing but readings of the clock.
		if arg.Buffer == nil || arg.Buffer.Bytes() > maxHashedBytes || micro != nil {
			continue
		}
		data, err := read(i)
		if err != nil {
			return err
		}
		if into.BufferSHA256 == nil {
			into.BufferSHA256 = map[int]string{}
		}
		into.BufferSHA256[i] = bench.Hash(data)
	}
	return nil
}

func (m *measurer) helper(micro bench.Micro) (*bound, error) {
	l, err := micro.Launch(m.model.Arch)
	if err != nil {
		return nil, err
	}
	return m.bind(l, false)
}

// evictor returns a function that enqueues the reads which put the caches in a state.
func (m *measurer) evictor(state bench.Caches) (func() error, error) {
	sweep, needed := bench.Eviction(m.model, state, m.quick)
	if !needed {
		return func() error { return nil }, nil
	}
	b, err := m.helper(sweep)
	return func() error { return m.runtime.Enqueue(b.dispatch) }, err
}

// profile leaves the case as the last launch of its kernel. The profiler itself empties L2.
func (m *measurer) profile(b *bound, state bench.Caches) error {
	prepare := func() error { return m.runtime.Enqueue(b.dispatch) }
	var err error
	if state == bench.Cold {
		prepare, err = m.evictor(state)
	}
	if err == nil {
		err = prepare()
	}
	if err != nil {
		return err
	}
	return m.runtime.Enqueue(b.dispatch)
}
