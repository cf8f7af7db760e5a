// Package fit finds the device parameters with which a model reproduces measured times. It assumes no formula:
// it only runs the model, so it stays right when the model changes.
package fit

import (
	"fmt"
	"math"
	"strconv"

	"github.com/cdnasim/cdnasim/device"
)

// Observation is a measured time, and a way to predict it for any device.
type Observation struct {
	Name   string
	TimeUS float64
	// Noise is the relative uncertainty of TimeUS.
	Noise   float64
	Predict func(*device.Device) (float64, error)
}

// Knob is a parameter to be fitted.
type Knob struct {
	Key string
	// Rate says that time falls as the parameter grows, about as its inverse.
	Rate bool
}

// Estimate is what the data says about a parameter.
type Estimate struct {
	Value float64
	// Uncertainty is the relative change of Value that the noise hides.
	Uncertainty float64
	// Undetermined, if set, says why the data does not fix the value.
	Undetermined string
}

const (
	// minNoise stands for what repeats do not show, such as the timer's resolution.
	minNoise = 0.002
	// probe is the relative change by which a parameter's effect is judged.
	probe = 0.1
	// maxUncertainty is where a value stops counting as determined.
	maxUncertainty = 0.25
	converged      = 0.0005
	maxIterations  = 12
)

// misfit is the relative error of the prediction.
func (o Observation) misfit(dev *device.Device) (float64, error) {
	predicted, err := o.Predict(dev)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", o.Name, err)
	}
	return predicted/o.TimeUS - 1, nil
}

// axis is a knob on one device, along a coordinate in which time grows about linearly.
type axis struct {
	Knob
	device.Parameter
}

func newAxis(dev *device.Device, knob Knob) (axis, error) {
	p, err := dev.Parameter(knob.Key)
	return axis{knob, p}, err
}

// flip converts a value to the coordinate, and back.
func (a axis) flip(v float64) float64 {
	if a.Rate {
		return 1 / v
	}
	return v
}

// snap returns the nearest value that a device file can hold.
func (a axis) snap(value float64) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	if a.Integer {
		value = math.Round(value)
	}
	return min(max(value, a.Min), a.Max)
}

// at returns the value at a coordinate.
func (a axis) at(x float64) float64 {
	if a.Rate && x <= 0 {
		return a.Max
	}
	return a.snap(a.flip(x))
}

// step is a probe's length at a coordinate. It does not vanish at zero.
func (a axis) step(x float64) float64 {
	if a.Rate {
		return probe * x
	}
	return max(probe*x, (a.Max-a.Min)*2e-5)
}

// move returns the device with the value at x. Where another parameter forbids that value, it backs off towards from.
func (a axis) move(dev *device.Device, from, x float64) (*device.Device, float64) {
	for range maxIterations {
		if moved, err := dev.With(a.Knob.Key, a.at(x), device.Fitted, "calibration"); err == nil {
			return moved, a.flip(a.at(x))
		}
		x = (x + from) / 2
	}
	return dev, from
}
