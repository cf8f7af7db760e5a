package fit

import (
	"math"
	"strconv"

	"github.com/cdnasim/cdnasim/device"
)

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

// size is what a change at a coordinate is measured against. It does not vanish at zero.
func (a axis) size(x float64) float64 {
	if a.Rate {
		return x
	}
	return max(x, (a.Max-a.Min)*2e-4)
}

// move returns the device with the value at x. Where another parameter forbids that value, it backs off towards from.
func (a axis) move(dev *device.Device, from, x float64) (*device.Device, float64) {
	const maxHalvings = 12
	for range maxHalvings {
		if moved, err := dev.With(a.Knob.Key, a.at(x), device.Fitted, "calibration"); err == nil {
			return moved, a.flip(a.at(x))
		}
		x = (x + from) / 2
	}
	return dev, from
}
