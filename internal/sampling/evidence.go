package sampling

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// timing is a segment that has been simulated.
type timing struct {
	*tally
	segment *segment
	// run counts the jumps that came before it, and number the timings.
	run, number int
}

// evidence holds the timed segments of each class, in the order in which they were simulated.
type evidence map[int][]timing

// before returns the later half of a class's timings up to the end of a run, but at least four. The earlier ones
// may be from a time when the launch had yet to settle.
func (e evidence) before(class, run int) []timing {
	all := e[class]
	for len(all) > 0 && all[len(all)-1].run > run {
		all = all[:len(all)-1]
	}
	return all[max(min(len(all)/2, len(all)-4), 0):]
}

// around returns the timings that price a class in a gap: those before it, and those of the next run up to the first of
// a class that the gap does not hold. Such work may leave a backlog behind.
func (e evidence) around(class, run int, gap []segment) []timing {
	until := math.MaxInt
	for other, timings := range e {
		if i := slices.IndexFunc(timings, func(t timing) bool { return t.run == run+1 }); i >= 0 && !holds(gap, other) {
			until = min(until, timings[i].number)
		}
	}
	found := slices.Clone(e.before(class, run))
	for _, t := range e[class] {
		if t.run == run+1 && t.number < until {
			found = append(found, t)
		}
	}
	return found
}

// fresh returns how many segments at the start of a gap have classes that were timed twice since any class that the gap does not hold.
func (e evidence) fresh(gap []segment) int {
	other := -1
	for class, timings := range e {
		if !holds(gap, class) {
			other = max(other, timings[len(timings)-1].number)
		}
	}
	for i := range gap {
		if timings := e[gap[i].class]; len(timings) < 2 || timings[len(timings)-2].number < other {
			return i
		}
	}
	return len(gap)
}

func holds(segments []segment, class int) bool {
	for i := range segments {
		if segments[i].class == class {
			return true
		}
	}
	return false
}

// errorBars are the errors to expect of a price: relative for its time, and for the worst of its hit rates as a share.
type errorBars struct{ time, hits float64 }

// price returns what some segments would add to the launch, going by the timings that each class has, and how far off that may be.
func price(segments []segment, timingsOf func(class int) []timing) (*tally, errorBars) {
	lengths := map[int]float64{}
	for i := range segments {
		lengths[segments[i].class] += segments[i].Length()
	}
	total := new(tally)
	var residuals []residual
	var lone float64
	for _, class := range slices.Sorted(maps.Keys(lengths)) {
		timings := timingsOf(class)
		all, length := new(tally), 0.0
		for _, t := range timings {
			all.add(t.tally, 1)
			length += t.segment.Length()
		}
		times := lengths[class] / length
		if total.add(all, times); len(timings) == 1 {
			lone += float64(all.picos * times)
		}
		for _, t := range timings {
			residuals = append(residuals, residualOf(t, all, times))
		}
	}
	slices.SortFunc(residuals, func(a, b residual) int { return cmp.Compare(a.number, b.number) })
	bars := errorBars{time: hypot(scatter(residuals, len(lengths), 0), loneError*lone) / total.picos}
	for i := range cacheLevels {
		_, requests := measure(total, 1+i)
		bars.hits = max(bars.hits, scatter(residuals, len(lengths), 1+i)/max(requests, 1))
	}
	return total, bars
}

var cacheLevels = [...]stats.Level{stats.L1, stats.L2, stats.LLC}

// measure returns a window's time and instructions for index 0, and for the others the misses and requests of a cache.
func measure(t *tally, index int) (amount, of float64) {
	if index == 0 {
		return t.picos, t.instructions()
	}
	served := t.counters.At(cacheLevels[index-1])
	return float64(served.Misses), float64(served.Requests)
}

// loneError is the relative error that is assumed of the time of a class that has been timed only once.
const loneError = 0.015

// residual is what one timing adds to each measure of a price, beyond what the mean of its class would.
type residual struct {
	number  int
	amounts [1 + len(cacheLevels)]float64
}

// residualOf compares a timing with the sum of its class, which counts so many times in the price.
func residualOf(t timing, class *tally, times float64) residual {
	r := residual{number: t.number}
	for i := range r.amounts {
		amount, of := measure(class, i)
		own, ownOf := measure(t.tally, i)
		r.amounts[i] = (own - amount*ownOf/max(of, 1)) * times
	}
	return r
}

// scatter returns the error to expect of a measure, from residuals in order of time. That is the larger of their deviation
// and their trend: how far the price would move if the later half stood for all. Neighbours trade time with
// each other across their mark, so the variance is that of blocks, each long enough to hold every class.
func scatter(residuals []residual, classes, index int) float64 {
	const mostBlocks = 6
	n := len(residuals)
	blocks := make([]float64, min(max(n/classes, 2), mostBlocks))
	var variance, trend float64
	for i, r := range residuals {
		if blocks[i*len(blocks)/n] += r.amounts[index]; i >= n/2 {
			trend += r.amounts[index]
		}
	}
	for _, block := range blocks {
		variance += float64(block * block)
	}
	return max(math.Sqrt(variance*float64(len(blocks))/float64(len(blocks)-1)), math.Abs(trend)*float64(n)/float64(max(n-n/2, 1)))
}

// hypot is written out because math.Hypot rounds differently on different hosts.
func hypot(a, b float64) float64 { return math.Sqrt(float64(a*a) + float64(b*b)) }

// paceError returns how far the time for each die's work would move if the dies kept the paces that they had in some
// timings, and not one pace. A die can be slower with the same signature, as when its long workgroups all go to one shader engine.
func paceError(work []float64, timed *tally) float64 {
	var atOwnPace, done, dies float64
	for die, n := range work {
		if n > 0 {
			atOwnPace, done, dies = max(atOwnPace, n/max(timed.work[die], 1)), done+timed.work[die], dies+1
		}
	}
	return math.Abs(atOwnPace/(slices.Max(work)/(done/dies)) - 1)
}
