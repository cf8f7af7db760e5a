package sampling

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/cache/l2"
	"github.com/cdnasim/cdnasim/cache/llc"
	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/hbm"
	"github.com/cdnasim/cdnasim/internal/model/fabric"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/memop"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// warmer passes the lines of one die's skipped work through its L2, untimed.
type warmer struct {
	l2 *l2.Cache
	// mailbox gathers what L2 passes on to the memory side.
	mailbox  fabric.Mailbox
	counters stats.Counters
	// recent holds loads that have been made in this pass over the waves. Making them again would change next to nothing.
	recent [4096]uint64
	lines  []address.Line
	count  int64
	// direct is how many more loaded lines may go past L2, since later ones would replace them there anyway.
	direct     int64
	interleave hbm.Interleave
	// groups is storage for a round of workgroups.
	groups []*untimed.Workgroup
}

// passLength is about how much work a die's waves do, together, before each has had its turn. Their lines fill a small part of L2.
const passLength = 1 << 16

func (w *warmer) visit(m *kernel.MemoryOp, p *address.Pattern, shift uint64) {
	if m.Action == memop.Load && w.repeats(p.Fingerprint(shift)) {
		return
	}
	w.lines = p.AppendLines(w.lines[:0], shift)
	w.count += int64(len(w.lines))
	if m.Action == memop.Load && w.direct > 0 {
		w.direct -= int64(len(w.lines))
		for _, line := range w.lines {
			w.mailbox.Post(w.interleave.Stack(line.Number()), fabric.Request{Line: line.Number(), Kind: m.Request(0, 0, 0).Onward()})
		}
		return
	}
	cu.PrefetchLines(w.l2, w.lines)
	for _, line := range w.lines {
		w.l2.Touch(line.Number(), m.Request(line.Halves(), line.Bytes(), 0), &w.counters, &w.mailbox)
	}
}

func (w *warmer) visitScalar(m *kernel.MemoryOp, addr uint64) {
	if line := address.LineOf(addr).Number(); !w.repeats(line * 0x9e3779b97f4a7c15) {
		w.count++
		w.l2.Touch(line, m.Request(0, 0, 0), &w.counters, &w.mailbox)
	}
}

// repeats reports whether a load with some hash has been made in this pass, and notes it.
func (w *warmer) repeats(hash uint64) bool {
	seen := &w.recent[hash>>40%uint64(len(w.recent))]
	before := *seen
	*seen = hash
	return before == hash
}

// replay calls each die's pass until none has more to do, and sends what leaves the L2s through the Infinity Cache.
// It returns what that cache has counted. fetched is about how many lines each L2 will fetch.
func (s *sampler) replay(ctx context.Context, fetched float64, pass func(die int) (more bool)) (*stats.Counters, error) {
	counters, before := make([]stats.Counters, len(s.Slices())), s.dirty()
	more := slices.Repeat([]bool{true}, len(s.warmers))
	for die, e := range s.executors {
		w := s.warmers[die]
		e.Visit, e.VisitScalar, w.direct = w.visit, w.visitScalar, int64(0.9*fetched)-int64(3*s.Device.L2.Bytes/cache.LineBytes)
	}
	for slices.Contains(more, true) && ctx.Err() == nil {
		s.each(len(more), func(die int) {
			clear(s.warmers[die].recent[:])
			more[die] = more[die] && pass(die)
		})
		s.each(len(counters), func(stack int) {
			for _, w := range s.warmers {
				s.Slices()[stack].Touch(w.mailbox[stack], &counters[stack])
				w.mailbox[stack] = w.mailbox[stack][:0]
			}
		})
	}
	for die, w := range s.warmers {
		s.executors[die].Visit, s.executors[die].VisitScalar = nil, nil
		s.warmedLines, w.count = s.warmedLines+w.count, 0
	}
	s.warmedDirty += s.dirty() - before
	for i := 1; i < len(counters); i++ {
		counters[0].Add(&counters[i])
	}
	return &counters[0], ctx.Err()
}

// warm leaves the caches as the workgroups of a jump would. It replays the last rounds of them, enough to turn the
// Infinity Cache over. If that would cost too much, filler lines stand for the earlier ones.
func (w *rounds) warm(ctx context.Context, j *jump) error {
	// Replaying a segment takes about this share of the effort of simulating it in full.
	const replayShare = 0.1
	count, segments := 0, j.to-j.from
	var cold, effort, fetched float64
	for ; count < segments && cold < turnoverMargin*w.llcLines() && (count == 0 || effort < w.budget/8); count++ {
		g := &w.segments[j.to-1-count]
		fetched += (g.Work[untimed.DistinctLines] - min(g.Work[untimed.StoredLines], g.Work[untimed.DistinctLines])) / float64(len(w.Queues))
		cold, effort = cold+g.Work[untimed.DistinctLines]/2+g.coldLines/2, effort+float64(replayShare*g.lines())+g.Work[untimed.DistinctLines]/4+float64(startCost*g.Work[untimed.Waves])
	}
	if count < segments && cold < turnoverMargin*w.llcLines() {
		w.age(w.last, float64(segments-count))
	}
	defer w.holdBacklogs()()
	dirty, round := w.dirtyInL2(), w.Kernel.GroupsPerDie()
	next, running := make([]int64, len(j.places)), make([][]*untimed.Workgroup, len(j.places))
	for die, skipped := range j.places {
		next[die] = skipped.to - (skipped.to-skipped.from)*int64(count)/int64(segments)/round*round
	}
	_, err := w.replay(ctx, fetched, func(die int) bool {
		e, warmer := w.executors[die], w.warmers[die]
		for int64(len(warmer.groups)+len(running[die])) < round {
			warmer.groups = append(warmer.groups, e.NewWorkgroup())
		}
		// A workgroup starts when another has ended, as on the GPU.
		for ; len(warmer.groups) > 0 && next[die] < j.places[die].to; next[die]++ {
			g := warmer.groups[0]
			e.Begin(g, w.Workgroup(die, next[die]))
			warmer.groups, running[die] = warmer.groups[1:], append(running[die], g)
		}
		turn := max(passLength/(round*int64(w.Kernel.WavesPerGroup)), 1)
		running[die] = slices.DeleteFunc(running[die], func(g *untimed.Workgroup) bool {
			ended := !e.Turn(g, untimed.Lines, turn)
			if ended {
				warmer.groups = append(warmer.groups, g)
			}
			return ended
		})
		e.TakeWork(nil)
		return len(running[die]) > 0 || next[die] < j.places[die].to
	})
	// The gap is priced for its own stores only, so what the replay has taken out of L2 on balance comes on top.
	var drained tally
	drained.setWrites(float64(dirty - w.dirtyInL2()))
	w.skipped.add(&drained, 1)
	return err
}

// turnoverMargin is how many times its size has to pass through the Infinity Cache to replace all that it holds.
const turnoverMargin = 1.25

func (s *sampler) llcLines() float64 { return float64(s.Device.LLC.Bytes / cache.LineBytes) }

// turnover returns how many windows like one it takes to replace all that the Infinity Cache holds.
func (s *sampler) turnover(window *tally) float64 {
	return turnoverMargin * s.llcLines() / window.allocations()
}

// age lets filler lines stand for the misses of some windows like one, unless all buffers fit in the Infinity Cache.
func (s *sampler) age(window *tally, windows float64) {
	if float64(s.footprint()) <= s.llcLines() {
		return
	}
	misses := window.allocations()
	lines, dirty := uint64(min(misses*windows, s.llcLines()))/uint64(len(s.Slices())), float64(window.counters[stats.LLCWrites])/misses
	before := s.dirty()
	s.each(len(s.Slices()), func(stack int) { fill(s.Slices()[stack], s.aged, lines, dirty) })
	s.aged, s.warmedDirty = s.aged+lines, s.warmedDirty+s.dirty()-before
}

// fill brings in filler lines, which no kernel reads, a share of them dirty. They are numbered from first.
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

// holdBacklogs keeps the L2s' write-backs through replays, up to a call of the function that it returns.
func (s *sampler) holdBacklogs() (restore func()) {
	restores := make([]func(), len(s.Parts))
	s.each(len(s.Parts), func(die int) { restores[die] = s.L2(die).HoldBacklog(s.Now()) })
	return func() { s.each(len(restores), func(die int) { restores[die]() }) }
}

// buffers returns those that the kernel's arguments point into.
func (s *sampler) buffers() (found []hbm.Region) {
	for args := s.args; len(args) >= 8; args = args[8:] {
		if region, ok := s.Memory.Find(binary.LittleEndian.Uint64(args)); ok && !slices.Contains(found, region) {
			found = append(found, region)
		}
	}
	return found
}

// footprint returns their size in cache lines.
func (s *sampler) footprint() (lines uint64) {
	for _, region := range s.buffers() {
		lines += (region.End - region.Start) / cache.LineBytes
	}
	return lines
}
