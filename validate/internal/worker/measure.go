package worker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

const (
	// Warming up lasts until the clocks have had time to rise.
	warmUpUS, maxWarmUps = 20_000, 1000
	// A long kernel gets fewer samples, but at least minSamples.
	samplingUS, minSamples = 3e6, 3
	// One s_sleep of the clock kernel lasts about 4 us. Together they must last until the host has enqueued the next launch.
	quickSleeps, fullSleeps = 10, 50
	maxHashedBytes          = 64 << 20
)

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
	if err := m.checkValues(b, &result.Measurement); err != nil {
		return err
	}
	for _, state := range job.Case.Caches {
		timing, err := m.time(b, state, job.Case.Samples)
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
	return b, b.pack()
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

func (m *measurer) checkValues(b *bound, into *recording.Measurement) error {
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
		return failed
	}
	for i, arg := range b.Args {
		if arg.Buffer == nil || arg.Buffer.Bytes() > maxHashedBytes || b.Kernel.Name == bench.Empty {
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

func (m *measurer) warmUp(b *bound) error {
	for i, elapsed := 0, 0.0; !m.quick && i < maxWarmUps && elapsed < warmUpUS; i++ {
		us, err := m.runtime.Time(b.dispatch, b.dispatch)
		if err != nil {
			return err
		}
		elapsed += 2 * us[0]
	}
	return nil
}

// time puts the clock kernel ahead of each timed launch. Besides reading the clock, it keeps the queue busy
// until the launch is in it, so that the time that the host takes does not fall between their ends.
func (m *measurer) time(b *bound, state bench.Caches, samples int) (recording.Timing, error) {
	timing := recording.Timing{Caches: state}
	sleeps := fullSleeps
	if m.quick {
		sleeps = quickSleeps
	}
	if m.quick && state == bench.Cold {
		samples = 1 // Emptying the Infinity Cache takes longer than most launches.
	}
	clock, err := m.helper(bench.Micro{Kernel: bench.Clock, Groups: 1, Threads: 64, Steps: sleeps})
	if err != nil {
		return timing, err
	}
	evict, err := m.evictor(state)
	if err == nil {
		err = m.warmUp(b)
	}
	readings := clock.addresses[1]
	for i, elapsed := 0, 0.0; err == nil && i < min(samples, maxSamples) && (i < minSamples || elapsed < samplingUS); i++ {
		var us float64
		clock.addresses[1] = readings + uint64(i*readingBytes)
		us, err = m.sample(b, clock, evict)
		timing.SamplesUS, elapsed = append(timing.SamplesUS, us), elapsed+us
	}
	if err == nil {
		timing.ClockMHz, err = m.readClock(readings, len(timing.SamplesUS))
	}
	return timing, err
}

// The clock kernel's out buffer, of a word for each of 64 threads, holds this many readings.
const (
	readingBytes = 8
	maxSamples   = 64 * 4 / readingBytes
)

func (m *measurer) sample(b, clock *bound, evict func() error) (float64, error) {
	if err := clock.pack(); err != nil {
		return 0, err
	}
	if err := evict(); err != nil {
		return 0, err
	}
	us, err := m.runtime.Time(clock.dispatch, b.dispatch)
	if err != nil {
		return 0, err
	}
	return us[0], nil
}

// readClock fetches the readings only at the end, since a copy between launches could disturb the caches.
func (m *measurer) readClock(address uint64, count int) (float64, error) {
	data := make([]byte, count*readingBytes)
	if err := m.runtime.Read(address, data); err != nil {
		return 0, err
	}
	var clocks []float64
	for reading := range slices.Chunk(data, readingBytes) {
		if cycles, ticks := binary.LittleEndian.Uint32(reading), binary.LittleEndian.Uint32(reading[4:]); ticks > 0 {
			clocks = append(clocks, float64(cycles)/float64(ticks)*m.wallClockMHz)
		}
	}
	return recording.Median(clocks), nil
}
