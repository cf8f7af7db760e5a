package fit

import (
	"math"
	"strconv"

	"github.com/cdnasim/cdnasim/device"
)

// axis gives a parameter a coordinate in which time grows about linearly: its value, or for a rate the inverse.
type axis struct {
	Variable
	device.Parameter
}

func newAxis(dev *device.Device, variable Variable) (axis, error) {
	p, err := dev.Parameter(variable.Key)
	return axis{variable, p}, err
}

// convert turns a value into its coordinate. It is its own inverse.
func (a axis) convert(v float64) float64 {
	if a.Rate {
		return 1 / v
	}
	return v
}

// round returns the nearest value that a device file can hold.
func (a axis) round(value float64) float64 {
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
	return a.round(a.convert(x))
}

// size is the denominator of a relative change at a coordinate. It stays positive where the value is zero.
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
		if moved, err := dev.With(a.Variable.Key, a.at(x), device.Fitted, "calibration"); err == nil {
			return moved, a.convert(a.at(x))
		}
		x = (x + from) / 2
	}
	return dev, from
}
