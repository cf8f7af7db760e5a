package sampling

import (
	"context"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/base/hostcpu"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// tripPlan says how far the resident waves can be taken ahead. That is counted in chunks of time, each about half a window.
type tripPlan struct {
	loops       [][]*loop
	chunks      int
	chunkCycles float64
	// unlike says that looking ahead stopped at different work, and not because a loop ended.
	unlike bool
}

// lookAhead runs copies of all waves, a chunk at a time, for as long as they stay in their loops and each chunk has the
// signature of the window that has just been timed. It skips at most some cycles, and leaves some more at the end to be timed.
func (s *sampler) lookAhead(ctx context.Context, loops [][]*loop, window, most, left float64) tripPlan {
	plan := tripPlan{loops: loops}
	var paces []float64
	for _, waves := range loops {
		for _, l := range waves {
			paces = append(paces, l.pace)
		}
	}
	// A chunk is a whole number of trips for most waves, so that equal chunks have equal signatures.
	paces = slices.DeleteFunc(paces, func(pace float64) bool { return pace == 0 })
	if len(paces) == 0 {
		return plan
	}
	usual := median(paces)
	plan.chunkCycles = max(math.Round(usual*window/2), 1) / usual
	after := int(math.Ceil(left / plan.chunkCycles))
	dies, reuse := len(loops), newReuseTable(s.Device, 0)
	work, touches := make([]untimed.Work, dies), make([][]untimed.Touch, dies)
	// sign returns the signature of what the waves of each die do in a call of run.
	sign := func(run func(die int)) (all signature) {
		s.each(dies, func(die int) {
			run(die)
			// The simulation will meet a fault itself.
			work[die], touches[die] = s.executors[die].TakeWork(nil)
			s.executors[die].Fault = nil
		})
		for _, own := range reuse.sign(work, touches) {
			all.add(&own, 1)
		}
		all.evictedStores = 0
		return all
	}
	// The window's last chunk is the one to match. What comes before it shows which of its lines had been touched already.
	sign(func(die int) { repeatWindow(s.executors[die], loops[die], plan.chunkCycles, int64(2*window)) })
	reference := sign(func(die int) { repeatWindow(s.executors[die], loops[die], 0, int64(2*window)) })
	s.each(dies, func(die int) {
		for _, l := range loops[die] {
			l.cursor = untimed.Cursor{Wave: l.cursor.Wave, At: l.Next.Index}
			l.cursor.Wave.CopyFrom(l.Wave.Wave, s.trips.carried)
		}
	})
	stayed, paired := make([]bool, dies), make([]bool, dies)
	var ends []int
	for chunk := 1; float64(chunk-after)*plan.chunkCycles <= most && ctx.Err() == nil; chunk++ {
		all := sign(func(die int) {
			stayed[die], paired[die] = runChunk(s.executors[die], loops[die], float64(chunk)*plan.chunkCycles, int64(8*window))
		})
		slack := 1.0
		if chunk == 1 {
			slack = firstChunkSlack
		}
		if slices.Contains(stayed, false) {
			break
		}
		if plan.unlike = !sameMix(&reference, &all, slack) || !sameLocality(&reference, &all, slack); plan.unlike {
			break
		}
		if !slices.Contains(paired, false) {
			ends = append(ends, chunk)
		}
		for len(ends) > 0 && ends[0] <= chunk-after {
			plan.chunks, ends = ends[0], ends[1:]
		}
	}
	return plan
}

// firstChunkSlack widens the tolerances for a chunk that holds part of a trip more or less.
const firstChunkSlack = 8

// copyWaves keeps copies of the resident waves of each die, as they are at the start of a window.
func (s *sampler) copyWaves(waves [][]cu.Wave) {
	t := &s.trips
	if s.makeExecutors(); t.copies == nil {
		t.copies, t.carried = make([][]*address.Wave, len(waves)), s.Kernel.NeededVGPRs()
	}
	s.each(len(waves), func(die int) {
		for i, original := range waves[die] {
			if i == len(t.copies[die]) {
				w := s.executors[die].NewWave()
				t.copies[die] = append(t.copies[die], &w)
			}
			t.copies[die][i].CopyFrom(original.Wave, t.carried)
		}
	})
}

// repeatWindow takes the copies of a die's waves through the trips that they made in the window, but for those of its last cycles.
func repeatWindow(e *untimed.Executor, loops []*loop, cycles float64, limit int64) {
	for _, l := range loops {
		for c := &l.cursor; c.Trips < l.made-int64(math.Round(l.pace*cycles)) && !c.Ended && c.LeastCycles < limit; {
			e.RunBlock(c, untimed.Addresses)
		}
	}
}

// prefetchAfter prepares the host for the waves that follow one. A die has too many for its cache.
func prefetchAfter(loops []*loop, i int) {
	if i+3 < len(loops) {
		// Each needs what the one below has fetched before.
		loops[i+1].cursor.Wave.PrefetchPatterns()
		hostcpu.PrefetchValue(loops[i+2].cursor.Wave)
		hostcpu.PrefetchValue(loops[i+3])
	}
}

// runChunk takes the copies of a die's waves to where their paces put them after some cycles. It reports whether all
// have stayed in their loops, each within some further cycles, and whether those of each workgroup have passed the same barriers.
func runChunk(e *untimed.Executor, loops []*loop, cycles float64, limit int64) (stayed, paired bool) {
	paired = true
	for i, l := range loops {
		prefetchAfter(loops, i)
		c, trips, least := &l.cursor, int64(math.Round(l.pace*cycles)), l.leader.barriers
		if l.leader != l && least > 0 {
			// Barriers tie the wave to its leader. If its loop is another one, they alone say how far it goes.
			if trips = 0; within(l.pace, l.leader.pace, 1.25) {
				trips = int64(math.Round(l.leader.pace * cycles))
			}
		}
		for until := c.LeastCycles + limit; ; e.RunBlock(c, untimed.Addresses) {
			if c.Ended || c.LeastCycles > until {
				return false, false
			}
			if c.Trips < trips {
				continue
			}
			if barriers, ok := e.Reaches(c, l.Next.Index); ok && barriers >= least {
				l.barriers, l.stops = barriers, append(l.stops, c.Blocks)
				break
			}
		}
		paired = paired && l.barriers == l.leader.barriers
	}
	return true, paired
}

// takeAhead moves the waves themselves through the chunks of a plan. After a share of the way their lines pass through the
// caches. Each L2 will fetch about so many. It returns each die's instructions, and what the Infinity Cache has counted.
func (s *sampler) takeAhead(ctx context.Context, plan tripPlan, quiet, fetched float64) (work []float64, replayed *stats.Counters, err error) {
	s.each(len(plan.loops), func(die int) {
		for _, l := range plan.loops[die] {
			l.cursor = untimed.Cursor{Wave: l.Wave.Wave, At: l.Next.Index}
			for blocks := int64(quiet * float64(l.stops[plan.chunks-1])); l.cursor.Blocks < blocks; {
				s.executors[die].RunBlock(&l.cursor, untimed.Values)
			}
		}
	})
	// Every wave goes the same share of its way in a pass, so that slow and fast ones stay side by side.
	var passes int64 = 1
	for _, waves := range plan.loops {
		var blocks int64
		for _, l := range waves {
			blocks += l.stops[plan.chunks-1] - l.cursor.Blocks
		}
		passes = max(passes, blocks/int64(max(len(waves), 64)))
	}
	done := make([]int64, len(plan.loops))
	replayed, err = s.replay(ctx, fetched, func(die int) bool {
		e := s.executors[die]
		done[die]++
		for i, l := range plan.loops[die] {
			prefetchAfter(plan.loops[die], i)
			end := l.stops[plan.chunks-1]
			for blocks := end - int64((1-quiet)*float64(end)*float64(passes-done[die])/float64(passes)); l.cursor.Blocks < blocks; {
				e.RunBlock(&l.cursor, untimed.Lines)
			}
			if done[die] == passes {
				e.RunTo(&l.cursor, l.Next.Index, untimed.Lines)
			}
		}
		return done[die] < passes
	})
	work = make([]float64, len(plan.loops))
	for die, e := range s.executors {
		w, _ := e.TakeWork(s.executions)
		work[die] = w[untimed.Instructions]
		s.Forget(e.Written...)
	}
	return work, replayed, err
}
