package check

import (
	"maps"
	"math/big"
	"math/bits"
	"slices"
)

// workBudget is what a check spends beyond the grid's corners, in units of about one plain instruction.
const workBudget = 20_000_000

// sharedBudget is what it may spend to bring together workgroups that share data.
const sharedBudget = 4 * workBudget

// maxSpread is where the sample stops scattering and goes on in order, which keeps the list of what it covered short.
const maxSpread = 1024

// sample chooses workgroups, those where bounds go wrong first.
type sample struct {
	grid [3]int64
	// wanted is 0 if the budgets decide.
	total, wanted int64
	// inOrder takes workgroups as the GPU starts them, and ranAhead says that one has been taken before its turn.
	inOrder, ranAhead bool
	partners          partners
	// planned starts with the corners, which are always covered, and the first one's neighbours.
	// After it, a stride spreads the rest over the grid.
	planned                    []int64
	corners, neighbours, asked int
	stride, at                 int64

	// Every workgroup below lowest has been taken, and so have those in taken.
	lowest, count int64
	taken         map[int64]bool
}

func newSample(grid [3]int, wanted int64) *sample {
	s := &sample{total: int64(grid[0]) * int64(grid[1]) * int64(grid[2]), wanted: wanted, taken: map[int64]bool{}}
	if wanted < 0 || wanted > s.total {
		s.wanted = s.total
	}
	s.grid, s.inOrder = [3]int64{int64(grid[0]), int64(grid[1]), int64(grid[2])}, s.wanted == s.total
	s.planned = append([]int64{0, s.total - 1}, crossings(grid, func(n int64) []int64 { return []int64{0, n - 1} })...)
	s.corners = len(s.planned)
	// A workgroup that writes past its own tile races with the next one along some axis.
	s.planned = append(s.planned, 1, s.grid[0], s.grid[0]*s.grid[1])
	s.neighbours = len(s.planned)
	// Kernels that remap workgroups across eight XCDs give their last tiles to any of the last eight.
	for back := int64(2); back <= min(8, s.total); back++ {
		s.planned = append(s.planned, s.total-back)
	}
	s.planned = append(s.planned, crossings(grid, func(n int64) []int64 { return []int64{n / 2, 0, n - 1, min(1, n-1)} })...)
	// A stride of the golden section that shares no factor with the total visits everything, evenly at every stage.
	s.stride = s.total*618/1000 + 1
	for gcd(s.stride, s.total) != 1 {
		s.stride++
	}
	return s
}

// require has some workgroups covered whatever they cost, as the corners are.
func (s *sample) require(numbers []int64) {
	s.planned = slices.Insert(s.planned, s.corners, numbers...)
	s.corners, s.neighbours = s.corners+len(numbers), s.neighbours+len(numbers)
}

func gcd(a, b int64) int64 { return new(big.Int).GCD(nil, nil, big.NewInt(a), big.NewInt(b)).Int64() }

// crossings numbers every workgroup whose coordinates are all among the chosen ones.
func crossings(grid [3]int, choose func(size int64) []int64) (numbers []int64) {
	for _, z := range choose(int64(grid[2])) {
		for _, y := range choose(int64(grid[1])) {
			for _, x := range choose(int64(grid[0])) {
				numbers = append(numbers, (z*int64(grid[1])+y)*int64(grid[0])+x)
			}
		}
	}
	return numbers
}

// next returns a workgroup that is not taken yet, until enough are. awaitsLast reports whether code may be left that only the last arrival at a counter runs.
func (s *sample) next(work int64, awaitsLast func() bool) (int64, bool) {
	gathers := s.asked >= s.corners && work < sharedBudget && awaitsLast()
	for s.count < s.total && (s.count < s.wanted || s.wanted == 0 && (gathers || s.affords(work))) {
		var number int64
		switch guesses := &s.partners.guesses; {
		case s.inOrder:
			number, s.asked = s.lowest, len(s.planned)
		case gathers && len(*guesses) > 0:
			number, *guesses = (*guesses)[len(*guesses)-1], (*guesses)[:len(*guesses)-1]
		case s.asked < len(s.planned):
			number = s.planned[s.asked]
			s.asked++
		case s.count >= maxSpread || gathers:
			number = s.lowest
		default:
			s.at = (s.at + s.stride) % s.total
			number = s.at
		}
		if s.isLeft(number) {
			return number, true
		}
	}
	return 0, false
}

func (s *sample) affords(work int64) bool {
	return s.asked < s.corners || work < workBudget || s.asked < s.neighbours && work < 2*workBudget
}

func (s *sample) isLeft(number int64) bool {
	return s.lowest <= number && number < s.total && !s.taken[number]
}

// giveBack undoes the taking of a workgroup that is ahead of its turn.
func (s *sample) giveBack(number int64) {
	delete(s.taken, number)
	s.count--
}

func (s *sample) take(number int64) {
	s.count, s.ranAhead = s.count+1, s.ranAhead || number > s.lowest
	for s.taken[number] = true; s.taken[s.lowest]; s.lowest++ {
		delete(s.taken, s.lowest)
	}
}

func (s *sample) progress(work int64) float64 {
	if s.wanted > 0 {
		return min(float64(s.count)/float64(s.wanted), 1)
	}
	return max(float64(s.count)/float64(s.total), min(float64(work)/workBudget, float64(s.asked)/float64(s.corners), 1))
}

func (s *sample) ranges() [][2]int64 {
	var ranges [][2]int64
	if s.lowest > 0 {
		ranges = append(ranges, [2]int64{0, s.lowest - 1})
	}
	for _, number := range slices.Sorted(maps.Keys(s.taken)) {
		if last := len(ranges) - 1; last >= 0 && ranges[last][1] == number-1 {
			ranges[last][1] = number
		} else {
			ranges = append(ranges, [2]int64{number, number})
		}
	}
	return ranges
}

const allLanes = ^uint64(0)

// firstLane returns the lowest lane of a mask that is not empty.
func firstLane(lanes uint64) int { return bits.TrailingZeros64(lanes) & 63 }
