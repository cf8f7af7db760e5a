package sampling

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/base/parallel"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// Costs are the host's effort in simulated instructions. Those that grow with the GPU are for each compute unit in use.
const (
	// Cheaper launches are exact.
	exactCostPerCU, exactCost = 220_000, 4_000_000
	// A launch's budget for detail is a share of its cost, within bounds. It is exceeded whenever the evidence falls short.
	budgetShare                       = 0.15
	leastBudgetPerCU, mostBudgetPerCU = 50_000, 200_000
	// A segment costs at least segmentCostPerCU, and a launch has at most mostSegments.
	segmentCostPerCU, mostSegments = 2500, 4096
	// startCost is what starting a wave costs. A cache line costs about as much as an instruction.
	startCost = 16
	// sizedFrom is how many workgroups are looked at to size a launch up.
	sizedFrom = 12
)

// sampler extrapolates one launch. It leaves gaps of two kinds: whole workgroups (rounds.go) and trips of loops (trips.go).
type sampler struct {
	*engine.Machine
	*engine.Launch
	ledger
	executors []*untimed.Executor
	warmers   []*warmer
	// survey is nil unless workgroups can be skipped, and budget is then the effort to spend.
	survey *survey
	budget float64
	// Trips are skipped once so many instructions have been simulated.
	exactUntil int64
	trips      tripSkipper
	// args holds the bytes of the kernel's arguments.
	args []byte
	// aged counts the lines of each slice of the Infinity Cache that have stood for skipped work.
	aged uint64
	// warmedLines counts the lines that have been passed through the caches untimed.
	warmedLines int64
}

// Run takes a launch that has just started on an idle machine to its end. args holds the bytes of its arguments.
// The estimate is nil if all of the launch was simulated.
func Run(ctx context.Context, m *engine.Machine, l *engine.Launch, args []byte) (*engine.Outcome, *Estimate, error) {
	s := &sampler{Machine: m, Launch: l, args: args, ledger: newLedger(l.Kernel)}
	if untimed.WorthRunning(l.Kernel) {
		if err := s.simulate(ctx); err != nil {
			l.Stop(err)
		}
	}
	out, err := l.Wait(ctx)
	if err != nil {
		return nil, nil, err
	}
	return out, s.extrapolate(out), nil
}

func (s *sampler) simulate(ctx context.Context) error {
	k := s.Kernel
	units := float64(min(k.Workgroups, int64(s.Device.CUs())))
	threshold := max(exactCostPerCU*units, exactCost)
	cost, ended := s.sizeUp()
	if ended && cost < threshold {
		// The few workgroups that were looked at may have missed a long one, whose loop can still be shortened.
		s.exactUntil = int64(threshold)
	}
	if rounds := s.Queues[0].Places / k.GroupsPerDie(); ended && cost >= threshold && rounds >= fewestRounds {
		s.budget = min(max(cost*budgetShare, leastBudgetPerCU*units), mostBudgetPerCU*units)
		perSegment := max(int64(segmentCostPerCU*units*float64(rounds)/cost), rounds/mostSegments, 1)
		// A power of two keeps the periods that grids usually have.
		perSegment = 1 << bits.Len64(uint64(perSegment-1))
		s.makeExecutors()
		// The survey counts as the first part of the progress.
		const surveyShare = 0.3
		surveyed := func(float64) {}
		if report := s.Progress; report != nil {
			surveyed = func(done float64) { report(surveyShare * done) }
			s.Progress = func(done float64) { report(surveyShare + float64((1-surveyShare)*done)) }
			defer func() { s.Progress = report }()
		}
		var err error
		if s.survey, err = s.takeSurvey(ctx, perSegment*k.GroupsPerDie(), surveyed); err != nil {
			return err
		}
		if s.needsValues() {
			// The simulation will find out whether it really needs them.
			s.exactUntil = math.MaxInt64
		}
	}
	if s.survey != nil {
		if err := s.skipRounds(ctx); err != nil {
			return err
		}
	}
	return s.advance(ctx, func() bool { return false })
}

// sizeUp estimates the launch's cost from a few workgroups all over the grid. That decides only how hard to try, and
// prices nothing. It reports false if one of them does not end.
func (s *sampler) sizeUp() (cost float64, ended bool) {
	groups, dies := s.Kernel.Workgroups, int64(len(s.Queues))
	e, count := untimed.NewExecutor(s.Kernel, 0, s.Memory), min(max(groups/64, 1), sizedFrom)
	for i := range count {
		// The offset within each part of the grid is pseudo-random, so that no period of the grid lines up with the sample.
		place := i*groups/count + int64(uint64(i+1)*0x9e3779b97f4a7c15>>24%uint64(groups/count))
		// A fault will be met again, by the survey or by the simulation.
		if _, ended := e.Run(s.Workgroup(int(place%dies), place/dies), untimed.Addresses); !ended && e.Fault == nil {
			return 0, false
		}
		e.Fault = nil
	}
	w, _ := e.TakeWork(nil)
	cost = w[untimed.Instructions] + w[untimed.LoadedLines] + w[untimed.StoredLines] + float64(startCost*w[untimed.Waves])
	return cost * float64(groups) / float64(count), true
}

// makeExecutors gives each die its own, unless that has been done.
func (s *sampler) makeExecutors() {
	for die := len(s.executors); die < len(s.Queues); die++ {
		e := untimed.NewExecutor(s.Kernel, die, s.Memory)
		s.executors, s.warmers = append(s.executors, e), append(s.warmers, &warmer{l2: s.L2(die), interleave: hbm.NewInterleave(s.Device)})
	}
}

func (s *sampler) each(count int, do func(i int)) { parallel.Pinned(count, s.Threads, do) }

// needsValues reports whether the executors have gone by a buffer that the launch writes, or whose contents are unknown.
func (s *sampler) needsValues() bool {
	return untimed.ReadWhatTheyWrite(s.executors) || slices.ContainsFunc(s.executors, func(e *untimed.Executor) bool {
		return slices.ContainsFunc(e.Read, func(buffer uint64) bool { return !s.Known(buffer) })
	})
}

// advance simulates, skipping loop trips where it can, until something is so or the launch has ended.
func (s *sampler) advance(ctx context.Context, done func() bool) error {
	for !s.Done() && !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.Step(ctx)
		s.keepTime()
		if err := s.watchTrips(ctx); err != nil {
			return err
		}
	}
	return nil
}

// effort returns the cost so far, apart from the survey.
func (s *sampler) effort() float64 {
	c := s.Counters()
	return float64(c.Instructions() + c[stats.L1Hits] + c[stats.L1Misses] + c[stats.L1Writes] + startCost*c[stats.Waves] + s.warmedLines/6)
}
