package sampling

import (
	"math"

	"github.com/cdnasim/cdnasim/cache"
	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/engine"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
	"github.com/cdnasim/cdnasim/internal/model/stats"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

const (
	// Rounds whose workgroups start within this share of a round's time are in step. They stay so if the rest of the launch
	// adds no more than that again, and leaves them within sharingAllowed of the time for which L2 remembers a line.
	inStep, sharingAllowed = 0.05, 0.35
	// Dies are in step within leastLead rounds of each other, and past mostLead they have nothing in common.
	leastLead, mostLead = 0.1, 1.5
	// Whatever is out of step has to level off, over so many looks, within this factor.
	levelLooks, levelRatio = 24, 1.1
	// contended is the load of HBM or the fabric from which dies slow each other down.
	contended = 0.5
	// Below this load, misses hardly cost time. The trend of the timings then judges a drift that has gone on for longDrift rounds.
	unloaded, longDrift = 0.15, 40
	// A launch that only reads, and keeps one of them saturated, takes the time of its traffic however it drifts.
	saturated = 0.95
)

// drift follows how far workgroups and dies have moved apart. That builds up slowly, and a jump would hide what
// the skipped rounds add to it. It matters because workgroups that run in step share lines in L2 and store at the
// same moment, and because dies that run in step take turns at the memory channels.
type drift struct {
	// round is the workgroups that a die holds at once, and waves their waves.
	round int64
	waves float64
	// started is each die's count at the last look.
	started []int64
	rounds  []roundStart
	// leads holds, for each mark, the rounds by which the die furthest ahead of its expected place led the one furthest behind.
	leads []float64
}

// roundStart is when the first and the last workgroup of a round started, on any die. dies counts those that have started all of it.
type roundStart struct{ first, last, dies int64 }

func newDrift(k *kernel.Kernel) drift {
	round := k.GroupsPerDie()
	return drift{round: round, waves: float64(round) * float64(k.WavesPerGroup), started: make([]int64, k.Device.XCDs)}
}

// observe is called after every quantum.
func (d *drift) observe(queues []engine.Queue, now int64) {
	for die := range queues {
		for ; d.started[die] < queues[die].Started; d.started[die]++ {
			round := d.started[die] / d.round
			if round == int64(len(d.rounds)) {
				d.rounds = append(d.rounds, roundStart{first: now})
			}
			if r := &d.rounds[round]; d.started[die]%d.round == d.round-1 {
				r.last, r.dies = now, r.dies+1
			}
		}
	}
}

// mark is called at the mark of each segment.
func (d *drift) mark(queues []engine.Queue, g *segment) {
	least, most := math.Inf(1), math.Inf(-1)
	for die, q := range queues {
		if q.Next < q.Places {
			lead := float64(q.Next-g.from[die]) / float64(d.round)
			least, most = min(least, lead), max(most, lead)
		}
	}
	d.leads = append(d.leads, max(most-least, 0))
}

// harmless reports whether so many more segments like one, which took a window, can be skipped.
// Dies that keep moving apart are waited for, unless the budget for that is spent.
func (d *drift) harmless(dev *device.Device, g *segment, window *tally, segments int, patient bool) bool {
	dies := float64(g.dies)
	load := window.memoryLoad(dev)
	shares := window.sharesL2()
	if load > saturated && !shares && g.Work[untimed.StoredLines] < 0.05*g.lines() {
		return true
	}
	lead := mean(d.leads[len(d.leads)/2:])
	if load > contended && lead > leastLead && !level(d.leads) && (patient || lead < mostLead) {
		return false
	}
	// Workgroups of different lengths are out of step from the start.
	if !g.even {
		return true
	}
	var spreads []float64
	for _, r := range d.rounds {
		if r.dies >= int64(g.dies) {
			spreads = append(spreads, float64(r.last-r.first))
		}
	}
	n := len(spreads)
	if n < 3 {
		return false
	}
	rounds := g.Work[untimed.Waves] / dies / d.waves
	spread, period := spreads[n-1], window.cycles/dies/rounds
	if spread > inStep*period+2*engine.MaxQuantum {
		return level(spreads) || n >= levelLooks && mean(spreads[n/2:]) >= period || n >= longDrift && load < unloaded && !patient
	}
	// Starts are seen once a quantum, so a change of one says nothing.
	slope := func(from int) float64 { return (spread - spreads[from] - engine.MaxQuantum) / float64(n-1-from) }
	added := max(slope(n/2), slope(n-1-max(n/4, 1)), 0) * rounds * float64(segments)
	remembered := window.cycles * float64(dev.L2.Bytes/cache.LineBytes) / float64(max(window.counters[stats.L2Misses], 1))
	return added == 0 || added <= inStep*period && (!shares || spread+added <= sharingAllowed*remembered)
}

// level reports whether the later half of some values lies no higher than the quarter before it.
func level(values []float64) bool {
	n := len(values)
	return n >= levelLooks && mean(values[n/2:]) <= levelRatio*mean(values[n/4:n/2])
}

func mean(values []float64) float64 { return sum(values) / float64(len(values)) }
