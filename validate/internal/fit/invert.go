package fit

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
)

const (
	// probe is the relative length of the shortest first step.
	probe         = 0.1
	converged     = 0.0005
	maxIterations = 12
)

// sample is the misfit at one coordinate.
type sample struct{ x, misfit float64 }

// search looks for the coordinate at which the misfit is zero.
type search struct {
	axis
	dev     *device.Device
	pairing Pairing
	samples []sample
}

// invert returns the device with the value of one parameter at which the model comes closest to the observations.
func invert(dev *device.Device, r Pairing) (*device.Device, error) {
	a, err := newAxis(dev, r.Variable)
	if err != nil {
		return nil, err
	}
	s := &search{axis: a, dev: dev, pairing: r}
	start, err := s.try(a.convert(a.Value))
	best := start
	for i := 0; err == nil && i < maxIterations && math.Abs(best.misfit) > converged; i++ {
		x, more := s.next()
		if !more {
			break
		}
		tried := len(s.samples)
		var latest sample
		if latest, err = s.try(x); len(s.samples) == tried {
			break
		}
		if math.Abs(latest.misfit) < math.Abs(best.misfit)-converged/10 {
			best = latest
		}
	}
	if err != nil || best == start {
		return dev, err
	}
	if a.Integer && !a.Rate {
		best.x, err = s.centre(best)
	}
	dev, _ = a.move(dev, start.x, best.x)
	return dev, err
}

// centre returns the middle of the values that give the same time, as latencies do because waves issue only every few cycles.
func (s *search) centre(best sample) (float64, error) {
	const widest = 3
	ends := [2]float64{best.x, best.x}
	for side, direction := range []float64{-1, 1} {
		for ends[1]-ends[0] < widest {
			next, err := s.try(ends[side] + direction)
			if err != nil {
				return 0, err
			}
			if next.x == ends[side] || math.Abs(next.misfit-best.misfit) > converged {
				break
			}
			ends[side] = next.x
		}
	}
	return math.Round((ends[0] + ends[1]) / 2), nil
}

func (s *search) step(x float64) float64 { return probe * s.size(x) }

func (s *search) try(x float64) (sample, error) {
	dev := s.dev
	if len(s.samples) > 0 {
		dev, x = s.move(s.dev, s.samples[0].x, x)
	}
	for _, known := range s.samples {
		if known.x == x {
			return known, nil
		}
	}
	misfit, _, err := s.pairing.misfit(dev)
	s.samples = append(s.samples, sample{x, misfit})
	return sample{x, misfit}, err
}

// next proposes a coordinate: by the secant of the last two samples, kept inside the bracket once there is one.
func (s *search) next() (x float64, more bool) {
	last := s.samples[len(s.samples)-1]
	if len(s.samples) == 1 {
		return last.x - math.Copysign(max(s.step(last.x), last.x*min(math.Abs(last.misfit), 0.5)), last.misfit), true
	}
	low, high := math.Inf(-1), math.Inf(1)
	for _, known := range s.samples {
		if known.misfit < 0 {
			low = max(low, known.x)
		} else {
			high = min(high, known.x)
		}
	}
	previous := s.samples[len(s.samples)-2]
	distance := last.x - previous.x
	slope := (last.misfit - previous.misfit) / distance
	x = last.x - last.misfit/slope
	switch {
	case !math.IsInf(high-low, 0):
		if !(x > low && x < high) {
			x = (low + high) / 2
		}
		return x, low < high
	case slope*math.Abs(distance) < converged:
		// Something else is the limit here. Slowing this part down will make it the limit, but speeding it up cannot help.
		return last.x + 2*math.Abs(distance), last.misfit < 0
	}
	// A shallow slope would send the secant far off.
	reach := 8 * max(math.Abs(distance), s.step(last.x))
	return min(max(x, last.x-reach, last.x/4-s.step(0)), last.x+reach), true
}
