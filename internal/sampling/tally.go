package sampling

import (
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/model/stats"
)

// tally is the launch's totals at some moment, or what a window added to them.
type tally struct {
	counters stats.Counters
	profile  []stats.Profile
	// cycles and picos are summed over the dies that were at work.
	cycles, picos float64
	// work holds each die's instructions.
	work []float64
	// dirtied counts the lines that became dirty in the Infinity Cache. Unlike their later writes to HBM, that keeps pace with the work.
	dirtied float64
	// unsure is the error to expect of picos.
	unsure float64
}

// add adds a multiple of another tally.
func (t *tally) add(other *tally, times float64) {
	scale := func(to *int64, n int64) { *to += int64(math.Round(float64(n) * times)) }
	for i, n := range other.counters {
		scale(&t.counters[i], n)
	}
	t.profile = append(t.profile, make([]stats.Profile, max(len(other.profile)-len(t.profile), 0))...)
	for i := range other.profile {
		if other.profile[i].Executions == 0 {
			continue
		}
		to := columns(&t.profile[i])
		for j, n := range columns(&other.profile[i]) {
			scale(to[j], *n)
		}
	}
	t.cycles, t.picos = t.cycles+float64(other.cycles*times), t.picos+float64(other.picos*times)
	t.dirtied, t.unsure = t.dirtied+float64(other.dirtied*times), t.unsure+float64(other.unsure*times)
	t.work = append(t.work, make([]float64, max(len(other.work)-len(t.work), 0))...)
	for die, n := range other.work {
		t.work[die] += float64(n * times)
	}
}

func columns(p *stats.Profile) []*int64 {
	all := []*int64{&p.Executions, &p.Blamed, &p.ConflictCycles, &p.SetConflictCycles, &p.Lines, &p.Bytes, &p.FencedCycles, &p.CodeMissCycles}
	for i := range p.Stalls {
		all = append(all, &p.Stalls[i])
	}
	for i := range p.Served {
		all = append(all, &p.Served[i])
	}
	return all
}

// setWrites changes the number of lines that left the L2s, and in proportion what follows from them.
func (t *tally) setWrites(lines float64) {
	c, halves, missed, dirtied := &t.counters, 2.0, 1.0, 1.0
	if seen := float64(c[stats.LLCWrites]); seen > 0 {
		halves, missed, dirtied = float64(c[stats.FabricWrites])/seen, float64(c[stats.LLCMisses]-c[stats.HBMReads])/seen, t.dirtied/seen
	}
	c[stats.LLCWrites], c[stats.FabricWrites], c[stats.LLCMisses] = int64(lines), int64(lines*halves), c[stats.HBMReads]+int64(lines*missed)
	t.dirtied = lines * dirtied
}

func (t *tally) instructions() float64 { return max(sum(t.work), 1) }

func (t *tally) busyDies() float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(t.work), func(n float64) bool { return n == 0 })))
}

// memoryLoad returns the busy share of HBM or of the fabric, whichever is higher.
func (t *tally) memoryLoad(d *device.Device) float64 {
	return max(t.counters.HBMPicos(d)*t.busyDies(), t.counters.FabricPicos(d)) / max(t.picos, 1)
}

// pool returns several windows as one.
func pool(windows ...*tally) *tally {
	all := new(tally)
	for _, w := range windows {
		all.add(w, 1)
	}
	return all
}

func sum(values []float64) (total float64) {
	for _, x := range values {
		total += x
	}
	return total
}

// disagreement returns the relative difference between the times that two windows took for an instruction. While the clock
// changes, a loop that the CUs bound keeps its cycles and one that memory bounds keeps its time, so the closer of the two counts.
func disagreement(a, b *tally) float64 {
	differ := func(x, y float64) float64 {
		x, y = x/a.instructions(), y/b.instructions()
		return 2 * math.Abs(x-y) / max(x+y, math.SmallestNonzeroFloat64)
	}
	return min(differ(a.picos, b.picos), differ(a.cycles, b.cycles))
}

// sameMisses reports whether two windows had about as many misses for an instruction. Misses that come only once,
// as when a loop first touches its data, may be too few to show in the time and yet set a cache's hit rate.
func sameMisses(a, b *tally) bool {
	const ratio, few = 1.5, 4
	for _, counter := range []stats.Counter{stats.L1Misses, stats.L2Misses, stats.LLCMisses} {
		if !within(float64(a.counters[counter])+few, float64(b.counters[counter])*a.instructions()/b.instructions()+few, ratio) {
			return false
		}
	}
	return true
}

// sharesL2 reports whether a real part of the reads find lines that others have fetched.
func (t *tally) sharesL2() bool {
	return 10*t.counters[stats.FabricReads] < 9*t.counters[stats.L2Reads]
}

// allocations returns the lines that came into the Infinity Cache, or 1 if none did.
func (t *tally) allocations() float64 {
	return float64(max(t.counters[stats.LLCMisses]-t.counters[stats.LLCBypasses], 1))
}
