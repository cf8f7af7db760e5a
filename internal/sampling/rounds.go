package sampling

import (
	"context"
	"math"

	"github.com/cdnasim/cdnasim/internal/model/stats"
)

const (
	// fewestRounds is the shortest grid in which rounds are skipped.
	fewestRounds = 6
	// windowsPerBudget sets the cost of a window, unless a single round costs more.
	windowsPerBudget = 10
	// Rounds are long if fewer than so many of them use the budget up.
	longShare = 6
	// governorWindows is how many of its averaging windows the clock takes to forget the start of the launch.
	governorWindows = 4
	// Windows whose times disagree by more than steadyRounds, or whose L1 hit rates by more than steadyL1, are no steady state.
	steadyRounds, steadyL1 = 0.1, 0.02
	// A jump may be so many rounds shorter to keep in phase.
	phaseRounds = 7
	// Workgroups are alike if their instructions are within this ratio.
	alikeRatio = 1.5
)

// rounds walks over the grid. A round is as many workgroups as the GPU holds at once.
//
// The walk stands at a mark: the moment at which half of a round has started. Whether
// workgroups run in step or not, whole rounds of work lie between two marks.
type rounds struct {
	*sampler
	// mark counts the rounds that have been simulated before the one that is starting, and at is that one's place in the grid.
	mark, at int64
	// tail is the round from which the rest of the grid is simulated.
	tail int64
	// last is the last window, which had so many rounds of so many instructions, and which cost so much for each round.
	last               *tally
	size               int64
	density, roundCost float64
	// recent also holds the window before the last, if that was like it.
	recent *tally
	// filled says that the Infinity Cache had filled before the last window, and steady that it agreed with the one before.
	filled, steady bool
	uncertainty    float64
	// pending awaits the window after it.
	pending *gap
}

// skipRounds simulates windows spread over the grid, up to its tail.
func (s *sampler) skipRounds(ctx context.Context) error {
	w := &rounds{sampler: s, tail: (s.Queues[len(s.Queues)-1].Places - s.Kernel.GroupsPerDie()/2 - 1) / s.Kernel.GroupsPerDie()}
	if size := w.windowAt(w.tail - 1); size > 1 {
		w.tail -= max(size/4, 1)
	}
	err := w.reach(ctx, 1)
	// Many short workgroups on a CU start in step, and take some rounds to fall into their lasting pattern.
	w.steady = w.long(1, w.windowAt(1)) && (s.Kernel.Occupancy.GroupsPerCU <= 2 || len(s.gaps) > 0)
	for err == nil && !w.Done() && w.at < w.tail {
		err = w.step(ctx)
	}
	if w.pending != nil {
		w.book(*w.pending, w.uncertainty, w.recent)
	}
	return err
}

// reach simulates up to the mark some rounds on.
func (w *rounds) reach(ctx context.Context, count int64) error {
	w.mark, w.at = w.mark+count, w.at+count
	target := w.mark*w.Kernel.GroupsPerDie() + w.Kernel.GroupsPerDie()/2
	return w.advance(ctx, func() bool {
		var lead int64
		for i := range w.Queues {
			if l := &w.Queues[i]; l.Next < l.Places {
				lead += l.Started - target
			}
		}
		return lead >= 0
	})
}

// work returns the instructions of a range of rounds.
func (w *rounds) work(from, to int64) (total float64) {
	for die := range w.Queues {
		places := w.Queues[die].Places
		total += w.census.work(die, min(from*w.Kernel.GroupsPerDie(), places), min(to*w.Kernel.GroupsPerDie(), places))
	}
	return total
}

func (w *rounds) cost(from, to int64) float64 {
	return w.census.cost(w.work(from, to), (to-from)*w.Kernel.GroupsPerDie()*int64(len(w.Queues)*w.Kernel.WavesPerGroup))
}

// long reports whether some rounds take so much of the budget that they have to be taken as steady in themselves.
func (w *rounds) long(from, count int64) bool { return w.cost(from, from+count) > w.budget/longShare }

// windowAt returns the rounds of a window that starts at one.
func (w *rounds) windowAt(round int64) int64 {
	size := int64(1)
	if w.census.uneven || !w.long(round, 1) {
		size++
	}
	for round+size < w.tail && w.cost(round, round+size+2) < w.budget/windowsPerBudget {
		size += 2 + size/16*2
	}
	return size
}

// step measures a window and, if the launch is steady, jumps at its end.
func (w *rounds) step(ctx context.Context) error {
	size := min(w.windowAt(w.at), w.tail-w.at)
	density := w.work(w.at, w.at+size) / float64(size)
	start, effort, dirty := w.totals(), w.effort(), w.dirtyInL2()
	traffic := float64(start.counters[stats.LLCReads] + start.counters[stats.LLCWrites])
	filled := w.filled || traffic >= w.llcLines() || w.pending != nil
	// The first jump waits for the Infinity Cache to fill and the clock to settle, if the budget allows.
	settled := (filled || effort*w.llcLines() > traffic*w.budget/2) &&
		(w.Now() >= governorWindows*int64(w.Device.Power.WindowCycles) || effort > w.budget/3)
	var jump int64
	if w.steady && settled {
		jump = w.jumpFrom(w.at+size, size, density)
	}
	skipped := w.plan(w.mark+size, jump)
	if err := w.reach(ctx, size); err != nil {
		return err
	}
	window := w.since(start)
	// The lines that a window leaves in L2 count as its own, and those that it found there do not.
	window.setWrites(float64(max(window.counters[stats.LLCWrites]+w.dirtyInL2()-dirty, 0)))
	w.record(window, size, density)
	w.filled, w.roundCost = filled, (w.effort()-effort)/float64(size)
	if jump == 0 {
		return nil
	}
	w.at, w.pending = w.at+jump, &gap{at: w.Now(), work: skipped}
	if err := w.warm(ctx, jump); err != nil {
		return err
	}
	return w.reach(ctx, min(w.settling(size), w.tail-w.at))
}

// settling returns the rounds between a jump and a window of some size.
func (w *rounds) settling(size int64) int64 {
	switch {
	case w.untimed.Costly:
		return (size + 1) / 2
	case w.long(w.at, 1):
		return 0
	}
	return max(size/4, 1)
}

// writeBound reports whether writes take enough of HBM's time to matter to a window.
func (w *rounds) writeBound(window *tally) bool {
	const share = 0.15
	writes := stats.Counters{stats.HBMWrites: window.counters[stats.HBMWrites]}
	return writes.HBMPicos(w.Device)*window.busyDies() > share*window.picos
}

func alike(a, b float64) bool { return a <= b*alikeRatio && b <= a*alikeRatio }

// record takes in a window, and prices the gap before it.
func (w *rounds) record(window *tally, size int64, density float64) {
	comparable := w.last != nil && alike(density, w.density)
	if comparable {
		differs := disagreement(w.last, window)
		w.uncertainty = differs / 2
		settling := w.pending == nil && math.Abs(window.l1HitRate()-w.last.l1HitRate()) > steadyL1 && w.effort() < 2*w.budget
		w.steady = differs <= steadyRounds && !settling || w.pending != nil && !w.filled
	} else if w.last != nil {
		w.steady = true
	}
	w.recent = window
	switch {
	case w.pending == nil:
		if comparable && w.filled && w.steady {
			// Uneven work comes in periods that may be longer than a window.
			window = pool(w.last, window)
			size, w.recent = size+w.size, window
		}
	case !comparable:
		w.book(*w.pending, w.uncertainty, w.last)
	case !w.filled && w.writeBound(window):
		// The earlier window wrote into an empty cache, which does not last.
		w.book(*w.pending, w.uncertainty, window)
	default:
		w.recent = pool(w.last, window)
		w.book(*w.pending, w.uncertainty, w.recent)
	}
	w.last, w.size, w.density, w.pending = window, size, density, nil
}

// jumpFrom returns how many rounds to skip from one on, so that the windows that the budget still pays for lie evenly
// over the rest of the grid. A jump ends where the workgroups stop being like those of the window before it.
func (w *rounds) jumpFrom(from, size int64, density float64) int64 {
	each := w.roundCost
	if each == 0 {
		each = min(w.effort(), w.cost(0, 1))
	}
	visit := size + w.settling(size)
	left := w.budget - w.effort() - float64(each*float64(size+(w.Queues[0].Places-1)/w.Kernel.GroupsPerDie()+1-w.tail))
	windows := int64(max(left/(float64(each*float64(visit))+w.replayCost(w.lookback())), 0))
	if w.last == nil || w.pending == nil && !w.filled {
		windows = max(windows, 1)
	}
	jump := (w.tail - from - windows*visit) / (windows + 1)
	stride := max(size, 8*w.census.stratum/w.Kernel.GroupsPerDie(), jump/4096)
	for ahead := int64(0); w.census.uneven && ahead < jump; ahead += stride {
		if end := min(from+ahead+stride, w.tail); !alike(density, w.work(from+ahead, end)/float64(end-from-ahead)) {
			jump = ahead
		}
	}
	if jump < 2 {
		return 0
	}
	if w.census.uneven {
		return w.inPhase(from, jump)
	}
	// Rounds often take turns, as when every other one finds its input in a cache. Windows of one round must not keep to one kind.
	for size == 1 && windows > 0 && jump > 2 && ((jump+visit)%2 == 0 || (jump+visit)%3 == 0) {
		jump--
	}
	return jump
}

// inPhase shortens a jump a little if it then lands on work more like what it leaves, so that a period of the grid runs on unbroken.
func (w *rounds) inPhase(from, jump int64) int64 {
	best, least := jump, math.Inf(1)
	for length := jump; length >= max(jump-phaseRounds, jump-jump/3); length-- {
		var differs float64
		for place := from * w.Kernel.GroupsPerDie(); place < (from+1)*w.Kernel.GroupsPerDie(); place++ {
			landing := place + length*w.Kernel.GroupsPerDie()
			differs += math.Abs(w.census.work(0, place, place+1) - w.census.work(0, landing, landing+1))
		}
		if differs < least/2 {
			best, least = length, differs
		}
	}
	return best
}

// plan has each die jump some rounds when it gets to a mark's round, or at once if it is past that. It returns their work.
func (w *rounds) plan(mark, jump int64) []float64 {
	work := make([]float64, len(w.Queues))
	for die := range w.Queues {
		q, round := &w.Queues[die], w.Kernel.GroupsPerDie()
		from := max((w.at+mark-w.mark)*round, q.Next)
		to := min(from+jump*round, w.tail*round)
		if from = q.Skip(from, to); from < to {
			work[die] = w.census.work(die, from, to)
		}
	}
	return work
}
