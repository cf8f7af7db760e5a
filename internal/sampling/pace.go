package sampling

import (
	"cmp"
	"math"
	"slices"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/internal/untimed"
)

// loop is a resident wave that may be taken past whole trips. It comes back to the instruction at which
// it stands, having passed as many barriers as the rest of its workgroup, so its timing state still holds.
type loop struct {
	cu.Wave
	// pace is the trips that it makes in a cycle. slowest and fastest are those of the two halves of the window.
	pace, slowest, fastest float64
	// made counts its trips in the window.
	made int64
	// leader is the fastest wave of its workgroup.
	leader *loop
	// cursor runs a copy of the wave, at first from the start of the window. stops holds its count of blocks at the end of each chunk, and barriers those passed by the last.
	cursor   untimed.Cursor
	stops    []int64
	barriers int64
}

// newLoops returns the waves of each die, with the paces that they had in the window that has just closed.
// The leader of a workgroup comes before its other waves.
func (s *sampler) newLoops() [][]*loop {
	looks, cycles := s.trips.looks, float64(s.Now()-s.trips.opened)
	loops := make([][]*loop, len(s.Parts))
	var all []*loop
	// noise sums the squared differences between the halves of the window.
	var noise, timed float64
	for die := range loops {
		for i, last := range looks[2][die] {
			first, middle := looks[0][die][i], looks[1][die][i]
			l := &loop{Wave: last, made: last.Trips - first.Trips, pace: float64(last.Trips-first.Trips) / cycles}
			l.cursor = untimed.Cursor{Wave: s.trips.copies[die][i], At: first.Next.Index}
			// A count of trips may be one too high or too low, by where the window cut the loop. The times of the branches are finer.
			l.slowest, l.fastest = l.pace-1/cycles, l.pace+1/cycles
			if first.Trips > 0 && first.Trips < middle.Trips && middle.Trips < last.Trips && float64(last.TripAt-first.TripAt) < 2*cycles {
				a, b := paceBetween(first, middle), paceBetween(middle, last)
				l.pace, l.slowest, l.fastest = paceBetween(first, last), min(a, b), max(a, b)
				noise, timed = noise+float64((a-b)*(a-b)/4), timed+1
			}
			loops[die], all = append(loops[die], l), append(all, l)
		}
	}
	evenPaces(all, math.Sqrt(noise/max(timed, 1)))
	for _, waves := range loops {
		slices.SortStableFunc(waves, func(a, b *loop) int {
			return cmp.Or(cmp.Compare(a.Workgroup, b.Workgroup), cmp.Compare(b.pace, a.pace))
		})
		for i, l := range waves {
			if l.leader = l; i > 0 && waves[i-1].Workgroup == l.Workgroup {
				l.leader = waves[i-1].leader
			}
		}
	}
	return loops
}

func paceBetween(a, b cu.Wave) float64 { return float64(b.Trips-a.Trips) / float64(b.TripAt-a.TripAt) }

// evenPaces gives one pace to the waves whose paces differ from the usual one by no more than noise does, in either half of the window.
// Parting them for a chance difference would undo their sharing of L2, and leave a tail that the launch does not have.
func evenPaces(loops []*loop, noise float64) {
	const sigmas, least = 2, 0.02
	var paces []float64
	for _, l := range loops {
		if l.pace > 0 {
			paces = append(paces, l.pace)
		}
	}
	if len(paces) == 0 {
		return
	}
	middle := median(paces)
	tolerance := float64(sigmas*noise) + float64(least*middle)
	usual := slices.DeleteFunc(slices.Clone(loops), func(l *loop) bool {
		return l.pace == 0 || l.slowest > middle+tolerance || l.fastest < middle-tolerance
	})
	var total float64
	for _, l := range usual {
		total += l.pace
	}
	for _, l := range usual {
		l.pace = total / float64(len(usual))
	}
}

// keptInStep returns how many cycles can be skipped before a workgroup would pass, or leave, those of its die that run in step.
// Their sharing of L2 sets its pace: one that is behind hits what they have fetched, so it is faster only until it has caught up.
func keptInStep(loops [][]*loop) float64 {
	const near = 2
	cycles := math.Inf(1)
	for _, waves := range loops {
		var trips, paces []float64
		for _, l := range waves {
			if l.leader == l && l.pace > 0 {
				trips, paces = append(trips, float64(l.Trips)), append(paces, l.pace)
			}
		}
		if len(trips) == 0 {
			continue
		}
		place, pace := median(trips), median(paces)
		inStep, limit := 0, cycles
		for i := range trips {
			lead, gain := trips[i]-place, paces[i]-pace
			if math.Abs(lead) <= near {
				inStep++
			}
			if gain < 0 {
				lead, gain = -lead, -gain
			}
			if gain > 0 && lead < near {
				limit = min(limit, (near-lead)/gain)
			}
		}
		if 2*inStep > len(trips) {
			cycles = limit
		}
	}
	return cycles
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
