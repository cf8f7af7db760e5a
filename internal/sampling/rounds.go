package sampling

import (
	"context"
	"math"

	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

const (
	// fewestRounds is the shortest grid in which workgroups are skipped.
	fewestRounds = 6
	// governorWindows is how many of its averaging windows the clock takes to forget the start of the launch.
	governorWindows = 4
	// A gap may add these errors to the launch's time and hit rates, if it were the whole launch.
	timeAllowed, hitsAllowed = 0.01, 0.012
	// The longest jumps wait until this share of the budget is spent, since the later timings are the better ones.
	settledShare = 0.6
	// patience is how many budgets the walk spends on waiting for the dies to stop moving apart.
	patience = 6
)

// rounds walks over the grid, and jumps over segments whose classes it has timed well enough.
//
// A segment is timed from mark to mark. Its mark is the moment at which half of its first round has started:
// whether workgroups run in step or not, the same work is then in flight as at the mark of a like segment.
type rounds struct {
	*sampler
	segments []segment
	evidence evidence
	drift    drift
	// at is the segment at whose mark the walk stands, and run counts the jumps so far.
	at, run int
	// offset is how many more workgroups the dies have skipped than the skipped segments hold.
	offset int64
	jumps  []jump
	// timed counts the segments of this run that count as evidence, and cost is the effort of the last one.
	timed       int
	cost        float64
	last        *tally
	lastSegment *segment
}

// jump is a range of segments that is skipped.
type jump struct {
	from, to int
	// places holds what each die really skips, which is whole batches from where it stands.
	places []placeRange
	gap
}

type placeRange struct{ from, to int64 }

// skipRounds takes the launch up to its last segment.
func (s *sampler) skipRounds(ctx context.Context) error {
	k := s.Kernel
	w := &rounds{sampler: s, segments: s.survey.segments(float64(k.GroupsPerDie()) * float64(k.WavesPerGroup)), evidence: evidence{}}
	w.drift = newDrift(k)
	err := w.reach(ctx, 1)
	for settled := true; err == nil && !w.Done() && w.at+1 < len(w.segments); {
		w.drift.mark(w.Queues, &w.segments[w.at])
		next := w.plan()
		if err = w.time(ctx, next, settled); err == nil && next != nil {
			err = w.warm(ctx, next)
		}
		// After a jump the queues and L1s need a while to recover, which is nothing next to a long segment.
		settled = next == nil || w.cost > w.budget/16
	}
	for run := range w.jumps {
		j := &w.jumps[run]
		priced, bars := price(w.segments[j.from:j.to], func(class int) []timing { return w.evidence.around(class, run, w.segments[j.from:j.to]) })
		w.book(j.gap, bars.time, priced)
	}
	return err
}

// markOf returns how many workgroups have started or been skipped at the mark of a segment.
func (w *rounds) markOf(index int) int64 {
	return (int64(index)*w.survey.size+w.Kernel.GroupsPerDie()/2)*int64(len(w.Queues)) + w.offset
}

// reach simulates up to the mark of a segment.
func (w *rounds) reach(ctx context.Context, index int) error {
	target := w.markOf(index)
	w.at = index
	return w.advance(ctx, func() bool {
		w.drift.observe(w.Queues, w.Now())
		var position int64
		for i := range w.Queues {
			position += w.Queues[i].Started
		}
		for i := range w.jumps {
			for _, skipped := range w.jumps[i].places {
				position += skipped.to - skipped.from
			}
		}
		return position >= min(target, w.Kernel.Workgroups)
	})
}

// time simulates the segment at which the walk stands, and makes the jump that follows it, if any.
func (w *rounds) time(ctx context.Context, next *jump, counts bool) error {
	g, to := &w.segments[w.at], w.at+1
	start, effort, dirty := w.totals(), w.effort(), w.dirtyInL2()
	if next != nil {
		to, w.jumps = next.to, append(w.jumps, *next)
	}
	if err := w.reach(ctx, to); err != nil {
		return err
	}
	window := w.since(start)
	// The lines that a window leaves in L2 count as its own, and those that it found there do not.
	window.setWrites(float64(max(window.counters[stats.LLCWrites]+w.dirtyInL2()-dirty, 0)))
	// The last workgroup may start before the last mark, which cuts the window short.
	if w.cost, w.last, w.lastSegment = w.effort()-effort, window, g; counts && w.markOf(to) <= w.Kernel.Workgroups {
		w.evidence[g.class], w.timed = append(w.evidence[g.class], timing{window, g, w.run, len(w.drift.leads)}), w.timed+1
	}
	if next != nil {
		w.jumps[w.run].at = w.Now()
		w.run, w.timed = w.run+1, 0
	}
	return nil
}

// plan decides whether to jump after the segment that is starting, and tells the dies.
func (w *rounds) plan() *jump {
	from := w.at + 1
	// The last segment winds the launch down. If segments are cheap, some before it are timed to check the last gap.
	last := len(w.segments) - 1
	if w.cost <= w.budget/16 {
		last -= 2 + int(w.budget/8/max(w.cost, 1))
	} else if w.markOf(last) > w.Kernel.Workgroups || w.cost <= w.budget/6 {
		last--
	}
	if w.timed == 0 {
		return nil
	}
	timingsOf := func(class int) []timing { return w.evidence.before(class, w.run) }
	end := from
	for spent := w.effort() > w.budget; end < last && len(timingsOf(w.segments[end].class)) >= fewestTimings(&w.segments[end], spent); {
		end++
	}
	// What other work leaves behind, such as a full queue, can slow many short segments, and no signature shows that.
	if w.cost <= w.budget/16 {
		end = from + w.evidence.fresh(w.segments[from:end])
	}
	if end-from < w.shortestJump() || !w.settled(float64(end-from)/float64(len(w.segments)), end < last) ||
		!w.drift.harmless(w.Device, w.lastSegment, w.last, len(w.segments)-w.at, w.effort() < patience*w.budget) {
		return nil
	}
	for to := end; to >= from+max(w.shortestJump(), (end-from)/2); to-- {
		if w.segments[to].history != w.segments[from].history {
			continue
		}
		j := w.newJump(from, to)
		if j == nil {
			// Trying every landing would take long, and one a little earlier is as good.
			to -= (to - from) / 16
			continue
		}
		priced, bars := price(w.segments[from:to], timingsOf)
		if priced.memoryLoad(w.Device) <= contended {
			bars.time = max(bars.time, paceError(j.work, priced))
		}
		// A small error in many gaps adds up, so a gap gets its share of what is allowed, as independent errors do.
		allowance := 1 / math.Sqrt(min(2*float64(to-from)/float64(len(w.segments)), 1))
		if allowance = min(allowance, 2); bars.time > timeAllowed*allowance || bars.hits > hitsAllowed*allowance {
			return nil
		}
		w.offset -= int64(to-from) * w.survey.size * int64(len(w.Queues))
		for die, skipped := range j.places {
			w.Queues[die].Skip(skipped.from, skipped.to)
			w.offset += skipped.to - skipped.from
		}
		return j
	}
	return nil
}

// fewestTimings returns how often a segment's class has to be timed before it can be skipped. Once the budget is
// spent, one timing has to do for a long segment of workgroups of one length, which leave little to chance.
func fewestTimings(g *segment, budgetSpent bool) int {
	if g.even && budgetSpent {
		return 1
	}
	return 2
}

// settled reports whether the launch has run for long enough to skip some share of it.
// A short jump to a new class is made early, which leaves the budget to that class.
func (w *rounds) settled(share float64, toNewClass bool) bool {
	clockSettled := w.Now()+w.skippedCycles() >= governorWindows*int64(w.Device.Power.WindowCycles)
	needed := settledShare * w.budget
	if toNewClass {
		needed *= min(2*share, 1)
	}
	return w.effort() >= needed && (clockSettled || w.effort() > w.budget/2)
}

// shortestJump returns the fewest segments that are worth disturbing the launch for.
func (w *rounds) shortestJump() int { return 1 + int(w.budget/4/max(w.cost, 1)) }

// newJump works out the places that each die would skip with some segments. It returns nil if they cannot all do so.
func (w *rounds) newJump(from, to int) *jump {
	size := w.survey.size
	j := &jump{from: from, to: to, places: make([]placeRange, len(w.Queues)), gap: gap{work: make([]float64, len(w.Queues))}}
	var all signature
	for i := from; i < to; i++ {
		all.add(&w.segments[i].signature, 1)
	}
	for die := range w.Queues {
		q, expected := &w.Queues[die], w.segments[from].from[die]
		if expected >= q.Places && q.Next >= q.Places {
			continue
		}
		// A die that is ahead jumps from where it is. One that is too far from where it was expected would skip other work than was priced.
		first := max((expected+size/2)/size*size, q.Next)
		count := (w.segments[to].from[die] - expected + size/2) / size * size
		if first+count >= q.Places || !w.alike(first-expected, from, to) {
			return nil
		}
		j.places[die] = placeRange{first, first + count}
		// The dies are taken to work at one pace, which holds only if they do the same kind of work.
		own, _ := w.survey.between(die, first, first+count)
		if j.work[die] = own.Work[untimed.Instructions]; count > 0 && !samePace(&own, &all) {
			return nil
		}
	}
	return j
}

// alike reports whether a die that is some places ahead skips the same classes of work as one that is not.
func (w *rounds) alike(ahead int64, from, to int) bool {
	for i := range int(ahead / w.survey.size) {
		if to+i >= len(w.segments) || w.segments[from+i].class != w.segments[to+i].class {
			return false
		}
	}
	return true
}
