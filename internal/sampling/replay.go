package sampling

import (
	"context"
	"math"

	"github.com/cdnasim/cdnasim/internal/model/stats"
)

func (w *rounds) replayCost(count int64) float64 {
	c := &w.census
	return untimedCost(c.steps, c.lines) / float64(c.groups) * float64(count*w.Kernel.GroupsPerDie()*int64(len(w.Queues)))
}

// lookback returns the most rounds to replay after a jump.
func (w *rounds) lookback() int64 {
	if w.untimed.Costly {
		return 0
	}
	affordable := w.budget / max(w.replayCost(1), 1)
	most := int64(max(affordable/windowsPerBudget, min(affordable/longShare, 2)))
	if w.last == nil {
		return most
	}
	return min(w.turnoverRounds(), most)
}

func (w *rounds) turnoverRounds() int64 {
	return int64(math.Ceil(w.turnover(w.last) * float64(w.size)))
}

// warm leaves the caches as the rounds just skipped would. It replays the last of them or, if the whole grid
// costs little to replay, all. That also tells the gap's misses in the Infinity Cache, which differ from round to round.
func (w *rounds) warm(ctx context.Context, jump int64) error {
	count := min(w.lookback(), jump)
	if !w.untimed.Costly && w.replayCost(w.tail) <= min(w.budget, mostReplayPerCU*float64(w.Device.CUs())) {
		w.unbudgeted += w.replayCost(jump - count)
		count = jump
	}
	var misses stats.Counters
	if count == jump {
		w.pending.replayed = &misses
	} else if count < w.turnoverRounds() {
		w.age(w.last, float64(jump-count)/float64(w.size))
	}
	defer w.holdBacklogs()()
	dirty := w.dirtyInL2()
	steps := make([]func() bool, len(w.executors))
	for round := w.at - count; round < w.at; round++ {
		w.each(len(w.executors), func(die int) {
			ids := make([]int64, w.Kernel.GroupsPerDie())
			for i := range ids {
				ids[i] = w.Workgroup(die, round*w.Kernel.GroupsPerDie()+int64(i))
			}
			steps[die] = w.executors[die].Replay(ids, waveLimit*int64(w.Kernel.WavesPerGroup))
		})
		counted, err := w.replay(ctx, steps)
		if err != nil {
			return err
		}
		misses.Add(counted)
	}
	// The gap is priced for its own stores only, so what the replay has taken out of L2 on balance comes on top.
	var drained tally
	drained.setWrites(float64(dirty - w.dirtyInL2()))
	w.skipped.add(&drained, 1)
	return nil
}
