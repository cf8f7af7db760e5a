package fit

import (
	"math"

	"github.com/cdnasim/cdnasim/device"
)

const (
	// maxUncertainty is where a value stops counting as determined.
	maxUncertainty = 0.25
	// reach is the factor beyond which no value is tried.
	reach = 4
	// jitter is how much a time may change by chance, as requests meet in another order.
	jitter = 0.02
)

// span is the range of a parameter that its observations allow. A slope cannot give it, since the model has plateaus
// and steps, and one limit hides another. So each edge is a value that has been simulated and seen to miss,
// that is, to give a time further from the measured one than the tolerance.
type span struct {
	axis
	pairing Pairing
	// residual is the misfit that the fitted value leaves. A value misses if its misfit is beyond tolerance.
	residual, tolerance float64
	fast, slow          edge
}

// edge is one end of a span.
type edge struct {
	// sign is -1 for the edge with shorter times and lower coordinates, and +1 for the other.
	sign float64
	// width is the distance from the fitted value, along the axis.
	width float64
	// slope is the misfit gained by a unit of width.
	slope float64
	// detectable says that a change of maxUncertainty misses, while the other parameters stay as fitted.
	detectable bool
	// open says that no value within reach misses.
	open bool
}

// findSpans widens each span until its edges miss, whatever values the other parameters take within their spans.
// If only the sum of two parameters shows in the times, their spans grow until both are open.
func findSpans(fitted *device.Device, pairings []Pairing, log func(string, ...any)) ([]*span, error) {
	var spans []*span
	for _, r := range pairings {
		s, err := newSpan(fitted, r)
		if err != nil {
			return nil, err
		}
		spans = append(spans, s)
	}
	for pass, grown := 0, true; grown; pass++ {
		log("pass %d: finding the values that the rows allow", pass+1)
		grown = false
		// Each pass costs simulations, so edges that keep moving take longer steps.
		growth := 1.3 + float64(max(pass-2, 0))/2
		for _, s := range spans {
			for _, e := range []*edge{&s.fast, &s.slow} {
				before := *e
				if err := s.widen(e, fitted, spans, growth); err != nil {
					return nil, err
				}
				grown = grown || *e != before
			}
		}
	}
	return spans, nil
}

func newSpan(fitted *device.Device, r Pairing) (*span, error) {
	a, err := newAxis(fitted, r.Variable)
	if err != nil {
		return nil, err
	}
	s := &span{axis: a, pairing: r, fast: edge{sign: -1}, slow: edge{sign: 1}}
	if _, s.residual, err = r.misfit(fitted); err != nil {
		return nil, err
	}
	s.tolerance = r.noise() + math.Abs(s.residual)
	for _, e := range []*edge{&s.fast, &s.slow} {
		if len(r.Observations) == 0 {
			e.width, e.open = s.limit(e), true
			continue
		}
		if err := s.probe(e, fitted); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// probe gives an edge its first width. Only a long step tells a slope from the model's jitter,
// and a weak effect counts only if it goes on growing over a second step.
func (s *span) probe(e *edge, fitted *device.Device) error {
	e.width = s.determinedWidth(e)
	dev, x := s.move(fitted, s.origin(), s.position(e))
	misfit, _, err := s.pairing.misfit(dev)
	e.detectable = float64(e.sign*misfit) > s.tolerance && x != s.origin()
	e.width *= 2
	if err == nil && e.detectable && math.Abs(misfit-s.residual) < jitter {
		var further float64
		dev, next := s.move(fitted, s.origin(), s.position(e))
		further, _, err = s.pairing.misfit(dev)
		e.detectable = next == x || (further-s.residual)/(misfit-s.residual) > 1.5
	}
	if e.detectable {
		e.slope = misfit / (x - s.origin())
		e.width = min(s.determinedWidth(e), 1.3*s.tolerance/e.slope)
	}
	return err
}

func (s *span) origin() float64 { return s.convert(s.Value) }

func (s *span) position(e *edge) float64 { return s.origin() + float64(e.sign*e.width) }

// value is the parameter at an edge.
func (s *span) value(e *edge) float64 { return s.at(s.position(e)) }

// determinedWidth is the greatest width of an edge that leaves the value determined, with a margin for rounding.
func (s *span) determinedWidth(e *edge) float64 {
	const change = 0.98 * maxUncertainty
	if s.Rate {
		return s.origin() * change / (1 - float64(e.sign*change))
	}
	return change * s.size(s.origin())
}

// limit is the greatest width of an edge.
func (s *span) limit(e *edge) float64 {
	switch x := s.origin(); {
	case e.sign > 0:
		return (reach - 1) * s.size(x)
	case s.Rate:
		return x - x/reach
	default:
		return x
	}
}

// widen moves an edge out until it misses, even with every other parameter at the edge that best compensates for it.
func (s *span) widen(e *edge, fitted *device.Device, all []*span, growth float64) error {
	for !e.open {
		dev, _ := s.move(fitted, s.origin(), s.position(e))
		for _, other := range all {
			opposite := &other.slow
			if e.sign > 0 {
				opposite = &other.fast
			}
			if other != s {
				dev, _ = other.move(dev, other.origin(), other.position(opposite))
			}
		}
		misfit, _, err := s.pairing.misfit(dev)
		shortfall := s.tolerance - float64(e.sign*misfit)
		if err != nil || shortfall < 0 {
			return err
		}
		wider := 2 * e.width
		if e.detectable {
			wider = growth * (e.width + shortfall/e.slope)
		}
		if e.width < s.determinedWidth(e) {
			wider = min(wider, s.determinedWidth(e))
		}
		e.open, e.width = e.width >= s.limit(e), min(wider, s.limit(e))
	}
	return nil
}
