package sampling

import (
	"math"

	"github.com/cdnasim/cdnasim/internal/untimed"
)

// signature is what some work asks of the GPU, as far as can be told without timing it.
type signature struct {
	untimed.Work
	// coldLines estimates the lines that the Infinity Cache will not hold, and evictedStores the lines of earlier
	// stores that those will push out to HBM.
	coldLines, evictedStores float64
	// sampled is how many accesses were passed over for each that the estimates rest on.
	sampled float64
}

func (s *signature) add(other *signature, times float64) {
	s.Add(&other.Work, times)
	s.sampled = other.sampled
	s.coldLines, s.evictedStores = s.coldLines+float64(other.coldLines*times), s.evictedStores+float64(other.evictedStores*times)
}

// lines returns about how many lines are accessed. Scalar loads are counted only as accesses.
func (s *signature) lines() float64 {
	return max(s.Work[untimed.LoadedLines]+s.Work[untimed.StoredLines], s.Work[untimed.Accesses])
}

// featureCycles is about how much of a compute unit's time one unit of each feature can take. The figures price nothing.
// They only tell which differences between two signatures are too small to matter.
var featureCycles = [...]float64{
	untimed.Instructions: 1, untimed.Waves: 32, untimed.LeastCycles: 0.25, untimed.MatrixCycles: 0.25, untimed.VALUCycles: 0.25,
	untimed.LDSCycles: 1, untimed.AddressCycles: 1, untimed.Accesses: 16, untimed.LoadedLines: 2, untimed.StoredLines: 4,
	untimed.HottestAtomics: 32, untimed.Fences: 8192,
}

const (
	// Two signatures have the same mix if each feature, for the same amount of work, agrees within mixTolerance of itself
	// plus negligible of the largest.
	mixTolerance, negligible = 0.03, 0.01
	// They have the same locality if their distinct and cold lines agree within this share of the lines that reach that cache.
	localityTolerance = 0.06
	// Their amounts of work may differ by this factor.
	sizeRatio = 1.5
)

// sameMix reports whether two signatures ask for the same things in the same proportions, within some multiple of the tolerances.
func sameMix(a, b *signature, slack float64) bool {
	scale, largest := a.Length()/b.Length(), 0.0
	for f, cycles := range featureCycles {
		largest = max(largest, cycles*a.Work[f])
	}
	near := func(x, y, cycles float64) bool {
		y *= scale
		return math.Abs(x-y) <= slack*(float64(mixTolerance*max(x, y))+negligible*largest/cycles)
	}
	for f, cycles := range featureCycles {
		// The busiest of many equal groups stands out by chance.
		if untimed.Feature(f) == untimed.HottestAtomics && within(a.Work[f], b.Work[f]*scale, sizeRatio) {
			continue
		}
		if !near(a.Work[f], b.Work[f], cycles) {
			return false
		}
	}
	for i, n := range a.Code() {
		if !near(n, b.Code()[i], 0.5) {
			return false
		}
	}
	return true
}

// sameLocality reports whether two signatures have about as many lines that L2 and the Infinity Cache will miss.
func sameLocality(a, b *signature, slack float64) bool {
	scale := a.Length() / b.Length()
	// Each sampled access stands for many lines, so the estimates have noise.
	sampled := a.sampled * a.lines() / max(a.Work[untimed.Accesses], 1)
	near := func(x, y, of float64) bool {
		y *= scale
		return math.Abs(x-y) <= float64(slack*localityTolerance*of)+float64(3*math.Sqrt(sampled*(x+y+sampled)))+1
	}
	distinct := a.Work[untimed.DistinctLines]
	// A kernel that mostly hits can still be bound by its misses, so those count for more than their share.
	return near(distinct, b.Work[untimed.DistinctLines], min(a.lines(), 3*distinct)) && near(a.coldLines, b.coldLines, distinct) &&
		near(a.evictedStores, b.evictedStores, a.lines()/2)
}

// samePace reports whether two dies can be expected to get through their work equally fast. Hit rates do not count here,
// so locality matters only if misses could take a part of the time.
func samePace(a, b *signature) bool {
	const slack, missCycles = 3, 32
	misses := max(a.Work[untimed.DistinctLines]/a.Length(), b.Work[untimed.DistinctLines]/b.Length())
	return sameMix(a, b, slack) && (missCycles*misses < negligible || sameLocality(a, b, slack))
}

func within(a, b, ratio float64) bool { return a <= b*ratio && b <= a*ratio }
