package sampling

import (
	"math"
	"slices"
	"sort"
)

// segment is a stretch of the launch in which the dies start one batch each, on average. A die with lighter
// workgroups is expected to get through more of them.
type segment struct {
	signature
	// from holds the place at which each die is expected to begin the segment.
	from []int64
	lengths
	// even says that its workgroups are about equally long.
	even bool
	// perSlot is what each wave slot of the dies that are at work has to get through.
	perSlot float64
	dies    int
	// history is the same for segments that begin with the same kind of workgroups still resident.
	// class is the same for those that also have the same signature, and so take the same time for an instruction.
	history, class int
}

// segments cuts the launch up and classifies the pieces.
func (v *survey) segments(wavesPerDie float64) []segment {
	dies := len(v.batches)
	// below holds, by die, the work before each batch.
	below, places := make([][]float64, dies), make([]int64, dies)
	var most float64
	var total int64
	for die, batches := range v.batches {
		below[die] = []float64{0}
		for i := range batches {
			below[die], places[die] = append(below[die], below[die][i]+batches[i].Length()), places[die]+batches[i].groups
		}
		most, total = max(most, below[die][len(batches)]), total+places[die]
	}
	placeAt := func(die int, work float64) float64 {
		i := sort.SearchFloat64s(below[die], work) - 1
		if i < 0 || i == len(v.batches[die]) {
			return float64(min(int64(i+1)*v.size, places[die]))
		}
		return float64(int64(i)*v.size) + float64(v.batches[die][i].groups)*(work-below[die][i])/(below[die][i+1]-below[die][i])
	}
	var segments []segment
	for started, low := int64(0), 0.0; started < total; started += v.size * int64(dies) {
		// All dies have done the same amount of work at the moment when so many workgroups have started.
		high := most
		for range 40 {
			middle, sum := (low+high)/2, 0.0
			for die := range dies {
				sum += placeAt(die, middle)
			}
			if sum < float64(started) {
				low = middle
			} else {
				high = middle
			}
		}
		from := make([]int64, dies)
		for die := range from {
			from[die] = int64(math.Round(placeAt(die, low)))
		}
		segments = append(segments, segment{from: from})
	}
	for i := range segments {
		g, to := &segments[i], places
		if i+1 < len(segments) {
			to = segments[i+1].from
		}
		for die := range dies {
			if sum, span := v.between(die, g.from[die], to[die]); g.from[die] < to[die] {
				g.signature.add(&sum, 1)
				g.lengths.add(span)
				g.dies++
			}
		}
		g.perSlot, g.even = g.Length()/(float64(g.dies)*wavesPerDie), within(g.shortest, g.longest, 1.25)
	}
	classify(segments)
	return segments
}

// sameShape reports whether two segments are alike but for what they will find in the caches.
func sameShape(a, b *segment) bool {
	return a.dies == b.dies && within(a.perSlot, b.perSlot, sizeRatio) && within(max(a.longest, a.perSlot), max(b.longest, b.perSlot), sizeRatio) &&
		sameMix(&a.signature, &b.signature, 1)
}

// cluster gives each segment the index of an earlier one that it is like, or else its own.
func cluster(segments []segment, alike func(a, b int) bool) []int {
	var leaders []int
	of := make([]int, len(segments))
	for i := range segments {
		if i > 0 && alike(of[i-1], i) {
			of[i] = of[i-1]
		} else if found := slices.IndexFunc(leaders, func(leader int) bool { return alike(leader, i) }); found >= 0 {
			of[i] = leaders[found]
		} else {
			of[i], leaders = i, append(leaders, i)
		}
	}
	return of
}

// classify sets the history and the class of each segment.
func classify(segments []segment) {
	shapes := cluster(segments, func(a, b int) bool { return sameShape(&segments[a], &segments[b]) })
	kinds := cluster(segments, func(a, b int) bool {
		return shapes[a] == shapes[b] && sameLocality(&segments[a].signature, &segments[b].signature, 1)
	})
	numbers := map[[2]int]int{}
	pair := func(a, b int) int {
		if numbers[[2]int{a, b}] == 0 {
			numbers[[2]int{a, b}] = len(numbers) + 1
		}
		return numbers[[2]int{a, b}]
	}
	// ends holds the work of a slot by which each segment's longest wave has ended, if it is the last to start.
	ends, oldest, done := make([]float64, len(segments)), 0, 0.0
	for i := range segments {
		g := &segments[i]
		for oldest < i-1 && ends[oldest] <= done {
			oldest++
		}
		// How many equal segments the oldest waves come from makes no difference.
		first := oldest
		for first < i-1 && shapes[first] == shapes[first+1] {
			first++
		}
		for _, shape := range shapes[first:i] {
			g.history = pair(g.history, shape)
		}
		g.class = pair(-1-g.history, kinds[i])
		done += g.perSlot
		ends[i] = done + g.longest - min(g.longest, g.perSlot)/2
	}
}
