package untimed

import (
	"math"

	"github.com/cdnasim/cdnasim/cu"
	"github.com/cdnasim/cdnasim/cu/address"
	"github.com/cdnasim/cdnasim/internal/model/kernel"
)

// spareTrips are left to every wave, as the last trips of a loop are often unlike the others.
const spareTrips = 1

// loop is a resident wave that can be taken past whole trips. It comes back to the instruction at which
// it stands, having passed as many barriers as the rest of its workgroup, so its timing state still holds.
type loop struct {
	cursor
	// made counts the trips in the window, and live the waves of the workgroup that have not ended.
	made int64
	live int
	// resume is the first instruction that the wave has not issued.
	resume *kernel.Op
	// Each trip has about so many instructions, and exactly so many barriers.
	length, barriersPerTrip int64
	// pace is the trips that the wave makes in a window, and ahead those that it has left.
	pace  float64
	ahead int64
	// quiet and warm are the trips still to skip without and with their addresses.
	quiet, warm int64
}

// OpenWindow notes how many trips some waves have made.
func (s *Executor) OpenWindow(waves []cu.Wave) {
	s.earlier = map[*address.Wave]int64{}
	for _, w := range waves {
		s.earlier[w.Wave] = w.Trips
	}
}

// LookAhead finds how many more windows like the last, which held some instructions, all of a die's waves
// will stay in their loops for. It looks no further than most, and gives 0 for anything short of least.
func (s *Executor) LookAhead(waves []cu.Wave, instructions int64, least, most float64) float64 {
	s.loops = s.loops[:0]
	for _, w := range waves {
		if made := w.Trips - s.earlier[w.Wave]; made > 0 {
			s.loops = append(s.loops, loop{cursor: cursor{wave: w.Wave, at: w.Next, anchor: s.program.values[w.Next.Index].to}, made: made, live: w.Live, resume: w.Next})
		}
	}
	if len(s.loops) == 0 {
		return 0
	}
	for i := range s.loops {
		l := &s.loops[i]
		if s.lookAhead(l, instructions/int64(len(s.loops)), most); float64(l.ahead) < least*(l.pace-1) || l.ahead < 2 || i == 0 && s.spins(l) {
			return 0
		}
	}
	if !s.evenPaces(instructions) {
		return 0
	}
	for i := range s.loops {
		most = min(most, float64(s.loops[i].ahead-spareTrips)/s.loops[i].pace)
	}
	if most < least {
		return 0
	}
	return most
}

// Pace returns the mean of the trips in a window of the waves that LookAhead found.
func (s *Executor) Pace() (mean float64) {
	for i := range s.loops {
		mean += s.loops[i].pace
	}
	return mean / float64(len(s.loops))
}

// LikePace reports whether a pace differs from a mean by no more than where a window happened to cut the loop.
func LikePace(pace, mean float64) bool { return math.Abs(pace-mean) <= 1+mean/16 }

// copyOf returns a cursor on a copy of a wave.
func (s *Executor) copyOf(l *loop) cursor {
	if s.spare == nil {
		w := s.NewWave()
		s.spare = &w
	}
	p := l.cursor
	s.spare.CopyFrom(l.wave, s.program.carried)
	p.wave = s.spare
	return p
}

// lookAhead runs a copy of a wave for as long as its trips are alike, or for some windows. No trip may be longer than a window.
func (s *Executor) lookAhead(l *loop, window int64, windows float64) {
	p := s.copyOf(l)
	if s.walk(&p, valuesOnly, window, unlimited); !p.arrived || p.trips == 0 {
		return
	}
	l.barriersPerTrip, l.pace, l.ahead = p.barriers, float64(l.made)/float64(p.trips), 1
	// The first trip may have begun part of the way to the anchor.
	longest, first, total := p.instructions+p.instructions/2+s.program.values[p.at.Index].length, p.instructions, p.instructions
	for enough := int64(windows*(l.pace+1)) + spareTrips; l.ahead < enough; l.ahead++ {
		if s.walk(&p, valuesOnly, longest, unlimited); !p.arrived || p.barriers != (l.ahead+1)*l.barriersPerTrip {
			break
		}
		total = p.instructions
	}
	l.length = (total - first) / max(l.ahead-1, 1)
}

// spins reports whether a trip leaves a wave as it was. That is for the watchdog to deal with.
func (s *Executor) spins(l *loop) bool {
	p := s.copyOf(l)
	s.walk(&p, valuesOnly, 2*l.length, unlimited)
	before := p.wave.State.SGPR
	vectors := func() (sum uint64) {
		for _, reg := range s.program.carried {
			for _, x := range p.wave.State.VGPR[reg] {
				sum = sum*0x100000001b3 + uint64(x)
			}
		}
		return sum
	}
	held := vectors()
	s.walk(&p, valuesOnly, 2*l.length, unlimited)
	return before == p.wave.State.SGPR && held == vectors()
}

// evenPaces gives the same pace to waves that meet at barriers, and to those that differ only by where the
// window cut them: parting them would undo their sharing of L2. It fails if a workgroup's barriers would not pair up.
func (s *Executor) evenPaces(instructions int64) bool {
	mean, total := s.Pace(), 0.0
	leaders, members := map[int64]*loop{}, map[int64]int{}
	for i := range s.loops {
		l := &s.loops[i]
		if LikePace(l.pace, mean) {
			l.pace = mean
		}
		g := l.wave.Workgroup
		if members[g]++; leaders[g] == nil {
			leaders[g] = l
		}
		if leaders[g].barriersPerTrip != l.barriersPerTrip {
			return false
		}
		if l.barriersPerTrip > 0 {
			l.pace = leaders[g].pace
		}
		total += float64(l.pace * float64(l.length))
	}
	for i := range s.loops {
		l := &s.loops[i]
		if l.pace *= float64(instructions) / total; l.barriersPerTrip > 0 && members[l.wave.Workgroup] != l.live {
			return false
		}
	}
	return true
}

// SkipTrips takes the waves that LookAhead found through some windows, of which the last few warm the caches.
// Each call of the function that it returns goes a little further, and reports whether there is more to do.
func (s *Executor) SkipTrips(windows, warmed float64) func() bool {
	s.forget()
	for i := range s.loops {
		l := &s.loops[i]
		trips := min(int64(math.Round(windows*l.pace)), l.ahead)
		l.warm = min(int64(math.Round(warmed*l.pace)), trips)
		l.quiet = trips - l.warm
		s.travel(l, valuesOnly, &l.quiet, unlimited)
	}
	lines := int64(max(passLines/max(len(s.loops), 1), 1))
	return func() (more bool) {
		clear(s.fresh[:])
		for i := range s.loops {
			l := &s.loops[i]
			s.travel(l, warming, &l.warm, lines)
			more = more || l.warm > 0
		}
		return more && s.Fault == nil
	}
}

// travel counts a wave's trips down, until it has touched some lines.
func (s *Executor) travel(l *loop, how mode, trips *int64, lines int64) {
	for lines += s.Lines; *trips > 0 && s.Lines < lines && !l.ended; {
		if s.walk(&l.cursor, how, unlimited, lines-s.Lines); l.arrived {
			*trips--
			// The walk stops near the place at which the wave resumes. This counts the instructions in between.
			s.taken[0][l.at.Index]++
			s.taken[0][l.resume.Index]--
			l.at = l.resume
		}
	}
}
