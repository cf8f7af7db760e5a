package fit

import (
	"cmp"
	"fmt"
	"math"
)

// judge says whether a span is narrow enough to replace the old value.
func (s *span) judge(old float64) Estimate {
	if len(s.pairing.Observations) == 0 {
		return Estimate{Value: old, Undetermined: "it was not measured"}
	}
	low, high := &s.fast, &s.slow
	if s.Rate {
		low, high = high, low
	}
	// The end of the parameter's range closes a span, unless the observations ask for a value beyond it.
	reproduced := math.Abs(s.residual) <= s.pairing.noise()
	hasLow := !low.open || reproduced && s.value(low) == s.Min
	hasHigh := !high.open || reproduced && s.value(high) == s.Max
	width := max(s.Value-s.value(low), s.value(high)-s.Value)
	size := s.convert(s.size(s.origin()))
	// Even a wide span is better than an old value that lies outside it.
	ruledOut := (old < s.value(low) || old > s.value(high)) && (low.detectable || high.detectable)
	if hasLow && hasHigh && (width <= maxUncertainty*size || ruledOut) {
		return Estimate{Value: s.Value, Uncertainty: width / cmp.Or(s.Value, old, size)}
	}
	return Estimate{Value: old, Undetermined: s.cause(low, high)}
}

func (s *span) cause(low, high *edge) string {
	switch rows := s.pairing.names(); {
	case math.Abs(s.residual) > max(2*s.pairing.noise(), jitter):
		return fmt.Sprintf("no value reproduces %s; %g comes closest, at %+.0f%%", rows, s.Value, 100*s.residual)
	case s.Value == s.Max && low.detectable, s.Value == s.Min && high.detectable:
		return fmt.Sprintf("%s puts it at %g, the end of its range%s", rows, s.Value, s.allowed(low, high))
	case low.detectable && high.detectable:
		return fmt.Sprintf("other parameters that are uncertain can make up for it in %s%s", rows, s.allowed(low, high))
	default:
		return fmt.Sprintf("a change of %.0f%% would not show in %s%s", 100*maxUncertainty, rows, s.allowed(low, high))
	}
}

// allowed gives the edges that were found, so that the user can tell whether the old value lies between them.
func (s *span) allowed(low, high *edge) string {
	switch {
	case low.open && high.open:
		return ""
	case low.open:
		return fmt.Sprintf("; it is below %g", s.value(high))
	case high.open:
		return fmt.Sprintf("; it is above %g", s.value(low))
	}
	return fmt.Sprintf("; it is between %g and %g", s.value(low), s.value(high))
}
