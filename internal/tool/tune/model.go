package tune

import (
	"math"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// model predicts the logarithm of each candidate's time from those that were simulated. It is a Gaussian process on
// the error of the kernel's own estimate: candidates with similar choices are taken to have similar errors. Because
// similarity is a product over the choices, it learns how they act together as well as alone.
type model struct {
	features [][]feature
	// spread is how far, as a logarithm, a candidate may lie from its estimate before anything is known.
	spread         float64
	mean, variance []float64
	// columns holds, for each candidate that was picked, every candidate's covariance with what it adds.
	columns [][]float64
}

// feature is one side of a choice: a number on a logarithmic scale, such as an edge of a tile, or else a name.
type feature struct {
	name   string
	number float64
}

const (
	// noise is the part of a time that no similar candidate shares, such as that of an uneven last round.
	noise = 0.02
	// offset is the spread of the factor that all estimates share, which is not known at all.
	offset = 10
)

func newModel(names []string, candidates []*candidate, spread float64) *model {
	m := &model{spread: spread}
	for _, c := range candidates {
		var features []feature
		for _, name := range names {
			features = append(features, featuresOf(c.choices[name])...)
		}
		// Slow estimates tend to be wrong in one direction, and fast ones in the other.
		features = append(features, feature{number: math.Log2(c.estimateUS)})
		m.features, m.mean = append(m.features, features), append(m.mean, math.Log(c.estimateUS))
		m.variance = append(m.variance, float64(spread*spread)+offset*offset)
	}
	return m
}

// featuresOf reads a value such as 128x64x32 as numbers. It always returns three, so that those of a name line up.
func featuresOf(value string) []feature {
	features, fields := make([]feature, 3), strings.Split(value, "x")
	for i, field := range fields {
		number, ok := plain.ParseNumber(field)
		if !ok || number <= 0 || len(fields) > len(features) {
			return []feature{{name: value}, {}, {}}
		}
		features[i].number = math.Log2(number)
	}
	return features
}

func (m *model) similarity(i, j int) float64 {
	// Another name leaves so much of the similarity, and a number that is twice as large leaves five sixths.
	const otherName, reach = 0.55, 5.0
	similarity := 1.0
	for n, a := range m.features[i] {
		if b := m.features[j][n]; a.name != b.name {
			similarity *= otherName
		} else if d := a.number - b.number; d != 0 {
			similarity /= 1 + d*d/reach
		}
	}
	return similarity
}

// pick notes that a candidate will be simulated, which already makes those like it less worth trying.
// The function that it returns takes the logarithm of the time. Call those in the order of the picks.
func (m *model) pick(j int) (learn func(logTime float64)) {
	scale, column := math.Sqrt(max(m.variance[j], 0)+noise*noise), make([]float64, len(m.mean))
	for i := range column {
		c := float64(m.spread*m.spread*m.similarity(i, j)) + offset*offset
		for _, earlier := range m.columns {
			c -= float64(earlier[i] * earlier[j])
		}
		column[i] = c / scale
		m.variance[i] -= float64(column[i] * column[i])
	}
	m.columns = append(m.columns, column)
	return func(logTime float64) {
		surprise := (logTime - m.mean[j]) / scale
		for i, c := range column {
			m.mean[i] += float64(c * surprise)
		}
	}
}

// hope returns the logarithm of a time that a candidate beats only with luck.
func (m *model) hope(i int) float64 {
	const deviations = 1.5
	return m.mean[i] - float64(deviations*math.Sqrt(max(m.variance[i], 0)))
}
