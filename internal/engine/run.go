package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/power"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/model/storebuf"
	"github.com/cdnasim/cdnasim/xcd"
)

const (
	// maxQuantum keeps half a quantum within the turnover of a wave slot.
	maxQuantum = 360
	// epochCycles is the time between two settings of the clock.
	epochCycles = 1024
)

// ErrNeedsValues ends a launch whose timing depends on bytes that a skipped store should have written.
var ErrNeedsValues = errors.New("the launch depends on values that were not computed")

// Settings say how to run a launch.
type Settings struct {
	Threads int
	// ClockMHz pins the clock, if it is not 0.
	ClockMHz  float64
	Load      power.Load
	MaxCycles int64
	// Order, if set, gives the workgroup that is launched in each place.
	Order    func(place int64) int64
	Progress func(done float64)
	Profile  bool
	// Sample lets a long launch be extrapolated.
	Sample bool
	// TraceEvents, if not 0, bounds a trace of the workgroups and of compute unit TraceCU of die TraceDie.
	TraceEvents, TraceDie, TraceCU int
}

// Outcome is what a launch did.
type Outcome struct {
	Counters stats.Counters
	// Cycles and Picos run from the first wave's start to the last wave's end; OverheadUS comes on top.
	Cycles, Picos int64
	OverheadUS    float64
	Profile       []stats.Profile
	Issues        stats.Log[stats.Issue]
	Spans         stats.Log[stats.Span]
	LDSOverrun    *cu.Fault
	// Sampling is set if the launch was extrapolated.
	Sampling *Sampling
}

// Stopped is the error of a launch that a wave could not finish.
type Stopped struct {
	*cu.Fault
	// Limit says that the launch passed its cycle limit; the Fault then names one of the waves still running.
	Limit bool
}

func (*Stopped) Error() string { return "the launch stopped" }

// run is a launch in progress.
type run struct {
	*Machine
	Settings
	kernel    *cu.Kernel
	lanes     []lane
	dies      []*xcd.Die
	mailboxes []*fabric.Mailbox
	// writesFrom is when each stack has room for writes.
	writesFrom [fabric.MaxStacks]int64
	governor   *power.Governor
	mhz        float64
	// now is the start of the next quantum, and epoch that of the current setting of the clock.
	now, epoch int64
	// work is the instructions of the last quantum, and issued those of the launch so far.
	work, issued int64
	watchdog
	outcome Outcome
}

// Run simulates one launch. One that fails leaves the L2s empty, as they may hold lines that will never arrive.
func (m *Machine) Run(ctx context.Context, k *cu.Kernel, s Settings) (_ *Outcome, err error) {
	defer func() {
		if err != nil {
			m.FlushL2()
		}
	}()
	r := m.newRun(k, s)
	if s.Sample {
		if sampler := newSampler(ctx, r); sampler != nil {
			r.start()
			return sampler.simulate(ctx)
		}
	}
	r.start()
	for r.now != cu.Never {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := r.quantum(); err != nil {
			return nil, err
		}
	}
	return r.finish(), nil
}

func (m *Machine) newRun(k *cu.Kernel, s Settings) *run {
	d := m.Device
	r := &run{Machine: m, Settings: s, kernel: k, mhz: s.ClockMHz, mailboxes: make([]*fabric.Mailbox, d.XCDs), watchdog: newWatchdog()}
	if r.mhz == 0 {
		r.mhz, r.governor = d.BoostMHz, power.NewGovernor(d, s.Load, r.fixedOverheadUS())
	}
	for die := range int64(d.XCDs) {
		r.lanes = append(r.lanes, lane{places: (k.Dispatch.Workgroups - die + int64(d.XCDs) - 1) / int64(d.XCDs)})
	}
	return r
}

// start sets the dies up.
func (r *run) start() {
	m, d, k, s := r.Machine, r.Device, r.kernel, &r.Settings
	m.restart(r.mhz)
	for i := range d.XCDs {
		shared := &cu.Shared{Die: i, L2: m.l2s[i], Clock: &m.clock, Memory: m.Memory, Stores: storebuf.New(m.Memory), Counters: m.counters[i]}
		if s.Profile {
			shared.Profile = make([]stats.Profile, len(k.Program.Insts))
		}
		if s.TraceEvents > 0 {
			shared.Spans = &stats.Log[stats.Span]{Limit: max(s.TraceEvents/d.XCDs, 1)}
		}
		var queue xcd.Queue
		if r.lanes[i].places > 0 {
			queue = func() (int64, bool) { return r.take(i) }
		}
		r.dies = append(r.dies, xcd.New(shared, k, queue))
	}
	if s.TraceEvents > 0 {
		r.outcome.Issues.Limit = s.TraceEvents
		r.dies[s.TraceDie].Trace(s.TraceCU, &r.outcome.Issues)
	}
}

// quantum runs the dies for no longer than the shortest trip past L2, and then settles what they have in common.
func (r *run) quantum() error {
	d := r.Device
	trip := int64(d.L2.LatencyCycles) + int64(d.LLC.LatencyNS*r.mhz/1000)
	from := r.now
	until := from + min(trip, maxQuantum)&^7
	r.each(len(r.dies), r.work, func(i int) { r.mailboxes[i] = r.dies[i].Run(from, until, &r.writesFrom) })
	r.serve(r.clock.Picos(from - 2*maxQuantum))
	changed, err := r.commit()
	if err != nil {
		return err
	}
	r.now = cu.Never
	var issued int64
	for _, die := range r.dies {
		issued += die.Counters.Instructions()
		r.now = min(r.now, max(die.Next()&^7, until))
	}
	if r.work, r.issued = issued-r.issued, issued; r.now == cu.Never {
		return nil
	}
	if r.now-r.epoch >= epochCycles {
		r.endEpoch()
	}
	return r.watch(changed)
}

// serve lets the memory side answer the dies. No later request will be earlier than a time.
func (r *run) serve(earliest int64) {
	requests := 0
	for _, mailbox := range r.mailboxes {
		for stack := range r.slices {
			requests += len(mailbox[stack])
		}
	}
	if requests == 0 {
		return
	}
	r.each(len(r.slices), int64(requests), func(stack int) {
		slice := r.slices[stack]
		slice.Forget(earliest)
		// The die that goes first changes, so that none is favoured when channels are full.
		for i := range r.mailboxes {
			slice.Serve(r.mailboxes[(i+int(r.now/maxQuantum))%len(r.mailboxes)][stack])
		}
		r.writesFrom[stack] = slice.WritesFrom()
	})
}

// commit makes the quantum's stores visible, and reports whether memory may have changed.
func (r *run) commit() (changed bool, err error) {
	for _, die := range r.dies {
		for _, buffer := range die.Skipped {
			r.unknown[buffer] = true
		}
		die.Skipped = die.Skipped[:0]
	}
	// A fault that comes of reading unknown bytes is not the kernel's.
	for _, die := range r.dies {
		if slices.ContainsFunc(die.Read, func(buffer uint64) bool { return r.unknown[buffer] }) {
			return false, ErrNeedsValues
		}
	}
	for _, die := range r.dies {
		if die.Fault != nil {
			return false, &Stopped{Fault: die.Fault}
		}
		wrote, err := die.Stores.Commit()
		if err != nil {
			return false, err
		}
		changed = changed || wrote
	}
	return changed, nil
}

func (r *run) endEpoch() {
	total := r.total()
	if r.governor != nil {
		r.mhz = r.governor.Update(total, r.now-r.epoch)
	}
	r.clock.SetMHz(r.now, r.mhz)
	r.epoch = r.now
	if r.Progress != nil {
		r.Progress(r.progress(total))
	}
}

// progress estimates the share of the launch that is done. Before any wave has ended nothing tells
// how long they run, so it creeps towards the end of the first round.
func (r *run) progress(total *stats.Counters) float64 {
	const halfwayCycles = 100_000
	groups := float64(r.kernel.Dispatch.Workgroups)
	ended := float64(total[stats.Workgroups])
	var skipped float64
	for _, l := range r.lanes {
		skipped += float64(l.next - l.started)
	}
	resident := min(groups-skipped-ended, float64(r.kernel.Occupancy.GroupsPerCU*r.Device.CUs()))
	if ended == 0 {
		return resident / groups * float64(r.now) / float64(r.now+halfwayCycles)
	}
	lifetime := float64(total[stats.WaveCycles]) / float64(total[stats.Waves])
	running := float64(total[stats.OccupiedCycles]) * float64(r.kernel.Occupancy.GroupsPerCU) / lifetime
	return (min(max(running, ended), ended+resident) + skipped) / groups
}
