package fit

import (
	"fmt"
	"math"

	"github.com/cdnasim/cdnasim/device"
)

// sample is the misfit at one coordinate.
type sample struct{ x, misfit float64 }

// search looks for the coordinate at which the misfit is zero.
type search struct {
	axis
	dev     *device.Device
	o       Observation
	samples []sample
}

// Invert finds the value of one parameter at which the model gives the observed time.
func Invert(dev *device.Device, knob Knob, o Observation) (Estimate, error) {
	a, err := newAxis(dev, knob)
	if err != nil {
		return Estimate{}, err
	}
	s := &search{axis: a, dev: dev, o: o}
	start, err := s.try(a.flip(a.Value))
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
	if err != nil {
		return Estimate{}, err
	}
	e, err := s.judge(start, best)
	if err == nil && e.Undetermined == "" && a.Integer && !a.Rate {
		err = s.centre(&e, best)
	}
	return e, err
}

// centre allows for waves issuing only every few cycles, which gives neighbouring latencies the same time.
// Of those it takes the old value, or else the middle one.
func (s *search) centre(e *Estimate, best sample) error {
	const widest = 3
	ends := [2]float64{best.x, best.x}
	for side, direction := range []float64{-1, 1} {
		for ends[1]-ends[0] < widest {
			next, err := s.try(ends[side] + direction)
			if err != nil {
				return err
			}
			if next.x == ends[side] || math.Abs(next.misfit-best.misfit) > converged {
				break
			}
			ends[side] = next.x
		}
	}
	if e.Value != s.Value {
		e.Value = math.Round((ends[0] + ends[1]) / 2)
	}
	e.Uncertainty = max(e.Uncertainty, max(e.Value-ends[0], ends[1]-e.Value)/max(e.Value, 1))
	return nil
}

// faster returns a sample about one probe from the best, on the faster side if there is room. An earlier one saves a run.
func (s *search) faster(best sample) (sample, error) {
	step := s.step(best.x)
	for _, known := range s.samples {
		if distance := best.x - known.x; distance > step/2 && distance < 2*step {
			return known, nil
		}
	}
	other, err := s.try(best.x - step)
	if err == nil && best.x-other.x < step/4 {
		return s.try(best.x + step)
	}
	return other, err
}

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
	misfit, err := s.o.misfit(dev)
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

// judge asks whether a faster part would have shown in the time. If not, the time gives only a bound.
func (s *search) judge(start, best sample) (Estimate, error) {
	other, err := s.faster(best)
	noise := max(s.o.Noise, minNoise)
	e := Estimate{Value: s.Value}
	if best != start {
		e.Value = s.at(best.x)
	}
	// The effect of a change by the value's own size, or for a value near zero by ten probes.
	effect := (other.misfit - best.misfit) / (other.x - best.x) * s.step(best.x) / probe
	if effect > noise/maxUncertainty {
		e.Uncertainty = noise / effect
	} else {
		e.Undetermined = fmt.Sprintf("a change of %.0f%% would not show in %s", 100*maxUncertainty, s.o.Name)
	}
	if math.Abs(best.misfit) > max(3*noise, 0.02) {
		e.Undetermined = fmt.Sprintf("no value reproduces %s, which stays %+.0f%% off", s.o.Name, 100*best.misfit)
	}
	if e.Undetermined != "" && math.Abs(start.misfit)-math.Abs(best.misfit) < 3*noise {
		e.Value = s.Value
	}
	return e, err
}
