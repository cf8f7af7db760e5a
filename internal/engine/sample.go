package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/model/stats"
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
// windows beside them: whole rounds of workgroups (sample_rounds.go) and whole trips of loops (sample_trips.go).
type sampler struct {
	*run
	ledger
	course *cu.Course
	scouts []*cu.Scout
	census census
	// foreseen is a fault that a scout met before the launch began.
	foreseen *cu.Fault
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

// newSampler sizes a launch up by running a few workgroups untimed. It returns nil if the launch should be exact.
func newSampler(ctx context.Context, r *run) *sampler {
	k, dies := r.kernel, r.Device.XCDs
	if k.Slice.LDS && r.lanes[0].places < fewestRounds*r.round() {
		return nil
	}
	s := &sampler{run: r, course: cu.NewCourse(k), executions: make([]int64, len(k.Program.Insts)), endPicos: make([]int64, dies)}
	s.cycles, s.picos = make([]float64, dies), make([]float64, dies)
	s.scouts = []*cu.Scout{cu.NewScout(s.course, 0, r.Memory)}
	if s.course.ReadsClock {
		return nil
	}
	units := float64(min(k.Dispatch.Workgroups, int64(r.Device.CUs())))
	cost, ended := s.estimate(max(exactCostPerCU*units, exactCost))
	if cost == 0 && (ended || s.foreseen != nil || k.Slice.LDS) {
		return nil
	}
	for die := 1; die < dies; die++ {
		s.scouts = append(s.scouts, cu.NewScout(s.course, die, r.Memory))
	}
	if ended && s.foreseen == nil && r.lanes[0].places >= fewestRounds*r.round() {
		s.budget = min(max(cost*budgetShare, leastBudgetPerCU*units), mostBudgetPerCU*units)
		s.takeCensus(ctx)
	}
	if s.talks() || s.budget == 0 && s.foreseen == nil && k.Slice.LDS {
		return nil
	}
	for die, scout := range s.scouts {
		scout.L2 = r.l2s[die]
	}
	r.kernel = s.course.Kernel
	return s
}

// talks reports whether the scouts needed values from a buffer that the launch writes, or that is unknown.
func (s *sampler) talks() bool {
	var read, written []uint64
	for _, scout := range s.scouts {
		read, written = append(read, scout.Read...), append(written, scout.Skipped...)
	}
	return slices.ContainsFunc(read, func(buffer uint64) bool { return s.unknown[buffer] || slices.Contains(written, buffer) })
}

// simulate runs the launch to its end.
func (s *sampler) simulate(ctx context.Context) (*Outcome, error) {
	if s.foreseen != nil {
		return nil, s.fail(ctx)
	}
	if s.budget > 0 {
		if err := s.skipRounds(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.advance(ctx, func() bool { return false }); err != nil {
		return nil, err
	}
	return s.extrapolate(s.finish()), nil
}

// fail reports the foreseen fault without the long way to it. The first round is simulated all the same,
// since it may have a fault of its own, or show that the scout went by values that the launch changes.
func (s *sampler) fail(ctx context.Context) error {
	round := s.round() * int64(len(s.dies))
	if err := s.advance(ctx, func() bool { return s.total()[stats.Workgroups] >= round }); err != nil {
		return err
	}
	if s.talks() {
		return ErrNeedsValues
	}
	return &Stopped{Fault: s.foreseen}
}

// advance simulates, skipping loop trips where it can, until something is so or the launch has ended.
func (s *sampler) advance(ctx context.Context, done func() bool) error {
	for s.now != cu.Never && !done() {
		if err := cmp.Or(ctx.Err(), s.quantum()); err != nil {
			return err
		}
		s.keepTime()
		if err := s.watchTrips(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *sampler) keepTime() {
	busy := 0.0
	for i, die := range s.dies {
		if die.Next() != cu.Never {
			busy++
		} else if s.endPicos[i] == 0 {
			s.endPicos[i] = s.clock.Picos(die.End)
		}
	}
	if s.now != cu.Never {
		picos := s.clock.Picos(s.now)
		s.busyCycles, s.busyPicos = s.busyCycles+float64(busy*float64(s.now-s.seen)), s.busyPicos+float64(busy*float64(picos-s.seenPicos))
		s.seen, s.seenPicos = s.now, picos
	}
}

// effort returns the cost so far.
func (s *sampler) effort() float64 {
	c := s.total()
	cost := float64(c.Instructions() + c[stats.L1Hits] + c[stats.L1Misses] + c[stats.L1Writes] + startCost*c[stats.Waves])
	for _, scout := range s.scouts {
		cost += untimedCost(scout.Steps, scout.Lines)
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
	lines, dirty := uint64(min(misses*windows, s.llcLines()))/uint64(len(s.slices)), float64(window.counters[stats.LLCWrites])/misses
	before := s.dirty()
	s.each(len(s.slices), minParallelWork, func(stack int) { s.slices[stack].Age(s.aged, lines, dirty) })
	s.aged, s.warmedDirty = s.aged+lines, s.warmedDirty+s.dirty()-before
}

// holdBacklogs keeps the L2s' write-backs through replays, up to a call of the function that it returns.
func (s *sampler) holdBacklogs() (restore func()) {
	restores := make([]func(), len(s.l2s))
	s.each(len(s.l2s), minParallelWork, func(die int) { restores[die] = s.l2s[die].HoldBacklog(s.now) })
	return func() { s.each(len(restores), minParallelWork, func(die int) { restores[die]() }) }
}

// replay calls each die's function until none has more to do, and passes what leaves the L2s through the Infinity Cache.
// It returns the misses there, and their traffic.
func (s *sampler) replay(ctx context.Context, steps []func() bool) (*stats.Counters, error) {
	counters, before := make([]stats.Counters, len(s.slices)), s.dirty()
	more := slices.Repeat([]bool{true}, len(steps))
	for slices.Contains(more, true) && ctx.Err() == nil {
		s.each(len(steps), minParallelWork, func(die int) { more[die] = more[die] && steps[die]() })
		s.each(len(s.slices), minParallelWork, func(stack int) {
			for _, scout := range s.scouts {
				s.slices[stack].Warm(scout.Mailbox[stack], &counters[stack])
				scout.Mailbox[stack] = scout.Mailbox[stack][:0]
			}
		})
	}
	s.warmedDirty += s.dirty() - before
	if s.talks() {
		return nil, ErrNeedsValues
	}
	for _, scout := range s.scouts {
		if scout.Fault != nil {
			return nil, &Stopped{Fault: scout.Fault}
		}
	}
	for i := 1; i < len(counters); i++ {
		counters[0].Add(&counters[i])
	}
	return &counters[0], ctx.Err()
}
