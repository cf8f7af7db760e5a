package locality

import (
	"context"

	"github.com/cdnasim/cdnasim/internal/base/parallel"
)

// The quick model keeps workgroups in step. On the GPU they stay so because the one in front waits for its misses while
// the others catch up, and misses that the Infinity Cache serves may be too short for that. Whether they then drift
// depends on timing, so the quick model only tests what a drift would cost. The numbers of that test are fitted.
const (
	// The trial drift sets in between these hit rates of reads in the Infinity Cache.
	heldInStep, adrift = 0.8, 0.9
	// fullDrift is the share of a workgroup's time by which the last of a die's round then falls further behind the first.
	fullDrift = 0.022
	// An order that would lose more than this of its L2 hit rate may drift.
	driftLoss = 0.06
)

// Confirm looks among the quick model's results for orders whose hit rates hold only while workgroups stay in step,
// although little keeps them so. It marks those as MayDrift and, if simulate is set, gives them the full simulator's figures.
func (s *Study) Confirm(ctx context.Context, results []*Result, simulate bool) error {
	var doubtful []*Result
	for _, r := range firstOfEach(results) {
		if r.Simulated || r.llcReadHitRate <= heldInStep || s.rows*s.cols <= s.resident {
			continue
		}
		drift := fullDrift * min((r.llcReadHitRate-heldInStep)/(adrift-heldInStep), 1)
		drifted, err := s.model.replay(ctx, r.order, s.Settings.Launches, drift*s.model.tileSteps())
		if err != nil {
			return err
		}
		if r.MayDrift = r.L2HitRate-drifted.L2HitRate > driftLoss; r.MayDrift && simulate {
			doubtful = append(doubtful, r)
		}
	}
	progress := s.sharedProgress(len(doubtful))
	err := parallel.Each(ctx, len(doubtful), s.Settings.Options.Threads, func(ctx context.Context, i, threads int) error {
		r := doubtful[i]
		err := s.simulate(ctx, r, threads, progress(i))
		// The other results have no time to compare with.
		r.TimeUS, r.TFLOPS = 0, 0
		return err
	})
	copyToTwins(results)
	return err
}

// delay returns the steps that a die's workgroup with an index adds to the lag of the one whose place it takes.
func (r *replay) delay(index int) int {
	round := r.dev.CUsPerXCD * r.groupsPerCU
	lag := func(rounds int) int { return int(r.drift * float64(rounds*(index%round)) / float64(round)) }
	return lag(index/round) - lag(max(index/round-1, 0))
}
