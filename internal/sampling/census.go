package sampling

import (
	"cmp"
	"context"
	"slices"

	"github.com/cdnasim/cdnasim/internal/untimed"
)

const (
	// sampled is how many workgroups are looked at to size a launch up.
	sampled = 12
	// waveLimit is the instructions past which a wave is taken to be endless.
	waveLimit = 4 << 20
	// startCost is what starting a wave costs the host, in instructions.
	startCost = 16
	// A die's places are weighed in so many strata, at least and at most.
	fewestStrata, mostStrata = 8, 16384
)

// census is what untimed runs of some workgroups tell about all of them.
type census struct {
	// executions counts each instruction of the visited workgroups. The rest are their sums.
	executions                                   []int64
	groups, instructions, lines, steps, weighing int64
	// weight is what Weigh gave for them, and uneven says that it was not always the same.
	weight int64
	uneven bool
	// below holds, by die, the weight of the places below each stratum.
	below   [][]float64
	stratum int64
}

// scatter returns a fixed pseudo-random number below a bound, so that no period of the grid lines up with a sample.
func scatter(seed, bound int64) int64 {
	x := uint64(seed+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	return int64((x ^ x>>29) % uint64(bound))
}

// spread returns a few places from all over a grid, starting with the first.
func spread(groups int64) []int64 {
	count := min(max(groups/16, min(groups, 2)), sampled)
	places := []int64{0}
	for i := int64(1); i < count; i++ {
		places = append(places, i*groups/count+scatter(i, groups/count))
	}
	return places
}

// visit adds a workgroup of a known weight, and reports whether it ran to its end.
func (c *census) visit(executor *untimed.Executor, id, weight, waves int64) bool {
	lines, steps := executor.Lines, executor.Steps
	instructions, ended := executor.Visit(id, waveLimit*waves)
	executor.Executions(c.executions)
	c.uneven = c.uneven || weight*c.groups != c.weight
	c.groups, c.weight, c.instructions = c.groups+1, c.weight+weight, c.instructions+instructions
	c.lines, c.steps = c.lines+executor.Lines-lines, c.steps+executor.Steps-steps
	return ended
}

// estimate returns the launch's cost, or 0 if that is below a threshold. It reports false for one that may not end.
func (s *sampler) estimate(threshold float64) (cost float64, ended bool) {
	c, executor, d := &s.census, s.executors[0], s.Kernel
	places, waves := spread(d.Workgroups), int64(d.WavesPerGroup)
	var weights []int64
	for _, place := range places {
		weight, ended := executor.Weigh(s.ordered(place), waveLimit)
		if !ended {
			break
		}
		weights = append(weights, weight)
	}
	if s.foresee(); len(weights) == 0 || len(weights) < len(places) && s.foreseen == nil {
		return 0, false
	}
	if float64(slices.Max(weights)*waves)*float64(d.Workgroups)*maxCostPerInstruction < threshold {
		return 0, true
	}
	c.executions, c.weighing = make([]int64, len(s.executions)), executor.Steps
	for i, weight := range weights {
		if ended = c.visit(executor, s.ordered(places[i]), weight, waves); !ended {
			break
		}
	}
	if s.foresee(); !ended && s.foreseen == nil {
		return 0, false
	}
	if cost = c.cost(float64(c.instructions), c.groups*waves) / float64(c.groups) * float64(d.Workgroups); cost < threshold {
		return 0, true
	}
	return cost, true
}

// foresee takes the executors' faults from them, and keeps the first.
func (s *sampler) foresee() {
	for _, executor := range s.executors {
		s.foreseen, executor.Fault = cmp.Or(s.foreseen, executor.Fault), nil
	}
}

// takeCensus weighs the grid: thinly if its workgroups are alike, and otherwise as closely as the budget allows.
// If one of them does not end, no rounds are skipped.
func (s *sampler) takeCensus(ctx context.Context) {
	steps := int64(s.budget)
	if s.untimed.Costly {
		steps /= 16
	}
	ended := s.census.uneven || s.weighAll(ctx, steps/16)
	if ended && s.census.uneven {
		ended = s.weighAll(ctx, steps)
	}
	if s.foresee(); !ended {
		s.budget = 0
	}
}

// weighAll weighs one workgroup of each stratum of each die, with as many strata as some steps pay for.
// It reports whether they all ran to their ends.
func (s *sampler) weighAll(ctx context.Context, steps int64) bool {
	c := &s.census
	strata := min(max(steps/int64(len(s.executors))/(c.weighing/c.groups+startCost), fewestStrata), mostStrata)
	c.stratum, c.below = (s.Queues[0].Places+strata-1)/strata, make([][]float64, len(s.executors))
	endless, uneven := make([]bool, len(s.executors)), make([]bool, len(s.executors))
	s.each(len(s.executors), func(die int) {
		below, places := []float64{0}, s.Queues[die].Places
		for first := int64(0); first < places && !endless[die]; first += c.stratum {
			place := first + scatter(first*int64(len(s.executors))+int64(die), min(c.stratum, places-first))
			weight, ended := s.executors[die].Weigh(s.Workgroup(die, place), waveLimit)
			endless[die], uneven[die] = !ended || ctx.Err() != nil, uneven[die] || weight*c.groups != c.weight
			below = append(below, below[len(below)-1]+float64(weight*c.stratum))
		}
		c.below[die] = below
	})
	c.uneven = c.uneven || slices.Contains(uneven, true)
	return !slices.Contains(endless, true)
}

// work returns the instructions of a range of a die's places.
func (c *census) work(die int, from, to int64) float64 {
	below := c.below[die]
	weight := func(place int64) float64 {
		i := min(place/c.stratum, int64(len(below)-2))
		return below[i] + float64((below[i+1]-below[i])/float64(c.stratum)*float64(place-i*c.stratum))
	}
	return (weight(to) - weight(from)) * float64(c.instructions) / float64(c.weight)
}

// cost returns the host's effort for simulating some instructions in some waves. A cache line costs about as much as an instruction.
func (c *census) cost(instructions float64, waves int64) float64 {
	return instructions*float64(c.instructions+c.lines)/float64(c.instructions) + float64(startCost*waves)
}

// untimedCost is the effort of steps and lines that an executor takes.
func untimedCost(steps, lines int64) float64 { return float64(steps/8 + lines/4) }
