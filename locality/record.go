package locality

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l1"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/untimed"
	"github.com/cdnasim/cdnasim/launch"
)

const (
	// stepLength is the untimed length, in cycles, of one step of a recorded workgroup: about a trip of a GEMM's main loop.
	stepLength = 2048
	// A workgroup is given up after maxSteps, or after maxPollingSteps if it may be waiting for another.
	maxSteps, maxPollingSteps = 1 << 15, 1 << 9
	// maxRecorded bounds the lines and steps that are kept of all workgroups together.
	maxRecorded = 16 * mostLines
)

// recording is what the workgroups of a launch touch, found by running them untimed. Its slices go by workgroup id.
type recording struct {
	buffers buffers
	period  int
	work    []work
	touched []touched
}

// touched holds where a workgroup has written in each buffer, and the sum of the lowest addresses that it has read in them.
type touched struct {
	written []extent
	reads   uint64
}

// extent is some bytes that lie from start to end. Its zero value has none.
type extent struct{ start, end, bytes uint64 }

func (e *extent) add(start, end uint64, bytes int) {
	if e.bytes == 0 || start < e.start {
		e.start = start
	}
	e.end, e.bytes = max(e.end, end), e.bytes+uint64(bytes)
}

// errUnrecordable is wrapped by the errors that say why a launch has to be simulated.
var errUnrecordable = errors.New("it cannot be followed without timing it")

func unrecordable(reason string, args ...any) error {
	return fmt.Errorf("%w: %s", errUnrecordable, fmt.Sprintf(reason, args...))
}

// record runs every workgroup of a launch untimed.
func record(ctx context.Context, dev *device.Device, l *launch.Launch, options Options) (*recording, error) {
	memory := hbm.NewMemory(dev.HBM.Bytes)
	k, addresses, err := load(dev, l, memory)
	switch {
	case err != nil:
		return nil, err
	case !untimed.WorthRunning(k):
		return nil, unrecordable("it makes calls, or its path depends on the clock or on the result of an atomic or an MFMA")
	case k.Workgroups > maxTiles:
		return nil, unrecordable("it has more than %d workgroups", maxTiles)
	}
	r := &recording{buffers: newBuffers(l, addresses), work: make([]work, k.Workgroups), touched: make([]touched, k.Workgroups)}
	if r.period, err = r.choosePeriod(k, memory); err != nil {
		return nil, err
	}
	// Each die has an executor of its own, whatever the number of threads, so that the result is always the same.
	executors, failures := make([]*untimed.Executor, dev.XCDs), make([]error, dev.XCDs)
	var done, size atomic.Int64
	err = parallel.Each(ctx, dev.XCDs, options.Threads, func(ctx context.Context, die, _ int) error {
		rec := newRecorder(k, die, memory, r.buffers, r.period)
		executors[die] = rec.Executor
		for id := int64(die); id < k.Workgroups && failures[die] == nil && ctx.Err() == nil; id += int64(dev.XCDs) {
			if r.work[id], r.touched[id], failures[die] = rec.run(id); size.Add(rec.kept) > maxRecorded {
				return unrecordable("its accesses are too many to keep")
			}
			if options.Progress != nil {
				options.Progress(float64(done.Add(1)) / float64(k.Workgroups))
			}
		}
		return nil
	})
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); err == nil && i >= 0 {
		err = failures[i]
	}
	if err == nil && untimed.ReadWhatTheyWrite(executors) {
		err = unrecordable("its addresses or branches depend on a buffer that it also writes")
	}
	return r, err
}

// load puts a launch in memory as the simulator does, and returns its kernel and the addresses of its arguments.
func load(dev *device.Device, l *launch.Launch, memory *hbm.Memory) (*kernel.Kernel, []uint64, error) {
	if l.Code.Arch != dev.Arch {
		return nil, nil, fmt.Errorf("the code is for %s, but %s runs %s: choose another --gpu", l.Code.Arch, dev.Name, dev.Arch)
	}
	memory.SetNext(l.Layout.Code)
	module, err := abi.LoadModule(memory, l.Code)
	if err != nil {
		return nil, nil, err
	}
	args, addresses, err := abi.Bind(memory, l)
	if err != nil {
		return nil, nil, err
	}
	d, err := abi.NewDispatch(memory, module, l.Kernel, abi.Config{Grid: l.Grid, Block: l.Block, LDS: l.LDS, Args: args})
	if err != nil {
		return nil, nil, err
	}
	occupancy, err := dev.Occupancy(device.ResourcesOf(l.Kernel, l.Threads(), l.LDS))
	if err != nil {
		return nil, nil, err
	}
	k, err := d.TimingKernel(module, dev, occupancy)
	return k, addresses, err
}

// choosePeriod estimates the launch's lines from a few workgroups, and returns how few of the sets to follow.
func (r *recording) choosePeriod(k *kernel.Kernel, memory *hbm.Memory) (int, error) {
	samples := min(k.Workgroups, 7)
	rec := newRecorder(k, 0, memory, r.buffers, l2Sets(k.Device))
	for i := range samples {
		if _, _, err := rec.run(i * (k.Workgroups - 1) / max(samples-1, 1)); err != nil {
			return 0, err
		}
	}
	return samplingPeriod(k.Device, float64(rec.requests)*float64(k.Workgroups)/float64(samples)), nil
}

// recorder runs the workgroups of one die, one at a time.
type recorder struct {
	*untimed.Executor
	kernel  *kernel.Kernel
	die     int
	group   *untimed.Workgroup
	buffers buffers
	hash    cache.Hash
	period  int
	// l1 is one workgroup's share of its CU's L1.
	l1 l1.Cache
	// wave is the one that runs, which began its block at a length of blockStart. steps holds the sampled lines of its workgroup.
	wave          *untimed.Cursor
	blockStart    int64
	steps         [][]line
	written, read []extent
	lines         []address.Line
	// requests counts the lines of all workgroups that have passed L1, and kept the lines and steps of the last.
	requests, kept int64
}

func newRecorder(k *kernel.Kernel, die int, memory *hbm.Memory, all buffers, period int) *recorder {
	share := *k.Device
	resident := int(min(int64(k.Occupancy.GroupsPerCU), (k.Workgroups-1)/int64(k.Device.CUs())+1))
	share.L1.Ways = max(share.L1.Ways/resident, 1)
	share.L1.Bytes = k.Device.L1.Bytes / k.Device.L1.Ways * share.L1.Ways
	r := &recorder{
		Executor: untimed.NewExecutor(k, die, memory), kernel: k, die: die, buffers: all,
		hash: cache.NewHash(l2Sets(k.Device)), period: period, l1: l1.New(&share), read: make([]extent, len(all)+1),
	}
	r.group, r.Visit = r.NewWorkgroup(), r.visit
	return r
}

// run takes a workgroup's waves through the kernel in turns, so that they share L1 as they would.
func (r *recorder) run(id int64) (work, touched, error) {
	dev, waves := r.kernel.Device, r.group.Waves
	for i := range waves {
		place := address.Place{Die: r.die, CU: int(id) / dev.XCDs % dev.CUsPerXCD, SIMD: i % device.SIMDs, Slot: i / device.SIMDs}
		waves[i].Wave.Place(dev, place, r.kernel.ScratchBytes)
	}
	r.Begin(r.group, id)
	r.l1.Clear()
	clear(r.read)
	r.steps, r.written = r.steps[:0], make([]extent, len(r.buffers)+1)
	for r.turn() {
		if length := r.wave.Length; length > maxSteps*stepLength || r.Polled && length > maxPollingSteps*stepLength {
			return work{}, touched{}, unrecordable("workgroup %d runs very long, or waits for another", id)
		}
	}
	if r.TakeWork(nil); r.Fault != nil {
		return work{}, touched{}, unrecordable("workgroup %d faults", id)
	}
	for i := range waves {
		r.reach(waves[i].Length)
	}
	b := &blocks{starts: make([]uint32, 1, len(r.steps)+1), lines: slices.Concat(r.steps...)}
	for i, step := range r.steps {
		b.starts = append(b.starts, b.starts[i]+uint32(len(step)))
	}
	t := touched{written: r.written[:len(r.buffers)]}
	for _, e := range r.read[:len(r.buffers)] {
		t.reads += e.start
	}
	r.kept = int64(len(b.lines) + len(b.starts)/4)
	return work{steps: len(r.steps), streams: []stream{{blocks: b, count: len(r.steps)}}}, t, nil
}

// turn runs one block of the wave that is furthest behind, and reports whether the workgroup goes on.
func (r *recorder) turn() bool {
	waves, waiting := r.group.Waves, false
	var behind *untimed.Cursor
	for i := range waves {
		c := &waves[i]
		if waiting = waiting || c.AtBarrier && !c.Ended; !c.Ended && !c.AtBarrier && (behind == nil || c.Length < behind.Length) {
			behind = c
		}
	}
	if behind == nil {
		for i := range waves {
			waves[i].AtBarrier = false
		}
		return waiting
	}
	r.wave, r.blockStart = behind, behind.Length
	r.RunBlock(behind, untimed.Lines)
	return r.Fault == nil
}

// reach returns the lines of the step that a wave is in at some length.
func (r *recorder) reach(length int64) *[]line {
	step := int(length / stepLength)
	for n := len(r.steps); n <= step; n++ {
		r.steps = slices.Grow(r.steps, 1)[:n+1]
		r.steps[n] = r.steps[n][:0]
	}
	return &r.steps[step]
}

// visit passes an access through L1, and keeps the lines that go on to the followed sets of L2.
func (r *recorder) visit(m *kernel.MemoryOp, p *address.Pattern, shift uint64) {
	r.lines = p.AppendLines(r.lines[:0], shift)
	start, _ := p.Extent(shift)
	// The accesses of a loop trip stay in one step, unless the trip is long.
	last, step := r.lines[len(r.lines)-1], r.reach(r.wave.Length-(r.wave.Length-r.blockStart)%(2*stepLength))
	buffer, bytes := r.buffers.of(r.lines[0].Number()), 0
	for _, l := range r.lines {
		bytes += l.Bytes()
		if m.Action == memop.Load && !m.Bits.BypassesL1() && r.l1.Load(r.l1.Set(l.Number()), l.Number()) {
			continue
		}
		r.requests++
		if set, tag := r.hash.Split(l.Number()); set&(r.period-1) == 0 {
			requests := uint8(1)
			if m.Action != memop.Load {
				requests = uint8(bits.OnesCount8(l.Halves()))
			}
			*step = append(*step, line{uint32(set / r.period), tag, m.Request(l.Halves(), l.Bytes(), 0), requests, r.buffers.of(l.Number())})
		}
	}
	extents := r.written
	if m.Action == memop.Load {
		extents = r.read
	}
	// The last line holds at least so many bytes, which is enough to tell whether two extents overlap.
	extents[buffer].add(hbm.Offset(start), last.Number()<<cache.LineShift+uint64(last.Bytes()), bytes)
}
