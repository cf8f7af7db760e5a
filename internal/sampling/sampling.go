// Package sampling extrapolates long launches: it simulates parts of them in detail, and works out the rest from those.
package sampling

import (
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/llc"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// Costs are the host's effort in simulated instructions. Those that grow with the GPU are for each compute unit in use.
const (
	// Cheaper launches are exact.
	exactCostPerCU, exactCost = 220_000, 4_000_000
	// A launch's budget for detail is a share of its cost, within bounds.
	budgetShare                       = 0.15
	leastBudgetPerCU, mostBudgetPerCU = 50_000, 800_000
	// mostReplayPerCU bounds the cost of replaying every skipped round.
	mostReplayPerCU = 300_000
	// maxCostPerInstruction allows for a cache line in every lane of every fourth instruction.
	maxCostPerInstruction = 17
)

// sampler extrapolates a long launch. It simulates windows of it in detail, and leaves gaps that it prices like the
// windows beside them: whole rounds of workgroups (rounds.go) and whole trips of loops (trips.go).
type sampler struct {
	*engine.Machine
	*engine.Launch
	args []byte
	// aged counts the lines of each slice that have stood for skipped work.
	aged uint64
	ledger
	untimed   *untimed.Program
	executors []*untimed.Executor
	census    census
	// foreseen is a fault that an executor met before the launch began.
	foreseen *kernel.Fault
	// budget is the cost to spend, or 0 if no rounds can be skipped.
	budget float64
	// unbudgeted is the cost of the replays that are not needed for warming.
	unbudgeted float64
	trips      tripSkipper
	// executions counts each instruction in the skipped trips.
	executions []int64
	// busyCycles and busyPicos sum the simulated time of the dies up to the cycle seen, which was at seenPicos.
	busyCycles, busyPicos float64
	seen, seenPicos       int64
	// endPicos holds the end of each die that has finished.
	endPicos []int64
}

// Run takes a launch that has just started on an idle machine to its end. args holds the bytes of its arguments.
// The estimate is nil if all of the launch was simulated.
func Run(ctx context.Context, m *engine.Machine, l *engine.Launch, args []byte) (*engine.Outcome, *Estimate, error) {
	s := newSampler(ctx, &sampler{Machine: m, Launch: l, args: args})
	if s != nil {
		if err := s.simulate(ctx); err != nil {
			l.Stop(err)
		}
	}
	out, err := l.Wait(ctx)
	if s == nil || err != nil {
		return out, nil, err
	}
	return out, s.extrapolate(out), nil
}

func (s *sampler) each(count int, do func(i int)) { parallel.Pinned(count, s.Threads, do) }

func (s *sampler) ordered(place int64) int64 {
	dies := int64(len(s.Parts))
	return s.Workgroup(int(place%dies), place/dies)
}

// newSampler sizes a launch up by running a few workgroups untimed. It returns nil if the launch should be exact.
func newSampler(ctx context.Context, s *sampler) *sampler {
	k, dies := s.Kernel, s.Device.XCDs
	if k.Slice.LDS && s.Queues[0].Places < fewestRounds*s.Kernel.GroupsPerDie() {
		return nil
	}
	s.untimed, s.executions, s.endPicos = untimed.NewProgram(k), make([]int64, len(k.Ops)), make([]int64, dies)
	s.cycles, s.picos = make([]float64, dies), make([]float64, dies)
	s.executors = []*untimed.Executor{untimed.NewExecutor(s.untimed, 0, s.Memory)}
	if s.untimed.ReadsClock {
		return nil
	}
	units := float64(min(k.Workgroups, int64(s.Device.CUs())))
	cost, ended := s.estimate(max(exactCostPerCU*units, exactCost))
	if cost == 0 && (ended || s.foreseen != nil || k.Slice.LDS) {
		return nil
	}
	for die := 1; die < dies; die++ {
		s.executors = append(s.executors, untimed.NewExecutor(s.untimed, die, s.Memory))
	}
	if ended && s.foreseen == nil && s.Queues[0].Places >= fewestRounds*s.Kernel.GroupsPerDie() {
		s.budget = min(max(cost*budgetShare, leastBudgetPerCU*units), mostBudgetPerCU*units)
		s.takeCensus(ctx)
	}
	if s.talks() || s.budget == 0 && s.foreseen == nil && k.Slice.LDS {
		return nil
	}
	for die, executor := range s.executors {
		executor.L2 = s.L2(die)
	}
	return s
}

// talks reports whether the executors needed values from a buffer that the launch writes, or that is unknown.
func (s *sampler) talks() bool {
	var read, written []uint64
	for _, executor := range s.executors {
		read, written = append(read, executor.Read...), append(written, executor.Written...)
	}
	return slices.ContainsFunc(read, func(buffer uint64) bool { return !s.Known(buffer) || slices.Contains(written, buffer) })
}

// simulate runs the launch to its end.
func (s *sampler) simulate(ctx context.Context) error {
	if s.foreseen != nil {
		return s.fail(ctx)
	}
	if s.budget > 0 {
		if err := s.skipRounds(ctx); err != nil {
			return err
		}
	}
	return s.advance(ctx, func() bool { return false })
}

// fail reports the foreseen fault without the long way to it. The first round is simulated all the same,
// since it may have a fault of its own, or show that the executor went by values that the launch changes.
func (s *sampler) fail(ctx context.Context) error {
	round := s.Kernel.GroupsPerDie() * int64(len(s.Parts))
	if err := s.advance(ctx, func() bool { return s.Counters()[stats.Workgroups] >= round }); err != nil {
		return err
	}
	if s.talks() {
		return engine.ErrNeedsValues
	}
	return s.foreseen
}

// advance simulates, skipping loop trips where it can, until something is so or the launch has ended.
func (s *sampler) advance(ctx context.Context, done func() bool) error {
	for !s.Done() && !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.Step(ctx)
		if s.keepTime(); s.Done() {
			break
		}
		if err := s.watchTrips(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *sampler) keepTime() {
	busy := 0.0
	for i, die := range s.Parts {
		if s.RunsOn(i) {
			busy++
		} else if s.endPicos[i] == 0 {
			s.endPicos[i] = s.Picos(die.End)
		}
	}
	if !s.Done() {
		picos := s.Picos(s.Now())
		s.busyCycles, s.busyPicos = s.busyCycles+float64(busy*float64(s.Now()-s.seen)), s.busyPicos+float64(busy*float64(picos-s.seenPicos))
		s.seen, s.seenPicos = s.Now(), picos
	}
}

// effort returns the cost so far.
func (s *sampler) effort() float64 {
	c := s.Counters()
	cost := float64(c.Instructions() + c[stats.L1Hits] + c[stats.L1Misses] + c[stats.L1Writes] + startCost*c[stats.Waves])
	for _, executor := range s.executors {
		cost += untimedCost(executor.Steps, executor.Lines)
	}
	return cost - s.unbudgeted
}

func (s *sampler) llcLines() float64 { return float64(s.Device.LLC.Bytes / cache.LineBytes) }

// turnover returns how many windows like one it takes to replace all that the Infinity Cache holds.
func (s *sampler) turnover(window *tally) float64 {
	const margin = 1.25
	return margin * s.llcLines() / float64(max(window.counters[stats.LLCMisses], 1))
}

// age lets lines that nobody will ask for stand for the misses of some windows like one, unless all buffers fit in the Infinity Cache.
func (s *sampler) age(window *tally, windows float64) {
	if float64(s.footprint()) <= s.llcLines() {
		return
	}
	misses := float64(max(window.counters[stats.LLCMisses], 1))
	lines, dirty := uint64(min(misses*windows, s.llcLines()))/uint64(len(s.Slices())), float64(window.counters[stats.LLCWrites])/misses
	before := s.dirty()
	s.each(len(s.Slices()), func(stack int) { fill(s.Slices()[stack], s.aged, lines, dirty) })
	s.aged, s.warmedDirty = s.aged+lines, s.warmedDirty+s.dirty()-before
}

// holdBacklogs keeps the L2s' write-backs through replays, up to a call of the function that it returns.
func (s *sampler) holdBacklogs() (restore func()) {
	restores := make([]func(), len(s.Parts))
	s.each(len(s.Parts), func(die int) { restores[die] = s.L2(die).HoldBacklog(s.Now()) })
	return func() { s.each(len(restores), func(die int) { restores[die]() }) }
}

// replay calls each die's function until none has more to do, and passes what leaves the L2s through the Infinity Cache.
// It returns the misses there, and their traffic.
func (s *sampler) replay(ctx context.Context, steps []func() bool) (*stats.Counters, error) {
	counters, before := make([]stats.Counters, len(s.Slices())), s.dirty()
	more := slices.Repeat([]bool{true}, len(steps))
	for slices.Contains(more, true) && ctx.Err() == nil {
		s.each(len(steps), func(die int) { more[die] = more[die] && steps[die]() })
		s.each(len(s.Slices()), func(stack int) {
			for _, executor := range s.executors {
				s.Slices()[stack].Touch(executor.Mailbox[stack], &counters[stack])
				executor.Mailbox[stack] = executor.Mailbox[stack][:0]
			}
		})
	}
	s.warmedDirty += s.dirty() - before
	if s.talks() {
		return nil, engine.ErrNeedsValues
	}
	for _, executor := range s.executors {
		if executor.Fault != nil {
			return nil, executor.Fault
		}
	}
	for i := 1; i < len(counters); i++ {
		counters[0].Add(&counters[i])
	}
	return &counters[0], ctx.Err()
}

// fill brings in lines that nobody will ask for, a share of them dirty. They are numbered from first.
func fill(slice *llc.Slice, first, lines uint64, dirtyShare float64) {
	// No line of device memory or scratch has so high a number.
	const unused, golden = 1 << 35, 0x9e3779b97f4a7c15
	var uncounted stats.Counters
	for line := first; line < first+lines; line++ {
		kind := fabric.Read
		if float64(line*golden>>32) < dirtyShare*(1<<32) {
			kind = fabric.Write
		}
		slice.Access(unused+line, kind, &uncounted)
	}
}
