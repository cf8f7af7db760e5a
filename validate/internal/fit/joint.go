package fit

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/cdnasim/cdnasim/device"
)

// maxEvaluations bounds a joint fit, in which each evaluation predicts every observation.
const maxEvaluations = 20

// joint fits several parameters to several observations. A point holds the logarithm of each parameter's change.
type joint struct {
	dev          *device.Device
	axes         []axis
	observations []Observation
	err          error
}

// Joint fits parameters that no single measurement isolates. It returns an estimate for each knob.
func Joint(dev *device.Device, knobs []Knob, observations []Observation) ([]Estimate, error) {
	j := &joint{dev: dev, observations: observations}
	for _, knob := range knobs {
		a, err := newAxis(dev, knob)
		if err != nil {
			return nil, err
		}
		j.axes = append(j.axes, a)
	}
	point := make([]float64, len(knobs))
	if j.cost(point) > float64(len(observations)) {
		point = j.minimize()
	}
	return j.judge(point), j.err
}

func (j *joint) device(point []float64) *device.Device {
	dev := j.dev
	for i, a := range j.axes {
		if x := a.flip(a.Value); point[i] != 0 {
			dev, _ = a.move(dev, x, max(x, a.step(x))*math.Exp(point[i]))
		}
	}
	return dev
}

// misfits are in units of each observation's noise.
func (j *joint) misfits(point []float64) []float64 {
	dev, all := j.device(point), make([]float64, len(j.observations))
	for i, o := range j.observations {
		if j.err == nil {
			all[i], j.err = o.misfit(dev)
			all[i] /= max(o.Noise, minNoise)
		}
	}
	return all
}

// cost adds a weak pull towards the start, which holds a parameter that the data does not.
func (j *joint) cost(point []float64) (sum float64) {
	for _, term := range append(j.misfits(point), point...) {
		sum += term * term
	}
	return sum
}

// slopes returns how each misfit changes with each parameter, over a step of the given length.
func (j *joint) slopes(point []float64, step float64) *mat.Dense {
	base, slopes := j.misfits(point), mat.NewDense(len(j.observations), len(point), nil)
	for column := range point {
		moved := append([]float64{}, point...)
		moved[column] += step
		for row, misfit := range j.misfits(moved) {
			slopes.Set(row, column, (misfit-base[row])/step)
		}
	}
	return slopes
}

// curvature is that of half the cost, as far as first derivatives give it.
func curvature(slopes *mat.Dense) *mat.SymDense {
	_, n := slopes.Dims()
	c := mat.NewSymDense(n, nil)
	c.SymOuterK(1, slopes.T())
	for i := range n {
		c.SetSym(i, i, c.At(i, i)+1)
	}
	return c
}

// minimize takes a few Gauss-Newton steps, which are cheap, and leaves the kinks of the model to Nelder-Mead.
func (j *joint) minimize() []float64 {
	const steps, longestStep = 4, 0.7
	n, good := len(j.axes), float64(len(j.observations))
	point := make([]float64, n)
	for range steps {
		slopes := j.slopes(point, probe)
		var gradient, step mat.VecDense
		gradient.MulVec(slopes.T(), mat.NewVecDense(len(j.observations), j.misfits(point)))
		gradient.AddVec(&gradient, mat.NewVecDense(n, point))
		if step.SolveVec(curvature(slopes), &gradient) != nil {
			break
		}
		next := make([]float64, n)
		for i := range next {
			next[i] = point[i] - min(max(step.AtVec(i), -longestStep), longestStep)
		}
		if j.cost(next) >= j.cost(point) {
			break
		}
		if point = next; j.cost(point) <= good {
			return point
		}
	}
	result, err := optimize.Minimize(optimize.Problem{Func: j.cost}, point,
		&optimize.Settings{FuncEvaluations: maxEvaluations}, &optimize.NelderMead{SimplexSize: 2 * probe})
	if err != nil || result.F >= j.cost(point) {
		return point
	}
	return result.X
}

// judge reads each parameter's uncertainty off the inverse of the curvature, which also exposes two that can stand in for each other.
func (j *joint) judge(point []float64) []Estimate {
	var covariance mat.Dense
	singular := covariance.Inverse(curvature(j.slopes(point, -probe)))
	// Misfit that is left over means that the noise was understated.
	inflation := math.Sqrt(max(j.cost(point)/float64(len(j.observations)), 1))
	fitted := j.device(point)
	var estimates []Estimate
	for i, a := range j.axes {
		p, _ := fitted.Parameter(a.Knob.Key) // The axis was made from this key.
		e := Estimate{Value: p.Value}
		if singular == nil {
			e.Uncertainty = math.Sqrt(covariance.At(i, i)) * inflation
		}
		if singular != nil || e.Uncertainty > maxUncertainty {
			e = Estimate{Value: a.Value, Undetermined: fmt.Sprintf("the measurements do not fix it within %.0f%%", 100*maxUncertainty)}
		}
		estimates = append(estimates, e)
	}
	return estimates
}
