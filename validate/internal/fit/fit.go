// Package fit finds the device parameters with which a model reproduces measured times. It assumes no formula:
// it only runs the model, so it stays right when the model changes.
package fit

import (
	"fmt"
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/device"
)

// Observation is a measured time, and a way to predict it for any device.
type Observation struct {
	Name   string
	TimeUS float64
	// Noise is the relative amount by which TimeUS may be off the prediction for the true device.
	Noise   float64
	Predict func(*device.Device) (float64, error)
}

// Variable is a parameter to be fitted. No time may fall as it grows, unless it is a rate.
type Variable struct {
	Key string
	// Rate says that time falls as the parameter grows, about as its inverse.
	Rate bool
}

// Pairing is a parameter and the observations that it is fitted to. A parameter with none is unknown, which widens the
// uncertainty of the others.
type Pairing struct {
	Variable
	Observations []Observation
}

// Estimate is what the data says about a parameter.
type Estimate struct {
	// Value is the old one if the parameter is undetermined.
	Value float64
	// Uncertainty is the greatest relative change of Value that the data allows. For a Value of 0 it is relative to the old one.
	Uncertainty float64
	// Undetermined, if set, says why the data does not fix the value.
	Undetermined string
}

const (
	// minNoise stands for what repeats do not show, such as the timer's resolution.
	minNoise = 0.002
	// A parameter is fitted again only if the later ones have moved its observations by drift.
	rounds, drift = 3, 0.002
)

// Solve estimates each parameter. A pairing should depend mostly on those before it. log is told of each step.
func Solve(dev *device.Device, pairings []Pairing, log func(format string, values ...any)) ([]Estimate, error) {
	fitted, err := fitAll(dev, pairings, log)
	if err != nil {
		return nil, err
	}
	spans, err := findSpans(fitted, pairings, log)
	if err != nil {
		return nil, err
	}
	var estimates []Estimate
	for _, s := range spans {
		old, err := dev.Parameter(s.Variable.Key)
		if err != nil {
			return nil, err
		}
		estimates = append(estimates, s.judge(old.Value))
	}
	return estimates, nil
}

// fitAll returns the device that comes closest. It keeps the best value even of a parameter that will turn out
// undetermined, since otherwise the later parameters would absorb its error.
func fitAll(dev *device.Device, pairings []Pairing, log func(string, ...any)) (*device.Device, error) {
	for round := range rounds {
		for _, r := range pairings {
			if len(r.Observations) == 0 {
				continue
			}
			if round > 0 {
				if misfit, _, err := r.misfit(dev); err == nil && math.Abs(misfit) < drift {
					continue
				}
			}
			log("round %d: fitting %s to %s", round+1, r.Key, r.names())
			var err error
			if dev, err = invert(dev, r); err != nil {
				return nil, err
			}
		}
	}
	return dev, nil
}

// misfit returns the mean relative error of the predictions, and the one furthest from zero.
func (r Pairing) misfit(dev *device.Device) (mean, worst float64, err error) {
	for _, o := range r.Observations {
		predicted, err := o.Predict(dev)
		if err != nil {
			return 0, 0, fmt.Errorf("%s: %w", o.Name, err)
		}
		misfit := predicted/o.TimeUS - 1
		if mean += misfit / float64(len(r.Observations)); math.Abs(misfit) > math.Abs(worst) {
			worst = misfit
		}
	}
	return mean, worst, nil
}

func (r Pairing) noise() float64 {
	noise := minNoise
	for _, o := range r.Observations {
		noise = max(noise, o.Noise)
	}
	return noise
}

func (r Pairing) names() string {
	var names []string
	for _, o := range r.Observations {
		names = append(names, o.Name)
	}
	return strings.Join(names, " and ")
}
